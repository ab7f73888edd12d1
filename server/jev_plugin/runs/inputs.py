"""What a map reads, from its options: files or inline items, an earlier run's items, or pairs of any of these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from jev_plugin.errors import NothingToJudge, invalid, listed
from jev_plugin.model.column_table import ColumnTable
from jev_plugin.model.conditions import Condition, matches
from jev_plugin.model.items import NOT_SELECTED, Header, SourceSpec
from jev_plugin.model.options import MapOptions
from jev_plugin.model.subsets import Subset
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.results.reopening import AnySource, check_unchanged, source_again, source_has_changed, stored_copies
from jev_plugin.results.run_table import run_table
from jev_plugin.results.stored_run import RUN_PREFIX, StoredRun
from jev_plugin.sources.source import Source
from jev_plugin.sources.units import has_columns
from jev_plugin.store.runs import RunOptions

LeftOut = dict[str, Subset]  # by reason; no item is under two


@dataclass(frozen=True)
class Input:
    source: AnySource
    options: RunOptions  # how to read it again
    parent: StoredRun | None = None
    parent_table: ColumnTable | None = None
    is_a_copy: bool = False  # of a parent's inline or piped items
    outputs: Sequence[str] = ()  # the files that earlier runs wrote, which a glob must still pass over
    conditions: Sequence[Condition] = ()
    limit: int | None = None
    warnings: list[str] = field(default_factory=list)  # about the conditions, once they have been applied

    def left_out(self, table: ColumnTable, judgeable: Subset) -> LeftOut:
        """Once the source has been read. `table` has its cells."""
        left_out = {}
        if parent := self.parent:
            if table.size != parent.size:
                raise source_has_changed(parent)
            if not self.is_a_copy:
                check_unchanged(parent, self.source)
            left_out[f"not judged in {parent.call.id}"] = judgeable & ~parent.judged(0)
            judgeable &= parent.judged(0)
        if self.conditions:
            found = matches(self.conditions, self.parent_table or table)
            if not judgeable & found.items:
                why = " ".join(found.warnings) or "Each condition is met by some item, but none meets them all."
                raise NothingToJudge(f"where leaves nothing to judge. {why}")
            self.warnings.extend(found.warnings)
            left_out[NOT_SELECTED] = judgeable & ~found.items
        return {reason: items for reason, items in left_out.items() if items}


@dataclass(frozen=True)
class InputOpener:
    options: MapOptions
    fields_of_set: Sequence[str]
    stdin: bytes | None
    workspace: Workspace
    masker: Masker
    never_read: Sequence[Path]
    open_run: Callable[[str], StoredRun]

    def open(self, paths: Sequence[str], items: Sequence[Any] | None, most_tokens: int) -> Input:
        run_ids = [path.removeprefix(RUN_PREFIX) for path in paths if path.startswith(RUN_PREFIX)]
        if not run_ids:
            return self._of_files_or_items(paths, items, most_tokens)
        if len(paths) > 1 or items is not None:
            raise invalid(f"{RUN_PREFIX}{run_ids[0]} must be the only source. Map the others in another call.")
        return self._of_run(self.open_run(run_ids[0]), most_tokens)

    def _of_files_or_items(self, paths: Sequence[str], items: Sequence[Any] | None, most_tokens: int) -> Input:
        options, header = self.options, _header_of(self.options.header)
        stdin = self.stdin if "-" in paths else None
        spec = SourceSpec(
            paths, items, stdin, options.unit, options.fields or [], header, options.encoding, options.split
        )
        if self.fields_of_set and not options.fields and has_columns(self.workspace, spec):
            spec = replace(spec, fields=self.fields_of_set)
        spec = replace(spec, may_lack_fields=options.against is not None)
        source = Source(self.workspace, spec, self.masker, most_tokens, self.never_read)
        return Input(
            source,
            RunOptions(list(paths), spec.unit, list(spec.fields), header, encoding=spec.encoding, split=spec.split),
        )

    def _of_run(self, parent: StoredRun, most_tokens: int) -> Input:
        """The columns that were held back from the parent stay held back, unless `fields` names them."""
        options, text = self.options, parent.whole_text()
        if parent.status == "running":
            raise invalid(f"{parent.call.id} is still running. Wait until it has finished.")
        differs = {
            "unit": options.unit not in ("auto", parent.details.unit),
            "header": options.header is not True and _header_of(options.header) != text.options.header,
            "split": options.split not in (None, text.options.split),
            "encoding": options.encoding not in (None, text.options.encoding),
        }
        if fixed := [name for name in differs if differs[name]]:
            raise invalid(f"The items of {parent.call.id} are read as that run read them. Drop {listed(fixed)}.")
        fields = list(options.fields or (self.fields_of_set if text.columns else ())) or None
        again = _read_again(text.options, fields, parent.call.folder)

        def reopen(masker: Masker, tokens: int, sent: Sequence[str] | None = None) -> AnySource | None:
            return source_again(
                parent, self.workspace, masker, tokens, sent, self.never_read, is_one_side=options.against is not None
            )

        table = run_table(parent, lambda: reopen(self.masker.uncounted(), parent.details.most_tokens))
        if source := reopen(self.masker, most_tokens, fields):
            return Input(source, again, parent, table, outputs=parent.details.outputs)
        if parent.details.unit == "pair":
            again = replace(again, fields=list(options.fields or ()))  # the copy of a pair holds only what was sent
        return Input(self._copy_of(parent, again.fields, most_tokens), again, parent, table, is_a_copy=True)

    def _copy_of(self, parent: StoredRun, fields: Sequence[str], most_tokens: int) -> Source:
        refs, items = [], []
        for positions, stored, values in stored_copies(
            parent, with_unsent=bool(fields) and parent.details.unit != "pair"
        ):
            refs += [stored[position].ref if position in stored else str(position + 1) for position in positions]
            items += values
        spec = SourceSpec(items=items, fields=fields, refs=refs, may_lack_fields=self.options.against is not None)
        return Source(self.workspace, spec, self.masker, most_tokens)


def paths_of(source: str | Sequence[str] | None) -> list[str]:
    return [source] if isinstance(source, str) else list(source or ())


def _read_again(options: RunOptions, fields: list[str] | None, folder: str) -> RunOptions:
    """Without new `fields`, each side of a pair keeps its own."""
    against = _read_again(options.against, fields, folder) if options.against else None
    return replace(options, fields=fields or options.fields, folder=options.folder or folder, against=against)


def _header_of(given: bool | int | list[int]) -> Header:
    if isinstance(given, bool):
        return given
    lines = sorted(set(given)) if isinstance(given, list) else [given]
    if not lines or lines[0] < 1:
        raise invalid("header counts lines from 1. If the table has no header, give false.")
    return lines
