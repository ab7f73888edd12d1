"""`git:` sources, on repositories that real git has made."""

import json
import os
import subprocess

import pytest

from jev_plugin import Jev
from jev_plugin.config.settings import Settings
from jev_plugin.errors import NothingToJudge
from jev_plugin.model.items import SourceSpec
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.locations import Locations
from jev_plugin.sources.readers import read_records
from tests.support.files import add_worktree, commit_all, git, paths_sent, skipped_by_reason, write_files
from tests.support.installing import GIT_IDENTITY
from tests.support.samples import REFUND
from tests.support.session import refused
from tests.support.sources import items_sent

ASKED = {"q": REFUND}
on_posix = pytest.mark.skipif(os.name == "nt", reason="Needs links or odd file names")


def commit(folder, files, message="Change"):
    write_files(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message, "--allow-empty")
    return git(folder, "rev-parse", "--short=7", "HEAD").strip()


def diffs_sent(api):
    return {item["path"]: item["diff"] for item in items_sent(api)}


def records(project, name, unit):
    workspace = Workspace(project, Settings.load(), confined=True)
    (place,) = Locations(workspace, SourceSpec([name], unit=unit), ())
    return [record for batch in read_records(place.document, unit) for record in batch]


@pytest.fixture
def repo(project):
    git(project, "init", "-q", "-b", "main")
    commit(project, {"a.py": "one\n", "b.py": "two\n", ".gitignore": "*.log\n"}, "First")
    return project


@pytest.fixture
def branched(repo):
    git(repo, "checkout", "-qb", "topic")
    commit(repo, {"c.py": "three\n"}, "Add c")
    commit(repo, {"a.py": "topic\n"}, "Change a\n\nBecause.")
    git(repo, "checkout", "-q", "main")
    commit(repo, {"b.py": "main\n"}, "Change b")
    git(repo, "checkout", "-q", "topic")
    return repo


@pytest.mark.parametrize(("source", "paths"), [("changes", ["a.py", "b.py", "new.py"]), ("staged", ["a.py"])])
def test_uncommitted_and_staged_work(jev, api, repo, source, paths):
    write_files(repo, {"a.py": "staged\n"})
    git(repo, "add", "a.py")
    write_files(repo, {"b.py": "unstaged\n", "new.py": "untracked\n", "x.log": "ignored\n"})
    assert jev.map(f"git:{source}", ASKED)["source"]["unit"] == "hunk"
    assert paths_sent(api) == paths
    assert diffs_sent(api)["a.py"] == "@@ -1 +1 @@\n-one\n+staged\n"


def test_a_new_file_is_paid_for_once_before_the_first_commit_and_after(jev, api, project):
    git(project, "init", "-q")
    write_files(project, {"a": "one", "b": "one\r\n\ntwo\n", "c": "\n"})
    jev.map("git:changes", ASKED)
    git(project, "add", "-A")
    jev.map("git:staged", ASKED)
    with refused("validation", "no commit yet"):
        jev.map("git:HEAD", ASKED)
    commit_all(project)
    write_files(project, {"head.diff": git(project, "show")})
    jev.map(["git:HEAD", "head.diff"], ASKED)
    assert paths_sent(api) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("main...HEAD", ["a.py", "c.py"]),
        ("main...", ["a.py", "c.py"]),
        ("main..topic", ["a.py", "b.py", "c.py"]),
        ("HEAD~1", ["c.py"]),
        ("HEAD~2", [".gitignore", "a.py", "b.py"]),
    ],
)
def test_a_range_or_a_single_commit(jev, api, branched, name, paths):
    jev.map(f"git:{name}", ASKED)
    assert paths_sent(api) == paths


@pytest.mark.parametrize(("name", "count"), [("main...HEAD", 2), ("main..HEAD", 2), ("HEAD", 3)])
def test_commits_are_sent_as_message_and_paths(jev, api, branched, name, count):
    jev.map(f"git:{name}", ASKED, unit="commit")
    assert len(items_sent(api)) == count
    assert {"message": "Change a\n\nBecause.", "paths": ["a.py"]} in items_sent(api)


def test_a_commit_and_its_hunks_have_facts(repo):
    short_hash = commit(repo, {"a.py": "changed\n"})
    author, date = git(repo, "log", "-1", "--format=%an%n%aI").splitlines()
    newest = records(repo, "git:HEAD", "commit")[0]
    assert newest.ref == short_hash
    assert newest.facts == {"commit": short_hash, "author": author, "date": date}
    assert records(repo, "git:HEAD", "hunk")[0].facts == {"commit": short_hash}


def test_a_commits_paths_lack_the_withheld_and_excluded_and_are_cut(jev, api, repo):
    commit(repo, {".env": "A=1", "docs/a.md": "a"} | {f"f{n:03}": "x" for n in range(130)}, "Many")
    commit(repo, {"docs/b.md": "b"}, "Only docs")
    commit(repo, {}, "Empty")
    jev.map(["git:HEAD~3..", "!docs"], ASKED, unit="commit")
    paths = {item["message"]: item["paths"] for item in items_sent(api)}
    assert paths == {"Empty": [], "Many": [*(f"f{n:03}" for n in range(100)), "… and 30 more"]}


def test_a_merge_is_what_it_brought_to_its_branch(branched):
    git(branched, "merge", "-q", "--no-edit", "main")
    assert [record.ref for record in records(branched, "git:HEAD", "hunk")] == ["b.py:1-1"]
    assert records(branched, "git:HEAD", "commit")[0].content["paths"] == ["b.py"]


def test_a_merge_in_progress(jev, api, branched):
    commit(branched, {"b.py": "topic\n"})
    subprocess.run(["git", *GIT_IDENTITY, "merge", "main"], capture_output=True, check=False)
    assert skipped_by_reason(jev.map("git:staged", ASKED)) == {"unresolved conflict": ["b.py"]}
    jev.map("git:changes", ASKED)
    assert "+<<<<<<< HEAD\n topic\n" in diffs_sent(api)["b.py"]


def test_renames_deletions_and_withheld_files(jev, api, repo):
    lines = "".join(f"line {n}\n" for n in range(20))
    rules = json.dumps({"permissions": {"deny": ["Read(private/**)"]}})
    commit(repo, {"old.py": lines, ".env": lines.upper(), ".claude/settings.json": rules})
    git(repo, "mv", "old.py", "new.py")
    git(repo, "mv", ".env", "notes")
    git(repo, "mv", "b.py", "moved.py")
    (repo / "a.py").unlink()
    write_files(repo, {"new.py": lines + "x\n", "notes": lines.upper() + "X\n", "private/x": "x", ".npmrc": "x"})
    assert skipped_by_reason(jev.map("git:changes", ASKED)) == {
        "credential file": ["notes:18-21", ".npmrc"],
        "denied by Claude Code settings": ["private/x"],
        "no text changes": ["moved.py"],
    }
    assert paths_sent(api) == ["a.py", "new.py"]


@on_posix
def test_untracked_files_that_are_not_read_are_counted(jev, api, repo, tmp_path):
    write_files(tmp_path, {"outside/x": "private", "project/inner/x": "x", "project/pic": "\0"})
    (repo / "link").symlink_to(tmp_path / "outside/x")
    (repo / "folder").symlink_to(tmp_path / "outside")
    (repo / "huge").write_bytes(b"x" * (32 * 2**20 + 1))
    commit_all(repo / "inner")
    add_worktree(repo, repo / ".claude/worktrees/copy")
    assert skipped_by_reason(jev.map("git:changes", ASKED)) == {
        "link": ["folder", "link"],
        "over 32 MiB": ["huge"],
        "another git repository": ["inner"],
        "binary": ["pic"],
    }
    assert not api.received


@pytest.mark.parametrize("attribute", ["-diff", "binary"])
def test_a_change_that_attributes_hide_is_counted(jev, repo, attribute):
    commit(repo, {".gitattributes": f"a.py {attribute}\n"})
    write_files(repo, {"a.py": "hidden\n"})
    assert skipped_by_reason(jev.map("git:changes", ASKED)) == {
        "binary, or marked as binary in .gitattributes": ["a.py"]
    }


@on_posix
@pytest.mark.parametrize("source", ["git:changes", "git:staged"])
def test_odd_file_names(jev, api, repo, source):
    names = ["a b/c b/d", "b/x", 'quote"', "tab\there", "new\nline", "back\\slash", "語 .py", "-p", ":(top)x", "end "]
    write_files(repo, dict.fromkeys(names, "text\n"))
    if source == "git:staged":
        git(repo, "add", "-A")
    jev.map(source, ASKED)
    assert paths_sent(api) == sorted(names)


def test_each_file_has_its_own_encoding(jev, api, repo):
    texts = {
        "utf-8": "Où est le café ?",
        "cp1252": "Le café est très cher à Paris",
        "cp932": "請求書はどこですか。教えてください",
    }
    for encoding, text in texts.items():
        (repo / encoding).write_bytes(text.encode(encoding))
    git(repo, "add", "-A")
    jev.map("git:staged", ASKED)
    assert diffs_sent(api) == {encoding: f"@@ -0,0 +1 @@\n+{text}\n" for encoding, text in texts.items()}


def test_a_worktree_has_its_own_changes(cli, api, repo, tmp_path, monkeypatch):
    worktree = add_worktree(repo, tmp_path / "copy")
    write_files(tmp_path, {"project/a.py": "main\n", "copy/b.py": "copy\n"})
    monkeypatch.chdir(worktree)
    cli("map", "git:changes", "--noul", "Is it?")
    assert paths_sent(api) == ["b.py"]


@pytest.fixture
def subfolder(repo, monkeypatch):
    lines = "".join(f"line {n}\n" for n in range(20))
    commit(repo, {"app/x.py": "x\n", "outer.py": lines + "private\n"}, "Both")
    commit(repo, {"a.py": "private\n"}, "Outside")
    git(repo, "mv", "outer.py", "app/inner.py")
    write_files(repo, {"app/inner.py": lines, "app/new.py": "new\n", "b.py": "private\n", "apple.py": "private\n"})
    git(repo, "add", "app/inner.py")  # or its last line would be staged work inside the folder
    monkeypatch.chdir(repo / "app")


def test_a_tool_in_a_subfolder_sees_nothing_outside_it(subfolder, jev, api):
    assert not jev.map("git:changes", ASKED).get("skipped")
    assert paths_sent(api) == ["inner.py", "new.py"]
    assert "private" not in json.dumps(items_sent(api))
    jev.map("git:HEAD", ASKED, unit="commit")
    assert items_sent(api)[2:] == [{"message": "Both", "paths": ["x.py"]}]


def test_the_command_line_in_a_subfolder_sees_the_whole_repository(subfolder, cli, api):
    cli("map", "git:changes", "--noul", "Is it?")
    assert paths_sent(api) == ["../apple.py", "../b.py", "inner.py", "new.py"]


def test_out_is_no_change_and_an_export_outlives_later_edits(repo):
    write_files(repo, {"a.py": "first edit\n"})
    with Jev() as jev:
        jev.map("git:changes", ASKED, out="out.jsonl")
        run = jev.map("git:changes", ASKED, out="out.jsonl")
        write_files(repo, {"a.py": "second edit\n"})
        run.export("later.jsonl")
    (line,) = (repo / "later.jsonl").read_text(encoding="utf-8").splitlines()
    assert "first edit" in line


def test_a_stored_run_of_commits_is_exported_and_chained(jev, branched):
    run = jev.map("git:main...HEAD", ASKED, unit="commit")
    jev.results(run, out="out.csv", where=["message~because"])
    assert "Change a" in (branched / "out.csv").read_text(encoding="utf-8")
    assert jev.map(f"run:{run['run_id']}", ASKED)["counts"]["judged"] == 2


@pytest.mark.parametrize(
    ("source", "unit", "words"),
    [
        ("git:changes", "auto", "no uncommitted changes"),
        ("git:staged", "auto", "no staged changes"),
        ("git:main...HEAD", "auto", "no hunks"),
        ("git:main...HEAD", "commit", "no commits"),
    ],
)
def test_no_changes_are_nothing_to_judge(jev, repo, source, unit, words):
    os.utime(repo / "a.py", (0, 0))
    with pytest.raises(NothingToJudge, match=words):
        jev.map(source, ASKED, unit=unit)


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("git:", {}, "names no revision"),
        ("git:chnages", {}, "git:changes, git:staged"),
        ("git:changes", {"unit": "file"}, "hunks or commits"),
        ("git:changes", {"fields": ["path"]}, "Drop fields"),
        ("git:changes", {"unit": "commit"}, "has no commits"),
        (["git:changes", "a.py"], {}, "only diffs"),
        ("a.py", {"unit": "commit"}, "needs a git: source"),
    ],
)
def test_a_mistake_gets_a_message(jev, repo, source, options, words):
    with refused("validation", words):
        jev.map(source, ASKED, **options)


def test_without_a_repository_or_git(jev, monkeypatch):
    with refused("validation", "needs a git repository"):
        jev.map("git:changes", ASKED)
    monkeypatch.setenv("PATH", "")
    with refused("validation", "not on the PATH"):
        jev.map("git:changes", ASKED)


def test_a_shallow_clone_says_to_fetch_more(branched, jev, tmp_path, monkeypatch):
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", branched.as_uri(), "shallow")
    monkeypatch.chdir(tmp_path / "shallow")
    for name, unit in [
        ("HEAD", "hunk"),
        ("HEAD~1..", "hunk"),
        ("origin/main...", "hunk"),
        ("origin/main...", "commit"),
    ]:
        with refused("validation", "git fetch --unshallow"):
            jev.map(f"git:{name}", ASKED, unit=unit)
    assert "fetch more" in jev.map("git:HEAD", ASKED, unit="commit")["skipped"][0]["reason"]
