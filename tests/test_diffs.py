"""Diffs as git really writes them."""

import difflib
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.errors import NothingToJudge
from jev_plugin.sources.documents import Document
from jev_plugin.sources.readers.diffs import read_hunks, read_records
from tests.support.installing import GIT_IDENTITY, require
from tests.support.session import refused


@pytest.fixture
def git(project):
    program = require(shutil.which("git"), "git")

    def run(*words):
        command = [program, *GIT_IDENTITY, "-c", "core.autocrlf=false", *words]
        return subprocess.run(command, capture_output=True, check=False).stdout

    run("init", "-b", "main")
    return run


def _hunks(data):
    return {hunk.ref: hunk.text for hunk in read_hunks(Document("a.diff", data))}


def _commit(git, project, files):
    for name, data in files.items():
        (project / name).unlink() if data is None else (project / name).write_bytes(data)
    git("add", "-A")
    git("commit", "-m", "Change")


@pytest.mark.parametrize(
    "words", [["show"], ["show", "--color=always"], ["show", "--no-prefix"], ["format-patch", "-1", "--stdout"]]
)
def test_every_kind_of_change_is_found(git, project, words):
    _commit(git, project, {"my file.sql": b"-- one\ntwo\n", "gone.py": b"x\n", "moved.md": b"same\n"})
    changed = {"my file.sql": b"two\n++ ok\rhidden", "gone.py": None, "moved.md": None, "new.md": b"same\n"}
    _commit(git, project, changed | {"語.bin": b"\0\1"})
    hunks = _hunks(git(*words))
    assert {ref: bool(text) for ref, text in hunks.items()} == {
        "gone.py:1-1": True,
        "my file.sql:1-2": True,
        "new.md": False,
        "語.bin": False,
    }
    assert hunks["my file.sql:1-2"] == "@@ -1,2 +1,2 @@\n--- one\n two\n+++ ok\rhidden\n"


def test_a_merge_conflict_has_its_hunk(git, project):
    _commit(git, project, {"f": b"top\nbase\nend\n"})
    git("checkout", "-b", "side")
    _commit(git, project, {"f": b"top\ntheirs\nend\n"})
    git("checkout", "main")
    _commit(git, project, {"f": b"top\nours\nend\n"})
    git("merge", "side")
    assert _hunks(git("diff"))["f:1-7"].endswith("+ theirs\n++>>>>>>> side\n  end\n")


def test_a_coloured_diff_does_not_give_away_a_credential_file(git, project, cli, api):
    _commit(git, project, {".env": b"STRIPE=plain\n"})
    coloured = git("show", "--color=always").decode()
    for unit in ("auto", "line"):
        assert "credential" in cli("map", "-", "--noul", "Is it?", "--unit", unit, stdin=coloured).stdout
    assert api.totals.requests == 0


def test_a_diff_that_was_cut_short_is_refused():
    with refused("validation", "x:1-3", "cut short"):
        _hunks(b"--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@\n one\n")


_LINES = st.lists(st.sampled_from(["a", "b", "", "-- c", "++ d", "@@ -1 +1 @@", "diff --git a/x b/x"]), max_size=30)


@given(old=_LINES, new=_LINES)
def test_the_hunks_are_exactly_the_diff_less_its_file_header(old, new):
    lines = [f"{line}\n" for line in difflib.unified_diff(old, new, "a/x", "b/x", lineterm="", n=1)]
    if lines:
        hunks = read_hunks(Document("a.diff", "".join(lines).encode()))
        assert "".join(hunk.text for hunk in hunks) == "".join(lines[2:])


_QUOTING = """Change f

commit 1234567 upstream. It undoes this:
---
diff --git a/quoted b/quoted
--- a/quoted
+++ b/quoted
@@ -1,9 +1,9 @@
-cut
+short

diff --git a/whole b/whole
--- a/whole
+++ b/whole
@@ -1 +1 @@
-a
+b
"""


@pytest.mark.parametrize(
    "words",
    [
        ["log", "-p", "--reverse"],
        ["log", "-p", "--reverse", "--stat", "--decorate", "--color=always"],
        ["log", "-p", "--reverse", "--oneline"],
        ["format-patch", "--root", "--stdout"],
        ["format-patch", "--root", "--stdout", "--no-stat"],
        ["-c", "diff.suppressBlankEmpty", "format-patch", "--root", "--stdout", "--no-stat", "--no-signature"],
    ],
)
def test_a_hunk_keeps_its_commit_whatever_the_message_quotes(git, project, words):
    _commit(git, project, {"a.bin": b"\0", "f": b"one\n\n", "g": b"one\n", "z.bin": b"\0"})
    _commit(git, project, {"f": b"two\n\n", "g": b"two\n"})
    git("commit", "--amend", "-m", _QUOTING)
    second, first = git("log", "--format=%h").decode().split()
    records = [record for batch in read_records(Document("a.patch", git(*words))) for record in batch]
    assert [(record.ref, record.facts["commit"]) for record in records] == [
        *((ref, first) for ref in ("a.bin", "f:1-2", "g:1-1", "z.bin")),
        *((ref, second) for ref in ("f:1-2#2", "g:1-1#2")),
    ]
    assert records[-1].content == {"path": "g", "diff": "@@ -1 +1 @@\n-one\n+two\n"}


@pytest.mark.parametrize("stat", ["--stat", "--no-stat"])
def test_a_diff_that_follows_a_mailed_patch_does_not_hide_it(git, project, stat):
    _commit(git, project, {"f": b"one\n", "g": b"one\n"})
    (project / "g").write_bytes(b"two\n")
    data = git("format-patch", "--root", "--stdout", stat) + git("diff", "--stat", "-p")
    assert [hunk.path for hunk in read_hunks(Document("a.patch", data))] == ["f", "g", "g"]


@pytest.mark.parametrize("unit", ["auto", "hunk"])
def test_an_empty_diff_has_nothing_to_judge(jev, cli, project, unit):
    (project / "a.diff").write_bytes(b"")
    with pytest.raises(NothingToJudge):
        jev.map("a.diff", unit=unit, dry_run=True)
    assert "nothing to judge" in cli("map", "-", "--unit", unit, "--dry-run", status=1).stderr


def test_an_empty_pipe_is_no_faulty_table(cli):
    assert "nothing to judge" in cli("map", "-", "--fields", "text", "--dry-run", status=1).stderr
