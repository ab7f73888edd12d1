"""Gives each tool call the workspace of the checkout that its agent is in.

The server's own folder stays where the session began. Two signals follow the agent:

- A hook reports the working folder just before each call. It alone follows an agent with a worktree of its own.
- The client's roots list the session's folder first, and then those from `--add-dir`.

Some clients start a server outside the project, and do not name it. Their first root is then the project.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp_types import CallToolRequestParams

from jev_plugin.config.settings import from_environment
from jev_plugin.jsontext import Json
from jev_plugin.mcp.roots import Roots
from jev_plugin.privacy.checkouts import CLAUDE_WORKTREES, Checkout, find_checkout
from jev_plugin.privacy.paths import as_prefix, is_network_path
from jev_plugin.privacy.workspace import Workspace, is_too_wide

_PATH_ARGUMENTS = ("source", "context_source", "against", "out", "set", "cases", "baseline")
_TOOL_USE_ID = "claudecode/toolUseId"
_MOST_NOTES = 256


class CheckoutTracker:
    def __init__(self) -> None:
        self._roots = Roots()
        self._cwd_by_call: dict[str, str] = {}
        self._knows_project = bool(from_environment("CLAUDE_PROJECT_DIR"))
        self._moved_to: Path | None = None

    def note_cwd(self, tool_use_id: str, cwd: str) -> None:
        self._cwd_by_call[tool_use_id] = cwd
        if len(self._cwd_by_call) > _MOST_NOTES:
            del self._cwd_by_call[next(iter(self._cwd_by_call))]

    def request_for_roots(self, context: ServerRequestContext[Any, Any], params: CallToolRequestParams) -> Json | None:
        """The result to return in place of running the tool, if the client must first call again with its roots."""
        return self._roots.request(context, params) if self._needs_roots(params) else None

    async def workspace_for(
        self, project: Workspace, context: ServerRequestContext[Any, Any], params: CallToolRequestParams
    ) -> Workspace:
        """`project` is the workspace where the session began."""
        if self._needs_roots(params):
            await self._roots.refresh(context, params)
        project = self.project_of(project)
        if not _names_a_path(params):
            return project
        tool_use_id = str((context.meta or {}).get(_TOOL_USE_ID))
        return self.workspace_at(project, self._cwd_by_call.get(tool_use_id, ""))

    def project_of(self, started_in: Workspace) -> Workspace:
        """It is chosen once, so that a later change of roots does not hide the runs so far."""
        if not self._knows_project and (roots := self._roots.folders):
            self._knows_project = True
            self._moved_to = None if _goes_with(started_in.root, roots) else roots[0]
        return replace(started_in, root=self._moved_to) if self._moved_to else started_in

    def _needs_roots(self, params: CallToolRequestParams) -> bool:
        return _names_a_path(params) or not (self._knows_project or self._roots.have_been_asked_for)

    def workspace_at(self, project: Workspace, cwd: str) -> Workspace:
        """For a working folder that a hook gave. Without one, the client's first root stands in."""
        roots = self._roots.folders
        if _is_usable(cwd, project):
            top = _other_working_tree(Path(cwd), project.root, roots)
        else:
            top = _other_working_tree(roots[0], project.root, ()) if roots else None
        if top is None:
            return replace(project, added=roots)
        return replace(project, root=top, added=roots, started_in=project.root)


def _names_a_path(params: CallToolRequestParams) -> bool:
    arguments = params.arguments or {}
    return any(arguments.get(name) for name in _PATH_ARGUMENTS)


def _goes_with(folder: Path, roots: Sequence[Path]) -> bool:
    """Whether a folder is a project that the client works in, or has left for one of its worktrees."""
    if is_too_wide(folder):
        return False
    overlaps = any(folder.is_relative_to(root) or root.is_relative_to(folder) for root in roots)
    return overlaps or _other_working_tree(roots[0], folder, ()) is not None


def _is_usable(cwd: str, project: Workspace) -> bool:
    if is_network_path(cwd) and not is_network_path(str(project.root)):
        return False
    return "\0" not in cwd and Path(cwd).is_absolute()


def _other_working_tree(cwd: Path, project: Path, roots: Sequence[Path]) -> Path | None:
    """The top of the working tree that the agent has moved to. A subfolder or an unrelated repository is no move."""
    own = find_checkout(project)
    checkout = find_checkout(cwd)
    while checkout is not None:
        if own is not None and checkout.common_dir == own.common_dir:
            return None if checkout.top == own.top else checkout.top
        if _is_agents_worktree(checkout, (project, *roots)):
            return checkout.top
        # The agent may be in a submodule of its worktree.
        checkout = find_checkout(checkout.top.parent) if checkout.top.parent != checkout.top else None
    return None


def _is_agents_worktree(checkout: Checkout, allowed: Sequence[Path]) -> bool:
    """Whether Claude Code made it, for a repository that lies inside the project or an added folder."""
    is_claudes = as_prefix(checkout.top).startswith(checkout.main.as_posix() + CLAUDE_WORKTREES)
    return is_claudes and any(map(checkout.main.is_relative_to, allowed))
