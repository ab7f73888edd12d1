"""A saved set, and tables whose answers from the simulator are known."""

import json

from tests.support.samples import write_csv

SET = """\
# Kept by the support team.
fields: [text]
questions:
  refund:  # the one that matters
    type: noul
    instructions: Does the writer want a refund of a payment?
"""

# The simulator gives these about 0.86, 0.6 and 0.05.
LIKELY, DOUBTFUL, UNLIKELY = "Refund my payment", "What is your refund policy", "Where is my parcel"


def write_set(project, text=SET, name="refunds.yaml"):
    folder = project / ".jev" / "questions"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode())
    return folder / name


def write_labels(project, *groups):
    """Writes t.csv, with `count` distinct texts for each `(text, label, count)`."""
    rows = [(text, label) for text, label, count in groups for _ in range(count)]
    write_csv(
        project / "t.csv", [("text", "refund"), *((f"{text} {n}", label) for n, (text, label) in enumerate(rows))]
    )


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path.name
