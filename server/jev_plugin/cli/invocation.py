"""What the commands share: the session, and printing a result."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from functools import partial

from jev_plugin.cli.terminal import say
from jev_plugin.jsontext import Json, encode
from jev_plugin.session import AsyncJev
from jev_plugin.sources.documents import MAX_FILE_BYTES, STDIN, check_size


def open_session() -> AsyncJev:
    return AsyncJev().within(client="cli")


def run_job[T](job: Callable[[AsyncJev], Awaitable[T]]) -> T:
    async def run() -> T:
        async with open_session() as jev:
            return await job(jev)

    return asyncio.run(run())


def with_session[T](job: Callable[[AsyncJev], T]) -> T:
    """For a job that sends nothing."""
    return run_job(lambda jev: jev.reading(partial(job, jev)))


def show(result: Json, view: Callable[[Json], str], *, as_json: bool) -> None:
    if as_json:
        print(encode(result), flush=True)
    else:
        say(view(result))


def read_stdin() -> bytes:
    data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    check_size(STDIN, len(data))
    return data
