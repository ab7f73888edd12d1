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
