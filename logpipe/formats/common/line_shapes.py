"""Parses millions of lines with a grammar that is written for one.

A line's *shape* is its bytes with every digit made 0. A machine's log has few shapes, so the
reader's grammar runs once for each and says where the numbers lie. numpy sorts the lines by shape
and reads the digits at those places.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logpipe.model.samples import Floats

Indexes = NDArray[np.intp]
_Rows = NDArray[np.uint64]  # a line in each row, padded with zeros

_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)
_CLOCK = re.compile(r"0+:00:00\.0{9}")
_NS_PER_CLOCK_DIGIT = [600e9, 60e9, *(10.0**power for power in range(10, -1, -1))]


class Number(NamedTuple):
    """Where a number lies in a shape, and how it is spelled there.

    `-000` is an integer, `0.00` and `0,00` are decimals, and `0:00:00.000000000` is a clock that
    is read as nanoseconds. NULs stand for bytes to pass over. With no digits, it is read as NaN.
    """

    start: int
    spelling: str


class LineShapes:
    """The lines of some bytes, each with the index of its shape in `shapes`."""

    def __init__(self, data: bytes, step: int = 64) -> None:
        """Sort the lines. Those whose lengths round up to one multiple of `step` go together."""
        self._data = data + bytes(step)
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
        if data and not data.endswith(b"\n"):
            ends = np.append(ends, len(data))
        self._bounds = np.concatenate(([0], ends))
        starts = self._bounds[:-1]
        lengths = ends - starts

        self.shapes: list[bytes] = []  # each with its line end, if it has one
        self.shape_of = np.empty(len(ends), np.intp)
        self._tables: list[tuple[Indexes, _Rows, range]] = []
        for steps, lines in group_indexes((lengths - 1) // step):
            table = self._windows(starts[lines], (steps + 1) * step)
            rows = table.view(np.uint64)
            rows[:, -step // 8 :] &= _leading_masks(step).take(lengths[lines] - steps * step, 0)
            shaped = table ^ np.uint8(ord("0"))
            shaped *= (shaped < 10).view(np.uint8)
            shaped ^= table
            group, examples = _equal_rows(shaped.view(np.uint64))
            first = len(self.shapes)
            self.shape_of[lines] = group + first
            self.shapes += [text.translate(_ZEROED) for text in self.texts(lines[examples])]
            self._tables.append((lines, rows, range(first, len(self.shapes))))

    def __len__(self) -> int:
        return len(self.shape_of)

    def texts(self, lines: Indexes) -> list[bytes]:
        bounds = zip(self._bounds[lines].tolist(), self._bounds[lines + 1].tolist(), strict=True)
        return [self._data[start:stop] for start, stop in bounds]

    def split(self, masks: Sequence[bytes]) -> tuple[Indexes, Indexes]:
        """Part each shape's lines by the bytes that are 0xFF in its mask, such as a name's digits.

        Returns each line's group, and one line of each group.
        """
        group_of = np.empty(len(self), np.intp)
        examples = [np.empty(0, np.intp)]
        for lines, rows, shapes in self._tables:
            words = -(-max(len(masks[shape]) for shape in shapes) // 8)
            padded = (s.to_bytes(8, "little") + masks[s].ljust(words * 8, b"\0") for s in shapes)
            table = np.frombuffer(b"".join(padded), np.uint64).reshape(-1, words + 1)
            keys = table.take(self.shape_of[lines] - shapes.start, 0)
            keys[:, 1:] &= rows[:, :words]
            group, found = _equal_rows(keys)
            group_of[lines] = group + sum(map(len, examples))
            examples.append(lines[found])
        return group_of, np.concatenate(examples)

    def numbers(
        self, lines: Indexes, layout_of: Indexes, layouts: Sequence[Sequence[Number]]
    ) -> tuple[Floats, Indexes]:
        """Read from each of `lines` the numbers of its layout.

        Returns them all in a row, and the place there of each line's first.
        """
        spellings: dict[str, int] = {}
        listed = [number for layout in layouts for number in layout]
        starts = np.array([start for start, _ in listed], np.intp)
        codes = np.array([spellings.setdefault(s, len(spellings)) for _, s in listed], np.intp)
        owner, number, firsts = expand(layout_of, [len(layout) for layout in layouts])
        places = self._bounds[lines][owner] + starts[number]
        values = np.empty(len(places))
        readers = list(map(_weights, spellings))
        for code, rows in group_indexes(codes[number]):
            weights, divisor = readers[code]
            digits = self._windows(places[rows], len(weights)) & np.uint8(0x0F)
            values[rows] = np.einsum("ij,j", digits.astype(np.float64), weights) / divisor
        return values, firsts

    def _windows(self, starts: Indexes, width: int) -> NDArray[np.uint8]:
        return windows(self._data, starts, width)


def windows(data: bytes, starts: Indexes, width: int) -> NDArray[np.uint8]:
    """Copy the `width` bytes at each of `starts` into the rows of a table."""
    every: NDArray[np.void] = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
    return every[starts].view(np.uint8).reshape(-1, width)


def group_indexes(codes: NDArray[Any]) -> Iterator[tuple[int, Indexes]]:
    """Give each small number that occurs in `codes`, with the places where it does, in order."""
    counts = np.bincount(codes)
    order = np.argsort(codes.astype(np.min_scalar_type(len(counts))), kind="stable")
    start = 0
    for code in np.flatnonzero(counts).tolist():
        yield code, order[start : (start := start + counts.item(code))]


def expand(group_of: Indexes, sizes: Sequence[int]) -> tuple[Indexes, Indexes, Indexes]:
    """Repeat each row once for each item of its group. The groups' items are numbered in a row.

    Returns the row and the item of each repeat, and the place of each row's first.
    """
    size = np.array(sizes, np.intp)
    counts = size[group_of]
    firsts = counts.cumsum() - counts
    rows = np.repeat(np.arange(len(counts)), counts)
    items = ((size.cumsum() - size)[group_of] - firsts)[rows] + np.arange(len(rows))
    return rows, items, firsts


def equal_spans(data: bytes, starts: Indexes, lengths: Indexes) -> tuple[Indexes, list[bytes]]:
    """Give each span of `data` the index of its bytes among the distinct ones, and list those."""
    step = 16
    data += bytes(2 * step)
    group_of = np.empty(len(starts), np.intp)
    distinct: list[bytes] = []
    for steps, spans in group_indexes(lengths // step):
        rows = windows(data, starts[spans], (steps + 1) * step).view(np.uint64)
        rows[:, -step // 8 :] &= _leading_masks(step).take(lengths[spans] - steps * step, 0)
        group, examples = _equal_rows(rows)
        group_of[spans] = group + len(distinct)
        distinct += [data[starts[at] : starts[at] + lengths[at]] for at in spans[examples]]
    return group_of, distinct


def _equal_rows(rows: _Rows) -> tuple[Indexes, Indexes]:
    """Number the distinct rows. Returns each row's number, and one row for each number."""
    like = _like(rows)
    examples = np.flatnonzero(like == np.arange(len(like)))
    numbers = np.empty(len(like), np.intp)
    numbers[examples] = np.arange(len(examples))
    return numbers[like], examples


def _like(rows: _Rows) -> Indexes:
    """Find for each row the one that stands for all its equals. A hash proposes, bytes decide."""
    like = np.empty(len(rows), np.intp)
    left = np.arange(len(rows))
    slots = np.empty(1 << 16, np.intp)
    while len(left):
        hashes = (np.einsum("ij,j", rows, _multipliers(rows.shape[1])) >> 48).astype(np.intp)
        slots[hashes] = np.arange(len(rows))
        proposed = slots[hashes]
        like[left] = left[proposed]
        differs = np.zeros(len(rows), bool)
        differs[np.flatnonzero(rows != rows.take(proposed, 0)) // rows.shape[1]] = True
        left, rows = left[differs], rows[differs]
    return like


@lru_cache(maxsize=64)
def _multipliers(words: int) -> NDArray[np.uint64]:
    return np.full(words, 0x9E3779B97F4A7C15, np.uint64).cumprod()


@lru_cache
def _leading_masks(step: int) -> _Rows:
    """Row n keeps the first n of `step` bytes."""
    return (np.tri(step + 1, step, -1, np.uint8) * np.uint8(0xFF)).view(np.uint64)


@lru_cache(maxsize=1024)
def _weights(spelling: str) -> tuple[Floats, float]:
    """Work out what each byte of a number counts for, and what to divide their sum by."""
    places = [at for at, letter in enumerate(spelling) if letter == "0"]
    plain = spelling.replace("\0", "")
    weights = np.zeros(max(1, len(spelling)))
    if _CLOCK.fullmatch(plain):
        hours = 3600e9 * 10.0 ** np.arange(plain.index(":"))[::-1]
        weights[places] = [*hours, *_NS_PER_CLOCK_DIGIT]
        return weights, 1.0
    weights[places] = [float(10**power) for power in reversed(range(len(places)))]
    divisor = 10.0 ** len(plain.replace(",", ".").partition(".")[2]) if places else np.nan
    return weights, -divisor if plain.startswith("-") else divisor
