"""Lays out files and repositories, and tells which files were sent."""

import subprocess

from tests.support.installing import GIT_IDENTITY


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def git(folder, *words):
    command = ["git", *GIT_IDENTITY, *map(str, words)]
    return subprocess.check_output(command, cwd=folder, stdin=subprocess.DEVNULL, encoding="utf-8")


def commit_all(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "All", "--allow-empty")


def add_worktree(main, folder):
    git(main, "worktree", "add", "-q", "--detach", folder)
    return folder.resolve()


def paths_sent(api):
    return sorted(body["state"]["item"]["path"] for _, body in api.received)


def skipped_by_reason(run):
    return {group["reason"]: group["refs"] for group in run["skipped"]}
