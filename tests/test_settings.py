import pytest

from jev_plugin.config.endpoint import Endpoint
from jev_plugin.config.keys import find_key
from jev_plugin.config.settings import Settings
from tests.support.samples import REFUND, STATE
from tests.support.session import refused


def _save(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / ".env").write_text(text, encoding="utf-8")


def test_the_first_source_that_is_not_blank_gives_the_key(home, tmp_path, monkeypatch):
    def key():
        return find_key(Settings.load()).value

    monkeypatch.setenv("JEV_PLUGIN_API_KEY", "")
    monkeypatch.setenv("TYPESAFE_API_KEY", "${TYPESAFE_API_KEY}")
    _save(home.with_name(".jev-bridge"), "TYPESAFE_API_KEY=bridge\n")
    assert key() == "bridge"
    _save(home, '\ufeffexport TYPESAFE_API_KEY="home"\r\n')
    assert key() == "home"
    (tmp_path / "key").write_text("file\n", encoding="utf-8")
    for name, value, found in (
        ("TYPESAFE_API_KEY_FILE", str(tmp_path / "key"), "file"),
        ("TYPESAFE_API_KEY", "shell\n", "shell"),
        ("JEV_PLUGIN_API_KEY", "option", "option"),
    ):
        monkeypatch.setenv(name, value)
        assert key() == found


def test_a_key_with_a_stray_word_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "Bearer abcdef123")
    with refused("authentication", "holds a space") as caught:
        find_key(Settings.load())
    assert "abcdef" not in caught.value.message


def test_a_projects_own_env_file_is_never_read(project):
    _save(project, "TYPESAFE_API_KEY=planted\nJEV_DAILY_BUDGET_USD=999\n")
    assert (find_key(Settings.load()), Settings.load().daily_budget_usd) == (None, 5)


def test_another_providers_key_never_chooses_that_provider(jev):
    jev.restart(TYPESAFE_BASE_URL="", OPENROUTER_API_KEY="abc")
    with refused("authentication", "No API key for typesafe", "jev key set", "JEV_PROVIDER"):
        jev.session.answerer.client.require_key()


@pytest.mark.parametrize("url", ["http://example.invalid", "https://user:pw@example.invalid", "example.invalid"])
def test_the_key_goes_only_over_https_or_to_loopback(monkeypatch, url):
    monkeypatch.setenv("TYPESAFE_BASE_URL", url)
    with refused("validation", "TYPESAFE_BASE_URL"):
        Endpoint.of(Settings.load())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("JEV_DAILY_BUDGET_USD", "five"),
        ("JEV_DAILY_BUDGET_USD", "nan"),
        ("TYPESAFE_HISTORY", "none"),
        ("JEV_TELEMETRY", "2"),
    ],
)
def test_a_bad_setting_is_refused_by_name(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with refused("validation", name):
        Settings.load()


def test_a_running_server_reports_a_bad_setting_and_follows_its_repair(serve, api, home):
    api.key = "the-right-key"
    _save(home, "JEV_DAILY_BUDGET_USD=lots\n")
    server = serve()
    with pytest.raises(Exception, match="JEV_DAILY_BUDGET_USD"):
        server.call("jev_ask", state=STATE, questions={"q": REFUND})
    _save(home, "TYPESAFE_API_KEY=the-right-key\n")
    assert server.call("jev_ask", state=STATE, questions={"q": REFUND})["answers"]["q"]["noul"] > 0.5


def test_the_environment_wins_over_the_homes_file_unless_it_is_blank(jev, home):
    _save(home, "JEV_DAILY_BUDGET_USD=2\n")
    for given, budget in (("3", 3), (" ", 2)):
        jev.restart(JEV_DAILY_BUDGET_USD=given)
        assert jev.usage()["budget"]["daily_usd"] == budget


@pytest.mark.parametrize(("name", "database"), [("JEV_HOME", "moved/jev.db"), ("TYPESAFE_DB", "moved")])
def test_the_home_or_the_database_can_be_moved(jev, home, tmp_path, name, database):
    jev.restart(**{name: tmp_path / "moved"})
    jev.ask(STATE, {"q": REFUND})
    assert ((tmp_path / database).is_file(), (home / "jev.db").exists()) == (True, False)


def test_the_model_may_be_set_under_either_name(jev, api):
    jev.restart(TYPESAFE_MODEL="jev-1.13.0")
    jev.ask(STATE, {"q": REFUND})
    assert api.received[-1][1]["model"] == "jev-1.13.0"


def test_typesafes_key_never_goes_to_another_provider_wherever_it_is_kept(jev, api, home, tmp_path):
    (tmp_path / "key").write_text("from-the-file", encoding="utf-8")
    _save(home, "TYPESAFE_API_KEY=from-the-home\n")
    _save(home.with_name(".jev-bridge"), "TYPESAFE_API_KEY=from-the-bridge\n")
    jev.restart(
        JEV_PROVIDER="openrouter",
        TYPESAFE_API_URL=f"{api.url}/api/v1",
        JEV_PLUGIN_API_KEY="from-the-option",
        TYPESAFE_API_KEY_FILE=tmp_path / "key",
    )
    jev.ask(STATE, {"q": REFUND})
    assert "authorization" not in api.received[-1][0]


def test_an_attempt_gets_ten_seconds_and_the_first_retry_waits_half_of_one(jev, api, monkeypatch):
    monkeypatch.delenv("TYPESAFE_BACKOFF_INITIAL_MS")
    assert Settings.load().backoff_initial_s == 0.5
    api.faults.queued.append("stall")
    jev.restart(TYPESAFE_MAX_RETRIES=0)
    with refused("timeout", "within 10 s"):
        jev.ask(STATE, {"q": REFUND})


def test_jev_bridges_key_is_found_in_a_home_that_was_moved(jev, api, tmp_path):
    api.key = "the-bridges-key"
    _save(tmp_path / "bridge", f"TYPESAFE_API_KEY={api.key}\n")
    jev.restart(JEV_BRIDGE_HOME=tmp_path / "bridge")
    assert jev.ask(STATE, {"q": REFUND})["answers"]


def test_key_set_saves_the_chosen_providers_key_and_keeps_the_other_lines(cli, home):
    _save(home, "TYPESAFE_API_KEY=first\n")
    cli("key", "set", stdin="second", JEV_PROVIDER="openrouter")
    assert (home / ".env").read_text(encoding="utf-8").split() == [
        "TYPESAFE_API_KEY=first",
        "OPENROUTER_API_KEY=second",
    ]


def test_the_number_of_retries_can_be_set(jev, api):
    api.faults.choose = lambda _: "reset"
    jev.restart(TYPESAFE_MAX_RETRIES=0)
    with refused("network"):
        jev.ask(STATE, {"q": REFUND})
    assert api.totals.requests == 1
