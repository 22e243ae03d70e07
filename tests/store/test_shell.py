"""The file alone is enough: the stock shell answers from it, with no extension and no logpipe."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import DATA, ROOT, SAMPLES, SHELL, Lab

VIEWS = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
OLD_DUCKDB = os.environ.get("LOGPIPE_OLD_DUCKDB")
ASK_OLD_DUCKDB = """
import duckdb, json, sys
assert duckdb.__version__.startswith("1.2.")
with duckdb.connect(sys.argv[1], read_only=True) as connection:
    connection.execute("SET enable_progress_bar = false")
    print(json.dumps([connection.execute(sql).fetchall()[0][0] for sql in sys.argv[2:]]))"""


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """A database with rows in every view, and a count of each view that needs all its columns."""
    lab = Lab(tmp_path_factory.mktemp("full"))
    lab.ingest(SAMPLES / "board-c", SAMPLES / "camera-b", SAMPLES / "laptop-e", labels={"build": 1})
    lab.ingest(SAMPLES / "phone-d", ROOT / "sample_models")
    lab.ingest(DATA / "trtexec", DATA / "tegrastats", labels={"device": "orin"})
    lab.ingest(*(ROOT / "tests/pipelines/recordings").glob("*leaky*"))
    sources = [*lab.column(VIEWS), "top_layers(2)", "top_memory(2)"]
    queries = {name: f"SELECT count(each::VARCHAR) AS n FROM {name} AS each" for name in sources}
    counts = dict(zip(queries, ask(lab.db, ";".join(queries.values())), strict=True))
    assert [name for name, count in counts.items() if not count] == []
    return lab, queries, counts


def ask(db, sql):
    offline = "SET autoload_known_extensions = false; SET autoinstall_known_extensions = false;"
    command = [SHELL, *(["-readonly", db] if db else []), "-json", "-c", f"{offline} {sql}"]
    printed = subprocess.run(command, capture_output=True, text=True)
    assert printed.stderr == ""
    return [json.loads(line)[0]["n"] for line in printed.stdout.splitlines()]


def test_every_view_gives_as_many_rows_when_the_file_is_attached(full, tmp_path):
    lab, queries, counts = full
    copy = shutil.copy(lab.db, tmp_path)
    views = [name for name in queries if "(" not in name]
    sql = ";".join(queries[name].replace("FROM ", "FROM other.") for name in views)
    assert ask(None, f"ATTACH '{copy}' AS other; {sql}") == [counts[name] for name in views]


@pytest.mark.skipif(not OLD_DUCKDB, reason="LOGPIPE_OLD_DUCKDB names no folder with duckdb 1.2")
def test_every_view_gives_as_many_rows_in_duckdb_1_2(full):
    lab, queries, counts = full
    command = [sys.executable, "-c", ASK_OLD_DUCKDB, lab.db, *queries.values()]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": OLD_DUCKDB})
    assert dict(zip(queries, json.loads(printed), strict=True)) == counts


def test_a_real_answer(fleet):
    sql = "SELECT mean_ms AS n FROM top_layers(1) WHERE run LIKE '%backlog' AND layer = 'infer_0'"
    assert ask(fleet.db, sql) == [pytest.approx(48.0917, abs=1e-4)]


def test_every_view_and_column_has_a_comment(fleet):
    assert fleet.column(f"{VIEWS} AND comment IS NULL") == []
    columns = "SELECT comment FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal"
    assert all(comments := fleet.column(columns))
    assert len(comments) > 100


def test_the_storage_is_one_that_old_shells_open(fleet):
    assert int.from_bytes(fleet.db.read_bytes()[12:20], "little") == 64  # DuckDB 1.0 to 1.2
