"""The dashboard's routes. Each hands its parameters to a view."""

import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from jev_plugin.dashboard.guard import Access, Guard
from jev_plugin.dashboard.views import VIEWS
from jev_plugin.errors import JevError
from jev_plugin.jsontext import Json
from jev_plugin.session import AsyncJev

mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and then no module loads


def build_app(jev: AsyncJev, access: Access, port: int) -> ASGIApp:
    async def session(request: Request) -> Response:
        token = access.redeem((await request.body()).decode(errors="replace"))
        return JSONResponse({"token": token}, 200 if token else 401)

    def endpoint(view: Callable[..., Awaitable[Json]]) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            try:
                given: Any = await request.json()
                return JSONResponse(await view(jev, **given))
            except JevError as error:
                return JSONResponse({"error": error.to_json()}, 400)
            except (TypeError, ValueError, KeyError):
                return JSONResponse({"error": {"message": "The page sent a request that is not understood."}}, 400)

        return respond

    routes = [
        Route("/session", session, methods=["POST"]),
        *(Route(f"/api/{name}", endpoint(view), methods=["POST"]) for name, view in VIEWS.items()),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Guard(Starlette(routes=routes), access, port)
