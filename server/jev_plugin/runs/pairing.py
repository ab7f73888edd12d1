"""Pairs a map's source with `against`: each item with the few that share most of its words."""

import dataclasses
import json
import os
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import texts_within
from jev_plugin.model.conditions import parse_conditions
from jev_plugin.model.declaration import declared
from jev_plugin.model.items import MAX_ITEMS, NO_CANDIDATE, NOT_PAIRED, NOT_SAMPLED
from jev_plugin.model.options import MapOptions
from jev_plugin.model.subsets import Subset
from jev_plugin.results.excerpts import without_id
from jev_plugin.runs.inputs import Input, InputOpener, LeftOut, paths_of
from jev_plugin.runs.prepared import spread_sample
from jev_plugin.runs.python_rows import Rows
from jev_plugin.sources.pairs import Pairing, PairSource, Side
from jev_plugin.sources.records import in_batches
from jev_plugin.sources.source import Source
from jev_plugin.store.candidates import CandidateIndex


def open_input(opener: InputOpener, most_tokens: int) -> Input:
    """With `against`, `where` and `limit` choose among the first source's items, and not among the pairs."""
    options = opener.options
    conditions = parse_conditions(options.where or ())
    tokens = most_tokens if options.against is None else most_tokens // 2
    left = opener.open(paths_of(options.source), options.items, tokens)
    left = dataclasses.replace(left, conditions=conditions, limit=options.limit)
    if options.against is None:
        return left

    right = _other_side(opener, tokens)
    inherited = [side.options.fields for side in (left, right) if side and side.parent and side.options.fields]
    if right and inherited and not (left.options.fields and right.options.fields):
        # What a run held back must not go out through the other side, which may well be the same table.
        return open_input(dataclasses.replace(opener, options=replace(options, fields=inherited[0])), most_tokens)
    search = _Search(left, right, options.candidates)
    return Input(
        PairSource(_of_single_items(left), _of_single_items(right) if right else None, search),
        replace(left.options, against=right.options if right else None),
        outputs=[*left.outputs, *(right.outputs if right else ())],
        warnings=left.warnings,
    )


def _other_side(opener: InputOpener, most_tokens: int) -> Input | None:
    """None if `against` is the source itself."""
    options, against = opener.options, opener.options.against
    if isinstance(against, list) and against == options.items:
        return None
    if isinstance(against, Rows):
        return opener.open((), against, most_tokens)
    paths = paths_of(replace(declared(MapOptions)["source"], name="against").checked(against))
    if not paths:
        raise invalid("against is empty. Name the other source, or the same one to find duplicates.")

    def absolute(names: list[str]) -> set[str]:
        return {os.path.normpath(opener.workspace.root / name) for name in names}

    return None if absolute(paths) == absolute(paths_of(options.source)) else opener.open(paths, None, most_tokens)


@dataclass(frozen=True)
class _Search:
    left: Input
    right: Input | None
    candidates: int

    def __call__(self, left: Side, right: Side) -> Iterator[Pairing]:
        seekers, left_out = _usable(self.left, left)
        partners = _usable(self.right, right)[0] if self.right else seekers
        if self.left.limit:
            sample = spread_sample(seekers, self.left.limit)
            left_out[NOT_SAMPLED], seekers = seekers & ~sample, sample
        if len(seekers) * min(self.candidates, len(partners)) > MAX_ITEMS:
            raise JevError(
                "too_large",
                f"{len(seekers):,} items with {self.candidates} candidates each make over {MAX_ITEMS:,} pairs. "
                "Lower candidates, or choose fewer items with where.",
            )

        known = _known_candidates(left.digest, right.digest if self.right else None, partners.flags, self.candidates)
        with CandidateIndex() as index:
            if not all(position in known for position in seekers):
                for positions in in_batches(partners):
                    index.add((position, _words_of(right, position)) for position in positions)
            asked: set[tuple[int, int]] = set()
            for position in range(len(left)):
                if position not in seekers:
                    reason = next((reason for reason, items in left_out.items() if position in items), None)
                    yield Pairing(position, NOT_PAIRED, reason)
                    continue
                if position not in known:
                    itself = None if self.right else position
                    known[position] = array("i", index.nearest(_words_of(left, position), self.candidates, but=itself))
                found = known[position]
                if not found:
                    yield Pairing(position, NO_CANDIDATE, "no candidate")
                elif self.right:
                    yield from (Pairing(position, partner) for partner in found)
                else:
                    pairs = [(min(position, partner), max(position, partner)) for partner in found]
                    yield from (Pairing(*pair) for pair in pairs if pair not in asked)
                    asked.update(pairs)


@lru_cache(maxsize=1)
def _known_candidates(*_search: object) -> dict[int, Sequence[int]]:
    """By position, and filled as they are found. A dry run, a sample, the run and a rewording all repeat one search."""
    return {}


def _of_single_items(side: Input) -> Source:
    if not isinstance(side.source, Source) or (side.parent and side.parent.details.unit == "pair"):
        raise invalid("A run of pairs cannot be paired again. Export the pairs that you want, and map that file.")
    return side.source


def _usable(given: Input, side: Side) -> tuple[Subset, LeftOut]:
    usable = ~Subset.of(side.unusable, len(side))
    left_out = given.left_out(side.cells.table(), usable)
    for items in left_out.values():
        usable &= ~items
    return usable, left_out


def _words_of(side: Side, position: int) -> str:
    """A row's own id is left out, since two tables' ids are alike only by chance."""
    return "\n".join(texts_within(without_id(json.loads(side.item(position)[1]))))
