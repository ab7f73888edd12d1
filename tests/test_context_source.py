import json
import subprocess

import pytest

from tests.support.desk import sent
from tests.support.installing import GIT_IDENTITY
from tests.support.samples import REFUND, write_csv
from tests.support.session import refused

BREAKS = {"breaks": {"type": "noul", "instructions": "Does `item` go against `context`?"}}
RULES = "Never print.\nThe password = hunter22x is not for sharing.\n"
SET = json.dumps({"context_source": "RULES.md", "questions": BREAKS})


@pytest.fixture(autouse=True)
def rules(project):
    (project / "RULES.md").write_text(RULES, encoding="utf-8")


def _context(api):
    return api.received[-1][1]["state"]["context"]


def test_a_file_is_read_by_reference_and_masked(jev, api):
    run = jev.map(None, BREAKS, items=["print(1)"], context_source="RULES.md")
    assert _context(api) == RULES.replace("hunter22x", "[password 1]")
    assert run["masked"] == {"password": 1}


def test_several_files_keep_their_paths_and_credential_files_stay_out(jev, api, project):
    (project / "STYLE.md").write_text("Short lines.", encoding="utf-8")
    (project / ".env").write_text("A=1", encoding="utf-8")
    run = jev.map(None, BREAKS, items=["x"], context_source=["*", "!RULES.md"])
    assert _context(api) == "Short lines."
    assert ".env (credential file)" in run["warnings"][0]
    jev.map(None, BREAKS, items=["x"], context_source="*.md")
    assert [file["path"] for file in _context(api)] == ["RULES.md", "STYLE.md"]
    for name, words in ((".env", "never sent"), ("../outside.md", "outside the project")):
        with refused("validation", words):
            jev.map(None, BREAKS, items=["x"], context_source=name)


def test_a_diff_is_read_by_hunk_without_its_credential_files(jev, api, project):
    for words in (["init", "-q"], ["add", "."], [*GIT_IDENTITY, "commit", "-qm", "First"]):
        subprocess.run(["git", *words], check=True)
    (project / "new.py").write_text("print(2)\n", encoding="utf-8")
    (project / "id_rsa").write_text("not for anyone\n", encoding="utf-8")
    jev.map(None, BREAKS, items=["test_new"], context_source="git:changes")
    assert [hunk["path"] for hunk in _context(api)] == ["new.py"]
    assert "not for anyone" not in sent(api)


def test_a_table_and_a_run_give_lists(jev, api, project):
    write_csv(project / "t.csv", [("rule", "owner"), ("No prints", "ann")])
    jev.map(None, BREAKS, items=["x"], context_source="t.csv")
    assert _context(api) == [{"rule": "No prints", "owner": "ann"}]
    run = jev.map("t.csv", {"q": REFUND}, fields=["rule"])
    jev.map(None, BREAKS, items=["x"], context_source=f"run:{run['run_id']}")
    assert _context(api) == [{"rule": "No prints"}]


def test_a_run_with_an_item_in_chunks_is_too_large_for_a_context(jev, project):
    (project / "big.md").write_text("Keep every rule.\n" * 12_000, encoding="utf-8")
    run = jev.map("big.md", {"q": REFUND})
    with refused("too_large"):
        jev.map(None, BREAKS, items=["x"], context_source=f"run:{run['run_id']}")


@pytest.mark.parametrize("context", ["RULES.md", "docs/missing.md", "git:changes", ["RULES.md"]])
def test_a_name_given_as_context_is_refused(jev, api, context):
    with refused("validation", "context_source"):
        jev.map(None, BREAKS, items=["x"], context=context)
    assert api.totals.requests == 0


@pytest.mark.parametrize("context", ["node.js", "Keep to RULES.md", {"name": "RULES.md"}])
def test_other_short_contexts_are_sent(jev, api, context):
    jev.map(None, BREAKS, items=["x"], context=context)
    assert _context(api) == context


def test_a_set_holds_it_for_maps_asks_and_subfolders(jev, cli, api, project, monkeypatch):
    (project / ".jev" / "questions").mkdir(parents=True)
    (project / ".jev" / "questions" / "rules.yaml").write_text(SET, encoding="utf-8")
    jev.ask("one", set="rules")
    assert _context(api).startswith("Never print")
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    cli("map", "-", "--set", "rules", stdin="two\n")
    assert api.received[-1][1]["state"] | {"context": ""} == {"item": "two", "context": ""}
    assert _context(api).startswith("Never print")


@pytest.mark.parametrize("lines", [5_500, 60_000])
def test_a_context_too_large_says_what_to_do(jev, api, project, lines):
    (project / "RULES.md").write_text("Keep every rule.\n" * lines, encoding="utf-8")
    with refused("too_large", "name fewer files", "one question each"):
        jev.map(None, BREAKS, items=["x"], context_source="RULES.md")
    assert api.totals.requests == 0
