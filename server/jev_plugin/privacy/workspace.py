"""Which paths may be read, sent and written."""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath

from jev_plugin.config.settings import Settings
from jev_plugin.errors import invalid

_CREDENTIAL_FOLDERS = {
    ".aws",
    ".azure",
    ".ssh",
    ".gnupg",
    ".kube",
    ".docker",
    ".git",
    "gcloud",
    ".jev-bridge",
}
_CREDENTIAL_FILE = re.compile(
    r"""\.env.* | .*\.env | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials | \.dockercfg
      | id_(rsa|dsa|ecdsa|ed25519)(_sk)? | .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate(\.backup)?)
      | \.?(credentials|secrets?)(\.(json|ya?ml|toml|ini|cfg|conf|xml|txt|csv))? | kubeconfig | \.vault-token
      | (service[-_]?account|client_secret).*\.json | application_default_credentials\.json""",
    re.VERBOSE,
)
_READ_RULE = re.compile(r"Read(?:\((.*)\))?", re.DOTALL)
_MANAGED_SETTINGS = (
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
    "C:/Program Files/ClaudeCode/managed-settings.json",
)
_NEVER_WRITTEN = {".git", ".claude"}


def current_project() -> Path:
    return Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd()).resolve()


@dataclass(frozen=True)
class Workspace:
    """A tool is confined to the project. The command line is not, because the user typed the path."""

    root: Path
    settings: Settings
    confined: bool

    def locate(self, name: str) -> Path:
        """The absolute path with its links still in place, once its target is known to be allowed."""
        if not name.strip() or "\0" in name:
            raise invalid("A path is empty or holds a NUL. Name a file, a folder or a glob.")
        path = Path(os.path.normpath(self.root / os.path.expanduser(name)))
        real = real_path(path)
        if self.allows(real):
            return path
        if real.is_relative_to(self.root):
            raise invalid(
                f"The project folder is {self.root}, a home or root folder, which tools never treat as a project. "
                f"Start the client in the project's own folder, or {self._how_to_allow(real)}"
            )
        raise invalid(
            f"{name} leads outside the project ({self.root}). Copy it into the project, or {self._how_to_allow(real)}"
        )

    def locate_for_writing(self, name: str) -> Path:
        typed = self.locate(name)
        path = real_path(typed)
        for route in (typed, path):
            # A project may itself lie under `.claude`, as a worktree does.
            inner = route.relative_to(self.root) if route.is_relative_to(self.root) else route
            if _NEVER_WRITTEN & {part.lower() for part in inner.parts}:
                raise invalid(f"{name} is under .git or .claude, where nothing is written. Choose another folder.")
        return path

    def readable_file(self, name: str) -> Path:
        """One file that was named outright."""
        self.read_deny_rules_again()
        path = self.locate(name)
        if not os.path.isfile(path):
            kind = "is not a regular file" if os.path.exists(path) else f"does not exist (looked for {path})"
            raise invalid(f"{name} {kind}. Name a saved file; a folder, a pipe or a device cannot be read here.")
        if reason := self.withheld(path) or self.withheld(real_path(path)):
            raise invalid(f"{name} is never sent ({reason}). Copy what is safe to judge into another file.")
        return path

    def allows(self, real: Path) -> bool:
        return not self.confined or any(real.is_relative_to(folder) for folder in self._allowed_folders)

    def withheld(self, path: PurePath) -> str | None:
        """Why this file must not leave the machine, if it must not."""
        *folders, name = self.name_of(path).lower().split("/")
        if _CREDENTIAL_FILE.fullmatch(name) or _CREDENTIAL_FOLDERS.intersection(folders):
            return "credential file"
        posix = path.as_posix().lower()  # many disks ignore letter case
        for base, matches in self._deny_rules:
            if posix.startswith(base) and matches(posix[len(base) :]):
                return "denied by Claude Code settings"
        return None

    def name_of(self, path: PurePath) -> str:
        return path.as_posix().removeprefix(self._prefix)

    @cached_property
    def _prefix(self) -> str:
        return _as_prefix(self.root)

    @cached_property
    def _allowed_folders(self) -> list[Path]:
        is_too_wide = real_path(Path.home()).is_relative_to(self.root) or self.root.parent == self.root
        # A relative entry would mean a different folder in every project.
        extra = [real_path(folder) for folder in self.settings.allowed_dirs if folder.is_absolute()]
        return extra if is_too_wide else [self.root, *extra]

    def _how_to_allow(self, real: Path) -> str:
        folder = real if os.path.isdir(real) else real.parent
        return (
            f"have the user add the line JEV_ALLOWED_DIRS={folder} to {self.settings.env_file} (join several with "
            f"{os.pathsep!r})."
        )

    def read_deny_rules_again(self) -> None:
        """A server lives long, and the user may add a rule meanwhile."""
        self.__dict__.pop("_deny_rules", None)

    @cached_property
    def _deny_rules(self) -> list[tuple[str, Callable[[str], bool]]]:
        """Each `Read(...)` rule, as the folder that it starts from and a gitignore pattern."""
        rules: list[tuple[str, Callable[[str], bool]]] = []
        user_folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        files = [(Path(name), self.root) for name in _MANAGED_SETTINGS] + [(user_folder / "settings.json", user_folder)]
        # Started in a subfolder, the repository's own settings still count.
        for folder in (self.root, *self.root.parents):
            files += [(folder / ".claude" / name, folder) for name in ("settings.json", "settings.local.json")]
        for file, origin in files:
            for pattern in _denied_to_read(file):
                from pathspec import GitIgnoreSpec

                for base, anchored in self._anchor(pattern, origin):
                    matches = GitIgnoreSpec.from_lines([anchored.lower()]).match_file
                    rules += [(_as_prefix(folder).lower(), matches) for folder in {base, real_path(base)}]
        return rules

    def _anchor(self, pattern: str, origin: Path) -> Iterator[tuple[Path, str]]:
        if self.root.drive and re.match(r"//[a-zA-Z]/", pattern):  # on Windows, `//c/…`
            yield Path(f"{pattern[2]}:/"), pattern[3:]
        elif pattern.startswith("//"):
            yield Path(self.root.anchor), pattern[1:]
        elif pattern.startswith("~/"):
            yield Path.home(), pattern[1:]
        elif pattern.startswith("/"):
            yield from ((base, pattern) for base in {origin, self.root})
        else:
            # Where a rule could be read two ways, the wider reading wins.
            yield from ((base, "**/" + pattern.removeprefix("./")) for base in {origin, self.root})


def is_glob(name: str) -> bool:
    return any(character in name for character in "*?[{")


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def _as_prefix(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


def _denied_to_read(file: Path) -> list[str]:
    try:
        rules = json.loads(file.read_bytes().strip() or b"{}").get("permissions", {}).get("deny", [])
        return [found[1] or "//**" for rule in rules if (found := _READ_RULE.fullmatch(rule.strip()))]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise invalid(
            f"Cannot read the deny rules in {file} ({error}), so no file is sent. Repair that file."
        ) from None
