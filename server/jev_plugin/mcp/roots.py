"""Asks the client for its roots, the folders that it works in, in whichever way its protocol allows."""

import asyncio
import os
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from jev_plugin.jsontext import Json
from jev_plugin.privacy.paths import is_network_path, real_path

_KEY = "roots"
_WAIT_S = 2
_REST_AFTER_SILENCE_S = 60


class Roots:
    def __init__(self) -> None:
        self.folders: tuple[Path, ...] = ()  # as the client last listed them
        self.have_been_asked_for = False
        self._ask_again_at = 0.0

    def request(self, context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams) -> Json | None:
        """Since 2026-07-28 a server sends no requests. It returns this result, and the client calls again."""
        is_second_call = params.request_state is not None or params.input_responses is not None
        if is_second_call or not _are_declared(context) or context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            return None
        return {"resultType": "input_required", "inputRequests": {_KEY: {"method": "roots/list"}}, "requestState": _KEY}

    async def refresh(self, context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams) -> None:
        if not _are_declared(context):
            return
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            answer = (params.input_responses or {}).get(_KEY)
        else:
            answer = await self._ask(context)
        self.have_been_asked_for = True
        if isinstance(answer, types.ListRootsResult):
            self.folders = tuple(filter(None, (_local_folder(str(root.uri)) for root in answer.roots)))

    async def _ask(self, context: ServerRequestContext[Any, Any]) -> types.ListRootsResult | None:
        if time.monotonic() < self._ask_again_at:
            return None
        try:
            async with asyncio.timeout(_WAIT_S):
                return await context.session.send_request(types.ListRootsRequest(), types.ListRootsResult)
        except TimeoutError:
            self._ask_again_at = time.monotonic() + _REST_AFTER_SILENCE_S
        except MCPError, ValueError:  # a refusal, or a malformed answer
            pass
        return None


def _are_declared(context: ServerRequestContext[Any, Any]) -> bool:
    capabilities = context.session.client_capabilities
    return capabilities is not None and capabilities.roots is not None


def _local_folder(uri: str) -> Path | None:
    parts = urlsplit(uri)
    if parts.netloc not in ("", "localhost") or is_network_path(parts.path):
        return None
    name = url2pathname(parts.path)
    return real_path(name) if os.path.isdir(name) else None
