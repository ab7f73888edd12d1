"""The fault suite for the readers: damaged and hostile files, put to a real server under a memory cap."""

import gzip
import io
import random
import zlib

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from tests.support.formats import FROM_LINE, docx, notebook, paragraph, pdf, write_database
from tests.support.mcp_client import McpClient, ToolError
from tests.support.samples import REFUND, STATE

resource = pytest.importorskip("resource", reason="it needs POSIX limits")

MEMORY_CAP_BYTES = 2 * 2**30  # pyarrow alone reserves about half of it
TEXTS = [f"Refund order {number} today" for number in range(20)]


@pytest.fixture
def server(project):
    with McpClient(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES,) * 2)) as server:
        yield server
        assert server.call("jev_ask", state=STATE, questions={"q": REFUND})["answers"]


def _workbook():
    book = openpyxl.Workbook()
    for text in ["text", *TEXTS]:
        book.active.append([text])
    book.save(file := io.BytesIO())
    return file.getvalue()


def _parquet(column):
    pyarrow.parquet.write_table(pyarrow.table({"text": column}), file := io.BytesIO(), compression="zstd")
    return file.getvalue()


def _database(folder, script):
    write_database(path := folder / "made.sqlite", script)
    data = path.read_bytes()
    path.unlink()
    return data


def _sound_files(folder):
    rows = ",".join(f"('{text}')" for text in TEXTS)
    return {
        "a.xlsx": _workbook(),
        "a.parquet": _parquet(TEXTS),
        "a.sqlite": _database(folder, f"PRAGMA page_size = 512; CREATE TABLE t (text); INSERT INTO t VALUES {rows}"),
        "a.csv.gz": gzip.compress("\n".join(["text", *TEXTS]).encode(), mtime=0),
        "a.pdf": pdf(*TEXTS[:2]),
        "a.docx": docx("".join(map(paragraph, TEXTS))),
        "a.ipynb": notebook(*({"cell_type": "markdown", "source": text} for text in TEXTS[:3])),
        "a.mbox": b"".join(
            FROM_LINE + b"Subject: =?utf-8?q?Hi?=\nContent-Type: text/html\n\n<p>A refund\n\n" for _ in "ab"
        ),
        "a.ris": b"TY  - JOUR\nTI  - Refunds\nAB  - A study\nER  - \n" * 3,
        "a.py": b"class A:\n    def refund(self, order):\n        return order.total\n" * 3,
    }


def _damaged(data, dice):
    if dice.random() < 0.3:
        return data[: dice.randrange(len(data))]
    changed = bytearray(data)
    for _ in range(dice.choice([1, 3, 20])):
        changed[dice.randrange(len(data))] = dice.randrange(256)
    return bytes(changed)


def test_a_damaged_file_is_read_or_refused_by_name_and_never_faults(server, project):
    dice = random.Random(11)
    for name, data in _sound_files(project).items():
        look = {"source": name, "dry_run": True, "unit": "function" if name == "a.py" else "auto"}
        (project / name).write_bytes(data)
        assert server.call("jev_map", **look)["counts"]["to_judge"]
        for _ in range(40):
            (project / name).write_bytes(_damaged(data, dice))
            refusal = None
            try:
                server.call("jev_map", **look)
            except ToolError as error:
                refusal = error
            assert refusal is None or (refusal.kind in ("validation", "too_large") and name in refusal.text), (
                refusal.text
            )


def _gzip_of_zeros(mebibytes):
    packer = zlib.compressobj(wbits=31)
    return b"".join([*(packer.compress(b"0\n" * 2**19) for _ in range(mebibytes)), packer.flush()])


ENTITIES = (
    "<!DOCTYPE a [<!ENTITY e0 'boom'>" + "".join(f"<!ENTITY e{n + 1} '{f'&e{n};' * 9}'>" for n in range(11)) + "]>"
)
ENDLESS = "CREATE VIEW v AS WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n AS text FROM c"
BOMBS = {
    "zeros.csv.gz": lambda _: _gzip_of_zeros(600),
    "entities.docx": lambda _: docx(paragraph("&e11;"), prolog=ENTITIES),
    "padded.docx": lambda _: docx(" " * 400 * 2**20),
    "padded.pdf": lambda _: pdf(b" " * 300 * 2**20),
    "endless.sqlite": lambda folder: _database(folder, ENDLESS),
    "repeated.parquet": lambda _: _parquet(pyarrow.DictionaryArray.from_arrays([0] * 50_000, ["x" * 5_000_000])),
    "deep.ipynb": lambda _: b"[" * 200_000,
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_file_that_unpacks_without_end_is_refused(server, api, project, name):
    (project / name).write_bytes(BOMBS[name](project))
    try:
        kinds = [problem["kind"] for problem in server.call("jev_map", source=name, questions={"q": REFUND})["failed"]]
    except ToolError as error:
        kinds = [error.kind]
    assert kinds in (["validation"], ["too_large"])
    assert api.totals.requests == 0


@pytest.mark.parametrize(
    ("name", "data", "unit"),
    [
        ("deep.py", b"def f():\n    return " + b"(" * 50_000 + b")" * 50_000, "function"),
        ("deep.js", b"function f() {" * 5_000 + b"}" * 5_000, "function"),
        ("deep.mbox", FROM_LINE + b"Content-Type: message/rfc822\n\n" * 3_000 + b"A refund\n", "auto"),
    ],
    ids=["Python", "JavaScript", "mail"],
)
def test_deep_nesting_ends_in_a_result_or_a_refusal(server, project, name, data, unit):
    (project / name).write_bytes(data)
    try:
        assert server.call("jev_map", source=name, unit=unit, dry_run=True)["counts"]["total"]
    except ToolError as error:
        assert error.kind == "validation", error.text
