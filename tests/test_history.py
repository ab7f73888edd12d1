import pytest

from jev_plugin.simulator.validation import Refusal
from tests.support.samples import MOOD, REFUND, STATE, TEAM
from tests.support.session import refused, stored_bytes

ASKED = {"refund": REFUND, "team": TEAM}


def _call(jev, state=STATE, questions=ASKED):
    return jev.ask(state, questions)["bridge"]["call_id"]


def _ids(jev, **terms):
    return [call["id"] for call in jev.history(**terms)["calls"]]


def test_live_cached_refused_and_failed_calls_are_all_listed_and_a_state_is_stored_once(jev, api):
    live, cached = _call(jev), _call(jev)
    api.faults.queued.append(Refusal(402, {}))
    for kind, questions in (("billing", {"mood": MOOD}), ("validation", {"bad": {}})):
        with refused(kind):
            jev.ask(STATE, questions)
    assert jev.history()["stats"]["calls"] == 4
    assert (_ids(jev, filter="slow"), _ids(jev, filter="cached"), len(_ids(jev, filter="errors"))) == (
        [live],
        [cached],
        2,
    )
    assert jev.sql("SELECT count(*) FROM texts WHERE body LIKE '%second payment%'") == [(1,)]
    call = jev.history(id=live)
    assert (call["state"], call["questions"], call["answers"]) == (STATE, ASKED, jev.ask(STATE, ASKED)["answers"])


def test_search_reaches_the_end_of_a_long_state_and_pages(jev):
    needle = _call(jev, "filler " * 3000 + 'a 100% "rare" 語')
    others = [_call(jev, f"text {n}") for n in range(3)]
    assert _ids(jev, q='100% "RARE" 語') == [needle]
    assert _ids(jev, q="1_0") == []
    assert (_ids(jev, limit=2, offset=1), jev.history(limit=2)["next_offset"]) == (others[1::-1], 2)
    assert jev.history(id=needle)["next_offset"] == 8000
    runs = [jev.map(None, ASKED, items=["first", text])["run_id"] for text in ("a lost umbrella", "other")]
    assert _ids(jev, q="umbrella") == runs[:1]


def test_a_tool_sees_only_its_own_projects_calls(jev, tmp_path):
    call = _call(jev)
    (tmp_path / "other").mkdir()
    jev.restart(CLAUDE_PROJECT_DIR=tmp_path / "other")
    assert _ids(jev) == []
    with refused("validation", "No call or run"):
        jev.history(id=call)


@pytest.mark.parametrize("mode", ["meta", "off"])
def test_without_a_full_history_no_text_is_anywhere_in_the_file(jev, project, home, mode):
    jev.restart(TYPESAFE_HISTORY=mode)
    asked = {
        "a": {"type": "choice", "instructions": "ZEBRA?", "criteria": {"ZEBRA1": "ZEBRA", "ZEBRA2": None}},
        "b": {"type": "score", "instructions": "ZEBRA?", "criteria": ["ZEBRA low", "ZEBRA high"]},
    }
    jev.ask("ZEBRA state", asked)
    assert jev.ask("ZEBRA state", asked)["answers"]["a"]["choice"] == "ZEBRA1"
    with refused("validation"):
        jev.ask("ZEBRA", {"a": {"type": "ZEBRA"}})
    (project / "t.csv").write_text("ZEBRA column,a\nZEBRA row,ZEBRA2\n", encoding="utf-8")
    run = jev.map("t.csv", asked, context="ZEBRA context", out="out.csv")
    assert "ZEBRA row" in run["summary"]["b"]["top"][0]["excerpt"]
    jev.review(run_id=run["run_id"], items=[{"ref": "t.csv:2", "expected": {"a": "ZEBRA2"}}])
    (project / "set.yaml").write_text(f"questions: {asked}".replace("None", ""), encoding="utf-8")
    assert jev.evaluate("t.csv", set="set.yaml")["counts"]["total"] == 1
    assert (jev.history()["total"] == 0) == (mode == "off")
    assert b"ZEBRA" not in stored_bytes(home)


def test_a_later_review_adds_to_the_earlier_one(jev):
    call = _call(jev)
    jev.review(id=call, expected={"team": " Shipping "}, note="first")
    jev.review("person", id=call, expected={"refund": "yes"})
    review = jev.review("person", id=call, note="second")
    assert (review["verdict"], review["note"], review["by"]) == ("partial", "first\nsecond", "person")
    assert review["expected"] == {"team": "shipping", "refund": True}
    assert jev.review("person", id=call, verdict=None)["expected"] is None


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"expected": {"teem": "billing"}}, "Did you mean 'team'"),
        ({"expected": {"team": "sales"}}, "billing, shipping, technical"),
        ({"expected": {"refund": "perhaps"}}, "true or false"),
        ({"verdict": "correct", "expected": {"refund": False}}, "differs"),
        ({}, "Nothing to record"),
    ],
)
def test_a_review_is_checked_against_the_questions(jev, given, words):
    with refused("validation", words):
        jev.review(id=_call(jev), **given)


def test_a_runs_items_are_reviewed_all_or_none(jev):
    run = jev.map(None, ASKED, items=["refund", "parcel"])
    with refused("validation", "items.1.expected"):
        jev.review(run_id=run["run_id"], items=[{"ref": "1", "verdict": "correct"}, {"ref": "2", "expected": {"x": 1}}])
    assert jev.results(run, filter="reviewed")["total"] == 0


def test_accuracy_is_per_question_and_counts_a_repeated_call_once(jev):
    for _ in range(3):
        jev.review(id=_call(jev), verdict="correct")
    jev.review(id=_call(jev, "My parcel is late"), expected={"team": "billing"})
    rows = {row["question"]: row for row in jev.history()["stats"]["quality"]["by_question"]}
    assert (rows["team"]["value"], rows["team"]["n"], rows["team"]["interval"]) == (0.5, 2, [0.095, 0.905])
    assert (rows["refund"]["value"], rows["refund"]["n"]) == (1, 1)


def test_what_was_reviewed_outlives_pruning_and_clearing_and_the_rest_is_erased(jev, home, clock):
    kept, _ = _call(jev), _call(jev, "FORGOTTEN call")
    run = jev.map(None, ASKED, items=["kept item", "FORGOTTEN item"])
    jev.review(id=kept, verdict="correct")
    jev.review(run_id=run["run_id"], items=[{"ref": "1", "verdict": "correct"}])
    jev.restart()
    clock(days=31)
    assert jev.history(days=40)["total"] == 3
    newest = jev.map(None, ASKED, items=["FORGOTTEN later"])
    jev.restart()
    assert _ids(jev, days=40) == [newest["run_id"], run["run_id"], kept]
    jev.session.store.retention.clear_history(reviews_too=False)
    assert _ids(jev, days=40) == [run["run_id"], kept]
    assert [item["excerpt"] for item in jev.results(run)["items"]] == ["kept item"]
    assert b"FORGOTTEN" not in stored_bytes(home)


def test_a_process_without_a_retention_setting_keeps_to_the_one_last_given(jev, clock):
    jev.restart(TYPESAFE_HISTORY_DAYS=365)
    old = _call(jev)
    jev.restart(TYPESAFE_HISTORY_DAYS="")
    clock(days=100)
    _call(jev, "another")
    jev.restart()
    assert old in _ids(jev, days=200)


def test_a_low_limit_given_once_does_not_stay(jev):
    jev.restart(TYPESAFE_CACHE_TTL_DAYS=0)
    _call(jev)
    jev.restart(TYPESAFE_CACHE_TTL_DAYS="")
    _call(jev)
    assert jev.ask(STATE, ASKED)["bridge"]["cached"]


def test_an_agents_verdict_does_not_undo_a_persons_label(jev):
    jev.review("person", id=(call := _call(jev)), expected={"team": "shipping"})
    assert jev.review("agent", id=call, verdict="correct")["expected"] == {"team": "shipping"}


def test_clearing_the_history_during_a_map_stops_that_map_alone(jev, api):
    def clear(_request):
        jev.session.store.retention.clear_history(reviews_too=False)

    api.faults.choose = clear
    with refused("storage", "Run it again"):
        jev.map(None, ASKED, items=["one"])
    assert jev.map(None, ASKED, items=["one"])["counts"]["cached"] == 1


def test_each_filter_lists_its_own_calls(jev):
    calls = {verdict: _call(jev, f"{STATE} {verdict}") for verdict in ("correct", "partial", "incorrect")}
    for verdict, call in calls.items():
        jev.review(id=call, verdict=verdict)
    calls["unreviewed"] = _call(jev)
    calls["runs"] = jev.map(None, ASKED, items=[STATE])["run_id"]
    calls["evals"] = jev.evaluate("reviews")["eval_id"]
    assert {name: _ids(jev, filter=name) for name in calls} == {name: [call] for name, call in calls.items()}


def test_the_command_line_lists_other_projects_only_when_asked(jev, cli, tmp_path):
    call = _call(jev)
    (other := tmp_path / "other").mkdir()
    assert call not in cli("history", CLAUDE_PROJECT_DIR=str(other)).stdout
    assert call in cli("history", "--all", CLAUDE_PROJECT_DIR=str(other)).stdout


def test_without_a_full_history_a_servers_words_about_a_failed_item_are_not_stored(jev, api, home):
    jev.restart(TYPESAFE_HISTORY="meta")
    api.faults.choose = lambda body: Refusal(400, {"error": "ZEBRA"}) if body["state"] == {"item": "bad"} else None
    assert jev.map(None, ASKED, items=["fine", "bad"])["counts"]["failed"] == 1
    jev.restart()
    assert b"ZEBRA" not in stored_bytes(home)
