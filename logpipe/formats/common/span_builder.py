"""Nesting and self time of spans, in whole nanoseconds. Every reader of spans uses this."""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from logpipe.model.samples import Samples, SampleSink

NO_PARENT = -1


def nest(spans: pl.DataFrame, slack_ns: int = 0) -> pl.DataFrame:
    """Sort spans by track and start, and add `row`, `parent`, `depth` and `self_ns`.

    `spans` has the integer columns `track`, `start_ns` and `end_ns`. A span lies inside an earlier
    one of its track if it starts before that one ends, and ends at most `slack_ns` after it, which
    allows for a producer's rounding. Of two equal spans, the one listed first is the outer.
    `parent` is the `row` of the span directly around, and self time is the time in no child.
    """
    # A span of no length may have come just before the one that starts with it, so it goes first.
    length = pl.col("end_ns") - pl.col("start_ns")
    spans = spans.sort("track", "start_ns", length > 0, -length, maintain_order=True)
    tracks, starts, ends = (integers(spans[name]) for name in ("track", "start_ns", "end_ns"))
    parents, depths = array("q"), array("q")
    own = array("q", integers(spans.select(length).to_series()).tobytes())
    around: list[int] = []
    for row, (track, start, end) in enumerate(zip(tracks, starts, ends, strict=True)):
        while around:
            outer = around[-1]
            if tracks[outer] == track and start < ends[outer] >= end - slack_ns:
                own[outer] -= end - start
                break
            around.pop()
        parents.append(around[-1] if around else NO_PARENT)
        depths.append(len(around))
        around.append(row)
    return spans.with_columns(
        row=pl.int_range(pl.len()),
        parent=column(parents),
        depth=column(depths),
        self_ns=column(own).clip(lower_bound=0),
    )


def find_enclosing(spans: pl.DataFrame, outer: pl.DataFrame, by: str | None = None) -> pl.Series:
    """Give, for each span, the row of `outer` during which it starts, or null.

    Where several rows fit, the one that began last is taken. With `by`, the two must also agree in
    that column.
    """
    keys = [by] if by else []
    reach = pl.col("end_ns").cum_max()
    longest = pl.when(pl.col("end_ns") == reach).then("outer").forward_fill()
    candidates = (
        outer.select(*keys, "start_ns", "end_ns")
        .with_row_index("outer")
        .sort("start_ns", maintain_order=True)
        .with_columns(
            reach=reach.over(keys) if keys else reach,
            longest=longest.over(keys) if keys else longest,
        )
    )
    found = (
        spans.select(*keys, "start_ns")
        .with_row_index("order")
        .sort("start_ns")
        .join_asof(candidates, on="start_ns", by=by, check_sortedness=False)
        .sort("order")
    )
    start = pl.col("start_ns")
    chosen = pl.when(start <= pl.col("end_ns")).then("outer").when(start <= pl.col("reach"))
    return found.select(chosen.then("longest").cast(pl.Int64)).to_series()


def samples_by(
    sink: SampleSink, spans: pl.DataFrame, key: str, value: pl.Expr
) -> dict[int, Samples]:
    """Turn `value`, in nanoseconds, into samples for each `key`, stamped at their end."""
    spans = spans.select(key, "end_ns", value=value).sort(key, "end_ns", maintain_order=True)
    keys, firsts = np.unique(spans[key].to_numpy(), return_index=True)
    times, values = (spans[name].to_numpy() / 1e6 for name in ("end_ns", "value"))
    parts = zip(np.split(times, firsts[1:]), np.split(values, firsts[1:]), strict=True)
    return sink.put_all(dict(zip(keys.tolist(), parts, strict=False)))


def span_rows(nested: pl.DataFrame, track_names: Sequence[str]) -> pl.DataFrame:
    """Shape nested spans, which also have `name`, `kind` and `op_type`, for `Run.spans`."""
    return nested.select(
        pl.lit(categories(track_names)).gather("track").alias("track"),
        "name",
        "kind",
        "op_type",
        "start_ns",
        (pl.col("end_ns") - pl.col("start_ns")).alias("duration_ns"),
        "self_ns",
        "depth",
    )


def categories(texts: Sequence[str | None]) -> pl.Series:
    """Make a column of texts that costs four bytes a row when it is gathered."""
    return pl.Series(texts, dtype=pl.String).cast(pl.Categorical)


def to_nanoseconds(microseconds: pl.Expr) -> pl.Expr:
    """Convert times exactly, also those since 1970, which a float cannot hold in nanoseconds."""
    whole = microseconds.floor()
    return whole.cast(pl.Int64) * 1000 + ((microseconds - whole) * 1000).round().cast(pl.Int64)


def column(values: "array[Any]") -> pl.Series:
    """Wrap a typed array as a polars column, without a Python object for each value."""
    return pl.Series(np.asarray(values))


def integers(values: pl.Series) -> "memoryview[int]":
    """View a column with no nulls so that Python can loop over it in no extra memory."""
    return values.cast(pl.Int64).to_numpy().data
