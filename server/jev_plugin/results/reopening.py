"""Reads a stored run's source again, or else the masked copy that the store has of it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jev_plugin.errors import JevError, invalid
from jev_plugin.model.items import SourceSpec
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.sources.pairs import PairSource
from jev_plugin.sources.source import Source
from jev_plugin.store.items import StoredItem
from jev_plugin.store.runs import RunOptions

AnySource = Source | PairSource

_BATCH = 1_000


def source_again(
    run: StoredRun,
    workspace: Workspace,
    masker: Masker,
    most_tokens: int,
    fields: Sequence[str] | None = None,
    new_outputs: Sequence[Path] = (),
    *,
    is_one_side: bool = False,
) -> AnySource | None:
    """None for inline items and standard input, of which only the masked copy remains."""
    given, pairs = run.whole_text().options, run.store.columns.pairs(run.call.seq)
    never_read = [*new_outputs, *map(Path, run.details.outputs)]

    def source_of(side: RunOptions, tokens: int) -> Source:
        sent = side.fields if fields is None else fields
        spec = SourceSpec(
            side.paths,
            None,
            None,
            side.unit,
            sent,
            side.header,
            side.encoding,
            side.split,
            may_lack_fields=is_one_side or bool(pairs),
        )
        return Source(workspace.starting_from(Path(side.folder or run.call.folder)), spec, masker, tokens, never_read)

    if any(not side.paths or "-" in side.paths for side in filter(None, [given, given.against])):
        return None
    if pairs is None:
        return source_of(given, most_tokens)
    half = most_tokens // 2
    return PairSource(source_of(given, half), source_of(given.against, half) if given.against else None, pairs)


def check_unchanged(run: StoredRun, source: AnySource) -> None:
    """Once the source has been read to its end."""
    if run.store.db.fingerprint(source.fingerprint).hex() != run.details.fingerprint:
        raise source_has_changed(run)


def source_has_changed(run: StoredRun) -> JevError:
    return invalid(f"The source has changed since {run.call.id} read it. Map it again; unchanged items are free.")


def stored_copies(run: StoredRun, *, with_unsent: bool) -> Iterator[tuple[range, dict[int, StoredItem], list[Any]]]:
    """Batches of items with their values: what was sent, and `with_unsent` the other cells that were kept."""
    text = run.whole_text()
    unsent = [name for name in text.columns if name not in text.sent_columns and name in run.kept_columns]
    columns = {name: run.kept_column(name) for name in unsent if with_unsent}
    for start in range(0, run.size, _BATCH):
        positions = range(start, min(start + _BATCH, run.size))
        values: list[Any] = [None] * len(positions)
        for position, answer in run.store.items.answers_at(run.question(0), list(positions)).items():
            value = run.content_of(answer)
            if columns and isinstance(value, dict):
                value = {name: column.cell(position) for name, column in columns.items()} | value
            values[position - start] = value
        yield positions, run.store.items.between(run.call.seq, start, positions.stop), values
