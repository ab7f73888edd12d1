"""Keeps a project's history and labels with it when its folder is renamed or moved."""

from pathlib import Path

from jev_plugin.privacy.projects import Project, find_project
from jev_plugin.store.database import Database
from jev_plugin.store.ledger import Ledger
from jev_plugin.store.writer import Writer


class Projects:
    def __init__(self, db: Database, writer: Writer) -> None:
        self._db = db
        self._writer = writer

    def follow(self, project: Project) -> None:
        """Brings the records here if the project was last seen elsewhere. A copy is a project of its own."""
        known_id = project.read_id()
        last_seen = self._path_of(known_id)
        if last_seen and last_seen != project.name and find_project(Path(last_seen)).read_id() != known_id:
            self._writer.commit(lambda: self._move(last_seen, project.name))
        self.mark(project)

    def mark(self, project: Project) -> None:
        """Gives a project that has labels its id. Nothing is written into any other."""
        is_marked = self._path_of(project.read_id()) == project.name
        if is_marked or not self._db.value("SELECT 1 FROM labels WHERE project = ? LIMIT 1", [project.name]):
            return
        self._writer.commit(lambda: self._give_id(project))

    def _path_of(self, project_id: str | None) -> str | None:
        path: str | None = self._db.value("SELECT path FROM projects WHERE id = ?", [project_id])
        return path

    def _give_id(self, project: Project) -> None:
        if new_id := project.write_new_id():
            self._db.change("INSERT INTO projects VALUES (?, ?)", [new_id, project.name])

    def _move(self, old: str, new: str) -> None:
        paths = {"old": old, "new": new}
        self._db.change("UPDATE projects SET path = :new WHERE path = :old", paths)
        Ledger(self._db).move(old, new)
        for table in ("labels", "replaced_labels"):
            self._db.change(f"UPDATE OR IGNORE {table} SET project = :new WHERE project = :old", paths)
        self._db.change(
            """UPDATE calls SET project = :new,
                   folder = iif(instr(folder, :old) = 1, :new || substr(folder, length(:old) + 1), folder)
               WHERE project = :old""",
            paths,
        )
