import shutil

import duckdb
import polars as pl
import pytest

from logpipe.exporting import parquet


def views(lab):
    return lab.column("SHOW TABLES")


def about(row):
    """A view adds floats in any order, so their last bits can differ from query to query."""
    return tuple(pytest.approx(c, rel=1e-12) if isinstance(c, float) else c for c in row)


def test_each_view_reads_back_in_duckdb_and_polars(fleet, tmp_path):
    counts = parquet.export(tmp_path, db=fleet.db, where=None)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        f"{view}.parquet" for view in sorted(views(fleet))
    ]
    with duckdb.connect() as stock:
        for view in views(fleet):
            file = tmp_path / f"{view}.parquet"
            rows = fleet.rows(f"FROM {view} ORDER BY ALL")
            written = stock.read_parquet(str(file))
            assert written.order("ALL").fetchall() == [about(row) for row in rows]
            # Parquet has no 128-bit integer, so such a column would silently become a double.
            described = fleet.rows(f"SELECT column_name, column_type FROM (DESCRIBE {view})")
            assert list(zip(written.columns, map(str, written.types), strict=True)) == described
            frame = pl.read_parquet(file)
            assert (frame.columns, len(frame)) == (written.columns, len(rows))
            assert counts[view] == len(rows)
    slowest = pl.read_parquet(tmp_path / "layer_time.parquet").filter(
        pl.col("run").str.contains("segmenter"), rank=1
    )
    assert slowest["layer"].to_list() == ["infer_0"]


def test_where_reaches_every_file(fleet, tmp_path):
    parquet.export(tmp_path, db=fleet.db, where={"device": "camera-a", "build": "409"})
    wanted = {f"camera-a/409/model=detector/run{number}" for number in range(1, 6)}
    frames = {file.stem: pl.read_parquet(file) for file in tmp_path.iterdir()}
    assert frames.pop("builds")["build"].to_list() == ["409"]
    assert frames.pop("model_layers").is_empty()
    assert set(frames["spans"]["run"]) == wanted
    assert set(frames["runs"]["run"]) == set(frames["samples"]["run"]) == wanted
    assert all(set(frame["run"]) <= wanted for frame in frames.values())
    assert frames["gna"].is_empty()


def test_what_a_user_added_stays_in_the_database(fleet, lab):
    shutil.copyfile(fleet.db, lab.db)
    with duckdb.connect(lab.db) as shell:
        shell.execute("CREATE VIEW mine AS FROM runs; COMMENT ON VIEW mine IS 'My own.'")
        shell.execute("CREATE TABLE notes AS SELECT 1")
    parquet.export(lab.logs, db=lab.db, where=None)
    assert {file.stem for file in lab.logs.iterdir()} == set(views(fleet))
