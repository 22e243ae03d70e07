"""Exact summaries of samples, in bounded memory. They are made where the logs are read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from logpipe.model.samples import Floats, Samples

COLUMNS = ("total", "min", "max", "p50", "p90", "p99")
VALUES_AT_ONCE = 2_000_000
_QUANTILES = np.array([0, 1, 0.5, 0.9, 0.99])
_BINS = 4096

_Ranks = NDArray[np.intp]


def summarise_adjacent(values: Floats, counts: Sequence[int]) -> Floats:
    """Give a row of COLUMNS for each series, whose values follow each other. None is empty."""
    lengths = np.array(counts, np.intp)
    starts = lengths.cumsum() - lengths
    totals = np.add.reduceat(values, starts, dtype=np.longdouble)
    ordered = values.copy()
    for start, count in zip(starts.tolist(), counts, strict=True):
        ordered[start : start + count].sort()
    return _summaries(totals, lengths, lambda ranks: ordered[starts[:, None] + ranks])


def summarise(series: Iterable[Samples]) -> Floats:
    """Give a row of COLUMNS for each series, however long."""
    return np.concatenate([_summarise_one(samples) for samples in series])


def _summarise_one(samples: Samples) -> Floats:
    read = samples.values
    if samples.rows <= VALUES_AT_ONCE:
        values = _gathered(read(), samples.rows)
        total = values.sum(dtype=np.longdouble, keepdims=True)
        values.sort()
        return _summaries(total, np.array([samples.rows]), values.take)
    total = np.sum([values.sum(dtype=np.longdouble) for values in read()], keepdims=True)
    return _summaries(total, np.array([samples.rows]), partial(_select, read, samples.rows))


def _gathered(chunks: Iterable[Floats], count: int) -> Floats:
    """Concatenate without holding the chunks too."""
    values, start = np.empty(count), 0
    for chunk in chunks:
        values[start : (start := start + len(chunk))] = chunk
    return values


def _summaries(
    totals: NDArray[np.floating], counts: _Ranks, at_ranks: Callable[[_Ranks], Floats]
) -> Floats:
    """Interpolate each quantile between the two values that are nearest in rank."""
    places = (counts[:, None] - 1) * _QUANTILES
    ranks = np.hstack([np.floor(places), np.ceil(places)]).astype(np.intp)
    below, above = np.hsplit(at_ranks(ranks), 2)
    with np.errstate(over="ignore", invalid="ignore"):  # what is not finite is stored as NULL
        return np.column_stack([totals.astype(np.float64), below + (above - below) * (places % 1)])


def _select(read: Callable[[], Iterator[Floats]], count: int, ranks: _Ranks) -> Floats:
    """Find the values at these ranks. A histogram narrows them down until they can be sorted."""
    if count <= VALUES_AT_ONCE:
        ordered = _gathered(read(), count)
        ordered.sort()
        return ordered.take(ranks)
    ends = np.array([(values.min(), values.max()) for values in read() if len(values)])
    low, high = ends.min(), ends.max()
    found: Floats = np.where(ranks == 0, low, high)
    if low == high:
        return found

    def bins(values: Floats) -> _Ranks:
        return np.asarray((values - low) / (high - low) * _BINS, np.intp)

    def inside(wanted: int) -> Iterator[Floats]:
        return (values[bins(values) == wanted] for values in read())

    counts = np.zeros(_BINS + 1, np.intp)
    for values in read():
        counts += np.bincount(bins(values), minlength=_BINS + 1)
    before = counts.cumsum() - counts
    bin_of = np.searchsorted(counts.cumsum(), ranks, side="right")
    for each in np.unique(bin_of[(ranks > 0) & (ranks < count - 1)]):
        own = bin_of == each
        found[own] = _select(partial(inside, each), counts[each], ranks[own] - before[each])
    return found
