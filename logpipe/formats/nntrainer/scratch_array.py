"""A growing array of integers that moves to a scratch file once it is long."""

import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

Integers = NDArray[np.int64]

WINDOW = 250_000  # items that are worked on at once
_IN_MEMORY_BYTES = 4 << 20
_NEARBY = 1024


class ScratchArray:
    def __init__(self, folder: Path | None) -> None:
        where = str(folder) if folder else None
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=where)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._length = self._cached_from = 0
        self._cached: list[int] = []

    def __len__(self) -> int:
        return self._length

    def extend(self, items: ArrayLike) -> None:
        self._file.seek(8 * self._length)
        self._length += self._file.write(np.asarray(items, np.int64).tobytes()) // 8

    def read(self, start: int, stop: int) -> Integers:
        self._file.seek(8 * start)
        return np.frombuffer(self._file.read(8 * max(0, stop - start)), np.int64)

    def __getitem__(self, index: int) -> int:
        """Give one item. Asking for its neighbours next is quick."""
        index += self._length if index < 0 else 0
        if not 0 <= index - self._cached_from < len(self._cached):
            self._cached_from = max(0, index - _NEARBY // 8)
            self._cached = self.read(self._cached_from, self._cached_from + _NEARBY).tolist()
        return self._cached[index - self._cached_from]

    def windows(self, overlap: int = 0) -> Iterator[tuple[int, Integers]]:
        """Yield each window and where it starts. It repeats the last `overlap` items before it."""
        for start in range(0, self._length - overlap, WINDOW):
            yield start, self.read(start, start + WINDOW + overlap)
