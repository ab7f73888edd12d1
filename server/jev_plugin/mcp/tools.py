"""Hands each tool's arguments to its job, and each job's result or failure back."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import anyio
from mcp.server.context import ServerRequestContext

from jev_plugin.asking import ask, list_models
from jev_plugin.bulk.mapping import MapOptions, map_items
from jev_plugin.bulk.results import Query, results
from jev_plugin.errors import JevError
from jev_plugin.evals.evaluation import EvalOptions, evaluate, for_an_agent
from jev_plugin.jsontext import Json, encode
from jev_plugin.judge import Judge
from jev_plugin.mcp.arguments import check_arguments
from jev_plugin.mcp.schemas import TOOLS
from jev_plugin.model.tokens import estimate_tokens
from jev_plugin.reports.history import HistoryQuery, history
from jev_plugin.reports.review import review
from jev_plugin.reports.usage import usage

Context = ServerRequestContext[Any, Any]

_SCHEMAS = {tool["name"]: tool["inputSchema"] for tool in TOOLS}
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
        if "progress_token" in (self.context.meta or ()):
            # A request that is shared with other callers can outlive this one's connection.
            with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
                await self.context.session.report_progress(progress, total, message)


async def _ask(judge: Judge, given: Json, reporter: Reporter) -> Json:
    await reporter.step("Asking Jev")
    return await ask(
        judge, given["state"], given.get("questions"), given.get("set"), given.get("model"),
        cache=given.get("cache", True), notify=reporter.step,
    )  # fmt: skip


async def _evaluate(judge: Judge, given: Json, reporter: Reporter) -> Json:
    return for_an_agent((await evaluate(judge, EvalOptions(**given), reporter.count)).report)


_JOBS: dict[str, Callable[[Judge, Json, Reporter], Awaitable[Json]]] = {
    "jev_ask": _ask,
    "jev_map": lambda judge, given, reporter: map_items(judge, MapOptions(**given), reporter.count),
    "jev_results": lambda judge, given, _: asyncio.to_thread(results, judge, Query(**given)),
    "jev_review": lambda judge, given, _: asyncio.to_thread(review, judge, given, given.get("by", "agent")),
    "jev_eval": _evaluate,
    "jev_history": lambda judge, given, _: asyncio.to_thread(history, judge, HistoryQuery(**given), judge.project),
    "jev_usage": lambda judge, given, _: asyncio.to_thread(usage, judge, **given),
    "jev_models": lambda judge, _given, _: list_models(judge),
}


def is_tool(name: str) -> bool:
    return name in _JOBS


async def call_tool(open_judge: Callable[[], Awaitable[Judge]], context: Context, name: str, given: Json) -> Json:
    try:
        judge = await open_judge()
        result = await _JOBS[name](judge, check_arguments(_SCHEMAS[name], given), Reporter(context))
    except JevError as error:
        return _failure(error)
    except Exception as error:
        logging.getLogger(__name__).exception("%s failed", name)
        return _failure(
            JevError(
                "invalid_response",
                f"A fault in jev itself ({type(error).__name__}). The server's log has the details.",
            )
        )
    text = encode(result)
    if name in _JUDGING_TOOLS:
        judge.records.later(lambda: judge.store.ledger.add_context(0, estimate_tokens(encode(given) + text)))
    content = [{"type": "text", "text": text}]
    call_id = result["bridge"].get("call_id") if name == "jev_ask" else None
    if call_id and context.protocol_version >= _FIRST_WITH_LINKS:
        content.append({"type": "resource_link", "name": call_id, "uri": f"jev://history/{call_id}"})
    return {"content": content, "structuredContent": result}


def _failure(error: JevError) -> Json:
    return {"content": [{"type": "text", "text": encode({"error": error.to_json()})}], "isError": True}
