import datetime
import re
from decimal import Decimal

import pyarrow
import pyarrow.parquet

from tests.support.formats import QUESTIONS, exported, values
from tests.support.session import refused


def _write(project, **columns):
    pyarrow.parquet.write_table(pyarrow.table(columns), project / "t.parquet", row_group_size=2)


def test_values_become_plain_json(jev, project):
    nanoseconds = pyarrow.timestamp("ns")
    _write(
        project,
        text=pyarrow.array(["Late"]).dictionary_encode(),
        share=pyarrow.array([0.1], pyarrow.float32()),
        missing=[float("nan")],
        price=[Decimal("19.90")],
        day=[datetime.date(2026, 1, 5)],
        times=pyarrow.array([[10**18 + 1]], pyarrow.list_(nanoseconds)),
        image=[{"bytes": b"\x89PNG", "path": "a.png", "ratio": float("inf")}],
        tags=pyarrow.array([[("size", 2)]], pyarrow.map_(pyarrow.string(), pyarrow.int8())),
        vector=[[{"x": 0.5}, {"x": float("nan")}]],
        blob=[b"\x89PNG"],
    )
    assert values(jev, "t.parquet")["t.parquet:1"] == {
        "text": "Late",
        "share": 0.1,
        "missing": None,
        "price": "19.90",
        "day": "2026-01-05",
        "times": ["2001-09-09T01:46:40"],
        "image": {"bytes": None, "path": "a.png", "ratio": None},
        "tags": {"size": 2},
        "vector": [{"x": 0.5}, {"x": None}],
        "blob": None,
    }


def test_a_row_with_a_value_that_cannot_be_read_fails_alone(jev, project):
    _write(project, text=["a", "b", "c"], day=pyarrow.array([0, 2**30, 1], pyarrow.date32()))
    lines = exported(jev, "t.parquet")
    assert [ref for ref, line in lines.items() if "answers" in line] == ["t.parquet:1", "t.parquet:3"]
    assert "day cannot be read" in lines["t.parquet:2"]["error"]["message"]


def test_a_damaged_file_is_refused(jev, project):
    _write(project, text=["a"])
    (project / "t.parquet").write_bytes((project / "t.parquet").read_bytes()[:-20])
    with refused("validation", "t.parquet is damaged"):
        jev.map("t.parquet", QUESTIONS)


def test_without_pyarrow_the_message_has_the_command_that_adds_it(cli, project, tmp_path):
    _write(project, text=["a"])
    (tmp_path / "pyarrow.py").write_text("raise ImportError")
    done = cli("map", "t.parquet", "--noul", "Is `item` late?", status=1, PYTHONPATH=str(tmp_path))
    assert re.search(r'uv pip install --python ".+python.*" pyarrow', done.stderr)
