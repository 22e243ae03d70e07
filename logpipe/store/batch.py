"""Runs as polars frames, made once for many recordings: a frame per small file costs too much."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from operator import attrgetter
from pathlib import Path

import polars as pl

from logpipe.model.runs import Run
from logpipe.model.series import Block, Slice
from logpipe.store.run_tables import RUN_TABLES

SUMMARY = ("total", "mean", "min", "max", "p50", "p90", "p99")
_SERIES = {
    **dict.fromkeys(
        ("kind", "name", "metric", "unit", "phase", "op_type", "note", "track"), pl.String
    ),
    **dict.fromkeys(("position", "instance", "subgraph", "n"), pl.Int64),
    **dict.fromkeys(("per_pass", *SUMMARY), pl.Float64),
    "additive": pl.Boolean,
}
_SAMPLES = {"series": pl.Int64, "time_ms": pl.Float64, "value": pl.Float64}

_Routes = list[tuple[int, Slice]]  # each slice, and the series that it belongs to


@dataclass
class Batch:
    """Some runs, ready to store. `run` and `series` in the frames count from 0 in the batch."""

    runs: list[Run]  # without their series and the rows in `tables`
    series: pl.DataFrame
    tables: dict[str, pl.DataFrame]
    samples: pl.DataFrame
    parts: dict[Block, _Routes]  # samples that wait on disk

    def sample_frames(self, rows: int) -> Iterator[pl.DataFrame]:
        """All the samples, about `rows` at a time."""
        frames = [self.samples]
        for block, routes in self.parts.items():
            if sum(map(len, frames)) >= rows:
                yield pl.concat(frames)
                frames = []
            frames += _route(block, routes)
        yield pl.concat(frames)


def pack(runs: Sequence[Run]) -> Batch:
    fields = attrgetter(*_SERIES)
    rows: list[tuple[object, ...]] = []
    ids: list[int] = []
    times: list[float | None] = []
    values: list[float] = []
    blocks: dict[Block, _Routes] = {}
    for number, run in enumerate(runs):
        for series in run.series:
            ids += [len(rows)] * len(series.values)
            times += series.times_ms
            values += series.values
            for piece in series.slices:
                blocks.setdefault(piece.block, []).append((len(rows), piece))
            count = len(series.values) + sum(piece.rows for piece in series.slices)
            rows.append((number, count, *fields(series)))
    if not all(map(math.isfinite, values)):
        raise ValueError("a sample is not a finite number")

    parts = {block: routes for block, routes in blocks.items() if isinstance(block.data, Path)}
    samples = pl.DataFrame([ids, times, values], _SAMPLES, orient="col", strict=False)
    routed = (_route(block, routes) for block, routes in blocks.items() if block not in parts)
    samples = pl.concat([samples, *chain.from_iterable(routed)])
    numbers = pl.col(pl.Float64)
    blank = Run("")
    emptied = {table: getattr(blank, table) for table in RUN_TABLES}
    return Batch(
        runs=[replace(run, series=[], **emptied) for run in runs],
        series=_frame(rows, {"run": pl.Int64, "samples": pl.Int64, **_SERIES})
        .with_columns(pl.when(numbers.is_finite()).then(numbers))
        .with_row_index("series"),
        tables={table: rows for table in RUN_TABLES if len(rows := _run_table(runs, table))},
        samples=samples,
        parts=parts,
    )


def _run_table(runs: Sequence[Run], table: str) -> pl.DataFrame:
    """Gather the runs' rows for one of `RUN_TABLES`."""
    frames, rows, fields = [], [], ()
    for number, run in enumerate(runs):
        own = getattr(run, table)
        if isinstance(own, pl.DataFrame):
            frames.append(own.with_columns(run=pl.lit(number, pl.Int64)))
        elif own:
            fields = own[0]._fields
            rows += [(number, *row) for row in own]
    if rows:
        columns = dict(zip(("run", *fields), zip(*rows, strict=True), strict=True))
        frames.append(pl.DataFrame(columns, strict=False))
    if not frames:
        return pl.DataFrame()
    # DuckDB takes neither a column without a type nor 128-bit integers, which no real log has.
    gathered = pl.concat(frames, how="diagonal_relaxed")
    return gathered.select(pl.exclude(pl.Null)).cast({pl.Int128: pl.Int64, pl.UInt64: pl.Int64})


def _frame(
    rows: Sequence[tuple[object, ...]], schema: Mapping[str, type[pl.DataType]]
) -> pl.DataFrame:
    """Column by column, which is several times quicker than polars' own reading of rows."""
    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    return pl.DataFrame(
        [pl.Series(name, cells, schema[name]) for name, cells in zip(schema, columns, strict=True)]
    )


def _route(block: Block, routes: _Routes) -> Iterator[pl.DataFrame]:
    """The block's rows as samples of their series. Rows that no slice names are left out."""
    rows = block.data
    if isinstance(rows, Path):
        rows = pl.read_parquet(rows, glob=False, hive_partitioning=False)
    schema = {"series": pl.Int64, **dict.fromkeys(Slice._fields[3:], pl.Float64)}
    while routes:  # a key that feeds two series takes a second pass
        by_key = {piece.key: (series, *piece[3:]) for series, piece in routes}
        routes = [(series, piece) for series, piece in routes if by_key[piece.key][0] != series]
        # Keys are small, so two look-ups by position do the work of a join, in a third of the time.
        places = pl.repeat(None, max(by_key) + 2, dtype=pl.UInt32, eager=True)
        places.scatter(list(by_key), range(len(by_key)))
        place = places.gather(rows["key"].clip(upper_bound=len(places) - 1))
        table = _frame(list(by_key.values()), schema)[place.drop_nulls()]
        yield table.hstack(rows.filter(place.is_not_null())).select(
            "series",
            time_ms=(pl.col("time") + pl.col("time_shift")) / pl.col("time_per_ms"),
            value=(pl.col("value") + pl.col("value_shift")) / pl.col("value_per_unit"),
        )
