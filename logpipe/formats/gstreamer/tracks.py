"""A stream of samples, with the few sums that let streams from separate chunks be joined."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import mul, sub
from typing import TypeVar

import polars as pl

from logpipe.formats.api import SampleSink
from logpipe.model.series import Series, Slice

NS_PER_MS = 1e6
K = TypeVar("K")


@dataclass(slots=True)
class Track:
    """Times and values in the log's own units. It is never empty."""

    rows: int
    total: float
    lowest: float
    first_time: float
    first_value: float
    last_time: float
    last_value: float
    busy: float  # the values as durations that end at their times, overlaps counted once
    area: float  # each value held until the next, times how long that is

    times: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    slices: list[Slice] = field(default_factory=list)

    @property
    def span(self) -> float:
        return self.last_time - self.first_time

    def shift(self, time: float, value: float = 0.0) -> None:
        """Add what the chunk could not know: the clock and the running sum before it."""
        self.total += value * self.rows
        self.area += value * self.span
        self.lowest += value
        self.first_time += time
        self.last_time += time
        self.first_value += value
        self.last_value += value
        self.times = [each + time for each in self.times]
        self.values = [each + value for each in self.values]
        self.slices = [each._replace(time_shift=time, value_shift=value) for each in self.slices]

    def extend(self, later: "Track") -> None:
        gap = max(0.0, later.first_time - self.last_time)
        self.busy += later.busy - later.first_value + min(later.first_value, gap)
        self.area += later.area + self.last_value * gap
        self.rows += later.rows
        self.total += later.total
        self.lowest = min(self.lowest, later.lowest)
        self.last_time, self.last_value = later.last_time, later.last_value
        self.times += later.times
        self.values += later.values
        self.slices += later.slices

    def fill(self, series: Series, per_unit: float = 1.0, per_ms: float = NS_PER_MS) -> Series:
        """Make these the samples of `series`."""
        series.times_ms = [time / per_ms for time in self.times]
        series.values = [value / per_unit for value in self.values]
        series.slices = [
            piece._replace(time_per_ms=per_ms, value_per_unit=per_unit) for piece in self.slices
        ]
        return series

    def count_into(self, rate: Series, per_second: float) -> None:
        """Take each sample for a buffer, and make their rate the mean. It needs a span."""
        rate.mean = (self.rows - 1) * per_second / self.span
        rate.note = "buffers counted, over the time from the first to the last"


def join(tracks: dict[K, Track], later: dict[K, Track]) -> None:
    for key, track in later.items():
        if key in tracks:
            tracks[key].extend(track)
        else:
            tracks[key] = track


def from_lists(times: Sequence[float], values: Sequence[float]) -> Track:
    gaps = list(map(sub, times[1:], times))
    if gaps and min(gaps) < 0:  # threads print slightly out of order
        gaps = [max(0.0, gap) for gap in gaps]
    return Track(
        rows=len(values),
        total=sum(values),
        lowest=min(values),
        first_time=times[0],
        first_value=values[0],
        last_time=times[-1],
        last_value=values[-1],
        busy=values[0] + sum([v if v < g else g for v, g in zip(values[1:], gaps, strict=True)]),
        area=sum(map(mul, values, gaps)),
        times=list(times),
        values=list(values),
    )


def from_frames(frames: Sequence[pl.DataFrame], sink: SampleSink) -> dict[int, Track]:
    """One track per `key`, from frames with the columns of a `Block`."""
    if not any(map(len, frames)):
        return {}
    samples = pl.concat(frames, rechunk=True)
    time, value = pl.col("time"), pl.col("value")
    gap = time.diff().clip(lower_bound=0)
    sums = samples.group_by("key").agg(
        rows=pl.len(),
        total=value.sum(),
        lowest=value.min(),
        first_time=time.first(),
        first_value=value.first(),
        last_time=time.last(),
        last_value=value.last(),
        busy=pl.min_horizontal(value, gap).sum(),
        area=(value.shift() * gap).sum(),
    )
    block = sink.put(samples)
    tracks = {key: Track(*row) for key, *row in sums.iter_rows()}
    for key, track in tracks.items():
        track.slices.append(Slice(block, key, track.rows))
    return tracks
