import gzip
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.formats import QUESTIONS, exported, values, write_database
from tests.support.session import query, refused

REVIEWS = "CREATE TABLE reviews (id INTEGER PRIMARY KEY, text); INSERT INTO reviews VALUES (3, 'Late'), (12, 'Broken');"
ROWS = {"shop.db#reviews:3": {"id": 3, "text": "Late"}, "shop.db#reviews:12": {"id": 12, "text": "Broken"}}
COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


def _files(project):
    return {path.name: path.read_bytes() for path in project.glob("shop.db*")}


def test_the_only_table_needs_no_name_and_its_refs_are_rowids(jev, project):
    write_database(project / "shop.db", REVIEWS + "ANALYZE;")
    assert values(jev, "shop.db") == ROWS


def test_several_tables_are_listed_until_one_is_named(jev, project):
    write_database(project / "shop.db", REVIEWS + "CREATE TABLE orders (total);")
    with refused("validation", "reviews, orders", "shop.db#reviews"):
        jev.map("shop.db", QUESTIONS)
    with refused("validation", "Did you mean 'reviews'?"):
        jev.map("shop.db#review", QUESTIONS)
    assert values(jev, "shop.db#Reviews") == ROWS


def test_rows_without_a_rowid_are_numbered_from_one(jev, project):
    script = """CREATE VIEW recent AS SELECT text FROM reviews WHERE id > 5;
                CREATE TABLE tags (tag PRIMARY KEY) WITHOUT ROWID; INSERT INTO tags VALUES ('new');"""
    write_database(project / "shop.db", REVIEWS + script)
    assert values(jev, ["shop.db#recent", "shop.db#tags"]) == {
        "shop.db#recent:1": {"text": "Broken"},
        "shop.db#tags:1": {"tag": "new"},
    }


def test_names_stay_text(jev, project):
    table = "a `b`; --*"
    write_database(project / "50% #1.db", f"""CREATE TABLE "{table}" ("x`y"); INSERT INTO "{table}" VALUES ('Hi');""")
    assert values(jev, f"50% #1.db#{table}") == {f"50% #1.db#{table}:1": {"x`y": "Hi"}}
    with refused("validation", "Unknown table"):
        jev.map("50% #1.db#sqlite_master UNION SELECT 1", QUESTIONS)


def test_blobs_are_left_out_and_odd_values_do_not_stop_the_run(jev, project):
    script = (
        "CREATE TABLE t (photo, size, text); INSERT INTO t VALUES (zeroblob(40000000), 9e999, CAST(x'41ff' AS TEXT));"
    )
    write_database(project / "shop.db", script)
    assert values(jev, "shop.db") == {"shop.db#t:1": {"photo": None, "size": None, "text": "A\ufffd"}}
    assert "the blobs in photo were left out" in str(jev.map("shop.db", QUESTIONS, dry_run=True))


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_nothing_is_written_beside_a_closed_database(jev, project, mode):
    write_database(project / "shop.db", f"PRAGMA journal_mode = {mode};" + REVIEWS)
    before = _files(project)
    assert values(jev, "shop.db") == ROWS
    assert _files(project) == before


@pytest.mark.parametrize("copied", [("", "-wal"), ("", "-wal", "-shm")])
def test_a_log_that_was_left_behind_is_read_and_not_changed(jev, project, tmp_path, copied):
    with closing(sqlite3.connect(tmp_path / "live.db")) as writer:
        writer.executescript("PRAGMA journal_mode = WAL;" + REVIEWS)
        for ending in copied:
            shutil.copy(tmp_path / f"live.db{ending}", project / f"shop.db{ending}")
    before = _files(project)
    assert values(jev, "shop.db") == ROWS
    assert _files(project) == before


def test_a_database_in_use_gives_what_has_been_committed(jev, project):
    with closing(sqlite3.connect(project / "shop.db")) as writer:
        writer.executescript("PRAGMA journal_mode = WAL;" + REVIEWS)
        writer.execute("INSERT INTO reviews VALUES (13, 'Not committed')")
        assert values(jev, "shop.db") == ROWS


def test_only_a_change_to_the_table_stops_a_later_export(jev, project):
    with closing(sqlite3.connect(project / "shop.db")) as writer:
        writer.executescript("PRAGMA journal_mode = WAL;" + REVIEWS)
        run = jev.map("shop.db#reviews", QUESTIONS)
        jev.restart()
        writer.executescript("CREATE TABLE orders (total);")
        jev.results(run, out="first.csv")
        writer.executescript("UPDATE reviews SET text = 'Fine';")
        with refused("validation", "has changed"):
            jev.results(run, out="second.csv")


def test_a_small_table_of_a_large_database_is_read(jev, project):
    write_database(project / "shop.db", REVIEWS)
    with (project / "shop.db").open("r+b") as file:
        file.truncate(300 * 2**20)
    assert values(jev, "shop.db") == ROWS


@pytest.mark.parametrize("select", ["SELECT i FROM n", "SELECT max(i) FROM n"])
def test_a_view_that_never_ends_is_stopped(jev, project, monkeypatch, select):
    monkeypatch.setattr("jev_plugin.sources.readers.databases.MAX_SECONDS", 0.1)
    write_database(project / "shop.db", f"CREATE VIEW endless AS {COUNTING} {select};")
    with refused("too_large", "LIMIT"):
        jev.map("shop.db", QUESTIONS)


def test_the_database_of_jev_itself_is_refused_under_any_name(jev, project, home):
    jev.ask("A text of another project", QUESTIONS)
    jev.restart(JEV_ALLOWED_DIRS=home)
    query(home / "jev.db", "VACUUM INTO 'copy.bin'")
    (project / "copy.db.gz").write_bytes(gzip.compress((project / "copy.bin").read_bytes()))
    for source in (f"{home / 'jev.db'}#calls", "copy.bin", "copy.db.gz"):
        with refused("validation", "jev's own database"):
            jev.map(source, QUESTIONS, unit="row")
    with refused("validation", "not a text file"):
        jev.map("copy.bin", QUESTIONS, unit="line")


def test_a_packed_database_is_read(jev, project):
    write_database(project / "shop.db", "PRAGMA journal_mode = WAL;" + REVIEWS)
    (project / "shop.db.gz").write_bytes(gzip.compress((project / "shop.db").read_bytes()))
    assert list(values(jev, "shop.db.gz#reviews").values()) == list(ROWS.values())


def test_a_glob_reads_a_database_only_for_rows(jev, project):
    write_database(project / "shop.db", REVIEWS)
    assert exported(jev, "*.db")["shop.db"]["error"]["message"] == "binary"
    assert values(jev, "*.db", unit="row") == ROWS


def test_another_kind_of_file_is_refused_with_the_way_to_read_it(jev, project):
    (project / "words.db").write_text("one\ntwo\n" * 100)
    with refused("validation", "not a SQLite database", "unit to line"):
        jev.map("words.db", QUESTIONS)
    assert len(values(jev, "words.db", unit="line")) == 200
