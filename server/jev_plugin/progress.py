"""A progress bar, in a terminal or a notebook."""

import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

lazy from tqdm import tqdm

Progress = Callable[[int, int], Awaitable[None]]  # the items done, and all that there are to do


@contextmanager
def progress_bar(instead: Progress | None) -> Iterator[Progress | None]:
    """A caller that reports progress in its own way gets that back."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if instead or not is_watched:
        yield instead
        return
    with tqdm(unit=" items", leave=False) as bar:

        async def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance
