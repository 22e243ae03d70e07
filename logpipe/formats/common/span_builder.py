"""Nesting and self time of spans, in whole nanoseconds. Every reader of spans uses this."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from logpipe.model.samples import Floats, Samples, SampleSink

NO_ROW = -1

Integers = NDArray[np.int64]
# A frame or a record array, with the integer columns `track`, `start_ns` and `end_ns`.
SpanTable = pl.DataFrame | NDArray[np.void]


class Nesting(NamedTuple):
    """The `order` that sorts spans by track and start, and three columns in that order."""

    order: Integers
    parent: Integers  # the row of the span directly around, or `NO_ROW`
    depth: Integers
    self_ns: Integers  # the time in no child


def find_nesting(spans: SpanTable, slack_ns: int = 0) -> Nesting:
    """Work out which spans lie inside which.

    A span lies inside an earlier one of its track if it starts before that one ends, and ends at
    most `slack_ns` after it, which allows for a producer's rounding. Of two equal spans, the one
    listed first is the outer.
    """
    columns = [np.asarray(spans[name], np.int64) for name in ("track", "start_ns", "end_ns")]
    lengths = columns[2] - columns[1]
    # A span of no length may have come just before the one that starts with it, so it goes first.
    order = np.lexsort((-lengths, lengths > 0, columns[1], columns[0]))
    tracks, starts, ends, lengths = (each[order] for each in (*columns, lengths))
    del columns

    rows = np.arange(len(order))
    # Most spans overlap no later one, and lie inside the last span that does. They need no search.
    overlaps_next = np.append((tracks[1:] == tracks[:-1]) & (starts[1:] < ends[:-1]), False)
    parents = np.maximum.accumulate(np.where(overlaps_next[: len(rows)], rows, NO_ROW))
    is_plain = (parents != NO_ROW) & (parents < rows) & (tracks == tracks[parents])
    is_plain &= (starts < ends[parents]) & (ends <= ends[parents] + slack_ns)
    depths = np.zeros_like(rows)
    around: list[tuple[int, int, int]] = []
    others = rows[~is_plain]
    for row, track, start, end in zip(
        *(each[others].data for each in (rows, tracks, starts, ends)), strict=True
    ):
        while around:
            _, outer_track, outer_end = around[-1]
            if outer_track == track and start < outer_end and end <= outer_end + slack_ns:
                break
            around.pop()
        parents[row], depths[row] = around[-1][0] if around else NO_ROW, len(around)
        around.append((row, track, end))
    depths[is_plain] = depths[parents[is_plain]] + 1
    own, nested = lengths.copy(), parents != NO_ROW
    np.subtract.at(own, parents[nested], lengths[nested])
    return Nesting(order, parents, depths, np.maximum(own, 0))


def nest(spans: pl.DataFrame, slack_ns: int = 0) -> pl.DataFrame:
    """Sort spans by track and start, and add `row` and the columns of their `Nesting`."""
    order, parent, depth, self_ns = find_nesting(spans, slack_ns)
    return spans[order].with_columns(
        row=pl.int_range(pl.len()), parent=parent, depth=depth, self_ns=self_ns
    )


def find_enclosing(spans: SpanTable, outer: SpanTable, by: str | None = None) -> Integers:
    """Give, for each span, the row of `outer` during which it starts, or `NO_ROW`.

    Where several rows fit, the one that began last is taken. With `by`, the two must also agree in
    that column.
    """
    times = np.asarray(spans["start_ns"])
    starts, ends = np.asarray(outer["start_ns"]), np.asarray(outer["end_ns"])
    inner_rows, outer_rows = (
        dict(rows_by(table[by] if by else np.zeros(len(table), int))) for table in (spans, outer)
    )
    found = np.full(len(spans), NO_ROW)
    for key in inner_rows.keys() & outer_rows.keys():
        rows, candidates = inner_rows[key], outer_rows[key]
        candidates = candidates[starts[candidates].argsort(kind="stable")]
        own_ends, at = ends[candidates], times[rows]
        ends_last = own_ends == np.maximum.accumulate(own_ends)
        longest = np.maximum.accumulate(np.where(ends_last, np.arange(len(candidates)), 0))
        latest = starts[candidates].searchsorted(at, "right") - 1
        chosen = np.where(at <= own_ends[latest], latest, longest[latest])
        found[rows] = np.where((latest >= 0) & (at <= own_ends[chosen]), candidates[chosen], NO_ROW)
    return found


def rows_by(keys: ArrayLike, order: ArrayLike | None = None) -> Iterator[tuple[int, Integers]]:
    """Yield each key, lowest first, with its rows. Those are sorted by `order`, if it is given."""
    keys = np.asarray(keys)
    rows = np.lexsort((keys,) if order is None else (np.asarray(order), keys))
    if len(keys := keys.take(rows)):
        starts = [0, *((keys[1:] != keys[:-1]).nonzero()[0] + 1).tolist()]
        for start, stop in pairwise([*starts, len(keys)]):
            yield keys.item(start), rows[start:stop]


def samples_by(
    sink: SampleSink, spans: SpanTable, key: str, values_ns: ArrayLike
) -> dict[int, Samples]:
    """Turn a value for each span into samples for each `key`, stamped at the span's end."""
    ends = np.asarray(spans["end_ns"])
    times, values = ends / 1e6, np.asarray(values_ns) / 1e6
    groups = rows_by(spans[key], ends)
    return sink.put_all({each: (times[rows], values[rows]) for each, rows in groups})


def span_rows(
    nested: SpanTable,
    track_names: Sequence[str],
    name: pl.Series,
    kind: pl.Series,
    op_type: pl.Series,
) -> pl.DataFrame:
    """Shape nested spans, with the three texts of each, for `Run.spans`."""
    tracks, starts, ends = (np.asarray(nested[each]) for each in ("track", "start_ns", "end_ns"))
    return pl.DataFrame(
        {
            "track": categories(track_names)[tracks],
            "name": name,
            "kind": kind,
            "op_type": op_type,
            "start_ns": starts,
            "duration_ns": ends - starts,
            "self_ns": nested["self_ns"],
            "depth": nested["depth"],
        }
    )


def categories(texts: Sequence[str | None]) -> pl.Series:
    """Make a column of texts that costs four bytes a row when it is gathered."""
    return pl.Series(texts, dtype=pl.String).cast(pl.Categorical)


def to_nanoseconds(microseconds: Floats) -> Integers:
    """Convert times exactly, also those since 1970, which a float cannot hold in nanoseconds."""
    whole = np.floor(microseconds)
    return whole.astype(np.int64) * 1000 + ((microseconds - whole) * 1000).round().astype(np.int64)
