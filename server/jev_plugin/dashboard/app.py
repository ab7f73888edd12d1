"""The dashboard's routes. Each hands its parameters to a report."""

import asyncio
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

from jev_plugin.bulk.results import Query, results
from jev_plugin.dashboard.guard import Access, Guard
from jev_plugin.errors import JevError
from jev_plugin.jsontext import Json
from jev_plugin.judge import Judge
from jev_plugin.reports.history import HistoryQuery, history
from jev_plugin.reports.overview import call_page, overview
from jev_plugin.reports.review import review
from jev_plugin.reports.review_queue import review_queue

mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and then no module loads


_REPORTS: dict[str, Callable[..., Json]] = {
    "overview": overview,
    "projects": lambda judge: {"projects": judge.store.history.projects()},
    "calls": lambda judge, project=None, **terms: history(judge, HistoryQuery(**terms), project),
    "call": call_page,
    "items": lambda judge, **terms: results(judge, Query(**terms, out=None)),
    "queue": review_queue,
    "review": lambda judge, **given: review(judge, given, "person"),
}


def build_app(judge: Judge, access: Access, port: int) -> ASGIApp:
    async def session(request: Request) -> Response:
        token = access.redeem((await request.body()).decode(errors="replace"))
        return JSONResponse({"token": token}, 200 if token else 401)

    def endpoint(report: Callable[..., Json]) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            try:
                given: Any = await request.json()
                return JSONResponse(await asyncio.to_thread(report, judge, **given))
            except JevError as error:
                return JSONResponse({"error": error.to_json()}, 400)
            except (TypeError, ValueError, KeyError):
                return JSONResponse({"error": {"message": "The page sent a request that is not understood."}}, 400)

        return respond

    routes = [
        Route("/session", session, methods=["POST"]),
        *(Route(f"/api/{name}", endpoint(report), methods=["POST"]) for name, report in _REPORTS.items()),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Guard(Starlette(routes=routes), access, port)
