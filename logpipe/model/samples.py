"""The samples of a long series, held chunk by chunk so that they need not fit in memory."""

import uuid
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
K = TypeVar("K", bound=Hashable)


@dataclass(slots=True)
class _Spilled:
    """An array that waits in a scratch file. Its length and its ends are known without reading."""

    path: str
    offset: int
    size: int
    ends: tuple[float, float]

    def item(self, end: int) -> float:
        return self.ends[end]


@dataclass(slots=True)
class _SampleArray:
    """The times or the values of a chunk. Each is `(raw + shift) / divisor`."""

    raw: Floats | _Spilled
    shift: float = 0.0
    divisor: float = 1.0

    def read(self) -> Floats:
        raw = self.raw
        if isinstance(raw, _Spilled):
            raw = np.fromfile(raw.path, np.float64, raw.size, offset=raw.offset)
        raw = raw + self.shift if self.shift else raw
        return raw if self.divisor == 1 else raw / self.divisor

    def end(self, which: Literal[0, -1]) -> float:
        return (self.raw.item(which) + self.shift) / self.divisor

    def changed(self, shift: float, divisor: float) -> "_SampleArray":
        return _SampleArray(self.raw, self.shift + shift * self.divisor, self.divisor * divisor)


class Samples:
    """Times and values in order. A time is NaN where the log has no clock.

    Iterating gives `(times, values)` a chunk at a time. The arrays are shared: do not change them.
    """

    __slots__ = ("_chunks", "rows")

    def __init__(
        self, chunks: Iterable[tuple[_SampleArray, _SampleArray]] = (), rows: int = 0
    ) -> None:
        self._chunks = list(chunks)
        self.rows = rows

    @staticmethod
    def of(times: ArrayLike, values: ArrayLike) -> "Samples":
        """Make samples that stay in memory."""
        return _one_chunk(np.asarray(times, np.float64), np.asarray(values, np.float64))

    def __len__(self) -> int:
        return self.rows

    def __iter__(self) -> Iterator[tuple[Floats, Floats]]:
        return ((times.read(), values.read()) for times, values in self._chunks)

    def values(self) -> Iterator[Floats]:
        """Read the values alone, a chunk at a time."""
        return (values.read() for _, values in self._chunks)

    def chunks(self) -> Iterator["Samples"]:
        """Give each chunk as samples of its own, without reading it."""
        return (Samples([(times, values)], values.raw.size) for times, values in self._chunks)

    def arrays(self) -> tuple[Floats, Floats]:
        """Read all the times and values at once, which is for samples known to be few."""
        if len(self._chunks) == 1:
            return self._chunks[0][0].read(), self._chunks[0][1].read()
        times, values = zip((np.empty(0), np.empty(0)), *self, strict=True)
        return np.concatenate(times), np.concatenate(values)

    def extend(self, later: "Samples") -> None:
        self._chunks += later._chunks
        self.rows += later.rows

    def shifted(self, time: float, value: float = 0.0) -> "Samples":
        """Add what a chunk could not know when it was parsed: a clock's wraps, a running sum."""
        chunks = [(t.changed(time, 1), v.changed(value, 1)) for t, v in self._chunks]
        return Samples(chunks, self.rows)

    def scaled(self, per_unit: float = 1.0, per_ms: float = 1.0) -> "Samples":
        """Divide the values by `per_unit` and the times by `per_ms`."""
        chunks = [(t.changed(0, per_ms), v.changed(0, per_unit)) for t, v in self._chunks]
        return Samples(chunks, self.rows)

    @property
    def spilled(self) -> bool:
        """Whether any of the samples wait in a scratch file."""
        return any(isinstance(values.raw, _Spilled) for _, values in self._chunks)

    @property
    def first_time(self) -> float:
        return self._chunks[0][0].end(0)

    @property
    def last_time(self) -> float:
        return self._chunks[-1][0].end(-1)

    @property
    def first_value(self) -> float:
        return self._chunks[0][1].end(0)

    @property
    def last_value(self) -> float:
        return self._chunks[-1][1].end(-1)

    @property
    def span(self) -> float:
        return self.last_time - self.first_time

    # Each of the rest takes a pass over the samples.

    @property
    def total(self) -> float:
        return sum([float(np.add.reduce(values.read())) for _, values in self._chunks])

    @property
    def lowest(self) -> float:
        return min(float(values.min()) for values in self.values())

    @property
    def highest(self) -> float:
        return max(float(values.max()) for values in self.values())

    @property
    def busy(self) -> float:
        """The values as durations that end at their times, with overlaps counted once."""
        total, before = 0.0, -np.inf
        for times, values in self:
            gaps = times - np.concatenate(([before], times[:-1]))
            total += float(np.minimum(values, np.maximum(gaps, 0)).sum())
            before = times[-1]
        return total


@dataclass(frozen=True)
class SampleSink:
    """Where a reader leaves its samples: in memory, or in scratch files in `folder`."""

    folder: Path | None = None

    def put(self, times: ArrayLike, values: ArrayLike) -> Samples:
        return self.put_all({0: (np.asarray(times, np.float64), np.asarray(values, np.float64))})[0]

    def put_all(self, columns: Mapping[K, tuple[Floats, Floats]]) -> dict[K, Samples]:
        """Keep the times and values of many series together. An array used twice is kept once."""
        if self.folder is None:
            return {key: _one_chunk(*pair) for key, pair in columns.items()}
        # A task that is run again writes another name, so no half-written file is ever read.
        path = str(self.folder / f"{uuid.uuid4().hex}.samples")
        kept: dict[int, Floats | _Spilled] = {}
        with open(path, "wb") as file:
            for array in chain.from_iterable(columns.values()):
                if len(array) and id(array) not in kept:
                    ends = array.item(0), array.item(-1)
                    kept[id(array)] = _Spilled(path, file.tell(), len(array), ends)
                    file.write(np.ascontiguousarray(array, np.float64).data)
        return {
            key: _one_chunk(kept.get(id(times), times), kept.get(id(values), values))
            for key, (times, values) in columns.items()
        }


def _one_chunk(times: Floats | _Spilled, values: Floats | _Spilled) -> Samples:
    return Samples(
        [(_SampleArray(times), _SampleArray(values))] if values.size else (), values.size
    )


def extend_each(earlier: dict[K, Samples], later: Mapping[K, Samples]) -> None:
    """Append each of `later` to the samples with the same key."""
    for key, samples in later.items():
        earlier.setdefault(key, Samples()).extend(samples)
