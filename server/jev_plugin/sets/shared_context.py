"""The context that all items share, read by reference: the rules, a spec or a diff."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from jev_plugin.errors import JevError, NothingToJudge, invalid, listed, shortened
from jev_plugin.jsontext import as_text
from jev_plugin.model.items import SourceSpec
from jev_plugin.model.tokens import STATE_LIMIT, estimate_tokens
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.records import Record
lazy from jev_plugin.sources.source import Source
lazy from jev_plugin.sources.units import choose_unit

_NAME_OF_A_SOURCE = re.compile(r"(?:git|run):\S+|[\w./\\*~-]+\.(?:md|mdx|rst|txt|diff|patch)", re.IGNORECASE)
_LONGEST_PATH = 260


@dataclass(frozen=True)
class SharedContext:
    value: Any  # not yet masked
    warnings: list[str]


def read_context(workspace: Workspace, paths: Sequence[str]) -> SharedContext:
    """One file gives its text. Several files, a diff or a table give a list of what a map would send of each."""
    unit = choose_unit(workspace, SourceSpec(paths))
    source = Source(workspace, SourceSpec(paths, unit="file" if unit == "line" else unit), Masker(), STATE_LIMIT)
    left_out: list[str] = []
    try:
        contents = within_limit(_contents(source.records(), left_out))
    except NothingToJudge as error:
        raise NothingToJudge(f"context_source: {error.message}") from None
    except JevError as error:
        raise JevError(error.kind, f"context_source: {error.message}") from None
    if not contents:
        raise invalid(f"context_source has nothing to send: {listed(left_out)}.")
    warnings = (
        [f"The context leaves out: {listed(left_out[:5])}{' and more' if left_out[5:] else ''}."] if left_out else []
    )
    is_one_file = source.unit == "file" and len(contents) == 1
    return SharedContext(contents[0]["text"] if is_one_file else contents, warnings)


def within_limit(contents: Iterable[Any]) -> list[Any]:
    """It stops reading as soon as there is too much."""
    taken, tokens = [], 0
    for content in contents:
        taken.append(content)
        tokens += estimate_tokens(as_text(content))
        if tokens > STATE_LIMIT:
            raise too_large_context(f"over {STATE_LIMIT:,}")
    return taken


def too_large_context(tokens: str) -> JevError:
    return JevError(
        "too_large",
        f"The context is {tokens} tokens, which leaves no room for an item in a request. Send only the part that "
        'matters: name fewer files, leave some out with "!glob", or map each part of it in a call of its own. '
        "Rules work best as one question each, with no context.",
    )


def refuse_name_as_context(workspace: Workspace, context: Any) -> None:
    """Jev would see only the name, and answer all the same."""
    names = context if isinstance(context, list) else [context]
    if names and all(isinstance(name, str) and _names_a_source(workspace, name.strip()) for name in names):
        raise invalid(
            f"context is {shortened(as_text(context), 80)}, and only that name would be sent. To send what it holds, "
            'give it as context_source. To send the name, write context as {"name": …}.'
        )


def _names_a_source(workspace: Workspace, text: str) -> bool:
    if len(text) > _LONGEST_PATH or "\n" in text:
        return False
    with suppress(JevError, OSError, ValueError):
        if os.path.isfile(workspace.locate(text)):
            return True
    return bool(_NAME_OF_A_SOURCE.fullmatch(text))


def _contents(records: Iterable[Record], left_out: list[str]) -> Iterator[Any]:
    for record in records:
        if record.fault:
            raise record.fault.reworded(f"{record.ref}: {record.fault.message}")
        if record.skipped:
            left_out.append(f"{record.ref} ({record.skipped})")
        else:
            yield record.content
