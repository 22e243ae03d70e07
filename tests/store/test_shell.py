"""The file alone is enough: the stock shell answers from it, with no extension and no logpipe."""

import json
import shutil
import subprocess

import pytest

from tests.support import SHELL

VIEWS = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"


def ask(db, sql):
    offline = "SET autoload_known_extensions = false; SET autoinstall_known_extensions = false;"
    command = [SHELL, "-readonly", "-json", db, f"{offline} {sql}"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def test_every_view_and_macro_gives_its_rows(fleet, tmp_path):
    copy = shutil.copy(fleet.db, tmp_path)
    for source in [*fleet.column(VIEWS), "top_layers(2)", "top_memory(2)"]:
        sql = f"SELECT count(*) AS n, count(hash(each)) FROM {source} AS each"
        assert ask(copy, sql)[0]["n"] == fleet.rows(sql)[0][0] > 0, source


def test_a_real_answer(fleet):
    [row] = ask(fleet.db, "SELECT layer, mean_ms FROM top_layers(1) WHERE run LIKE '%backlog'")
    assert row == {"layer": "infer_0", "mean_ms": pytest.approx(48.0917, abs=1e-4)}


def test_every_view_and_column_has_a_comment(fleet):
    assert fleet.column(f"{VIEWS} AND comment IS NULL") == []
    columns = "SELECT comment FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal"
    assert all(comments := fleet.column(columns))
    assert len(comments) > 100


def test_the_storage_is_one_that_old_shells_open(fleet):
    assert int.from_bytes(fleet.db.read_bytes()[12:20], "little") == 64  # DuckDB 1.0 to 1.2
