"""Reads the `deny` and `ask` rules from every source of Claude Code's settings that a server can see."""

import getpass
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
lazy import plistlib

from jev_plugin.errors import JevError, invalid

MANAGED_FOLDER = Path(
    {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}.get(
        sys.platform, "/etc/claude-code"
    )
)
MANAGED_PREFERENCES = Path("/Library/Managed Preferences")
_PROFILE = "com.anthropic.claudecode.plist"
_POLICY_KEY = r"SOFTWARE\Policies\ClaudeCode"


class Permissions(NamedTuple):
    """The rules of one source, as they were typed."""

    deny: list[str]
    ask: list[str]
    origin: Path | None  # the folder that its relative rules start from, besides the project


def read_permissions(projects: Iterable[Path]) -> list[Permissions]:
    """Claude Code may let one managed source override the rest. Here they all count."""
    user_folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    found = [*_managed(user_folder), *_from_file(user_folder / "settings.json", user_folder)]
    # Started in a subfolder, the repository's own settings still count.
    for folder in {folder for project in projects for folder in (project, *project.parents)}:
        for name in ("settings.json", "settings.local.json"):
            found += _from_file(folder / ".claude" / name, folder)
    return found


def _managed(user_folder: Path) -> Iterator[Permissions]:
    yield from _from_file(user_folder / "remote-settings.json")
    yield from _from_file(MANAGED_FOLDER / "managed-settings.json")
    for file in MANAGED_FOLDER.glob("managed-settings.d/[!.]*.json"):
        yield from _from_file(file)
    if sys.platform == "darwin":
        for folder in (MANAGED_PREFERENCES, MANAGED_PREFERENCES / getpass.getuser()):
            yield from _from_file(folder / _PROFILE, parse=plistlib.loads)
    if sys.platform == "win32":
        import winreg

        for hive in (winreg.HKEY_LOCAL_MACHINE, winreg.HKEY_CURRENT_USER):
            try:
                with suppress(FileNotFoundError), winreg.OpenKey(hive, _POLICY_KEY) as key:
                    yield _permissions_in(_parse_json(winreg.QueryValueEx(key, "Settings")[0]), None)
            except (OSError, ValueError, AttributeError) as error:
                raise _unreadable(f"the registry key {_POLICY_KEY}", error) from None


def _parse_json(text: str | bytes) -> Any:
    return json.loads(text.strip() or "{}")


def _from_file(
    file: Path, origin: Path | None = None, parse: Callable[[bytes], Any] = _parse_json
) -> list[Permissions]:
    try:
        return [_permissions_in(parse(file.read_bytes()), origin)]
    except FileNotFoundError, NotADirectoryError:
        return []
    except Exception as error:  # the parsers' errors have no common base
        raise _unreadable(str(file), error) from None


def _permissions_in(settings: Any, origin: Path | None) -> Permissions:
    permissions = settings.get("permissions", {})
    deny, ask = permissions.get("deny", []), permissions.get("ask", [])
    for rules in (deny, ask):
        if not isinstance(rules, list) or not all(isinstance(rule, str) for rule in rules):
            raise ValueError("deny and ask must be lists of strings")
    return Permissions(deny, ask, origin)


def _unreadable(source: str, error: Exception) -> JevError:
    return invalid(f"Cannot read the permission rules in {source} ({error}), so no file is used. Repair them.")
