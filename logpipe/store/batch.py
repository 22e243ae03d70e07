"""Runs as polars frames, made once for many recordings: a frame per small file costs too much."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from logpipe.model.runs import Run
from logpipe.model.samples import Floats, Samples
from logpipe.model.series import Series
from logpipe.store import sample_frames, summaries
from logpipe.store.columns import from_columns
from logpipe.store.run_tables import RUN_TABLES
from logpipe.store.sample_frames import ParquetFile, Piece

_SERIES = {
    **dict.fromkeys(
        ("kind", "name", "metric", "unit", "phase", "op_type", "note", "track"), pl.String
    ),
    **dict.fromkeys(("position", "instance", "subgraph", "n"), pl.Int64),
    **dict.fromkeys(("per_pass", "mean", *summaries.COLUMNS), pl.Float64),
    "additive": pl.Boolean,
}

Mapper = Callable[..., Iterable[Any]]


@dataclass
class Batch:
    """Some runs, ready to store. `run` and `series` in the frames count from 0 in the batch."""

    runs: list[Run]  # without their series and the rows in `tables`
    series: pl.DataFrame
    tables: dict[str, pl.DataFrame]
    samples: pl.DataFrame
    pieces: list[Piece]  # the samples that wait in scratch files
    files: list[ParquetFile] = field(default_factory=list)  # where the samples went instead

    def sample_frames(self) -> Iterator[pl.DataFrame]:
        return chain([self.samples], map(sample_frames.read_piece, self.pieces))

    def move_samples(self, folder: Path, mapper: Mapper = map) -> None:
        """Write the samples to Parquet files in `folder`, so that the writer need not copy them."""
        first_key = secrets.randbits(62)
        write = partial(sample_frames.write_parquet, folder=folder, first_key=first_key)
        self.files = [write(self.samples)] if len(self.samples) else []
        self.files += mapper(write, self.pieces)
        key = pl.when(pl.col("samples") > 0).then(pl.col("series").cast(pl.Int64) + first_key)
        self.series = self.series.with_columns(parquet_key=key)
        self.samples, self.pieces = self.samples.clear(), []


def pack(runs: Sequence[Run], mapper: Mapper = map) -> Batch:
    """Frame the runs and summarise their samples. Long series are spread over `mapper`."""
    series = [each for run in runs for each in run.series]
    counts = [len(each.values) + each.samples.rows for each in series]
    spilled = {n: _all_samples(each) for n, each in enumerate(series) if each.samples.spilled}
    held = [n for n, count in enumerate(counts) if count and n not in spilled]
    held_counts = [counts[n] for n in held]
    times, values = _concatenate(series[n] for n in held)
    if not np.isfinite(values).all():
        raise ValueError("a sample is not a finite number")

    found = np.full((len(series), len(summaries.COLUMNS)), np.nan)
    found[held] = summaries.summarise_adjacent(values, held_counts)
    if spilled:
        parts = mapper(summaries.summarise, _tasks(spilled.values()))
        found[list(spilled)] = np.concatenate(list(parts))
    run_of = [number for number, run in enumerate(runs) for _ in run.series]
    fields = {name: list(map(attrgetter(name), series)) for name in _SERIES}
    given = from_columns(fields, _SERIES, strict=True).with_columns(
        run=pl.Series(run_of, dtype=pl.Int64), samples=pl.Series(counts, dtype=pl.Int64)
    )
    blank = Run("")
    emptied = {table: getattr(blank, table) for table in RUN_TABLES}
    return Batch(
        runs=[replace(run, series=[], **emptied) for run in runs],
        series=_with_summaries(given, found).with_row_index("series"),
        tables={table: rows for table in RUN_TABLES if len(rows := _run_table(runs, table))},
        samples=sample_frames.frame(held, [0] * len(held), held_counts, times, values),
        pieces=list(sample_frames.cut_into_pieces(spilled.items())),
    )


def _all_samples(series: Series) -> Samples:
    samples = Samples.of(np.array(series.times_ms, np.float64), series.values)
    samples.extend(series.samples)
    return samples


def _concatenate(series: Iterable[Series]) -> tuple[Floats, Floats]:
    chunks = [(np.empty(0), np.empty(0))]
    for each in series:
        if each.values:
            chunks.append((np.array(each.times_ms, np.float64), np.array(each.values, np.float64)))
        if each.samples.rows:
            chunks.append(each.samples.arrays())
    times, values = zip(*chunks, strict=True)
    return np.concatenate(times), np.concatenate(values)


def _tasks(series: Iterable[Samples]) -> list[list[Samples]]:
    """Gather short series, so that each task is worth sending to a worker."""
    tasks: list[list[Samples]] = []
    rows = sample_frames.ROWS_AT_ONCE
    for samples in series:
        if rows >= sample_frames.ROWS_AT_ONCE:
            tasks.append([])
            rows = 0
        tasks[-1].append(samples)
        rows += samples.rows
    return tasks


def _with_summaries(given: pl.DataFrame, found: Floats) -> pl.DataFrame:
    """Keep what a reader has set, and take the rest from the samples."""
    count = pl.when(pl.col("samples") > 0).then("samples")
    made = {
        name: pl.lit(pl.Series(cells))
        for name, cells in zip(summaries.COLUMNS, found.T, strict=True)
    }
    made |= {"mean": made["total"] / count, "total": pl.when("additive").then(made["total"])}
    finite = pl.when(pl.col(pl.Float64).is_finite()).then(pl.col(pl.Float64))
    return (
        given.with_columns(finite)
        .with_columns(pl.coalesce(name, value) for name, value in {**made, "n": count}.items())
        .with_columns(finite)
        .drop("additive")
    )


def _run_table(runs: Sequence[Run], table: str) -> pl.DataFrame:
    """Gather the runs' rows for one of `RUN_TABLES`."""
    frames, rows, fields = [], [], ()
    for number, run in enumerate(runs):
        own = getattr(run, table)
        if isinstance(own, pl.DataFrame):
            frames.append(own.hstack([pl.Series("run", np.full(len(own), number, np.int64))]))
        elif own:
            fields = own[0]._fields
            rows += [(number, *row) for row in own]
    if rows:
        columns = dict(zip(("run", *fields), zip(*rows, strict=True), strict=True))
        frames.append(from_columns(columns, {"upstream_threads": pl.List(pl.String)}))
    if not frames:
        return pl.DataFrame()
    # DuckDB takes neither a column without a type nor 128-bit integers, which no real log has.
    gathered = pl.concat(frames, how="diagonal_relaxed")
    return gathered.select(pl.exclude(pl.Null)).cast({pl.Int128: pl.Int64, pl.UInt64: pl.Int64})
