"""Tracer events, the same whether they came as CTF or as text, tallied by what they are about."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from logpipe.formats import limits
from logpipe.formats.api import SampleSink
from logpipe.formats.gstreamer import tracks
from logpipe.formats.gstreamer.tracks import Track

UNSET = 2**64 - 1
LONGEST_NS = 2.0**53  # over a hundred days, and as far as a double counts exactly
_LEVELS = ("size_buffers", "size_bytes", "size_time")

# The numbers that are read from each record. All times are nanoseconds.
NUMBERS: dict[str, tuple[str, ...]] = {
    "proctime": ("time",),
    "interlatency": ("time",),
    "scheduletime": ("time",),
    "queuelevel": (*_LEVELS, *(f"max_{level}" for level in _LEVELS)),
    "buffer": ("size", "pts"),
    "framerate": ("fps",),
    "bitrate": ("bitrate",),
    "cpuusage": ("load",),
    "latency": ("time",),
    "element-latency": ("time",),
    "element-reported-latency": ("min",),
    "thread-rusage": ("time", "current-cpuload"),
    "proc-rusage": ("time", "current-cpuload"),
    "stats-buffer": ("buffer-size", "buffer-pts"),
    "new-element": (),
    "new-pad": (),
}
_ALL_NUMBERS = sorted({"fill"}.union(*NUMBERS.values()))
# These come about once a second, and each is weighed against the last, so they stay in lists.
PERIODIC = ("framerate", "bitrate", "cpuusage")
_STREAM_TIMES = ("pts", "buffer-pts")  # often unset, and may count from 1970


class Subject(NamedTuple):
    record: str
    names: tuple[str, ...] = ()


@dataclass
class Events:
    """What a stretch of a trace holds. Times are nanoseconds on the tracer's clock."""

    counts: Counter[Subject] = field(default_factory=Counter)
    tracks: dict[tuple[Subject, str], Track] = field(default_factory=dict)
    impossible: int = 0  # numbers left out, such as a negative time that wrapped
    start: float = math.inf
    end: float = -math.inf

    def add(
        self, subject: Subject, times: Sequence[float], numbers: Mapping[str, Sequence[float]]
    ) -> None:
        """Take all the events about one subject, as columns."""
        self.counts[subject] += len(times)
        self._span(min(times), max(times))
        if subject.record == "queuelevel":
            numbers = {**numbers, "fill": _fills(numbers)}
            del numbers["max_size_bytes"], numbers["max_size_time"]
        for name, values in numbers.items():
            kept_times = times
            if subject.record != "cpuusage" and max(values) >= _bound(name):
                kept = [row for row, value in enumerate(values) if value < _bound(name)]
                self.impossible += (len(values) - len(kept)) * _must_be_set(name)
                kept_times, values = [times[row] for row in kept], [values[row] for row in kept]
            if values:
                self.tracks[subject, name] = tracks.from_lists(kept_times, values)

    def add_frames(
        self, frames: Iterable[pl.DataFrame], subjects: Sequence[Subject], sink: SampleSink
    ) -> None:
        """As `add`, for many subjects. A frame has `subject` (an index), `clock`, and numbers."""
        parts = []
        for frame in frames:
            if frame.is_empty():
                continue
            if subjects[frame["subject"][0]].record in PERIODIC:
                for index, times, values in frame.group_by("subject").all().iter_rows():
                    self.add(subjects[index], times, {frame.columns[-1]: values})
                continue
            for index, rows in frame["subject"].value_counts().iter_rows():
                self.counts[subjects[index]] += rows
            self._span(*frame.select(pl.min("clock"), end=pl.max("clock")).row(0))
            if "max_size_time" in frame:
                frame = frame.with_columns(fill=_FILL).drop("max_size_bytes", "max_size_time")
            for name in frame.columns[2:]:
                part = frame.select(
                    key=pl.col("subject") * len(_ALL_NUMBERS) + _ALL_NUMBERS.index(name),
                    time=pl.col("clock").cast(pl.Float64),
                    value=pl.col(name).cast(pl.Float64),
                )
                parts.append(part.filter(part["value"] < _bound(name)))
                self.impossible += (len(part) - len(parts[-1])) * _must_be_set(name)
        for key, track in tracks.from_frames(parts, sink).items():
            index, number = divmod(key, len(_ALL_NUMBERS))
            self.tracks[subjects[index], _ALL_NUMBERS[number]] = track

    def shift(self, time: float) -> None:
        self.start += time
        self.end += time
        for track in self.tracks.values():
            track.shift(time)

    def extend(self, later: "Events") -> None:
        self.counts.update(later.counts)
        tracks.join(self.tracks, later.tracks)
        self.impossible += later.impossible
        self._span(later.start, later.end)
        limits.NAMES.check(len(self.counts))

    def of(self, record: str, number: str) -> dict[tuple[str, ...], Track]:
        """The tracks of one number, by their subjects' names, in the order they began."""
        found = [
            (subject.names, track)
            for (subject, name), track in self.tracks.items()
            if name == number and subject.record == record
        ]
        return dict(sorted(found, key=lambda each: (each[1].first_time, each[0])))

    def names(self, record: str) -> list[tuple[str, ...]]:
        return sorted(subject.names for subject in self.counts if subject.record == record)

    def _span(self, start: float, end: float) -> None:
        self.start, self.end = min(self.start, start), max(self.end, end)


def _bound(number: str) -> float:
    """Values from here up are unset or impossible."""
    return 2.0**63 if number in _STREAM_TIMES else LONGEST_NS


def _must_be_set(number: str) -> bool:
    return number not in (*_STREAM_TIMES, "fill")


# A queue is as full as the nearest of its limits. A limit of 0 is none.
_FILL = pl.max_horizontal(
    pl.when(pl.col(f"max_{level}") > 0, pl.col(level) < _bound(level)).then(
        (pl.col(level) / pl.col(f"max_{level}")).clip(upper_bound=1)
    )
    for level in _LEVELS
)


def _fills(numbers: Mapping[str, Sequence[float]]) -> list[float]:
    shares = [
        [
            min(1.0, size / most) if most and size < _bound(level) else -1.0
            for size, most in zip(numbers[level], numbers[f"max_{level}"], strict=True)
        ]
        for level in _LEVELS
    ]
    return [fill if fill >= 0 else UNSET for fill in map(max, *shares)]
