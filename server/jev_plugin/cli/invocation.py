"""What the commands share: the judge, the flags as a job's options, and printing the result."""

import asyncio
import dataclasses
import sys
from argparse import Namespace
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from jev_plugin.cli.terminal import say
from jev_plugin.config.settings import Settings
from jev_plugin.jsontext import Json, encode
from jev_plugin.judge import Judge
from jev_plugin.privacy.workspace import Workspace, current_project
from jev_plugin.sources.documents import MAX_FILE_BYTES, STDIN, check_size

T = TypeVar("T")


def open_judge() -> Judge:
    judge = Judge(Workspace(current_project(), Settings.load(), confined=False))
    judge.records.client_name = "cli"
    return judge


def run_job(job: Callable[[Judge], Awaitable[T]]) -> T:
    async def run() -> T:
        judge = open_judge()
        try:
            return await job(judge)
        finally:
            await judge.close()

    return asyncio.run(run())


def with_judge(job: Callable[[Judge], T]) -> T:
    """For a job that sends nothing."""
    judge = open_judge()
    try:
        return job(judge)
    finally:
        judge.records.close()


def options_of(kind: Callable[..., T], flags: Namespace, **more: Any) -> T:
    """A flag that was not given leaves the job's own default."""
    names = {field.name for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in (vars(flags) | more).items() if name in names and value is not None})


def show(flags: Namespace, result: Json, view: Callable[[Json], str]) -> None:
    if flags.json:
        print(encode(result), flush=True)
    else:
        say(view(result))


def read_stdin() -> bytes:
    data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    check_size(STDIN, len(data))
    return data
