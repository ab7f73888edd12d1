"""A glob leaves out what git ignores. Git itself is the reference."""

import pytest

from tests.support.files import add_worktree, commit_all, git, paths_sent, write_files
from tests.support.samples import REFUND

ASKED = {"q": REFUND}
NAMES = ["a.md", "b.log", "#c#", "d e", "docs/a.md", "docs/keep.log", "docs/old/a.md", "src/docs", "src/lib/x.pyc"]


@pytest.mark.parametrize(
    "files",
    [
        {".gitignore": "*.log\n!keep.log\n*.py[cod]\n# a.md\n\\#*\\#\nd e  \n"},
        {".gitignore": "docs/\n"},
        {".gitignore": "/docs\n!docs/a.md\n"},
        {".gitignore": "docs/**\n!docs/a.md\n"},
        {".gitignore": "docs/*\r\n!docs/old\r\n"},
        {".gitignore": "*\n!*/\n!*.md\n"},
        {".gitignore": "**/old/*.md\nsrc/**/x.*\n/[^b].md\n"},
        {".gitignore": "*.md\n", "docs/.gitignore": "!/a.md\n", ".git/info/exclude": "*.log\n!a.md\n"},
        {".gitignore": "[z-a]\nx/[z-a]/y\n[\n!\n/\n//\n**//a.md\na.md\\\n[[:nope:]]\n[[:alpha:]].log\n"},
    ],
)
def test_a_folder_gives_the_files_that_git_would_add(jev, api, project, files):
    git(project, "init", "-q")
    write_files(project, {name: f"text of {name}" for name in NAMES} | files)
    jev.map(".", ASKED)
    assert paths_sent(api) == sorted(git(project, "ls-files", "--others", "--exclude-standard").splitlines())


@pytest.mark.parametrize(
    "files",
    [
        {"user/.config/git/ignore": "*.log"},
        {"user/.gitconfig": "[core]\nexcludesFile = ~/my ignores", "user/my ignores": "*.log"},
        {"user/.gitconfig": "[include]\npath = more", "user/more": "[core]\nexcludesfile = ~/i", "user/i": "*.log"},
        {"project/.git/config": "[core]\nexcludesFile = .git/mine", "project/.git/mine": "*.log"},
        {"user/.gitconfig": "[broken", "user/.config/git/ignore": "*.log"},
    ],
)
def test_the_users_own_ignore_file_counts(jev, api, project, tmp_path, files):
    git(project, "init", "-q")
    write_files(tmp_path, files | {"project/src/a.md": "fine", "project/src/b.log": "ignored"})
    jev.map("src", ASKED)
    assert paths_sent(api) == ["src/a.md"]


def test_a_worktree_shares_the_repositorys_exclude_file(jev, api, project, tmp_path):
    commit_all(project)
    worktree = add_worktree(project, tmp_path / "apart")
    write_files(project, {".git/info/exclude": "*.log"})
    write_files(worktree, {"a.md": "fine", "b.log": "ignored"})
    jev.restart(CLAUDE_PROJECT_DIR=worktree)
    jev.map(".", ASKED)
    assert paths_sent(api) == ["a.md"]


def test_a_glob_that_starts_inside_an_ignored_folder_is_read(jev, api, project):
    git(project, "init", "-q")
    write_files(project, {".gitignore": "build/\n*.log", "build/logs/a.log": "wanted"})
    jev.map("build/logs/*", ASKED)
    assert paths_sent(api) == ["build/logs/a.log"]


def test_a_repository_runs_no_program(jev, project, monkeypatch):
    git(project, "init", "-q")
    write_files(project, {"git": f"#!/bin/sh\n: > {project}/ran\n"})
    (project / "git").chmod(0o755)
    for setting in ("core.fsmonitor", "core.pager", "pager.config"):
        git(project, "config", setting, project / "git")
    monkeypatch.setenv("PATH", ".", prepend=":")  # as Windows always searches
    jev.map(".", ASKED)
    assert not (project / "ran").exists()
