"""The numpy steps that the bulk parsers share: cutting bytes into rows, and grouping rows."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, count, pairwise, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Indexes = NDArray[np.intp]
Words = NDArray[np.uint64]  # a table of bytes, eight to a cell

CACHED_BYTES = 512 << 10  # what is made of this much stays in a core's own cache
_FEW_ROWS = 1000
_PADDED_BYTES = 1024  # padding whole rows is quicker than padding their ends, unless they are long


def windows(data: bytes | Bytes, starts: Indexes, width: int) -> Bytes:
    """Copy the `width` bytes at each of `starts` into the rows of a table."""
    every: NDArray[np.void] = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
    return every[starts].view(np.uint8).reshape(-1, width)


def sort_by_code(codes: NDArray[Any]) -> tuple[Indexes, list[tuple[int, slice]]]:
    """Give the stable order that sorts some small numbers, and each number's slice of it."""
    counts = np.bincount(codes)
    order = codes.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
    present = counts.nonzero()[0]
    slices = starmap(slice, pairwise(accumulate(counts[present].tolist(), initial=0)))
    return order, list(zip(present.tolist(), slices, strict=True))


def group_indexes(codes: NDArray[Any]) -> list[tuple[int, Indexes]]:
    """Give each small number that occurs in `codes`, with the places where it does, in order."""
    order, parts = sort_by_code(codes)
    return [(code, order[part]) for code, part in parts]


def expand(group_of: Indexes, sizes: Sequence[int]) -> tuple[Indexes, Indexes, Indexes]:
    """Repeat each row once for each item of its group. The groups' items are numbered in a row.

    Returns the row and the item of each repeat, and the place of each row's first.
    """
    size = np.array(sizes, np.intp)
    counts = size.take(group_of)
    firsts = counts.cumsum() - counts
    rows = np.arange(len(counts)).repeat(counts)
    items = ((size.cumsum() - size).take(group_of) - firsts).take(rows) + np.arange(len(rows))
    return rows, items, firsts


def number_spans(
    data: Bytes, starts: Indexes, lengths: Indexes, step: int, least: int = 0
) -> tuple[Indexes, Indexes]:
    """Number the distinct spans of `data`, in which a byte below `least` counts as that.

    Returns each span's number, and a span for each number. Spans whose lengths round up to one
    multiple of `step` are compared together, so `data` must go on for that far.
    """
    if not are_few(len(starts), len(data)):
        return number_rows(_span_tables(data, starts, lengths, step, least), len(starts))
    text, stops = data.tobytes().translate(_raised_to(least)), starts + lengths
    return number_keys(map(text.__getitem__, map(slice, starts.tolist(), stops.tolist())))


def are_few(rows: int, size: int) -> bool:
    """Say whether a dictionary would group these rows sooner than numpy, with its fixed costs."""
    return rows <= _FEW_ROWS and size <= 256 * _FEW_ROWS


def number_keys(keys: Iterable[Hashable]) -> tuple[Indexes, Indexes]:
    """Number the distinct keys. Returns each key's number, and a place for each number."""
    firsts: dict[Hashable, int] = {}
    return _numbered(np.fromiter(map(firsts.setdefault, keys, count()), np.intp))


def _span_tables(
    data: Bytes, starts: Indexes, lengths: Indexes, step: int, least: int
) -> Iterator[tuple[Indexes, Words]]:
    """Copy the spans into the rows of tables, padded with 0xFF, each table with its indexes."""
    for steps, spans in group_indexes((lengths - 1) // step):
        width = (steps + 1) * step
        rows = windows(data, starts.take(spans), width)
        floors = _floors(min(width, _PADDED_BYTES), step, least)
        start, end = rows[:, : -floors.shape[1]], rows[:, -floors.shape[1] :]
        np.maximum(start, least, out=start)
        np.maximum(end, floors.take(lengths.take(spans) - steps * step, 0), out=end)
        yield spans, rows.view(np.uint64)


def number_rows(tables: Iterable[tuple[Indexes, Words]], total: int) -> tuple[Indexes, Indexes]:
    """Number the distinct rows of tables that come with the indexes of their rows.

    Returns each row's number, and a row for each number.
    """
    like = np.empty(total, np.intp)
    for indexes, rows in tables:
        # A hash proposes one row to stand for all its equals, and the bytes decide.
        hashes = (np.einsum("ij,j", rows, _multipliers(rows.shape[1])) >> 48).view(np.int64)
        slots = np.empty(1 << 16, np.intp)
        while len(indexes):
            slots[hashes] = np.arange(len(rows))
            proposed = slots.take(hashes)
            like[indexes] = indexes.take(proposed)
            differs = (rows != rows.take(proposed, 0)).ravel().nonzero()[0]
            again = np.unique(differs // rows.shape[1]) if len(differs) else differs
            indexes, rows, hashes = indexes[again], rows[again], hashes[again]
    return _numbered(like)


def _numbered(like: Indexes) -> tuple[Indexes, Indexes]:
    """Number the rows, given for each the one row that stands for all its equals."""
    examples = (like == np.arange(len(like))).nonzero()[0]
    numbers = np.empty(len(like), np.intp)
    numbers[examples] = np.arange(len(examples))
    return numbers.take(like), examples


@lru_cache
def _raised_to(least: int) -> bytes:
    return bytes(max(byte, least) for byte in range(256))


@lru_cache(maxsize=64)
def _multipliers(words: int) -> Words:
    return np.full(words, 0x9E3779B97F4A7C15, np.uint64).cumprod()


@lru_cache
def _floors(width: int, step: int, least: int) -> Bytes:
    """Make a table whose row n is `width` times `least`, but for 0xFF in the last `step - n`."""
    return np.where(np.tri(step + 1, width, width - step - 1), least, 0xFF).astype(np.uint8)
