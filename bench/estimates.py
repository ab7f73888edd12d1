"""Replays audits on recorded answers whose true labels are known, and prints how the estimated shares fare.

    uv run python -m bench.estimates [--draws N] RECORDED_CSV...

A yes/no file has the columns `noul` and `label` (0 or 1). A choice file has `choice`, `p_top` and `label`. Each is
replayed as it is, and repeated to about 20,000 items. Every figure is that of the worst outcome. Width is relative to
Wilson's interval on the labels alone, and "halved" is the median width after the labels that `labels_to_halve` asks
for, relative to the width before.
"""

import argparse
import csv
import random
from collections import Counter
from pathlib import Path
from statistics import fmean, median

from tabulate import tabulate

from jev_plugin.model.shares import FEWEST_LABELS, Prediction, estimate_shares, labels_to_halve
from jev_plugin.model.statistics import proportion

_SAMPLE_SIZES = (FEWEST_LABELS, 50, 100, 150, 250, 400, 1_000)
_LARGE_RUN = 20_000
_HALVING_DRAWS = 100


def read_items(path):
    """The number of outcomes, and each item's prediction and true label."""
    with path.open(encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table))
    if "noul" in rows[0]:
        answers = [(float(row["noul"]), int(row["label"])) for row in rows]
        return 2, [(Prediction(int(yes >= 0.5), max(yes, 1 - yes)), label) for yes, label in answers]
    options = sorted({row[column] for row in rows for column in ("choice", "label")})
    return len(options), [
        (Prediction(options.index(row["choice"]), float(row["p_top"])), options.index(row["label"])) for row in rows
    ]


def width(share):
    return share.high - share.low


def replay(outcome_count, items, n, draws):
    """The lowest coverage and the largest width ratio among the outcomes."""
    dice = random.Random(0)
    judged = Counter(prediction for prediction, _ in items)
    truth = Counter(label for _, label in items)
    audits = []
    for _ in range(draws):
        sample = dice.sample(items, n)
        audits.append((estimate_shares(outcome_count, judged, sample), Counter(label for _, label in sample)))
    coverages, ratios = [], []
    for outcome in range(outcome_count):
        shares = [estimate[outcome] for estimate, _ in audits]
        alone = [proportion(labels[outcome], n).interval for _, labels in audits]
        coverages.append(fmean(share.low <= truth[outcome] / len(items) <= share.high for share in shares))
        ratios.append(sum(map(width, shares)) / sum(high - low for low, high in alone))
    return min(coverages), max(ratios)


def replay_halving(outcome_count, items, n, outcome):
    dice = random.Random(0)
    judged = Counter(prediction for prediction, _ in items)
    ratios = []
    for _ in range(_HALVING_DRAWS):
        order = dice.sample(items, min(len(items), 10 * n))
        more = labels_to_halve(outcome_count, judged, order[:n], outcome=outcome)
        if more:
            before, after = (estimate_shares(outcome_count, judged, order[:end])[outcome] for end in (n, n + more))
            ratios.append(width(after) / width(before))
    return median(ratios)


def measure(path, draws):
    """A row for each size of run and of sample."""
    outcome_count, recorded = read_items(path)
    for items in (recorded, recorded * max(1, _LARGE_RUN // len(recorded))):
        for n in _SAMPLE_SIZES:
            if n < len(items):
                halved = max(replay_halving(outcome_count, items, n, outcome) for outcome in range(outcome_count))
                yield path.name, len(items), n, *replay(outcome_count, items, n, draws), halved


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, metavar="RECORDED_CSV")
    parser.add_argument("--draws", type=int, default=2_000, help="audits replayed for each row")
    arguments = parser.parse_args()
    rows = [row for path in arguments.paths for row in measure(path, arguments.draws)]
    print(tabulate(rows, ["file", "items", "labels", "coverage", "width", "halved"], floatfmt=".3f"))


if __name__ == "__main__":
    main()
