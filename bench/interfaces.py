"""Each kind of job through MCP, the command line and Python, small and large, once its answers are cached."""

import shutil
import sysconfig
from functools import partial
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet

from bench.findings import write_table
from bench.harness import heading, new_user, row, timed
from jev_plugin import Jev
from jev_plugin.jsontext import encode
from tests.support.files import commit_all
from tests.support.formats import FROM_LINE, docx, paragraph, pdf
from tests.support.mcp_client import JEV
from tests.support.samples import REFUND, tickets

_SIZES = {"small": 300, "large": 30_000}  # rows; the other inputs grow in step
_MAPS = {
    "A table, with `where`": {"source": "t.csv", "fields": ["text"], "where": ["status=open"]},
    "A table, to xlsx": {"source": "t.csv", "fields": ["text"], "out": "out.xlsx"},
    "Parquet": {"source": "t.parquet", "fields": ["text"]},
    "Mail": {"source": "a.mbox"},
    "RIS": {"source": "a.ris"},
    "PDF files": {"source": "papers/*.pdf"},
    "Word files": {"source": "papers/*.docx"},
    "Functions": {"source": "src/**/*.py", "unit": "function"},
    "`git:changes`": {"source": "git:changes"},
    "Log events, grouped": {"source": "a.log", "unit": "event", "group": True},
    "Duplicates": {"source": "few.csv", "against": "few.csv", "fields": ["text"]},
}
_QUERIES = {
    "`by` a column and a month": {"by": ["product", "created:month"]},
    "`estimate`": {"estimate": True},
    "A review sheet": {"for_review": True, "out": "sheet.xlsx"},
}
_TRACE = 'Traceback (most recent call last):\n  File "app.py", line 7, in handle\nTimeoutError: no reply\n'


def run(_peers):
    measured = [_measure(rows) for rows in _SIZES.values()]
    heading("Seconds", *(f"{way}, {size}" for size in _SIZES for way in ("MCP", "Command", "Python")))
    for name in measured[0]:
        row(name, *(seconds for by_job in measured for seconds in by_job[name]))


def _measure(rows):
    with new_user() as user, user.server() as server:
        _write_inputs(user.project, rows)
        home = Path(user.environment["HOME"], ".jev")
        with Jev(home=home, base_url=user.url, project=user.project) as jev:

            def through_each(tool, words, in_python, arguments):
                by_mcp = partial(server.call, tool, **arguments)
                by_mcp()
                ways = (by_mcp, partial(user.run, JEV, *words), in_python)
                return [min(timed(way)[0] for _ in range(2)) for way in ways]

            times = {}
            for name, given in _MAPS.items():
                options = {key: value for key, value in given.items() if key != "source"}
                options |= {"set": "set.json", "max_cost_usd": 100}
                words = ["map", given["source"], *_flags(options)]
                in_python = partial(
                    lambda source, **rest: jev.map(source, **rest).summary(), given["source"], **options
                )
                times[name] = through_each("jev_map", words, in_python, given | options)

            run_id = server.call("jev_map", source="t.csv", fields=["text"], set="set.json")["run_id"]
            drawn = server.call("jev_results", run_id=run_id, order="audit", limit=100, excerpt=0)["items"]
            server.call(
                "jev_review", run_id=run_id, items=[{"ref": each["ref"], "verdict": "correct"} for each in drawn]
            )
            for name, given in _QUERIES.items():
                in_python = partial(jev.run(run_id).results, **given)
                times[name] = through_each(
                    "jev_results", ["results", run_id, *_flags(given)], in_python, given | {"run_id": run_id}
                )
            return times


def _flags(options):
    for name, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            yield "--" + name.replace("_", "-")
            if each is not True:
                yield str(each)


def _write_inputs(project, rows):
    texts = [text for text, _ in tickets(rows)]
    _write_changed_code(project, files=rows // 100)
    (project / "set.json").write_text(encode({"q": REFUND}), encoding="utf-8")
    write_table(project / "t.csv", rows)
    write_table(project / "few.csv", rows // 10)
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(project / "t.csv"), project / "t.parquet")
    (project / "a.mbox").write_bytes(b"".join(FROM_LINE + f"Subject: Help\n\n{text}\n\n".encode() for text in texts))
    (project / "a.ris").write_text("".join(f"TY  - JOUR\nTI  - {text}\nER  - \n" for text in texts), encoding="utf-8")
    events = (f"2027-01-02T10:00:00Z ERROR order id={n} failed\n{_TRACE * (n % 10 == 0)}" for n in range(rows))
    (project / "a.log").write_text("".join(events), encoding="utf-8")
    (project / "papers").mkdir()
    for start in range(0, rows, 100):
        lines = texts[start : start + 100]
        (project / f"papers/{start}.pdf").write_bytes(pdf("\n".join(lines[:50]), "\n".join(lines[50:])))
        (project / f"papers/{start}.docx").write_bytes(docx("".join(map(paragraph, lines))))


def _write_changed_code(project, files):
    """Modules of Python's own library, committed and then edited. Nothing else in the project counts as a change."""
    library = Path(sysconfig.get_path("stdlib"))
    modules = sorted([*library.glob("*.py"), *library.glob("[a-s]*/*.py")])[:files]
    (project / "src").mkdir()
    (project / ".gitignore").write_text("/*.*\n", encoding="utf-8")
    copies = [Path(shutil.copy(module, project / "src" / f"m{number}.py")) for number, module in enumerate(modules)]
    commit_all(project)
    (project / ".git/info/exclude").write_text("papers/\n", encoding="utf-8")
    for copy in copies:
        copy.write_bytes(copy.read_bytes().replace(b"raise ValueError", b"raise RuntimeError") + b"# edited\n")
