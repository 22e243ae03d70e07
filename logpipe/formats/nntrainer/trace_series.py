"""The series of a trace: time per owner and pass, RSS, and who made it grow."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from operator import sub

import numpy as np

from logpipe.formats.nntrainer.owners import TRACING, Owner, Owners
from logpipe.formats.nntrainer.passes import Passes
from logpipe.formats.nntrainer.points import Points
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.samples import SampleSink
from logpipe.model.series import Series, Unit

TRACER_BYTES_PER_POINT = 154  # measured: about 0.15 kB

_DAY_MS = 86_400_000
_SHELVED_FROM = 1_000  # samples; in a large trace, longer series wait on disk
_PART_ROWS = 500_000
_LOOK_AHEAD = 64


def steady_clock(time: Points) -> Sequence[int]:
    """When each point was written. Where the wall clock was set, that interval becomes a hole."""
    intervals = array("q", map(sub, time.values[1:], time.values))
    if not intervals or 0 <= min(intervals) <= max(intervals) < _DAY_MS:
        return time.values
    jumps = [index for index, ms in enumerate(intervals, 1) if not 0 <= ms < _DAY_MS]
    message = "the clock falls or leaps, as when it is set. The intervals there were left out."
    time.note(Code.BAD_VALUES, message, time.lines[jumps[0]], len(jumps))
    # One wrong number looks the same, and spoils the interval on its other side too.
    for index in {near for jump in jumps for near in (jump - 1, jump, jump + 1)}:
        if 0 < index < len(time):
            time.holes.add(index)
            intervals[index - 1] = 0
    return array("q", accumulate(intervals, initial=time.values[0]))


def add_times(
    run: Run, sink: SampleSink, time: Points, clock: Sequence[int], passes: Passes, owners: Owners
) -> None:
    run.duration_ms = clock[-1] - clock[0]
    # Time per pass comes from the whole passes alone, or a cut would make it too low.
    begin = passes.whole[0].first if passes.whole else 0
    end = passes.unfinished.first if passes.unfinished else len(time)
    for owner, closers in _intervals(time, owners).items():
        values = array("q", [clock[index] - clock[index - 1] for index in closers])
        series = run.add(_series(owner, "time", "ms"))
        series.additive = True
        if passes.whole:
            inside = values[bisect_right(closers, begin - 1) : bisect_right(closers, end)]
            series.per_pass = sum(inside) / len(passes.whole)
        if owner == TRACING:
            series.note = "intervals that hold no work; every other one includes about as much"
        _attach(series, sink, [clock[index] for index in closers], values)

    holes = sorted(time.holes)
    for name, training in (("training", True), ("forward", False)):
        timed = [
            each
            for each in passes.whole
            if each.training == training
            and each.first < each.last
            and bisect_right(holes, each.first) == bisect_right(holes, each.last + 1)
        ]
        if timed:
            series = Series("path", name, "latency", "ms", note="first to last point of a pass")
            durations = [clock[each.last] - clock[each.first] for each in timed]
            _attach(run.add(series), sink, [clock[each.last] for each in timed], durations)


def add_memory(
    run: Run,
    sink: SampleSink,
    memory: Points,
    owners: Owners,
    time: Points | None,
    clock: Sequence[int] | None,
) -> None:
    rss = array("q", [kb * 1024 for kb in memory.values])
    stamps = _stamps(memory, time, clock) if time and clock else [None] * len(memory)
    series = Series("memory", "rss", "size", "bytes", note="sampled at each point")
    _attach(run.add(series), sink, stamps, rss)
    growth = Series("memory", "rss", "tracer_growth", "bytes")
    growth.note = f"an estimate: the tracer keeps {TRACER_BYTES_PER_POINT} bytes for each point"
    run.add(growth.once(len(memory) * TRACER_BYTES_PER_POINT))

    # Only a new high counts, or a buffer that is freed and taken again would count in every pass.
    # A peak while the application set itself up must not hide all that the layers then take.
    begin = next((i for i in range(1, len(memory)) if memory.step(i).layer), 1) - 1
    highs = array("q", accumulate(rss[:begin], max))
    highs.extend(accumulate(rss[begin:], max))
    for owner, closers in _intervals(memory, owners).items():
        rises = [highs[index] - highs[index - 1] for index in closers]
        total = sum(rise for rise in rises if rise > 0)
        if total or owner.kind == "layer":
            series = run.add(_series(owner, "memory", "bytes"))
            series.n, series.total, series.max = len(rises), total, max(0, *rises)
            series.note = "rises of RSS above its highest so far"


def _intervals(points: Points, owners: Owners) -> dict[Owner, Sequence[int]]:
    """Each owner's intervals, as the places of the points that close them."""
    left_out = set(points.holes)
    if points.has_start and len(points) > 1 and points.values[1] == points.values[0]:
        left_out.add(1)  # `start` is written along with the first point
    by_pair: dict[tuple[int, int], array[int]] = defaultdict(lambda: array("q"))
    for index, pair in enumerate(pairwise(points.ids), 1):
        if index not in left_out:
            by_pair[pair].append(index)
    by_owner: dict[Owner, array[int]] = defaultdict(lambda: array("q"))
    for pair, closers in by_pair.items():
        by_owner[owners.of(*pair)] += closers
    return {owner: array("q", sorted(closers)) for owner, closers in by_owner.items()}


def _series(owner: Owner, metric: str, unit: Unit) -> Series:
    return Series(owner.kind, owner.name, metric, unit, owner.phase, position=owner.position)


def _stamps(memory: Points, time: Points, clock: Sequence[int]) -> Sequence[int | None]:
    """The time of each memory point, by its message. None where the time trace lacks it."""
    if memory.steps == time.steps and memory.ids == time.ids:
        return clock
    return [None if index is None else clock[index] for index in _aligned(memory, time)]


def _aligned(memory: Points, time: Points) -> Iterator[int | None]:
    place = 0
    for step in map(memory.steps.__getitem__, memory.ids):
        while step.layer and place < len(time) and not time.step(place).layer:
            place += 1
        found = None
        layers_passed = 0
        for index in range(place, min(place + _LOOK_AHEAD, len(time))):
            if time.step(index) == step:
                found, place = index, index + 1
                break
            layers_passed += bool(time.step(index).layer)
            if layers_passed > bool(step.layer):  # one, in case the memory trace lost a line
                break
        yield found


def _attach(
    series: Series, sink: SampleSink, times: Sequence[float | None], values: Sequence[float]
) -> None:
    if sink.folder is None or len(values) < _SHELVED_FROM:
        series.times_ms = [None if time is None else float(time) for time in times]
        series.values = list(map(float, values))
        return
    for start in range(0, len(values), _PART_ROWS):
        part = slice(start, start + _PART_ROWS)
        series.samples.extend(sink.put(np.array(times[part], float), np.array(values[part])))
