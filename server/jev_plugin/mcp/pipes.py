"""Standard input and output for the SDK's transport, without the worker threads that cost it most of a call."""

import asyncio
import os
import stat
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress

from jev_plugin.errors import is_closed_pipe

MAX_MESSAGE_BYTES = 16 * 2**20
_CHUNK_BYTES = 2**16
_TOO_LARGE = (
    '{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"The message is over 16 MiB. '
    'Save the text to a file and name it in jev_map."}}\n'
)


class Pipes:
    """Takes the two descriptors for the protocol alone. Whatever else prints goes to stderr, and stdin is empty."""

    def __init__(self, before_closing: Callable[[], Awaitable[None]]) -> None:
        self._before_closing = before_closing
        self._input, self._output = os.dup(0), os.dup(1)
        os.dup2(2, 1)
        null = os.open(os.devnull, os.O_RDONLY)
        os.dup2(null, 0)  # a child process inherits this one, and must not take the client's messages
        os.close(null)
        # Files, and anything on Windows, cannot be polled.
        self._is_polled = sys.platform != "win32" and all(map(_is_pipe_or_socket, (self._input, self._output)))
        self._writing = asyncio.Lock()
        if sys.platform != "win32" and self._is_polled:
            os.set_blocking(self._output, False)

    async def __aiter__(self) -> AsyncIterator[str]:
        held, size = bytearray(), 0
        async for chunk in self._chunks():
            for piece in chunk.splitlines(keepends=True):
                size += len(piece)
                held += piece if size <= MAX_MESSAGE_BYTES else b""
                if not piece.endswith(b"\n"):
                    continue
                if size > MAX_MESSAGE_BYTES:
                    await self.write(_TOO_LARGE)
                elif not held.isspace():
                    yield held.decode(errors="replace")
                held, size = bytearray(), 0
        await self._before_closing()

    async def write(self, text: str) -> None:
        unsent = memoryview(text.encode())
        async with self._writing:
            while unsent:
                try:
                    unsent = unsent[os.write(self._output, unsent) :]
                except BlockingIOError:
                    await self._until_writable()
                except OSError as error:
                    if not is_closed_pipe(error):
                        raise
                    return  # the client has gone, and stdin will close next

    async def flush(self) -> None:
        """`write` holds nothing back."""

    async def _chunks(self) -> AsyncIterator[bytes]:
        if self._is_polled:
            reader = asyncio.StreamReader(_CHUNK_BYTES)
            pipe = os.fdopen(self._input, "rb", buffering=0)
            await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
            with suppress(ConnectionResetError):
                while chunk := await reader.read(_CHUNK_BYTES):
                    yield chunk
        else:
            while chunk := await asyncio.wrap_future(_read_in_background(self._input)):
                yield chunk
        yield b"\n"  # the last message may lack its own

    async def _until_writable(self) -> None:
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_writer(self._output, ready.set)
        try:
            await ready.wait()
        finally:
            loop.remove_writer(self._output)


def _read_in_background(descriptor: int) -> Future[bytes]:
    """In a daemon thread: a pool's thread, blocked on the read, would keep the process from ending on a signal."""
    chunk: Future[bytes] = Future()
    chunk.set_running_or_notify_cancel()

    def read() -> None:
        try:
            chunk.set_result(os.read(descriptor, _CHUNK_BYTES))
        except OSError:
            chunk.set_result(b"")

    threading.Thread(target=read, daemon=True).start()
    return chunk


def _is_pipe_or_socket(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
