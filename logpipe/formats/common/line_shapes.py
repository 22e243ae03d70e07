"""Parses millions of lines with a grammar that is written for one.

A line's *shape* is its bytes with every digit made 0. A machine's log has few shapes, so the
reader's grammar runs once for each and says where the numbers lie. numpy sorts the lines by shape
and reads the digits at those places.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, starmap
from typing import NamedTuple

import numpy as np

from logpipe.formats.common.byte_tables import (
    Indexes,
    Words,
    expand,
    group_indexes,
    number_rows,
    span_tables,
    windows,
)
from logpipe.model.samples import Floats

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
        self._data = data + bytes(2 * step)
        ends = (np.frombuffer(data, np.uint8) == ord("\n")).nonzero()[0] + 1
        unended = [[len(data)]] if data and not data.endswith(b"\n") else []
        self._bounds = np.concatenate([[0], ends, *unended])
        starts = self._bounds[:-1]
        lengths = self._bounds[1:] - starts
        self._tables = list(span_tables(self._data, starts, lengths, step, spare=4))
        shaped = ((lines, _without_digits(rows)) for lines, rows in self._tables)
        self.shape_of, examples = number_rows(shaped, len(starts))
        # Each has its line end, if the line has one.
        self.shapes = [text.translate(_ZEROED) for text in self.texts(examples)]

    def __len__(self) -> int:
        return len(self.shape_of)

    def texts(self, lines: Indexes) -> list[bytes]:
        bounds = zip(self._bounds[lines].tolist(), self._bounds[lines + 1].tolist(), strict=True)
        return [self._data[start:stop] for start, stop in bounds]

    def split(self, masks: Sequence[bytes]) -> tuple[Indexes, Indexes]:
        """Split each shape's lines by the bytes that are 0xFF in its mask, such as a name's digits.

        Returns each line's group, and one line of each group.
        """

        def masked(lines: Indexes, rows: Words) -> tuple[Indexes, Words]:
            shapes = self.shape_of.take(lines)
            present = np.bincount(shapes) > 0
            own = (mask.ljust(rows[0].nbytes, b"\0") for mask in compress(masks, present))
            table = np.frombuffer(b"".join(own), np.uint64).reshape(-1, rows.shape[1])
            keys = table.take((present.cumsum() - 1).take(shapes), 0)
            keys &= rows
            keys.view(np.uint32)[:, -1] = shapes
            return lines, keys

        return number_rows(starmap(masked, self._tables), len(self))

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
        places = self._bounds.take(lines).take(owner) + starts.take(number)
        values = np.empty(len(places))
        readers = list(map(_weights, spellings))
        for code, rows in group_indexes(codes.take(number)):
            weights, divisor = readers[code]
            digits = windows(self._data, places.take(rows), len(weights)) & np.uint8(0x0F)
            values[rows] = np.einsum("ij,j", digits.astype(np.float64), weights) / divisor
        return values, firsts


def _without_digits(rows: Words) -> Words:
    table = rows.view(np.uint8) ^ np.uint8(ord("0"))  # the digits become 0 to 9, and then all 9
    return table.clip(np.uint8(9), np.uint8(255), out=table).view(np.uint64)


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
