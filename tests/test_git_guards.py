"""A `git:` source only reads. Each program here just leaves a marker file, and plain git is shown to run it."""

import os
import subprocess

import pytest

from tests.support.files import add_worktree, commit_all, git, paths_sent, skipped_by_reason, write_files
from tests.support.installing import GIT_IDENTITY
from tests.support.mcp_client import JEV
from tests.support.samples import REFUND
from tests.support.session import refused
from tests.support.sources import items_sent

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The programs are shell scripts")

ASKED = {"q": REFUND}


def script(path, text):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)
    return path


def plain_git(folder, *words):
    subprocess.run(["git", *GIT_IDENTITY, *words], cwd=folder, input=b"", capture_output=True, check=False)


def read_in_every_way(jev):
    for source in ("git:changes", "git:staged", "git:HEAD", "git:HEAD~1...HEAD"):
        jev.map(source, ASKED, cache=False)
    jev.map("git:HEAD", ASKED, unit="commit", cache=False)


@pytest.fixture
def marker(tmp_path):
    return tmp_path / "marker"


@pytest.fixture
def program(tmp_path, marker):
    return script(tmp_path / "program", f"touch '{marker}'")


@pytest.fixture
def repo(project):
    """With a commit, staged work, unstaged work, and a file whose time alone has changed."""
    for version in ("first", "second"):
        write_files(project, {"a.py": f"1\n\n3\n4\n{version}\n", "d/é.py": f"{version}\n", "same.py": "same\n"})
        commit_all(project)
    write_files(project, {"d/é.py": "staged\n"})
    git(project, "add", "-A")
    write_files(project, {"a.py": "1\n\n3\n4\nunstaged\n", "new.py": "new\n"})
    os.utime(project / "same.py", (1, 1))
    return project


@pytest.mark.parametrize(
    ("key", "attribute"),
    [
        ("diff.external", ""),
        ("diff.x.command", "diff=x"),
        ("diff.x.textconv", "diff=x"),
        ("filter.x.clean", "filter=x"),
        ("filter.x.process", "filter=x"),
        ("filter.Two.Parts.clean", "filter=Two.Parts"),
        ("filter..clean", "filter="),
        ("core.fsmonitor", ""),
    ],
)
def test_no_configured_program_runs(jev, repo, program, marker, key, attribute, monkeypatch):
    write_files(repo, {".git/info/attributes": f"* {attribute}\n"})
    git(repo, "config", key, program)
    git(repo, "config", "filter.x.required", "true")
    monkeypatch.setenv("GIT_CONFIG", os.devnull)
    read_in_every_way(jev)
    assert not marker.exists()
    plain_git(repo, "diff", "HEAD")
    assert marker.exists()


def test_a_filter_that_cannot_be_turned_off_is_refused(jev, repo, program, marker):
    write_files(repo, {".git/info/attributes": "* filter=a=b\n"})
    git(repo, "config", "filter.a=b.clean", program)
    with refused("validation", "cannot be turned off"):
        jev.map("git:changes", ASKED)
    assert not marker.exists()
    plain_git(repo, "diff")
    assert marker.exists()


def test_what_a_filter_would_hide_is_not_sent(jev, api, repo):
    write_files(repo, {".git/info/attributes": "a.py filter=crypt\nnew.py filter=crypt\n"})
    git(repo, "config", "filter.crypt.clean", "tr a-z n-za-m")
    assert list(skipped_by_reason(jev.map("git:changes", ASKED)).values()) == [["a.py", "new.py"]]
    assert paths_sent(api) == ["d/é.py"]


def test_nothing_is_written_and_so_no_hook_runs(jev, repo, marker):
    def everything():
        return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in repo.rglob("*")}

    script(repo / ".git/hooks/post-index-change", f"touch '{marker}'")
    before = everything()
    read_in_every_way(jev)
    assert everything() == before
    assert not marker.exists()
    plain_git(repo, "diff")
    assert marker.exists()


def test_no_signature_is_checked(jev, repo, program, marker, tmp_path):
    signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----"
    write_files(tmp_path, {"signed": git(repo, "cat-file", "commit", "HEAD").replace("\n\n", f"\n{signature}\n\n", 1)})
    git(repo, "update-ref", "HEAD", git(repo, "hash-object", "-w", "-t", "commit", tmp_path / "signed").strip())
    git(repo, "config", "log.showSignature", "true")
    git(repo, "config", "gpg.program", program)
    read_in_every_way(jev)
    assert not marker.exists()
    plain_git(repo, "log")
    assert marker.exists()


def test_nothing_runs_in_a_submodule(jev, repo, program, marker):
    write_files(repo, {"sub/x": "x\n"})
    commit_all(repo / "sub")
    git(repo, "-c", "advice.addEmbeddedRepo=false", "add", "sub")
    git(repo, "config", "diff.submodule", "diff")
    git(repo / "sub", "config", "filter.inner.clean", program)
    write_files(repo, {"sub/.git/info/attributes": "* filter=inner\n", "sub/x": "y\n"})
    read_in_every_way(jev)
    assert not marker.exists()
    plain_git(repo, "diff", "HEAD")
    assert marker.exists()


def test_a_partial_clone_fetches_nothing(repo, jev, program, marker, tmp_path, monkeypatch):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", repo.as_uri(), "partial")
    monkeypatch.chdir(clone := tmp_path / "partial")
    git(clone, "config", "remote.origin.uploadpack", program)
    with refused("validation", "partial clone"):
        jev.map("git:HEAD", ASKED)
    jev.map("git:HEAD", ASKED, unit="commit")
    assert not marker.exists()
    plain_git(clone, "show")
    assert marker.exists()


def test_settings_do_not_change_what_is_sent(jev, api, repo, program, marker, monkeypatch):
    read_in_every_way(jev)
    expected = sorted(map(str, items_sent(api)))
    settings = {
        **dict.fromkeys(("noprefix", "mnemonicPrefix", "relative", "suppressBlankEmpty", "default.binary"), "true"),
        "context": "0",
        "interHunkContext": "9",
        "orderFile": "missing",
        "algorithm": "patience",
    }
    others = {"color.ui": "always", "core.quotePath": "false", "core.bigFileThreshold": "1", "core.abbrev": "20"}
    others |= {"i18n.logOutputEncoding": "UTF-16", "format.pretty": "oneline", "core.pager": program}
    for key, value in ({f"diff.{key}": value for key, value in settings.items()} | others).items():
        git(repo, "config", key, value)
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u0")
    read_in_every_way(jev)
    assert sorted(map(str, items_sent(api)[len(expected) :])) == expected
    assert not marker.exists()


@pytest.mark.parametrize("unit", ["hunk", "commit"])
@pytest.mark.parametrize("name", ["--output={}", "HEAD..--output={}", "HEAD --output={}", "--all", "^HEAD", "HEAD\0"])
def test_a_revision_is_never_an_option(jev, repo, marker, name, unit):
    with refused("validation", "git:main...HEAD"):
        jev.map("git:" + name.format(marker), ASKED, unit=unit)
    assert not marker.exists()


def test_only_commits_are_compared(jev, api, repo):
    trees = git(repo, "rev-parse", "HEAD~1:d", "HEAD:d").split()
    for name in ("HEAD:a.py", "HEAD~1:a.py..HEAD:a.py", "HEAD~1:d..HEAD:d", ":a.py", "..".join(trees)):
        with refused("validation", "commit"):
            jev.map(f"git:{name}", ASKED)
    assert not api.received


def test_a_working_tree_that_is_set_to_another_folder_is_not_read(jev, repo, tmp_path):
    write_files(tmp_path, {"elsewhere/private.py": "private\n"})
    git(repo, "config", "core.worktree", tmp_path / "elsewhere")
    with refused("validation", "needs a git repository"):
        jev.map("git:changes", ASKED)


@pytest.mark.parametrize("in_worktree", [False, True])
@pytest.mark.parametrize(("folder", "path"), [(".", "a.py"), ("d", "../a.py")])
def test_a_hook_sees_the_index_that_is_being_committed(api, repo, tmp_path, in_worktree, folder, path):
    checkout = add_worktree(repo, tmp_path / "copy") if in_worktree else repo
    write_files(checkout, {"a.py": "never staged\n"})
    script(repo / ".git/hooks/pre-commit", f"cd {folder} && '{JEV}' map git:staged --noul 'Is it?'")
    git(checkout, "commit", "-qm", "Only a", "a.py")
    assert paths_sent(api) == [path]


def test_time_and_size_are_bounded(jev, repo, tmp_path, monkeypatch):
    monkeypatch.setattr("jev_plugin.sources.git.process.MAX_FILE_BYTES", 2_000)
    write_files(repo, {"a.py": "line\n" * 100_000})
    with refused("too_large", "shorter range"):
        jev.map("git:changes", ASKED)
    monkeypatch.setattr("jev_plugin.sources.git.process._TIMEOUT_S", 0.1)
    monkeypatch.setenv("PATH", str(script(tmp_path / "slow/git", "exec sleep 30").parent), prepend=os.pathsep)
    with refused("timeout", "git took over"):
        jev.map("git:changes", ASKED)
