"""`ingest --samples DIR`."""

import json
import shutil
import subprocess

import duckdb
import pytest

import logpipe
from benchmarks import generate
from logpipe.store import edits, sample_frames
from logpipe.store.database import open_for_writing
from logpipe.store.writer import Writer
from tests.support import SHELL, Lab, trace

SAMPLES = "SELECT run, value FROM samples WHERE metric = 'time' ORDER BY run, name, sequence"


@pytest.fixture
def folder(lab):
    return lab.home / "build=1" / "it's [here]"


def files(folder):
    return sorted(folder.rglob("*.parquet"))


def forget(db, *runs):
    with open_for_writing(db) as database:
        edits.forget(database, runs)


def test_the_views_give_the_same_rows_in_the_stock_shell_too(lab, folder, monkeypatch):
    monkeypatch.setattr("logpipe.ingestion.tasks.CHUNK_BYTES", 10_000)
    monkeypatch.setattr(sample_frames, "ROWS_AT_ONCE", 100)
    lab.write({"small.log": trace(1, 2, 3)})
    generate.write_text(lab.logs / "large.log", generate.core_lines(1), 600)
    lab.ingest(samples=folder)
    plain = Lab(lab.home / "plain")
    plain.ingest(lab.logs)
    assert len(files(folder)) > 2
    assert lab.value("SELECT count(*) FROM _logpipe.samples") == 0
    views = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
    for view in set(lab.column(views)) - {"runs", "builds"}:  # those two say when it was ingested
        sql = f"FROM {view} ORDER BY ALL"
        assert lab.rows(sql) == plain.rows(sql), view
    shown = subprocess.check_output([SHELL, "-readonly", "-json", lab.db, SAMPLES])
    assert [tuple(row.values()) for row in json.loads(shown)] == plain.rows(SAMPLES) != []


def test_forgetting_and_reading_again_leave_no_rows_and_then_no_files(lab, folder):
    lab.write({"a.log": trace(1, 2), "b.log": trace(3)}).ingest(samples=folder)
    forget(lab.db, "b.log")
    (lab.logs / "b.log").unlink()
    lab.write({"c.log": trace(4)}).ingest()  # it takes the ids that b.log had
    assert lab.rows(SAMPLES) == [("a.log", 1), ("a.log", 2), ("c.log", 4)]
    [first] = files(folder)
    lab.write({"a.log": trace(1, 2, 5)}).ingest(samples=folder)
    assert lab.rows(SAMPLES) == [("a.log", 1), ("a.log", 2), ("a.log", 5), ("c.log", 4)]
    assert not first.parent.exists()

    copy = shutil.copy(lab.db, lab.home / "copy.duckdb")
    forget(copy, "a.log")
    assert len(lab.rows(SAMPLES)) == 4
    forget(lab.db, "a.log")
    assert lab.rows(SAMPLES) == [("c.log", 4)]
    assert list(folder.iterdir()) == []


def test_files_of_an_interrupted_ingest_are_not_read_and_the_next_deletes_them(lab, folder):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Writer, "write", interrupt)
        lab.write({"a.log": trace(1)}).ingest(samples=folder)
    [spare] = files(folder)
    assert lab.rows(SAMPLES) == []
    lab.ingest(samples=folder)
    assert lab.rows(SAMPLES) == [("a.log", 1)]
    assert not spare.parent.exists()


def test_a_missing_folder_is_named_and_spoils_no_summary(lab, folder):
    lab.write({"a.log": trace(1, 3)}).ingest(samples=folder)
    moved = folder.rename(lab.home / "moved")
    with duckdb.connect(lab.db) as connection:  # as if logpipe had been upgraded
        connection.execute("UPDATE _logpipe.format SET views_digest = 'old'")
    assert lab.rows("SELECT mean_ms FROM layer_time") == [(2,)]
    lab.write({"b.log": trace(4)}).ingest()
    assert lab.rows("SELECT mean_ms FROM layer_time ORDER BY 1") == [(2,), (4,)]
    with pytest.raises(logpipe.LogpipeError, match=r"left in .*it's \[here\].*Put the folder back"):
        logpipe.query(SAMPLES, db=lab.db)
    lab.ingest(samples=moved)
    assert lab.rows(SAMPLES) == [("a.log", 1), ("a.log", 3), ("b.log", 4)]


def test_a_file_in_place_of_the_folder_is_refused(lab):
    with pytest.raises(logpipe.LogpipeError, match=r"a\.log: cannot keep samples there"):
        lab.write({"a.log": trace(1)}).ingest(samples=lab.logs / "a.log")
