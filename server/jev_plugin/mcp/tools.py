"""Hands each tool's arguments to the session, and its result or failure back."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import anyio
from mcp.server.context import ServerRequestContext

from jev_plugin.errors import JevError
from jev_plugin.jsontext import Json, encode
from jev_plugin.mcp import screen
from jev_plugin.model.declaration import Options, declared
from jev_plugin.model.options import (
    AskOptions,
    EvalOptions,
    HistoryOptions,
    MapOptions,
    ModelsOptions,
    ResultsOptions,
    ReviewOptions,
    UsageOptions,
)
from jev_plugin.model.results import DryRun
from jev_plugin.model.tokens import estimate_tokens
from jev_plugin.session import AsyncJev
lazy from jev_plugin.results.run import Run

Context = ServerRequestContext[Any, Any]

_JUDGING_TOOLS = ("jev_ask", "jev_map", "jev_results", "jev_eval")
_FIRST_WITH_LINKS = "2025-06-18"


@dataclass
class Reporter:
    """Progress, for a client that asked for it. The protocol wants every report above the last."""

    context: Context
    last: float = -1

    async def step(self, message: str) -> None:
        await self._send(self.last + 1, None, message)

    async def count(self, done: int, total: int) -> None:
        if done > self.last:
            await self._send(done, total, f"{done:,} of {total:,} judged")

    async def _send(self, progress: float, total: float | None, message: str) -> None:
        self.last = progress
        # A request that is shared with other callers can outlive this one's connection.
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            await self.context.session.report_progress(progress, total, message)


async def _ask(jev: AsyncJev, given: Json) -> Json:
    if jev.scope.notify:
        await jev.scope.notify("Asking Jev")
    return (await jev.ask(**given)).to_json()


async def _map(jev: AsyncJev, given: Json) -> Json:
    result: Run | DryRun = await jev.map(**given)
    if isinstance(result, DryRun):
        return screen.dry_run(result)
    return screen.run_summary(await asyncio.to_thread(result.summary), result.top)


async def _results(jev: AsyncJev, given: Json) -> Json:
    options = ResultsOptions.of(given)
    if not options.out and (options.limit or options.by):
        given = given | {"limit": min(options.limit or screen.MOST_ROWS, screen.MOST_ROWS)}
    return screen.page(await jev.results(**given), options)


async def _review(jev: AsyncJev, given: Json) -> Json:
    return screen.review(await jev.review(**given | {"by": given.get("by") or "agent"}))


async def _evaluate(jev: AsyncJev, given: Json) -> Json:
    return screen.evaluation(await jev.evaluate(**given))


async def _history(jev: AsyncJev, given: Json) -> Json:
    return screen.history(await jev.history(**given), HistoryOptions.of(given).offset)


async def _usage(jev: AsyncJev, given: Json) -> Json:
    return (await jev.usage(**given)).to_json()


async def _models(jev: AsyncJev, _given: Json) -> Json:
    return (await jev.models()).to_json()


_TOOLS: dict[str, tuple[type[Options], Callable[[AsyncJev, Json], Awaitable[Json]]]] = {
    "jev_ask": (AskOptions, _ask),
    "jev_map": (MapOptions, _map),
    "jev_results": (ResultsOptions, _results),
    "jev_review": (ReviewOptions, _review),
    "jev_eval": (EvalOptions, _evaluate),
    "jev_history": (HistoryOptions, _history),
    "jev_usage": (UsageOptions, _usage),
    "jev_models": (ModelsOptions, _models),
}


def is_tool(name: str) -> bool:
    return name in _TOOLS


async def run_tool(jev: AsyncJev, name: str, given: Json) -> Json:
    """The session checks the values. Checked here are only the names, and the limits that hold for tools alone."""
    options, job = _TOOLS[name]
    options.check_names(given)
    for argument, value in given.items():
        declared(options)[argument].check_for_tool(value)
    return await job(jev, given)


async def call_tool(open_session: Callable[[], Awaitable[AsyncJev]], context: Context, name: str, given: Json) -> Json:
    try:
        jev = await open_session()
        if "progress_token" in (context.meta or ()):
            reporter = Reporter(context)
            jev = jev.within(progress=reporter.count, notify=reporter.step)
        result = await run_tool(jev, name, given)
    except JevError as error:
        return _failure(error)
    except Exception as error:
        logging.getLogger(__name__).exception("%s failed", name)
        message = f"A fault in jev itself ({type(error).__name__}). The server's log has the details."
        return _failure(JevError("invalid_response", message))
    text = encode(result)
    if name in _JUDGING_TOOLS:
        jev.store.writer.submit_background(
            lambda: jev.store.ledger.add_context(exchanged_tokens=estimate_tokens(encode(given) + text))
        )
    content = [{"type": "text", "text": text}]
    call_id = result["bridge"].get("call_id") if name == "jev_ask" else None
    if call_id and context.protocol_version >= _FIRST_WITH_LINKS:
        content.append({"type": "resource_link", "name": call_id, "uri": f"jev://history/{call_id}"})
    return {"content": content, "structuredContent": result}


def _failure(error: JevError) -> Json:
    return {"content": [{"type": "text", "text": encode({"error": error.to_json()})}], "isError": True}
