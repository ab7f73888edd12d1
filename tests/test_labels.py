"""A label belongs to a project, a question and a text, and nothing takes it away unasked."""

import json
import shutil

import pytest

from tests.support.files import add_worktree, commit_all, write_files
from tests.support.samples import MOOD, REFUND, TEAM, read_csv, write_csv
from tests.support.session import refused, stored_bytes

TEXT = "Refund my payment"  # the simulator says yes, and billing
ASKED = {"refund": REFUND, "team": TEAM}
REWORDED = ASKED | {"team": TEAM | {"instructions": "Who takes `item`?"}}
SHIPPING = {"expected": {"team": "shipping"}}


def _map(jev, questions=ASKED, items=(TEXT,), **arguments):
    return jev.map(None, questions, items=list(items), **arguments)


def _review(jev, run, by="person", ref="1", **review):
    return jev.review(by, run_id=run["run_id"], items=[{"ref": ref, **review}])


def _teams(jev, run):
    return [item["answer"] for item in jev.results(run, question="team", order="input")["items"]]


def _accuracy(review, question):
    return next(each for each in review["accuracy_of_reviewed"] if each["question"] == question)


def _move_to(jev, folder):
    jev.restart(CLAUDE_PROJECT_DIR=folder)


@pytest.mark.parametrize("where", ["the same run", "a rerun"])
@pytest.mark.parametrize(
    "attempt", [{"expected": {"team": "technical"}}, {"verdict": None}, {"expected": {"team": "billing"}}]
)
def test_an_agent_never_replaces_or_withdraws_a_persons_label_and_is_told_so(jev, attempt, where):
    run = _map(jev)
    _review(jev, run, **SHIPPING)
    run = _map(jev) if where == "a rerun" else run
    result = _review(jev, run, "agent", **attempt)
    assert result["person_labels_kept"] == [{"question": "team", "label": "shipping", "ref": "1"}]
    assert _teams(jev, run) == ["shipping"]


def test_an_agent_cannot_clear_a_persons_mark(jev):
    run = _map(jev, {"team": TEAM})
    _review(jev, run, verdict="incorrect")
    assert _review(jev, run, "agent", verdict="correct")["person_labels_kept"][0]["marked_wrong"]
    assert jev.results(run)["items"][0]["marked_wrong"]


def test_a_label_is_withdrawn_where_it_was_given_and_the_one_that_it_replaced_holds_again(jev):
    first, second = _map(jev), _map(jev)
    _review(jev, first, expected={"team": "technical"})
    with refused("validation", first["run_id"]):
        _review(jev, second, verdict=None)
    for review in ({"note": "A slip"}, {"verdict": "correct"}, SHIPPING):
        _review(jev, second, **review)
        _review(jev, second, verdict=None)
        assert _teams(jev, second) == ["technical"]
    _review(jev, second, **SHIPPING)
    _review(jev, first, verdict=None)
    assert _teams(jev, first) == ["shipping"]
    _review(jev, second, verdict=None)
    assert _teams(jev, first) == ["billing"]


@pytest.mark.parametrize(("verdict", "answer"), [("incorrect", True), ("correct", False)])
def test_a_verdict_is_about_the_label_that_is_shown_and_a_retry_changes_nothing(jev, verdict, answer):
    _review(jev, _map(jev, {"q": REFUND}), "agent", expected={"q": False})
    rerun = _map(jev, {"q": REFUND})
    for _ in range(3):
        _review(jev, rerun, verdict=verdict)
        assert jev.results(rerun)["items"][0]["answer"] is answer


def test_a_label_that_a_person_confirmed_outlives_the_agents_review_and_the_history(jev, cli):
    first, second = (jev.ask(TEXT, ASKED)["bridge"]["call_id"] for _ in range(2))
    jev.review("agent", id=first, verdict="correct")
    jev.review("person", id=second, verdict="correct")
    jev.review("agent", id=first, verdict=None)
    cli("clear-history")
    assert [each["by_person"] for each in jev.history()["stats"]["quality"]["by_question"]] == [1, 1]


def test_labels_that_were_given_from_another_folder_follow_a_rename(jev, cli, tmp_path):
    (folder := tmp_path / "before").mkdir()
    run_id = json.loads(
        cli("map", "-", "--noul", "Is it?", "--json", stdin=TEXT, CLAUDE_PROJECT_DIR=str(folder)).stdout
    )["run_id"]
    cli("review", run_id, "--ref", "stdin:1", "--verdict", "correct")
    _move_to(jev, folder.rename(tmp_path / "after"))
    assert jev.evaluate("reviews")["counts"]["total"] == 1


def test_a_label_follows_its_levels_name_when_a_score_gets_more_levels(jev, project):
    _review(jev, _map(jev, {"mood": MOOD}), expected={"mood": "Furious"})
    finer = MOOD | {"criteria": ["Pleased", "Calm", "Neutral", "Annoyed", "Furious"]}
    (project / "finer.json").write_text(json.dumps({"questions": {"mood": finer}}), encoding="utf-8")
    assert jev.baseline("reviews", set="finer.json")[0]["label_position"] == 4


@pytest.mark.parametrize("has_git", [True, False])
def test_a_label_applies_from_a_subfolder(jev, project, has_git):
    write_files(project, {"data/a.md": TEXT, ".jev/questions/set.yaml": ""})
    if has_git:
        commit_all(project)
    _review(jev, jev.map("data/*.md", ASKED), ref="data/a.md", **SHIPPING)
    _move_to(jev, project / "data")
    assert _teams(jev, jev.map("*.md", ASKED)) == ["shipping"]


def test_a_label_given_in_a_worktree_applies_in_the_main_checkout(jev, project, tmp_path):
    write_files(project, {"a.md": TEXT})
    commit_all(project)
    _move_to(jev, add_worktree(project, tmp_path / "apart"))
    _review(jev, jev.map("*.md", ASKED), ref="a.md", **SHIPPING)
    _move_to(jev, project)
    assert _teams(jev, jev.map("*.md", ASKED)) == ["shipping"]


@pytest.mark.parametrize("has_git", [True, False])
def test_labels_follow_a_rename_but_not_a_copy(jev, tmp_path, has_git):
    (folder := tmp_path / "before").mkdir()
    if has_git:
        commit_all(folder)
    _move_to(jev, folder)
    run = _map(jev)
    _review(jev, run, **SHIPPING)
    _move_to(jev, shutil.copytree(folder, tmp_path / "copy"))
    assert _teams(jev, _map(jev)) == ["billing"]
    _move_to(jev, folder.rename(tmp_path / "after"))
    assert _teams(jev, _map(jev)) == _teams(jev, run) == ["shipping"]


def test_labels_stay_within_their_project(jev, tmp_path):
    _review(jev, _map(jev), **SHIPPING)
    (other := tmp_path / "other").mkdir()
    _move_to(jev, other)
    assert _teams(jev, _map(jev)) == ["billing"]
    assert "warnings" not in _map(jev, REWORDED)
    with refused("validation"):
        jev.evaluate("reviews")


def test_a_project_gets_an_id_file_only_once_it_has_labels(jev, project):
    run = _map(jev)
    assert list(project.iterdir()) == []
    _review(jev, run, **SHIPPING)
    assert (project / ".jev" / "project-id").exists()


def test_an_empty_column_or_another_order_of_columns_keeps_the_label_and_a_filled_one_does_not(jev, project):
    write_csv(project / "t.csv", [("id", "text"), (1, TEXT)])
    _review(jev, jev.map("t.csv", ASKED), ref="t.csv:2", **SHIPPING)
    write_csv(project / "t.csv", [("text", "notes", "id"), (TEXT, "", 1), (TEXT, "urgent", 1)])
    assert _teams(jev, jev.map("t.csv", ASKED)) == ["shipping", "billing"]


def test_a_label_applies_to_identical_rows_of_the_same_run_and_counts_once(jev, project):
    write_csv(project / "t.csv", [("id", "text"), (1, TEXT), (2, "The invoice is wrong"), (3, TEXT)])
    run = jev.map("t.csv", ASKED, fields=["text"])
    assert _accuracy(_review(jev, run, ref="t.csv:2", **SHIPPING), "team")["n"] == 1
    jev.results(run, out="out.csv")
    assert [row["jev_team"] for row in read_csv(project / "out.csv")] == ["shipping", "billing", "shipping"]


def test_a_wrong_mark_holds_in_a_rerun_for_as_long_as_the_decision_is_the_same(jev, api):
    _review(jev, _map(jev, {"team": TEAM}), verdict="incorrect")
    assert jev.results(_map(jev, {"team": TEAM}))["items"][0]["marked_wrong"]
    other = {"choice": "shipping", "probabilities": {"billing": 0, "shipping": 1, "technical": 0}}
    api.faults.distort = lambda answer, _: answer | other
    assert "marked_wrong" not in jev.results(_map(jev, {"team": TEAM}, cache=False))["items"][0]


@pytest.mark.parametrize("verdict", ["incorrect", "partial"])
def test_items_that_were_only_called_wrong_count_in_every_accuracy(jev, verdict):
    run = _map(jev, items=[f"{TEXT} {n}" for n in range(30)])
    reviews = [{"ref": str(n), "verdict": "correct" if n <= 22 else verdict} for n in range(1, 31)]
    result = jev.review(run_id=run["run_id"], items=reviews)
    for question in ASKED:
        accuracy = _accuracy(result, question)
        assert (accuracy["value"], accuracy["n"], accuracy["marked_wrong"]) == (pytest.approx(22 / 30, abs=1e-3), 30, 8)
    assert jev.history()["stats"]["quality"]["accuracy"] == pytest.approx(22 / 30, abs=1e-3)
    counts = jev.evaluate("reviews")["counts"]
    assert (counts["passed"], counts["total"]) == (44, 60)


def test_after_a_rewording_labels_are_counted_and_wait_to_be_carried_over(jev):
    old = _map(jev, items=[TEXT, "The invoice is wrong", "My parcel is late"])
    _review(jev, old, **SHIPPING)
    _review(jev, old, "agent", ref="2", expected={"team": "technical"})
    new = _map(jev, REWORDED, items=["My parcel is late", "The invoice is wrong", TEXT])
    (warning,) = new["warnings"]
    assert "2 label(s) of team" in warning
    assert f"run:{old['run_id']}" in warning
    assert _teams(jev, new) == ["shipping", "billing", "billing"]

    carried = jev.review("agent", run_id=new["run_id"], source=f"run:{old['run_id']}")
    assert (carried["reviewed"], _accuracy(carried, "team")["by_person"]) == (2, 1)
    assert _teams(jev, new) == ["shipping", "technical", "shipping"]
    assert "warnings" not in _map(jev, REWORDED)


def test_labels_are_carried_by_option_name_and_those_that_cannot_be_are_reported(jev):
    old = _map(jev, {"team": TEAM}, items=[TEXT, "The invoice is wrong"])
    _review(jev, old, **SHIPPING)
    _review(jev, old, ref="2", expected={"team": "technical"})
    fewer = TEAM | {"criteria": {name: TEAM["criteria"][name] for name in ("shipping", "billing")}}
    new = _map(jev, {"team": fewer}, items=[TEXT, "The invoice is wrong"])
    result = jev.review(run_id=new["run_id"], source=f"run:{old['run_id']}")
    assert "no longer has" in result["warnings"][0]
    assert _teams(jev, new) == ["shipping", "billing"]


def test_carrying_over_keeps_a_label_that_was_given_since(jev):
    old = _map(jev)
    _review(jev, old, **SHIPPING)
    new = _map(jev, REWORDED)
    _review(jev, new, expected={"team": "technical"})
    assert "labelled again" in jev.review(run_id=new["run_id"], source=f"run:{old['run_id']}")["warnings"][0]
    assert _teams(jev, new) == ["technical"]


def test_labels_given_in_a_run_and_in_its_rerun_are_all_exported_and_evaluated(jev, cli):
    asked = ASKED | {"mood": MOOD}
    _review(jev, _map(jev, asked), **SHIPPING)
    rerun = _map(jev, asked)
    _review(jev, rerun, expected={"refund": False})
    assert jev.evaluate("reviews")["counts"]["total"] == 2
    assert jev.evaluate(f"reviews:{rerun['run_id']}")["counts"]["total"] == 2
    (line,) = map(json.loads, cli("eval", "export").stdout.splitlines())
    assert line["expected"] == {"refund": False, "team": "shipping"}


def test_a_review_through_the_tool_is_the_agents_unless_it_says_otherwise(jev):
    run = _map(jev)
    _review(jev, run, **SHIPPING)
    result = jev.call("jev_review", run_id=run["run_id"], items=[{"ref": "1", "expected": {"team": "technical"}}])
    assert (result["by"], _teams(jev, run)) == ("agent", ["shipping"])


def test_a_null_verdict_beside_a_note_withdraws_nothing(jev):
    run = _map(jev)
    _review(jev, run, **SHIPPING)
    _review(jev, run, verdict=None, note="Checked again")
    assert _teams(jev, run) == ["shipping"]


def test_labelling_a_text_in_one_project_neither_meets_nor_withdraws_its_label_in_another(jev, project, tmp_path):
    first = _map(jev)
    _review(jev, first, **SHIPPING)
    (other := tmp_path / "other").mkdir()
    _move_to(jev, other)
    second = _map(jev)
    assert "person_labels_kept" not in _review(jev, second, "agent", expected={"team": "technical"})
    assert _teams(jev, second) == ["technical"]
    _review(jev, second, "agent", verdict=None)
    _move_to(jev, project)
    assert _teams(jev, first) == ["shipping"]


def test_a_tool_neither_reads_nor_reviews_nor_evaluates_another_projects_run(jev, tmp_path):
    run = _map(jev)
    _review(jev, run, **SHIPPING)
    (other := tmp_path / "other").mkdir()
    _move_to(jev, other)
    for tool, arguments in (
        ("jev_results", {"run_id": run["run_id"]}),
        ("jev_review", {"run_id": _map(jev)["run_id"], "source": f"run:{run['run_id']}"}),
        ("jev_eval", {"cases": f"reviews:{run['run_id']}"}),
    ):
        with refused("validation", "No call or run"):
            jev.call(tool, **arguments)


def test_a_repository_keeps_its_project_id_out_of_the_working_tree(jev, project):
    commit_all(project)
    _review(jev, _map(jev), **SHIPPING)
    assert (project / ".git" / "jev-project-id").exists()
    assert [path.name for path in project.iterdir()] == [".git"]


def test_a_secret_in_a_note_is_not_stored(jev, home):
    _review(jev, _map(jev), note="It came from postgres://app:hunter2pass@db/main")
    jev.restart()
    assert b"It came from" in stored_bytes(home)
    assert b"hunter2pass" not in stored_bytes(home)


@pytest.mark.parametrize("later_history", ["meta", "full"])
def test_a_label_that_was_stored_without_text_holds_beside_another_question(jev, later_history):
    jev.restart(TYPESAFE_HISTORY="meta")
    _review(jev, _map(jev, {"team": TEAM}), **SHIPPING)
    jev.restart(TYPESAFE_HISTORY=later_history)
    assert jev.results(_map(jev), question="team", filter="corrected")["total"] == 1
