"""What holds for every kind of file that is not plain text."""

import base64

import pyarrow
import pyarrow.parquet
import pytest

from tests.support.formats import FROM_LINE, QUESTIONS, docx, notebook, paragraph, pdf, write_database

SECRET = "hunter22x9"
TEXT = f"Refund me. It is at postgres://app:{SECRET}@db/shop"
ENCODED = b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(TEXT.encode())
WRITERS = {
    "a.sqlite3": lambda path: write_database(path, f"CREATE TABLE t AS SELECT '{TEXT}' AS text"),
    "a.parquet": lambda path: pyarrow.parquet.write_table(pyarrow.table({"text": [TEXT]}), path),
    "a.ris": lambda path: path.write_text(f"TY  - JOUR\nAB  - {TEXT}\nER  - \n"),
    "a.mbox": lambda path: path.write_bytes(FROM_LINE + ENCODED),
    "a.pdf": lambda path: path.write_bytes(pdf(TEXT)),
    "a.docx": lambda path: path.write_bytes(docx(paragraph(TEXT))),
    "a.ipynb": lambda path: path.write_bytes(notebook({"source": TEXT})),
}


@pytest.mark.parametrize(("name", "unit"), [*((name, "auto") for name in WRITERS), ("a.pdf", "chunk")])
def test_secrets_are_masked_when_sent_and_whole_in_both_exports(jev, api, project, name, unit):
    WRITERS[name](project / name)
    run = jev.map(name, QUESTIONS, unit=unit, out="first.csv")
    assert "Refund me" in str(api.received)
    assert SECRET not in str(api.received)
    jev.restart()
    jev.results(run, out="later.csv")
    assert TEXT in (project / "first.csv").read_text(encoding="utf-8")
    assert (project / "later.csv").read_bytes() == (project / "first.csv").read_bytes()
