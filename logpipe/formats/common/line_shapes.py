"""Parses millions of lines with a grammar that is written for one.

A line's *shape* is its bytes with every digit made 0. A machine's log has few shapes, so the
reader's grammar runs once for each and says where the numbers lie. numpy sorts the lines by shape
and reads the digits at those places.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from logpipe.formats.common.byte_tables import (
    CACHED_BYTES,
    Indexes,
    Words,
    are_few,
    expand,
    group_indexes,
    number_keys,
    number_rows,
    number_spans,
    windows,
)
from logpipe.model.samples import Floats

_LF = ord("\n")
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)
_ONLY_DIGITS = bytes(0xFF * (byte == ord("0")) for byte in range(256))
_CLOCK = re.compile(r"0+:00:00\.0{9}")
_NS_PER_CLOCK_DIGIT = [600e9, 60e9, *(10.0**power for power in range(10, -1, -1))]


class Number(NamedTuple):
    """Where a number lies in a shape, and how it is spelled there.

    `-000` is an integer, `0.00` and `0,00` are decimals, and `0:00:00.000000000` is a clock that
    is read as nanoseconds. NULs stand for bytes to pass over. With no digits, it is read as NaN.
    """

    start: int
    spelling: str


class Mask(NamedTuple):
    """Some bytes of a line."""

    bits: int = 0  # of the whole line, read as a little-endian number
    words: tuple[tuple[int, int], ...] = ()  # the same, as starts of eight bytes and their bits


def digit_mask(shape: bytes, spans: Iterable[slice]) -> Mask:
    """Make the mask of the digits that lie in these spans of a shape."""
    wanted = bytearray(len(shape))
    for span in spans:
        wanted[span] = shape[span].translate(_ONLY_DIGITS)
    found = re.finditer(b"\xff.{7}", wanted + bytes(7))
    words = tuple((word.start(), int.from_bytes(word[0], sys.byteorder)) for word in found)
    return Mask(int.from_bytes(wanted, "little"), words)


class LineShapes:
    """The lines of some bytes, each with the index of its shape in `shapes`."""

    def __init__(self, data: bytes, step: int = 32) -> None:
        """Sort the lines. Those whose lengths round up to one multiple of `step` go together."""
        self._data = data
        octets = np.frombuffer(data, np.uint8)
        blocks = range(0, len(data), CACHED_BYTES)
        ends = [(octets[at : at + CACHED_BYTES] == _LF).nonzero()[0] + (at + 1) for at in blocks]
        unended = [[len(data)]] if data and not data.endswith(b"\n") else []
        self._bounds = np.concatenate([[0], *ends, *unended])
        # In this copy the digits are 0 to 9, and all other bytes are higher.
        self._digits = np.empty(len(data) + step + 8, np.uint8)
        np.bitwise_xor(octets, ord("0"), out=self._digits[: len(data)])
        starts, lengths = self._bounds[:-1], self._bounds[1:] - self._bounds[:-1]
        self.shape_of, examples = number_spans(self._digits, starts, lengths, step, least=9)
        # Each has its line end, if the line has one.
        self.shapes = [text.translate(_ZEROED) for text in self.texts(examples)]

    def __len__(self) -> int:
        return len(self.shape_of)

    def texts(self, lines: Indexes) -> list[bytes]:
        bounds = zip(self._bounds[lines].tolist(), self._bounds[lines + 1].tolist(), strict=True)
        return [self._data[start:stop] for start, stop in bounds]

    def split(self, masks: Sequence[Mask]) -> tuple[Indexes, Indexes]:
        """Split each shape's lines by the digits in its mask, such as those of a name.

        Returns each line's group, and one line of each group.
        """
        if not are_few(len(self), len(self._data)):
            return number_rows(self._masked(masks), len(self))
        lines = zip(self.shape_of.tolist(), self._data.split(b"\n"), strict=False)
        return number_keys((n, int.from_bytes(text, "little") & masks[n].bits) for n, text in lines)

    def _masked(self, masks: Sequence[Mask]) -> Iterator[tuple[Indexes, Words]]:
        """Make tables with a row for each line: its masked words, and then its shape."""
        words: Words = np.ndarray(len(self._digits) - 7, np.uint64, self._digits, strides=(1,))
        sizes = np.array([len(mask.words) for mask in masks], np.intp)
        for size, lines in group_indexes(sizes.take(self.shape_of)):
            own = sizes == size
            table = np.array([(*mask.words, (0, 0)) for mask in compress(masks, own)], np.uint64)
            shapes = self.shape_of.take(lines)
            places = (own.cumsum() - 1).take(shapes)
            starts = table[..., 0].astype(np.intp).take(places, 0)
            starts += self._bounds.take(lines)[:, None]
            rows = words[starts] & table[..., 1].take(places, 0)
            rows[:, -1] = shapes
            yield lines, rows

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
            digits = windows(self._digits, places.take(rows), len(weights))
            values[rows] = np.einsum("ij,j", digits, weights) / divisor
        return values, firsts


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
