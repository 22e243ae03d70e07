"""A --db that is not ours, is damaged or is too new is refused untouched."""

import sqlite3
from contextlib import closing

import duckdb
import pytest

import logpipe
from logpipe import LogpipeError
from tests.support import trace

pytestmark = pytest.mark.slow


def text(lab):
    lab.db.write_text("a,b\n1,2\n")


def empty(lab):
    lab.db.touch()


def sqlite(lab):
    with closing(sqlite3.connect(lab.db)) as connection:
        connection.execute("CREATE TABLE runs (a)")


def someone_elses(lab):
    with duckdb.connect(lab.db) as connection:
        connection.execute("CREATE TABLE runs (a INTEGER)")


def newer(lab):
    lab.ingest()
    with duckdb.connect(lab.db) as connection:
        connection.execute("UPDATE _logpipe.format SET version = 999")


def cut(lab):
    lab.ingest()
    lab.db.write_bytes(lab.db.read_bytes()[:20_000])


def garbled(lab):
    lab.ingest()
    data = bytearray(lab.db.read_bytes())
    data[20_000::1000] = bytes(byte ^ 0xFF for byte in data[20_000::1000])
    lab.db.write_bytes(data)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        *((make, "not a logpipe database") for make in (text, empty, sqlite, someone_elses)),
        (newer, "from a newer logpipe"),
        (cut, "restore it from a backup"),
        (garbled, "restore it from a backup"),
    ],
)
def test_refused_untouched(lab, make, message):
    make(lab.write({"a.log": trace(1)}))
    before = lab.db.read_bytes()
    with pytest.raises(LogpipeError, match=message):
        lab.write({"b.log": trace(2)}).ingest()
    with pytest.raises(LogpipeError, match=message):
        logpipe.query("FROM runs", db=lab.db)
    assert lab.db.read_bytes() == before
    assert set(lab.home.iterdir()) == {lab.db, lab.logs}


READING = [
    ["runs"],
    ["top"],
    ["utilization"],
    ["problems"],
    ["sql", "FROM runs"],
    ["report", "--no-png"],
    ["compare", "build=1", "build=2"],
    ["export", "parquet", "out"],
]


@pytest.mark.parametrize("command", [*READING, ["label", "--where", "a=b", "c=d"]], ids=str)
def test_only_ingest_creates_a_database(lab, command):
    done = lab.cli(*command)
    assert (done.returncode, "logpipe ingest DIR" in done.stderr) == (1, True)
    assert list(lab.home.iterdir()) == [lab.logs]


def test_reading_commands_change_nothing(lab):
    lab.write({f"build={build}/a.log": trace(build, 2) for build in (1, 2)}).ingest()
    before = lab.db.stat().st_mtime_ns, lab.db.read_bytes()
    assert {lab.cli(*command).returncode for command in READING} <= {0, 4}
    assert (lab.db.stat().st_mtime_ns, lab.db.read_bytes()) == before


@pytest.mark.parametrize(
    "sql", ["DROP VIEW runs", "SELECT 1; DROP VIEW runs", "COPY runs TO 'x.csv'", "INSTALL httpfs"]
)
def test_sql_only_reads(fleet, sql):
    with pytest.raises(LogpipeError, match="only reads"):
        logpipe.query(sql, db=fleet.db)


def test_a_query_cannot_set_off_a_download(fleet):
    settings = (
        "SELECT DISTINCT value FROM duckdb_settings() WHERE name LIKE 'auto%known_extensions'"
    )
    assert fleet.column(settings) == ["false"]


def test_a_path_may_hold_a_question_mark(lab):
    lab.db = lab.home / "why?" / "a.duckdb"
    lab.write({"a.log": trace(1)}).ingest()
    assert lab.column("SELECT run FROM runs") == ["a.log"]
    assert sorted(path.name for path in lab.home.iterdir()) == ["logs", "why?"]
