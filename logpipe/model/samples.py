"""The samples of a long series, held chunk by chunk so that they need not fit in memory."""

import uuid
from collections.abc import Hashable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec import Struct, structs
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
K = TypeVar("K", bound=Hashable)


class _Spilled(Struct, gc=False):
    """Stands in for an array that waits in a scratch file. Only `np.asarray` reads the file.

    Each item is `(stored + shift) / divisor`.
    """

    path: str
    offset: int
    size: int
    ends: tuple[float, float]
    total: float
    shift: float = 0.0
    divisor: float = 1.0

    def __array__(self, dtype: object = None, copy: object = None) -> Floats:
        items = np.fromfile(self.path, np.float64, self.size, offset=self.offset)
        if self.shift:
            items += self.shift
        if self.divisor != 1:
            items /= self.divisor
        return items

    def __add__(self, shift: float) -> "_Spilled":
        return structs.replace(self, shift=self.shift + shift * self.divisor)

    def __truediv__(self, divisor: float) -> "_Spilled":
        return structs.replace(self, divisor=self.divisor * divisor)

    def item(self, end: int) -> float:
        return (self.ends[end] + self.shift) / self.divisor

    def sum(self) -> float:
        return (self.total + self.shift * self.size) / self.divisor


_Array = Floats | _Spilled


class Samples(Struct, eq=False, gc=False):
    """Times and values in order. A time is NaN where the log has no clock.

    Iterating gives `(times, values)` a chunk at a time. The arrays are shared: do not change them.
    """

    _chunks: list[tuple[_Array, _Array]] = []
    rows: int = 0

    @staticmethod
    def of(times: ArrayLike, values: ArrayLike) -> "Samples":
        """Make samples that stay in memory."""
        return SampleSink().put(times, values)

    def __len__(self) -> int:
        return self.rows

    def __iter__(self) -> Iterator[tuple[Floats, Floats]]:
        return ((np.asarray(times), np.asarray(values)) for times, values in self._chunks)

    def values(self) -> Iterator[Floats]:
        """Read the values alone, a chunk at a time."""
        return (np.asarray(values) for _, values in self._chunks)

    def chunks(self) -> Iterator["Samples"]:
        """Give each chunk as samples of its own, without reading it."""
        return (Samples([(times, values)], values.size) for times, values in self._chunks)

    def arrays(self) -> tuple[Floats, Floats]:
        """Read all the times and values at once, which is for samples known to be few."""
        if len(self._chunks) == 1:
            [(times, values)] = self._chunks
            return np.asarray(times), np.asarray(values)
        all_times, all_values = zip((np.empty(0), np.empty(0)), *self, strict=True)
        return np.concatenate(all_times), np.concatenate(all_values)

    def first(self, rows: int) -> tuple[Floats, Floats]:
        """Read the first times and values, however the samples were cut into chunks."""
        if self.rows <= rows:
            return self.arrays()
        start = Samples()
        for chunk in self.chunks():
            start.extend(chunk)
            if start.rows >= rows:
                break
        times, values = start.arrays()
        return times[:rows], values[:rows]

    def extend(self, later: "Samples") -> None:
        self._chunks += later._chunks
        self.rows += later.rows

    def shifted(self, time: float, value: float = 0.0) -> "Samples":
        """Add what a chunk could not know when it was parsed: a clock's wraps, a running sum."""
        chunks = [(t + time if time else t, v + value if value else v) for t, v in self._chunks]
        return Samples(chunks, self.rows)

    def scaled(self, per_unit: float = 1.0, per_ms: float = 1.0) -> "Samples":
        """Divide the values by `per_unit` and the times by `per_ms`."""
        chunks = [(t / per_ms, v if per_unit == 1 else v / per_unit) for t, v in self._chunks]
        return Samples(chunks, self.rows)

    @property
    def spilled(self) -> bool:
        """Whether any of the samples wait in a scratch file."""
        for _, values in self._chunks:  # noqa: SIM110 (`any` costs more than the test)
            if isinstance(values, _Spilled):
                return True
        return False

    @property
    def first_time(self) -> float:
        return self._chunks[0][0].item(0)

    @property
    def last_time(self) -> float:
        return self._chunks[-1][0].item(-1)

    @property
    def first_value(self) -> float:
        return self._chunks[0][1].item(0)

    @property
    def last_value(self) -> float:
        return self._chunks[-1][1].item(-1)

    @property
    def span(self) -> float:
        return self.last_time - self.first_time

    @property
    def total(self) -> float:
        total = 0.0
        for _, values in self._chunks:
            total += float(values.sum())
        return total

    # Each of the rest takes a pass over the samples.

    @property
    def lowest(self) -> float:
        return min(values.item(values.argmin()) for values in self.values())

    @property
    def highest(self) -> float:
        return max(values.item(values.argmax()) for values in self.values())

    @property
    def busy(self) -> float:
        """The values as durations that end at their times, with overlaps counted once."""
        total, before = 0.0, -np.inf
        for times, values in self:
            gaps = times - np.concatenate(([before], times[:-1]))
            total += float(np.minimum(values, np.maximum(gaps, 0)).sum())
            before = times[-1]
        return total


class SampleSink(NamedTuple):
    """Where a reader leaves its samples: in memory, or in scratch files in `folder`."""

    folder: Path | None = None

    def put(self, times: ArrayLike, values: ArrayLike) -> Samples:
        return self.put_all({0: (np.asarray(times, np.float64), np.asarray(values, np.float64))})[0]

    def put_all(self, columns: Mapping[K, tuple[Floats, Floats]]) -> dict[K, Samples]:
        """Keep the times and values of many series together."""
        kept = _spill(columns, self.folder) if self.folder else columns
        return {
            key: Samples([pair] if (rows := pair[1].size) else [], rows)
            for key, pair in kept.items()
        }


def _spill(
    columns: Mapping[K, tuple[Floats, Floats]], folder: Path
) -> Mapping[K, tuple[_Array, _Array]]:
    """Write the arrays to one file. An array that is used twice is written once."""
    # A task that is run again writes another name, so no half-written file is ever read.
    path = str(folder / f"{uuid.uuid4().hex}.samples")
    kept: dict[int, _Array] = {}
    with open(path, "wb") as file:
        for array in chain.from_iterable(columns.values()):
            if len(array) and id(array) not in kept:
                ends = array.item(0), array.item(-1)
                kept[id(array)] = _Spilled(path, file.tell(), len(array), ends, float(array.sum()))
                file.write(np.ascontiguousarray(array, np.float64).data)
    return {key: (kept.get(id(t), t), kept.get(id(v), v)) for key, (t, v) in columns.items()}


def extend_each(earlier: dict[K, Samples], later: Mapping[K, Samples]) -> None:
    """Append each of `later` to the samples with the same key."""
    for key, samples in later.items():
        earlier.setdefault(key, Samples()).extend(samples)
