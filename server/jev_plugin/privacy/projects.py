"""Which project a folder belongs to. History and labels are shared within a project, and never between two."""

import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from jev_plugin.privacy.checkouts import find_checkout


@dataclass(frozen=True)
class Project:
    root: Path  # the same from every subfolder and every worktree
    checkout: Path  # the top of the working tree that the folder is in
    id_file: Path  # it moves with the project, which is how a renamed folder is recognised

    @property
    def name(self) -> str:
        return str(self.root)

    def read_id(self) -> str | None:
        with suppress(OSError, ValueError):
            if self.id_file.is_file():
                return self.id_file.read_text(encoding="ascii")[:64].strip()
        return None

    def write_new_id(self) -> str | None:
        """None where the project cannot be written to."""
        new_id = secrets.token_hex(16)
        try:
            self.id_file.parent.mkdir(exist_ok=True)
            self.id_file.unlink(missing_ok=True)  # a link must not be written through
            self.id_file.write_text(new_id + "\n", encoding="ascii")
        except OSError:
            return None
        return new_id


def find_project(folder: Path) -> Project:
    """The folder's git repository, else the nearest folder that has a `.jev`, else the folder itself."""
    checkout = find_checkout(folder)
    if checkout and _can_be_project(checkout.top):
        return Project(checkout.main, checkout.top, checkout.common_dir / "jev-project-id")
    marked = (each for each in (folder, *folder.parents) if _can_be_project(each) and _is_marked(each))
    root = next(marked, folder)
    return Project(root, root, root / ".jev" / "project-id")


def _can_be_project(folder: Path) -> bool:
    """A home or root folder holds many projects."""
    return folder.parent != folder and not Path(os.path.realpath(Path.home())).is_relative_to(folder)


def _is_marked(folder: Path) -> bool:
    return any(os.path.exists(folder / ".jev" / name) for name in ("questions", "project-id"))
