"""Where the API key comes from, and how it is saved."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

lazy from dotenv import set_key

from jev_plugin.config.providers import PROVIDERS
from jev_plugin.config.settings import Settings, from_environment, read_env_file
from jev_plugin.errors import JevError, invalid


@dataclass(frozen=True)
class Key:
    value: str = field(repr=False)
    source: str


def find_key(settings: Settings) -> Key | None:
    """The chosen provider's key from the first source that is not blank. Read afresh on every call."""
    for value, source in _candidates(settings):
        if value:
            return Key(_checked(value, source), source)
    return None


def missing_key(settings: Settings) -> JevError:
    return JevError(
        "authentication",
        f"No API key for {settings.provider}. It must never go into the chat. The key's owner can run "
        f"`jev key set` in a terminal, or add {PROVIDERS[settings.provider].key_variable}=… to {settings.env_file}"
        + (", or run `/plugin configure jev@jev`" if settings.provider == "typesafe" else "")
        + ". For another provider, set JEV_PROVIDER (typesafe, openrouter, vercel or cloudflare) "
        "and its own key in that file.",
    )


def save_key(settings: Settings, value: str) -> None:
    key = _checked(value.strip(), "what you typed")
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings.env_file.touch(mode=0o600)
        settings.env_file.chmod(0o600)
        set_key(settings.env_file, PROVIDERS[settings.provider].key_variable, key, quote_mode="auto")
    except OSError as error:
        raise invalid(f"Cannot write {settings.env_file}: {error.strerror}.") from None


def bridge_home() -> Path:
    return Path(from_environment("JEV_BRIDGE_HOME") or "~/.jev-bridge").expanduser()


def _candidates(settings: Settings) -> Iterator[tuple[str | None, str]]:
    yield settings.given_key, "the api_key argument"
    variable = PROVIDERS[settings.provider].key_variable
    is_typesafe = settings.provider == "typesafe"
    if is_typesafe:
        # The server gets the option under the first name, and the start hook under the second.
        option = from_environment("JEV_PLUGIN_API_KEY") or from_environment("CLAUDE_PLUGIN_OPTION_API_KEY")
        yield option, "the plugin's option"
    yield from_environment(variable), f"{variable} in the environment"
    name = from_environment("TYPESAFE_API_KEY_FILE") or settings.saved.get("TYPESAFE_API_KEY_FILE")
    if is_typesafe and name:
        yield _read_key_file(Path(name).expanduser()), f"TYPESAFE_API_KEY_FILE ({name})"
    yield settings.saved.get(variable), str(settings.env_file)
    if is_typesafe:
        bridge_file = bridge_home() / ".env"
        yield read_env_file(bridge_file).get(variable), str(bridge_file)


def _read_key_file(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise JevError(
            "authentication",
            f"Cannot read TYPESAFE_API_KEY_FILE ({path}): {error.strerror}. Correct or unset it.",
        ) from None
    return read_env_file(path).get("TYPESAFE_API_KEY", "") if "TYPESAFE_API_KEY=" in text else text


def _checked(value: str, source: str) -> str:
    if not (value and value.isascii() and value.isprintable()) or " " in value:
        raise JevError(
            "authentication",
            f"The key from {source} is empty, or holds a space or a character that no key has. "
            "Save the key alone, with nothing else on its line.",
        )
    return value
