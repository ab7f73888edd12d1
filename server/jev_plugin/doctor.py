"""Checks the set-up. Every problem comes with its fix, and no part of the key is ever shown."""

import os
import platform
import shutil
import stat
from collections.abc import Callable
from functools import partial
from typing import Any
lazy from importlib.metadata import version

from jev_plugin.config.keys import find_key
from jev_plugin.errors import JevError, invalid
from jev_plugin.model.results import Result
from jev_plugin.model.tokens import REQUEST_OVERHEAD
from jev_plugin.reports.usage import BudgetState
from jev_plugin.session import AsyncJev
from jev_plugin.store.requirements import check_sqlite
from jev_plugin.version import __version__


class Check(Result):
    check: str
    ok: bool
    detail: str


class Checkup(Result):
    ok: bool
    checks: list[Check]
    jev_on_path: bool | None = None
    report: str | None = None  # the file that the live check wrote

    @classmethod
    def of(cls, checks: list[Check], **more: Any) -> Checkup:
        return cls(all(check.ok for check in checks), checks, **more)


def diagnose(open_session: Callable[[], AsyncJev]) -> Checkup:
    """It takes a way to open the session, because bad settings are among the things to report."""
    libraries = f"jev {__version__}, Python {platform.python_version()}, mcp {version('mcp')}, httpx {version('httpx')}"
    checks = [Check("versions", True, libraries), _outcome("SQLite", check_sqlite)]
    if checks[-1].ok:
        checks.append(_outcome("settings", lambda: _settings(open_session())))
    if checks[-1].ok:
        jev = open_session()
        checks += [_outcome(name, partial(check, jev)) for name, check in _CHECKS.items()]
    return Checkup.of(checks, jev_on_path=_is_on_users_path())


def startup_problem(open_session: Callable[[], AsyncJev]) -> str | None:
    """The one line for the start of a session, from the checks that are quick."""
    try:
        jev = open_session()
        _key(jev)
        if jev.settings.database.exists():
            _budget(jev)
    except JevError as error:
        return error.message
    return None


def _outcome(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, True, check())
    except JevError as error:
        return Check(name, False, error.message)


def _is_on_users_path() -> bool:
    """`uv run` puts its own environment first, which says nothing about the user's shell."""
    own = os.environ.get("VIRTUAL_ENV")
    folders = [folder for folder in os.get_exec_path() if not (own and folder.startswith(own))]
    return shutil.which("jev", path=os.pathsep.join(folders)) is not None


def _settings(jev: AsyncJev) -> str:
    return f"home {jev.settings.home}, history {jev.settings.history}, project {jev.project.name}"


def _key(jev: AsyncJev) -> str:
    jev.answerer.client.require_key()
    key = find_key(jev.settings)
    return f"from {key.source}" if key else "none, and a loopback endpoint needs none"


def _endpoint(jev: AsyncJev) -> str:
    endpoint = jev.answerer.endpoint
    return f"{endpoint.provider.name} at {endpoint.url}, model {endpoint.model_name(None)}"


def _database(jev: AsyncJev) -> str:
    health = jev.store.db.health()
    if health.damage:
        raise JevError(
            "storage",
            f"{jev.settings.database} is damaged ({health.damage[:80]}). Move it aside to start afresh.",
        )
    return f"{jev.settings.database}, format {health.format}"


def _file_modes(jev: AsyncJev) -> str:
    if os.name == "nt":
        return "not checked on Windows"
    settings = jev.settings
    wanted = {settings.home: 0o700, settings.env_file: 0o600} | dict.fromkeys(jev.store.db.files(), 0o600)
    fixes = [
        f"chmod {mode:o} '{path}'"
        for path, mode in wanted.items()
        if path.exists() and stat.S_IMODE(path.stat().st_mode) & 0o077
    ]
    if fixes:
        raise invalid(f"Other users can read jev's files. Run: {'; '.join(fixes)}")
    return "only you can read jev's files"


def _budget(jev: AsyncJev) -> str:
    state = BudgetState.of(jev.answerer.budget)
    # Less than the smallest request costs is as good as nothing.
    if state.left_usd < jev.answerer.prices.estimate(jev.answerer.endpoint.model_name(None), 2 * REQUEST_OVERHEAD):
        raise JevError(
            "budget",
            f"Today's budget of ${state.daily_usd:g} is spent. It starts again at midnight, "
            f"or raise JEV_DAILY_BUDGET_USD in {jev.settings.env_file}.",
        )
    return f"${state.left_usd:.4f} of ${state.daily_usd:g} left today"


_CHECKS = {
    "key": _key,
    "endpoint": _endpoint,
    "database": _database,
    "file modes": _file_modes,
    "budget": _budget,
}
