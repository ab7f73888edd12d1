"""Wires the handlers to the SDK. It never exits over a setting, a key or the database: the tools report those."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import mcp_types as types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from jev_plugin.clock import HOUR_MS
from jev_plugin.config.settings import from_environment
from jev_plugin.errors import unknown
from jev_plugin.jsontext import Json
from jev_plugin.mcp import resources
from jev_plugin.mcp.checkout import CheckoutTracker
from jev_plugin.mcp.hooks import Hooks
from jev_plugin.mcp.pipes import Pipes
from jev_plugin.mcp.schemas import INSTRUCTIONS, TOOLS
from jev_plugin.mcp.tools import Context, call_tool, is_tool
from jev_plugin.session import AsyncJev
from jev_plugin.version import __version__

_LONG_JOBS = ("jev_map", "jev_eval")
_SPENDING_TOOLS = ("jev_ask", *_LONG_JOBS)
_UNCHANGING = {"ttlMs": HOUR_MS, "cacheScope": "public"}
_SETTLE_S = 0.05
_IDENTITY: Json = {"name": "jev", "title": "Jev", "version": __version__}
_COMPLETE = {"resultType": "complete", "_meta": {types.SERVER_INFO_META_KEY: _IDENTITY}}

Handler = Callable[[Context, Any], Awaitable[Json]]


class JevServer:
    def __init__(self) -> None:
        self._sessions: list[AsyncJev] = []
        self._checkouts = CheckoutTracker()
        self._hooks = Hooks(self._session, self._checkouts)
        self._client_name: str | None = None
        self._short_calls = 0
        self._bus = InMemorySubscriptionBus()
        self._listen = ListenHandler(self._bus)
        self._has_listeners = False
        self._subscribed: dict[str, Context] = {}  # by resource, in the handshake era
        self._announcing: set[asyncio.Task[None]] = set()

    async def serve(self) -> None:
        server = self._build()
        pipes: Any = Pipes(self._finish_short_calls)
        try:
            async with stdio_server(pipes, pipes) as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options(NotificationOptions()))
        finally:
            for session in self._sessions:
                await session.close()

    def _build(self) -> Server[Any]:
        def listing(name: str, entries: list[Json]) -> Any:
            async def handler(_context: Context, _params: object) -> Json:
                return {name: entries, **_UNCHANGING}

            return handler

        handlers: Json = {
            "on_list_tools": listing("tools", TOOLS),
            "on_call_tool": self._call_tool,
            "on_list_resources": listing("resources", resources.RESOURCES),
            "on_list_resource_templates": listing("resourceTemplates", resources.TEMPLATES),
            "on_read_resource": self._read_resource,
            "on_subscribe_resource": self._subscribe,
            "on_unsubscribe_resource": self._unsubscribe,
            "on_completion": self._complete,
        }
        # Under the plugin, each prompt would show a second time beside its slash command.
        if not from_environment("JEV_PLUGIN"):
            handlers |= {
                "on_list_prompts": listing("prompts", resources.PROMPTS),
                "on_get_prompt": self._get_prompt,
            }
        handlers = {name: _completing(handler) for name, handler in handlers.items()}
        handlers["on_subscriptions_listen"] = self._listen_for_updates
        server: Server[Any] = Server(**_IDENTITY, instructions=INSTRUCTIONS, **handlers)
        server.middleware.clear()  # tracing, which nothing here collects
        return server

    def _session(self) -> AsyncJev:
        """A change to the home's `.env` takes effect on the next call."""
        if not self._sessions or not self._sessions[-1].settings.is_current():
            if self._sessions:
                self._sessions[-1].store.writer.hurry()
            self._sessions.append(open_confined_session(self._client_name))
        jev = self._sessions[-1]
        project = self._checkouts.project_of(jev.scope.workspace)
        return jev if project is jev.scope.workspace else jev.within(workspace=project)

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> Json:
        if self._client_name is None and (client := context.session.client_params):
            self._client_name = client.client_info.name[:80]
            self._sessions = [session.within(client=self._client_name) for session in self._sessions]
        if params.name in self._hooks:
            return await self._hooks.call(params.name, params.arguments or {})
        if not is_tool(params.name):
            raise MCPError(types.INVALID_PARAMS, unknown("tool", params.name, (tool["name"] for tool in TOOLS)).message)
        if request := self._checkouts.request_for_roots(context, params):
            return request

        async def session_for_this_call() -> AsyncJev:
            jev = self._session()
            workspace = await self._checkouts.workspace_for(jev.scope.workspace, context, params)
            return jev if workspace is jev.scope.workspace else jev.within(workspace=workspace)

        is_short = params.name not in _LONG_JOBS
        if is_short:
            self._short_calls += 1
        try:
            result = await call_tool(session_for_this_call, context, params.name, params.arguments or {})
        finally:
            if is_short:
                self._short_calls -= 1
        if params.name in _SPENDING_TOOLS:
            self._announce_soon(resources.CHANGING)
        elif params.name == "jev_review" and (reviewed := result.get("structuredContent")):
            self._announce_soon(["jev://history", f"jev://history/{reviewed.get('id') or reviewed['run_id']}"])
        return result

    async def _finish_short_calls(self) -> None:
        """The SDK fails what is in flight when stdin closes. A map is left to that: it resumes from the cache."""
        await asyncio.sleep(_SETTLE_S)
        while self._short_calls:
            await asyncio.sleep(_SETTLE_S)
        self._listen.close()
        await asyncio.sleep(_SETTLE_S / 5)

    async def _read_resource(self, _context: Context, params: types.ReadResourceRequestParams) -> Json:
        return await resources.read_resource(self._session, str(params.uri))

    async def _get_prompt(self, _context: Context, params: types.GetPromptRequestParams) -> Json:
        return resources.get_prompt(params.name, params.arguments or {})

    async def _complete(self, _context: Context, params: types.CompleteRequestParams) -> Json:
        return await resources.complete(self._session, params.argument.name, params.argument.value)

    async def _subscribe(self, context: Context, params: types.SubscribeRequestParams) -> Json:
        self._subscribed[str(params.uri)] = context
        return {}

    async def _unsubscribe(self, _context: Context, params: types.UnsubscribeRequestParams) -> Json:
        self._subscribed.pop(str(params.uri), None)
        return {}

    async def _listen_for_updates(self, context: Context, params: types.SubscriptionsListenRequestParams) -> Any:
        self._has_listeners |= bool(params.notifications.resource_subscriptions)
        return await self._listen(context, params)

    def _announce_soon(self, uris: Sequence[str]) -> None:
        if self._has_listeners or self._subscribed:
            task = asyncio.create_task(self._announce(uris))
            self._announcing.add(task)
            task.add_done_callback(self._announcing.discard)

    async def _announce(self, uris: Sequence[str]) -> None:
        for uri in uris:
            await self._bus.publish(ResourceUpdated(uri))
            if context := self._subscribed.get(uri):
                await context.session.send_resource_updated(uri)


def open_confined_session(client: str | None) -> AsyncJev:
    """A tool reads and writes only inside the project, and never draws a progress bar."""

    async def no_progress(_done: int, _total: int) -> None:
        pass

    jev = AsyncJev()
    return jev.within(workspace=replace(jev.scope.workspace, confined=True), client=client, progress=no_progress)


def _completing(handler: Handler) -> Handler:
    """The handlers return plain data, which is quicker than the SDK's models but lacks their defaults."""

    async def complete(context: Context, params: Any) -> Json:
        result = await handler(context, params)
        return _COMPLETE | result if context.protocol_version in MODERN_PROTOCOL_VERSIONS else result

    return complete


def serve() -> None:
    # A map reads and saves in threads. Shorter turns keep an ask beside it prompt.
    sys.setswitchinterval(0.0005)
    # As with Ctrl-C, the pending records are written before the process ends.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with suppress(KeyboardInterrupt):
        asyncio.run(JevServer().serve())
