"""Writes batches of recordings. Each batch is one transaction, so none is ever half stored."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from logpipe.model.problems import Problem
from logpipe.store import summaries
from logpipe.store.batch import Batch
from logpipe.store.catalogue import StoredRecording
from logpipe.store.database import Database
from logpipe.store.edits import delete_runs
from logpipe.store.selection import literal

ROWS_AT_ONCE = 1_000_000
MEMORY_LIMIT = "250MB"

# What a reader has set stands. The rest comes from the samples.
_INSERT_SERIES = """
    INSERT INTO _logpipe.series
    SELECT
        series + {first_series} AS id, run + {first_run}, kind, name, metric, unit, phase, op_type,
        position, instance, subgraph, per_pass, note, samples,
        coalesce(given.n, found.n),
        coalesce(given.total, CASE WHEN additive THEN found.total END),
        coalesce(given.mean, found.total / found.n),
        coalesce(given.min, found.min),
        coalesce(given.max, found.max),
        coalesce(p50, quantiles[1]), coalesce(p90, quantiles[2]), coalesce(p99, quantiles[3]),
        track
    FROM frame AS given
    LEFT JOIN temp.summaries AS found ON series_id = series + {first_series}
    ORDER BY id"""


class _ArrowStream:
    """Shows DuckDB a frame through the Arrow C interface alone, which spares us pyarrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


class Writer:
    def __init__(self, database: Database, scratch: Path) -> None:
        self._database = database
        database.execute(f"SET memory_limit = '{MEMORY_LIMIT}'")
        database.execute(f"SET temp_directory = {literal(str(scratch / 'spill'))}")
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
            for table, rows in batch.tables.items():
                with self._frame(rows):
                    database.execute(
                        f"INSERT INTO _logpipe.{table} BY NAME "
                        f"SELECT run + {first_run} AS run_id, * EXCLUDE (run) FROM frame"
                    )
            for samples in _prefetched(_numbered(batch)):
                with self._frame(samples):
                    database.execute(
                        "INSERT INTO _logpipe.samples "
                        f"SELECT series + {first_series}, sample_index, time_ms, value FROM frame"
                    )
            summaries.summarise(database, first_series, batch.series["samples"].to_list())
            with self._frame(batch.series):
                database.execute(
                    _INSERT_SERIES.format(first_series=first_series, first_run=first_run)
                )

    def relabel(self, recordings: Sequence[StoredRecording]) -> None:
        """Store the labels that these recordings and their runs have now."""
        given = [{"id": each.id, "labels": json.dumps(each.given_labels)} for each in recordings]
        runs = [
            {"name": run.name, "labels": json.dumps(run.labels)}
            for each in recordings
            for run in each.runs
        ]
        labels = "frame.labels::JSON::MAP(VARCHAR, VARCHAR) FROM frame"
        with self._database.transaction():
            self._from_rows(
                f"UPDATE _logpipe.recordings SET given_labels = {labels} WHERE recording_id = id",
                given,
            )
            self._from_rows(f"UPDATE _logpipe.runs SET labels = {labels} WHERE run = name", runs)

    def replace_notes(self, seen: Sequence[str], notes: Sequence[tuple[str, Problem]]) -> None:
        """Replace the problems that belong to places on disk, for each place that was `seen`."""
        with self._database.transaction():
            self._from_rows(
                "DELETE FROM _logpipe.problems WHERE location IN (SELECT location FROM frame)",
                {"location": seen} if seen else [],
            )
            self._insert("problems", [_problem_row(note, location=at) for at, note in notes])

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
                        "recorded_at": run.recorded_at and run.recorded_at.isoformat(),
                        "ingested_at": stored.ingested_at.isoformat(),
                        "reader_version": run.reader_version,
                        "fingerprint": stored.fingerprint,
                    }
                )
        for table, table_rows in rows.items():
            self._insert(table, table_rows)

    def _insert(self, table: str, rows: Sequence[dict[str, Any]]) -> None:
        """Insert rows by way of JSON, which carries maps and lists where Arrow is awkward."""
        if not rows:
            return
        columns = self._database.execute(f"DESCRIBE _logpipe.{table}")
        types = json.dumps({name: column_type for name, column_type, *_ in columns})
        self._from_rows(
            f"INSERT INTO _logpipe.{table} SELECT unnest(from_json(row, '{types}')) FROM frame",
            {"row": [json.dumps(row) for row in rows]},
        )

    def _from_rows(self, sql: str, rows: Any) -> None:
        if rows:
            with self._frame(pl.DataFrame(rows)):
                self._database.execute(sql)

    @contextmanager
    def _frame(self, frame: pl.DataFrame) -> Iterator[None]:
        self._database.connection.register("frame", stream := _ArrowStream(frame))
        yield
        self._database.connection.unregister("frame")
        del stream.frame  # DuckDB holds on to the stream until the transaction ends

    def _next(self, column: str, table: str) -> int:
        last = self._database.value(f"SELECT max({column}) FROM _logpipe.{table}")
        return 1 if last is None else int(last) + 1


def _numbered(batch: Batch) -> Iterator[pl.DataFrame]:
    """Give each sample its place in its series."""
    stored = pl.zeros(len(batch.series), pl.Int64, eager=True)
    for samples in batch.sample_frames(ROWS_AT_ONCE):
        if len(samples):
            place = pl.int_range(pl.len()).over("series")
            yield samples.with_columns(sample_index=place + stored.gather(samples["series"]))
            ids, counts = samples["series"].value_counts()
            stored.scatter(ids, stored.gather(ids) + counts)


def _prefetched(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Makes each frame while the last is being inserted."""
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
