"""Every setting, from the environment or else from the home's `.env`. A project's `.env` is never read."""

import io
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

lazy from dotenv import dotenv_values

from jev_plugin.config.providers import PROVIDERS
from jev_plugin.errors import invalid, unknown

HISTORY_MODES = ("full", "meta", "off")
_PATH_LINE = re.compile(r"(?:JEV_ALLOWED_DIRS|TYPESAFE_DB|TYPESAFE_API_KEY_FILE)\s*=.*")
_SWITCH = {
    "1": True,
    "true": True,
    "on": True,
    "yes": True,
    "0": False,
    "false": False,
    "off": False,
    "no": False,
}


def read_env_file(path: Path) -> Mapping[str, str]:
    """The file's non-blank values. It is parsed again only when it has changed."""
    try:
        status = path.stat()
        return _parse_env_file(path, status.st_mtime_ns, status.st_size)
    except FileNotFoundError, NotADirectoryError:
        return _NO_VALUES
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or "it is not UTF-8"
        raise invalid(f"Cannot read {path}: {reason}. Make it a UTF-8 file that you can read.") from None


_NO_VALUES: Mapping[str, str] = {}


@lru_cache(maxsize=8)
def _parse_env_file(path: Path, _modified: int, _size: int) -> Mapping[str, str]:
    # Within quotation marks dotenv would read the `\t` of `C:\temp` as a tab.
    text = _PATH_LINE.sub(lambda line: line[0].replace("\\", "\0"), path.read_text(encoding="utf-8-sig"))
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value.strip().replace("\0", "\\") for name, value in values.items() if value and value.strip()}


def from_environment(name: str) -> str:
    value = os.environ.get(name, "").strip()
    # An MCP client passes `${NAME}` through as that very text when NAME is not set.
    return "" if value.startswith("${") else value


@dataclass(frozen=True)
class Settings:
    home: Path
    env_file: Path
    saved: Mapping[str, str] = field(repr=False)
    given_key: str | None = field(repr=False)
    database: Path
    provider: str
    base_url: str | None
    cloudflare_account: str | None
    model: str | None
    timeout_s: float | None
    max_retries: int
    backoff_initial_s: float
    cache_ttl_days: float | None
    cache_max: int | None
    history: str
    history_days: float | None
    history_max: int | None
    usd_per_mtok: float | None
    daily_budget_usd: float
    requests_per_s: float
    tokens_per_s: float
    allowed_dirs: tuple[Path, ...]
    screen_web: bool
    telemetry: bool

    @classmethod
    def load(
        cls, home: str | os.PathLike[str] | None = None, api_key: str | None = None, base_url: str | None = None
    ) -> Settings:
        """The arguments win over the environment.

        Retention is None where it is not set, because the database then decides (see `store.retention`). So are
        the timeout and the price, which depend on the model.
        """
        folder = Path(home or os.environ.get("JEV_HOME", "").strip() or "~/.jev").expanduser().absolute()
        read = _Reader(folder / ".env")
        root = base_url or read.text("TYPESAFE_BASE_URL")
        full_url = None if base_url else read.text("TYPESAFE_API_URL")
        folders = (read.text("JEV_ALLOWED_DIRS") or "").split(os.pathsep)
        timeout_ms = read.optional_number("TYPESAFE_TIMEOUT_MS", least=1)
        return cls(
            home=folder,
            env_file=read.path,
            saved=read.saved,
            given_key=api_key and api_key.strip(),
            database=Path(read.text("TYPESAFE_DB") or folder / "jev.db").expanduser().absolute(),
            provider=read.one_of("JEV_PROVIDER", tuple(PROVIDERS)),
            base_url=full_url or (root and root.rstrip("/").removesuffix("/v1") + "/v1"),
            cloudflare_account=read.text("CLOUDFLARE_ACCOUNT_ID"),
            model=read.text("TYPESAFE_DEFAULT_MODEL") or read.text("TYPESAFE_MODEL"),
            timeout_s=timeout_ms and timeout_ms / 1000,
            max_retries=int(read.number("TYPESAFE_MAX_RETRIES", 2)),
            backoff_initial_s=read.number("TYPESAFE_BACKOFF_INITIAL_MS", 500) / 1000,
            cache_ttl_days=read.optional_number("TYPESAFE_CACHE_TTL_DAYS"),
            cache_max=read.optional_count("TYPESAFE_CACHE_MAX"),
            history=read.one_of("TYPESAFE_HISTORY", HISTORY_MODES),
            history_days=read.optional_number("TYPESAFE_HISTORY_DAYS"),
            history_max=read.optional_count("TYPESAFE_HISTORY_MAX"),
            usd_per_mtok=read.optional_number("TYPESAFE_USD_PER_MTOK"),
            daily_budget_usd=read.number("JEV_DAILY_BUDGET_USD", 5),
            requests_per_s=read.number("JEV_REQUESTS_PER_S", 80, least=0.1),
            tokens_per_s=read.number("JEV_TOKENS_PER_S", 100_000, least=1),
            allowed_dirs=tuple(Path(name.strip()).expanduser() for name in folders if name.strip()),
            screen_web=read.switch("JEV_PLUGIN_SCREEN_WEB") or read.switch("JEV_SCREEN_WEB"),
            telemetry=read.switch("JEV_TELEMETRY"),
        )

    def is_current(self) -> bool:
        return read_env_file(self.env_file) is self.saved


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.saved = read_env_file(path)

    def text(self, name: str) -> str | None:
        return from_environment(name) or self.saved.get(name)

    def one_of(self, name: str, choices: tuple[str, ...]) -> str:
        value = (self.text(name) or choices[0]).lower()
        if value not in choices:
            raise unknown(name, value, choices)
        return value

    def switch(self, name: str) -> bool:
        value = (self.text(name) or "off").lower()
        if value not in _SWITCH:
            raise invalid(f"{name} is {value!r}. Set it to 1 or 0 {self._where(name)}.")
        return _SWITCH[value]

    def optional_number(self, name: str, least: float = 0) -> float | None:
        return None if self.text(name) is None else self.number(name, 0, least)

    def optional_count(self, name: str) -> int | None:
        return None if self.text(name) is None else int(self.number(name, 0))

    def number(self, name: str, default: float, least: float = 0) -> float:
        text = self.text(name)
        try:
            value = default if text is None else float(text)
        except ValueError:
            value = math.nan
        if not least <= value <= 1e12:
            raise invalid(f"{name} is {text!r}. Set it to a number of at least {least} {self._where(name)}.")
        return value

    def _where(self, name: str) -> str:
        return "in the environment, then restart" if from_environment(name) else f"in {self.path}"
