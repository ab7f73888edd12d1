"""Checks the set-up. Every problem comes with its fix, and no part of the key is ever shown."""

import os
import platform
import shutil
import stat
from collections.abc import Callable
from functools import partial

from jev_plugin import __version__
from jev_plugin.config.keys import find_key
from jev_plugin.config.settings import home
from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import Json
from jev_plugin.judge import Judge
from jev_plugin.model.tokens import REQUEST_OVERHEAD
from jev_plugin.reports.usage import budget


def diagnose(open_judge: Callable[[], Judge]) -> Json:
    """It takes a way to open the judge, because bad settings are among the things to report."""
    from importlib.metadata import version

    libraries = f"jev {__version__}, Python {platform.python_version()}, mcp {version('mcp')}, httpx {version('httpx')}"
    checks = [outcome("versions", lambda: libraries), outcome("settings", lambda: _settings(open_judge()))]
    if checks[-1]["ok"]:
        judge = open_judge()
        checks += [outcome(name, partial(check, judge)) for name, check in _CHECKS.items()]
    return {"ok": all(check["ok"] for check in checks), "checks": checks, "jev_on_path": _is_on_users_path()}


def startup_problem(open_judge: Callable[[], Judge]) -> str | None:
    """The one line for the start of a session, from the checks that are quick."""
    try:
        judge = open_judge()
        _key(judge)
        if judge.settings.database.exists():
            _budget(judge)
    except JevError as error:
        return error.message
    return None


def outcome(name: str, check: Callable[[], str]) -> Json:
    try:
        return {"check": name, "ok": True, "detail": check()}
    except JevError as error:
        return {"check": name, "ok": False, "detail": error.message}


def _is_on_users_path() -> bool:
    """`uv run` puts its own environment first, which says nothing about the user's shell."""
    own = os.environ.get("VIRTUAL_ENV")
    folders = [folder for folder in os.get_exec_path() if not (own and folder.startswith(own))]
    return shutil.which("jev", path=os.pathsep.join(folders)) is not None


def _settings(judge: Judge) -> str:
    return f"home {home()}, history {judge.settings.history}, project {judge.project}"


def _key(judge: Judge) -> str:
    judge.client.require_key()
    key = find_key(judge.settings)
    return f"from {key.source}" if key else "none, and a loopback endpoint needs none"


def _endpoint(judge: Judge) -> str:
    endpoint = judge.client.endpoint
    return f"{endpoint.provider} at {endpoint.url}, model {endpoint.model_name(None)}"


def _database(judge: Judge) -> str:
    health = judge.store.db.health()
    if health["check"] != "ok":
        raise JevError(
            "storage",
            f"{judge.settings.database} is damaged ({health['check'][:80]}). Move it aside to start afresh.",
        )
    return f"{judge.settings.database}, format {health['format']}, SQLite {health['sqlite']}"


def _file_modes(judge: Judge) -> str:
    if os.name == "nt":
        return "not checked on Windows"
    settings = judge.settings
    wanted = {settings.home: 0o700, settings.env_file: 0o600} | dict.fromkeys(judge.store.db.files(), 0o600)
    fixes = [
        f"chmod {mode:o} '{path}'"
        for path, mode in wanted.items()
        if path.exists() and stat.S_IMODE(path.stat().st_mode) & 0o077
    ]
    if fixes:
        raise invalid(f"Other users can read jev's files. Run: {'; '.join(fixes)}")
    return "only you can read jev's files"


def _budget(judge: Judge) -> str:
    state = budget(judge)
    # Less than the smallest request costs is as good as nothing.
    if state["left_usd"] < judge.budget.price(judge.client.endpoint.model_name(None), 2 * REQUEST_OVERHEAD):
        raise JevError(
            "budget",
            f"Today's budget of ${state['daily_usd']:g} is spent. It starts again at midnight, "
            f"or raise JEV_DAILY_BUDGET_USD in {judge.settings.env_file}.",
        )
    return f"${state['left_usd']:.4f} of ${state['daily_usd']:g} left today"


_CHECKS = {
    "key": _key,
    "endpoint": _endpoint,
    "database": _database,
    "file modes": _file_modes,
    "budget": _budget,
}
