"""Writes batches of recordings. Each batch is one transaction, so none is ever half stored."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from logpipe.model.problems import Problem
from logpipe.store import sample_files
from logpipe.store.batch import Batch
from logpipe.store.catalogue import StoredRecording
from logpipe.store.columns import from_columns
from logpipe.store.database import Database
from logpipe.store.edits import delete_runs
from logpipe.store.models import replace_models

MEMORY_LIMIT = "96MB"  # DuckDB fills it with what it has written, so it sets the peak
_MOST_THREADS = 4  # each needs its share of that memory
_ROW_GROUP = 122_880  # DuckDB compresses this many rows at once, and each such part on a thread

_LABELS = pl.Map(pl.String, pl.String)
# The columns whose type does not show in their values.
_TYPES = dict.fromkeys(("labels", "log_labels", "given_labels"), _LABELS) | {
    "formats": pl.Map(pl.String, pl.Int32),
    "digests": pl.List(pl.String),
    "files": pl.List(pl.Struct({"location": pl.String, "size": pl.Int64, "digest": pl.String})),
    "duration_ms": pl.Float64(),
    "shape": pl.List(pl.Int64),
}


class _ArrowStream:
    """Shows DuckDB a frame through the Arrow C interface alone, which spares us pyarrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


class Writer:
    def __init__(self, database: Database, samples: Path | None = None) -> None:
        self._database = database
        # Where workers are to leave samples, if not in the database.
        self.samples_folder = samples and sample_files.new_folder(
            database.connection, database.path, samples
        )
        threads = min(database.value("SELECT current_setting('threads')"), _MOST_THREADS)
        database.execute(f"SET threads = {threads}")
        database.execute("SET checkpoint_threshold = '128MB'")

    def write(
        self,
        batch: Batch,
        recordings: Sequence[tuple[StoredRecording, Sequence[Problem]]],
    ) -> None:
        """Store recordings, in place of any with their ids. The batch has their runs in order."""
        database = self._database
        with database.transaction():
            first_run = self._next("run_id", "runs")
            first_series = self._next("series_id", "series")
            ids = ", ".join(str(recording.id) for recording, _ in recordings)
            if database.value(f"SELECT count(*) FROM _logpipe.runs WHERE recording_id IN ({ids})"):
                delete_runs(database, f"recording_id IN ({ids})")
            self._write_recordings(batch, recordings, first_run)
            series_id = (pl.col("series").cast(pl.Int64) + first_series).alias("series_id")
            run_id = (pl.col("run") + first_run).alias("run_id")
            with self._in_little_memory():
                for samples in _prefetched(batch.sample_frames()):
                    self._insert("samples", samples.select(series_id, pl.exclude("series")))
            for table, rows in batch.tables.items():
                self._insert(table, rows.select(run_id, pl.exclude("run")))
            self._insert(
                "series", batch.series.select(series_id, run_id, pl.exclude("series", "run"))
            )
            if batch.files:
                self._insert("sample_files", pl.DataFrame(batch.files))
                sample_files.show_in_views(database.connection)

    def relabel(self, recordings: Sequence[StoredRecording]) -> None:
        """Store the labels that these recordings and their runs have now."""
        given = [{"id": each.id, "labels": each.given_labels} for each in recordings]
        runs = [
            {"name": run.name, "labels": run.labels} for each in recordings for run in each.runs
        ]
        labels = "frame.labels FROM frame"
        with self._database.transaction():
            self._execute(
                f"UPDATE _logpipe.recordings SET given_labels = {labels} WHERE recording_id = id",
                _typed(given),
            )
            self._execute(
                f"UPDATE _logpipe.runs SET labels = {labels} WHERE run = name", _typed(runs)
            )

    def replace_notes(self, seen: Sequence[str], notes: Sequence[tuple[str, Problem]]) -> None:
        """Replace the problems that belong to places on disk, for each place that was `seen`."""
        with self._database.transaction():
            self._execute(
                "DELETE FROM _logpipe.problems WHERE location IN (SELECT location FROM frame)",
                pl.DataFrame({"location": seen}),
            )
            self._insert(
                "problems", _typed([_problem_row(note, location=at) for at, note in notes])
            )

    def _write_recordings(
        self,
        batch: Batch,
        recordings: Sequence[tuple[StoredRecording, Sequence[Problem]]],
        first_run: int,
    ) -> None:
        rows: dict[str, list[dict[str, Any]]] = {"recordings": [], "runs": [], "problems": []}
        read_runs = enumerate(batch.runs, first_run)
        for recording, problems in recordings:
            rows["recordings"].append(recording.row())
            rows["problems"] += [_problem_row(each, recording.id) for each in problems]
            for stored, (run_id, run) in zip(recording.runs, read_runs, strict=False):
                rows["problems"] += [_problem_row(p, recording.id, run_id) for p in run.problems]
                rows["runs"].append(
                    {
                        "run_id": run_id,
                        "recording_id": recording.id,
                        "run": stored.name,
                        "source": run.source,
                        "part": stored.part,
                        "status": run.status,
                        "labels": stored.labels,
                        "log_labels": stored.log_labels,
                        "delegation": run.delegation,
                        "duration_ms": run.duration_ms,
                        "reader_version": run.reader_version,
                        "fingerprint": stored.fingerprint,
                        "recorded_at": run.recorded_at,
                        "ingested_at": stored.ingested_at,
                    }
                )
        rows |= replace_models(self._database, [recording for recording, _ in recordings])
        for table, table_rows in rows.items():
            self._insert(table, _typed(table_rows))

    @contextmanager
    def _in_little_memory(self) -> Iterator[None]:
        """Limit DuckDB only while it stores numbers, as long texts can need far more."""
        self._database.execute(f"SET memory_limit = '{MEMORY_LIMIT}'")
        yield
        self._database.execute("RESET memory_limit")

    def _insert(self, table: str, rows: pl.DataFrame) -> None:
        self._execute(f"INSERT INTO _logpipe.{table} BY NAME FROM frame", rows)

    def _execute(self, sql: str, frame: pl.DataFrame) -> None:
        """Run a statement that reads `frame`, unless that is empty."""
        if len(frame):
            frame = pl.concat(frame.iter_slices(_ROW_GROUP), rechunk=False)
            self._database.connection.register("frame", stream := _ArrowStream(frame))
            self._database.execute(sql)
            self._database.connection.unregister("frame")
            del stream.frame  # DuckDB holds on to the stream until the transaction ends

    def _next(self, column: str, table: str) -> int:
        last = self._database.value(f"SELECT max({column}) FROM _logpipe.{table}")
        return 1 if last is None else int(last) + 1


def _typed(rows: Sequence[dict[str, Any]]) -> pl.DataFrame:
    """Frame rows that have the same keys. A column that is all None is left to its default."""
    columns = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
    return from_columns(columns, _TYPES).select(pl.exclude(pl.Null))


def _prefetched(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Make each frame while the last is being inserted."""
    with ThreadPoolExecutor(1) as thread:
        frame = next(frames, None)
        while frame is not None:
            coming = thread.submit(next, frames, None)
            yield frame
            frame = coming.result()


def _problem_row(
    problem: Problem,
    recording_id: int | None = None,
    run_id: int | None = None,
    location: str | None = None,
) -> dict[str, Any]:
    return {"recording_id": recording_id, "run_id": run_id, "location": location, **problem.row()}
