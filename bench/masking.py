"""Counts what masking hides in text that should hold few secrets, and how long it takes.

    uv run python -m bench.masking [--show] FOLDER_OR_TABLE...

A folder is masked file by file, and a CSV table row by row. Each mask is a false one unless the text does hold a
secret, so `--show` prints them all, to be read.
"""

import argparse
import csv
import time
from contextlib import suppress
from pathlib import Path

from jev_plugin.jsontext import as_text, encode
from jev_plugin.privacy.masking import Masker

_LARGEST_FILE = 1_000_000
_BATCH = 1_000


def read_items(path):
    """The rows of a table, or the text of each file in a folder."""
    if path.is_file():
        csv.field_size_limit(_LARGEST_FILE)
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as table:
            return list(csv.DictReader(table, restkey="rest"))
    texts = []
    for file in sorted(path.rglob("*")):
        if file.is_file() and ".git" not in file.parts and file.stat().st_size <= _LARGEST_FILE:
            with suppress(UnicodeDecodeError):
                texts.append(file.read_text(encoding="utf-8"))
    return texts


def lines_of(item):
    return "\n".join(map(as_text, item.values())).split("\n") if isinstance(item, dict) else item.split("\n")


def show(before, after):
    """Prints the part of a line around its first mask, as it was and as it is sent."""
    start = next((at for at, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]), 0)
    print(f"    {before[max(start - 50, 0) : start + 50].strip()}  ->  {after[start : start + 24].strip()}")


def measure(path, *, show_masks):
    items = read_items(path)
    masker = Masker()
    started = time.process_time()
    masked = [masker.fork().content(item) for item in items]
    seconds = time.process_time() - started

    pairs = [pair for both in zip(items, masked, strict=True) for pair in zip(*map(lines_of, both), strict=False)]
    changed = [(before, after) for before, after in pairs if before != after]
    characters = sum(len(before) + 1 for before, _ in pairs)
    print(
        f"{path.name}: {len(items):,} items, {len(pairs):,} lines, {len(changed):,} lines masked, "
        f"{seconds / max(characters, 1) * 1e9:.0f} ns a character"
    )
    if path.is_file() and items and hasattr(masker, "suspects"):  # 0.1.0, run for comparison, has none
        measure_screening(masker, items)
    if show_masks:
        for before, after in dict.fromkeys(changed):
            show(before, after)


def measure_screening(masker, rows):
    texts = [encode(row) for row in rows]
    started = time.process_time()
    suspects = sum(len(masker.suspects(texts[at : at + _BATCH])) for at in range(0, len(texts), _BATCH))
    seconds = time.process_time() - started
    print(
        f"  screening: {suspects / len(rows):.1%} suspects, {seconds / len(rows) * 1e6:.2f} µs a row "
        f"of {sum(map(len, texts)) // len(rows)} characters"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, metavar="FOLDER_OR_TABLE")
    parser.add_argument("--show", action="store_true", help="print each masked line")
    arguments = parser.parse_args()
    for path in arguments.paths:
        measure(path, show_masks=arguments.show)


if __name__ == "__main__":
    main()
