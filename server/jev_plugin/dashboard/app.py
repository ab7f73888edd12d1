"""The dashboard's routes.

Pages are rendered here, but each is fetched by the script of one small shell. That lets the token go in a header. A
cookie would also be sent to every other port of this machine.
"""

import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from jev_plugin.dashboard.guard import API, Access, Guard
from jev_plugin.dashboard.routes import ACTIONS, PAGES, Page
from jev_plugin.dashboard.visit import Visit
from jev_plugin.errors import JevError, invalid
from jev_plugin.session import AsyncJev

mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and then no module loads

_STATIC = Path(__file__).with_name("static")


class _Sessions:
    def __init__(self, open_session: Callable[[], AsyncJev]) -> None:
        self._open_session = open_session
        self._latest = open_session()

    async def current(self) -> AsyncJev:
        """A change to the home's `.env` takes effect on the next page."""
        if not self._latest.settings.is_current():
            outdated, self._latest = self._latest, self._open_session()
            await outdated.close()
        return self._latest


def build_app(open_session: Callable[[], AsyncJev], access: Access, port: int) -> ASGIApp:
    sessions = _Sessions(open_session)

    async def session(request: Request) -> Response:
        token = access.redeem((await request.body()).decode(errors="replace"))
        return JSONResponse({"token": token}, 200 if token else 401)

    def endpoint(page: Page) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            path, form = request.url.path.removeprefix(API), QueryParams(await request.body())
            try:
                visit = Visit(await sessions.current(), path, request.path_params, request.query_params, form)
                return await visit.jev.reading(lambda: _page_or_its_error(page, visit, request.method))
            except JevError as error:
                return JSONResponse({"error": error.to_json()}, 400)

        return respond

    routes = [
        Route("/session", session, methods=["POST"]),
        *(Route(API + path, endpoint(page)) for path, page in PAGES.items()),
        *(Route(API + path, endpoint(action), methods=["POST"]) for path, action in ACTIONS.items()),
        Route(API + "/{path:path}", endpoint(_no_such_page)),
        Mount("/static", StaticFiles(directory=_STATIC)),
        Route("/{path:path}", lambda _request: FileResponse(_STATIC / "index.html")),
    ]
    return Guard(Starlette(routes=routes), access, port)


def _page_or_its_error(page: Page, visit: Visit, method: str) -> Response:
    """A form that is refused stays on the screen, so only a page gets a page for its error."""
    try:
        return page(visit)
    except JevError as error:
        if method == "POST":
            raise
        return visit.render("error.html", message=error.message)


def _no_such_page(_visit: Visit) -> Response:
    raise invalid("There is no such page.")
