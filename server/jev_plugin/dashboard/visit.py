"""One request for a page. All of a view's state is in its URL, and every link is made here."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from starlette.datastructures import QueryParams
from starlette.responses import HTMLResponse, JSONResponse, Response

from jev_plugin.dashboard.rendering import TEMPLATES
from jev_plugin.errors import invalid
from jev_plugin.reports.project_names import project_names
from jev_plugin.session import AsyncJev
from jev_plugin.store import Store
from jev_plugin.store.history import Window

SCOPE = ("project", "days", "theme")  # these follow the visitor from page to page
PERIODS = {"today": "Today", "7": "7 days", "30": "30 days", "365": "A year"}
USUAL_PERIOD = "7"
_LARGEST_NUMBER = 10**15


@dataclass(frozen=True)
class Visit:
    jev: AsyncJev
    path: str
    parts: Mapping[str, str]  # of the path, by the names in its route
    query: QueryParams
    form: QueryParams  # empty unless it is a POST

    @property
    def store(self) -> Store:
        return self.jev.store

    @property
    def project(self) -> str | None:
        """None stands for all projects."""
        return self.text("project")

    @cached_property
    def project_names(self) -> dict[str, str]:
        """By path. A project whose calls were not kept has still spent money."""
        chosen = [self.project] if self.project else []
        return project_names([*self.store.history.projects(), *self.store.ledger.projects(), *chosen])

    @property
    def period(self) -> str:
        return period if (period := self.text("days")) in PERIODS else USUAL_PERIOD

    @property
    def window(self) -> Window:
        if self.period == "today":
            return Window.of_today(self.project)
        return Window.of_days(int(self.period), self.project)

    def text(self, name: str) -> str | None:
        return self.query.get(name, "").strip() or None

    def number(self, name: str, default: int = 0) -> int:
        text = self.text(name) or str(default)
        if not (text.isdecimal() and len(text) < 20 and int(text) < _LARGEST_NUMBER):
            raise invalid(f"{name} in the address must be a whole number.")
        return int(text)

    def link(self, path: str, **parameters: Any) -> str:
        """To another page, in the same scope. A parameter that is None is left out, and a list repeats it."""
        return _url(path, {name: self.text(name) for name in SCOPE} | parameters)

    def here(self, **changes: Any) -> str:
        """To this page, with those parameters changed."""
        return _url(self.path, {name: self.query.getlist(name) for name in self.query} | changes)

    def render(self, template: str, status: int = 200, **values: Any) -> Response:
        return HTMLResponse(TEMPLATES.get_template(template).render(visit=self, periods=PERIODS, **values), status)

    @staticmethod
    def redirect(url: str) -> Response:
        """The page's script follows it, since a browser would not change the address for a fetch."""
        return JSONResponse({"location": url})


def _url(path: str, parameters: Mapping[str, Any]) -> str:
    given = {name: value for name, value in parameters.items() if value not in (None, "", [], [""])}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path
