"""Finds the repository that holds the project, and the part of it that may be read."""

import os
import posixpath
from dataclasses import dataclass
from pathlib import Path

from jev_plugin.errors import JevError, invalid
from jev_plugin.privacy.checkouts import find_checkout
from jev_plugin.privacy.paths import as_prefix, real_path
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.git.process import Git, GitFailed

# How git tells a hook which repository and which index it is working on.
_FOLDER_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_HOOK_VARIABLES = (*_FOLDER_VARIABLES, "GIT_INDEX_FILE", "GIT_ALTERNATE_OBJECT_DIRECTORIES")


@dataclass(frozen=True)
class Repository:
    git: Git  # runs at the top of the working tree
    project: str  # the way from there to the project folder, which is empty or ends in a slash
    pathspecs: tuple[str, ...]  # the folders that may be read; none if all may
    has_working_tree: bool
    is_shallow: bool

    def name_of(self, path: str) -> str:
        """One of git's paths, as seen from the project folder."""
        if path.startswith(self.project):
            return path.removeprefix(self.project)
        return posixpath.relpath(f"/{path}", f"/{self.project}")


def open_repository(workspace: Workspace, source: str) -> Repository:
    workspace.locate(".")  # refuses a tool that was started in a home folder
    root = real_path(workspace.root)
    git = _git_for(root, source)
    try:
        facts = git.line("rev-parse", "--is-inside-work-tree", "--is-shallow-repository", "--absolute-git-dir")
    except GitFailed as error:
        raise (_no_repository(source, root) if "not a git repository" in error.complaint else error) from None
    is_inside, is_shallow, git_dir = facts.split("\n", 2)
    has_working_tree = is_inside == "true"
    top = real_path(git.line("rev-parse", "--show-toplevel") if has_working_tree else git_dir)
    if not root.is_relative_to(top):
        raise _no_repository(source, root)
    found = {"GIT_DIR": git_dir} | ({"GIT_WORK_TREE": str(top)} if has_working_tree else {})
    return Repository(
        Git(source, top, {**git.environment, **found}).without_filters(),
        as_prefix(root).removeprefix(as_prefix(top)),
        _readable_folders(workspace, top),
        has_working_tree,
        is_shallow == "true",
    )


def _git_for(root: Path, source: str) -> Git:
    """A hook's variables are about the checkout that it runs in, which need not be the project's."""
    checkout = find_checkout(root)
    environment = dict(os.environ)
    if any(name in environment for name in _HOOK_VARIABLES) and find_checkout(Path.cwd()) != checkout:
        environment = {name: value for name, value in environment.items() if name not in _HOOK_VARIABLES}
    environment |= {name: str(Path(environment[name]).absolute()) for name in _FOLDER_VARIABLES if name in environment}
    # With GIT_DIR set, git takes the folder where it starts for the top.
    return Git(source, checkout.top if checkout else root, environment)


def _readable_folders(workspace: Workspace, top: Path) -> tuple[str, ...]:
    """Git is asked about these alone, so a file that was moved in from elsewhere shows nothing of its past."""
    if workspace.allows(top):
        return ()
    offered = map(real_path, (workspace.root, *workspace.added, *workspace.settings.allowed_dirs))
    folders = [folder for folder in offered if folder.is_relative_to(top) and workspace.allows(folder)]
    return tuple(f":(literal){folder.relative_to(top).as_posix()}/" for folder in folders)


def _no_repository(source: str, root: Path) -> JevError:
    return invalid(f"{source} needs a git repository, and {root} is not in one. Name files or a saved .diff instead.")
