"""Measures how often a row's true partner is among its candidates, and the CPU time and memory that takes.

    uv run python -m bench.candidates LEFT RIGHT GOLD [--distractors TABLE] [--count 5] [--every N]

All are CSV tables with a header. A row's first cell is its id, and the others are its text. GOLD has a left id and a
right id in each row. Give one table as both LEFT and RIGHT to look for duplicates in it. Recall is the share of the
left rows with a true partner that have one among their candidates. Linux only.
"""

import argparse
import csv
import time
from collections import defaultdict
from itertools import islice
from pathlib import Path

import psutil

from bench.harness import peak_megabytes
from jev_plugin.store.candidates import CandidateIndex

_LARGEST_CELL = 10_000_000


def read_rows(path):
    """Each row's id and text, one at a time, so that the memory measured is the index's."""
    csv.field_size_limit(_LARGEST_CELL)
    with path.open(encoding="utf-8-sig", newline="") as table:
        for row_id, *cells in islice(csv.reader(table), 1, None):
            yield row_id, "\n".join(cells)


def measure(left, right, gold, *, distractors, count, every):
    numbers = {row_id: number for number, (row_id, _) in enumerate(read_rows(right))}
    partners = defaultdict(set)
    for left_id, right_id in read_rows(gold):
        partners[left_id].add(numbers[right_id])

    started = time.process_time()
    searches = labelled = found = 0
    with CandidateIndex() as index:
        index.add(enumerate(text for _, text in read_rows(right)))
        if distractors:
            index.add(enumerate((text for _, text in read_rows(distractors)), start=len(numbers)))
        index.nearest("", count)  # the first search builds the postings
        indexed = time.process_time()
        for row_id, text in islice(read_rows(left), 0, None, every):
            candidates = index.nearest(text, count, but=numbers[row_id] if left == right else None)
            searches += 1
            if row_id in partners:
                labelled += 1
                found += not partners[row_id].isdisjoint(candidates)
    finished = time.process_time()

    print(
        f"recall at {count}: {found / max(labelled, 1):.1%} of {labelled:,}; {finished - started:.1f} s "
        f"({indexed - started:.1f} s to index, {searches:,} searches of "
        f"{(finished - indexed) / max(searches, 1) * 1e3:.2f} ms); peak {peak_megabytes(psutil.Process())} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("left", "right", "gold"):
        parser.add_argument(name, type=Path, metavar=name.upper())
    parser.add_argument("--distractors", type=Path, metavar="TABLE", help="more rows for the right, none a partner")
    parser.add_argument("--count", type=int, default=5, help="candidates per row")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="search for every Nth left row only")
    measure(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
