"""The series of a trace: time per owner and pass, RSS, and who made it grow.

Everything is worked out a window of points at a time, so memory does not grow with the trace.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from logpipe.formats.nntrainer.owners import TRACING, Owner, Owners
from logpipe.formats.nntrainer.passes import Passes, pair_code
from logpipe.formats.nntrainer.points import Points, Step
from logpipe.formats.nntrainer.scratch_array import Integers, ScratchArray
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.samples import Floats, Samples, SampleSink, extend_each
from logpipe.model.series import Series, Unit

TRACER_BYTES_PER_POINT = 154  # measured: about 0.15 kB

_DAY_MS = 86_400_000
_LOOK_AHEAD = 64


def steady_clock(time: Points) -> ScratchArray:
    """Give the time of each point. Where the wall clock was set, that interval becomes a hole."""
    jumps: list[int] = []
    for offset, values in time.values.windows(overlap=1):
        intervals = np.diff(values)
        jumps += (np.flatnonzero((intervals < 0) | (intervals >= _DAY_MS)) + offset + 1).tolist()
    if not jumps:
        return time.values
    message = "the clock falls or leaps, as when it is set. The intervals there were left out."
    time.note(Code.BAD_VALUES, message, time.lines[jumps[0]], len(jumps))
    # One wrong number looks the same, and spoils the interval on its other side too.
    spoilt = {near for jump in jumps for near in (jump - 1, jump, jump + 1) if 0 < near < len(time)}
    time.holes |= spoilt
    clock, skipped = ScratchArray(time.scratch), np.array(list(spoilt))
    clock.extend([time.values[0]])
    for offset, values in time.values.windows(overlap=1):
        intervals = np.diff(values)
        intervals[np.isin(np.arange(1, len(values)) + offset, skipped)] = 0
        clock.extend(clock[-1] + intervals.cumsum())
    return clock


def add_times(
    run: Run, sink: SampleSink, time: Points, clock: ScratchArray, passes: Passes, owners: Owners
) -> None:
    run.duration_ms = float(clock[-1] - clock[0])
    samples: dict[Owner, Samples] = {}
    in_whole_passes: Counter[Owner] = Counter()  # a cut pass would make the time per pass too low
    for offset, size, by_owner in _intervals(time, owners):
        ends = clock.read(offset, offset + size).astype(np.float64)
        columns = {owner: (ends[at], ends[at] - ends[at - 1]) for owner, at in by_owner.items()}
        extend_each(samples, sink.put_all(columns))
        for owner, at in by_owner.items():
            first, stop = at.searchsorted([passes.begin - offset, passes.end + 1 - offset])
            in_whole_passes[owner] += int(columns[owner][1][first:stop].sum())
    for owner, own in samples.items():
        series = run.add(_series(owner, "time", "ms"))
        series.samples, series.additive, series.track = own, True, "layers"
        if passes.whole:
            series.per_pass = in_whole_passes[owner] / passes.whole
        if owner == TRACING:
            series.note = "intervals that hold no work; every other one includes about as much"
    _add_latency(run, sink, time, clock, passes)


def _add_latency(
    run: Run, sink: SampleSink, time: Points, clock: ScratchArray, passes: Passes
) -> None:
    holes = np.array(sorted(time.holes), np.int64)
    samples = {"training": Samples(), "forward": Samples()}
    for window in passes.whole_passes():
        first, last, offset = window.first, window.last, int(window.first[0])
        unbroken = holes.searchsorted(first, "right") == holes.searchsorted(last + 1, "right")
        times = clock.read(offset, int(last[-1]) + 1)
        starts, ends = times[first - offset], times[last - offset]
        for name, own in samples.items():
            timed = unbroken & (first < last) & (window.training == (name == "training"))
            own.extend(sink.put(ends[timed], (ends - starts)[timed]))
    for name, own in samples.items():
        if own:
            series = Series("path", name, "latency", "ms", note="first to last point of a pass")
            series.samples, series.track = own, "passes"
            run.add(series)


def add_memory(
    run: Run,
    sink: SampleSink,
    memory: Points,
    owners: Owners,
    time: Points | None,
    clock: ScratchArray | None,
) -> None:
    rss = run.add(Series("memory", "rss", "size", "bytes", note="sampled at each point"))
    stamps = _stamps(memory, time, clock) if time and clock else None
    for _, kilobytes in memory.values.windows():
        times = next(stamps) if stamps else np.full(len(kilobytes), np.nan)
        rss.samples.extend(sink.put(times, kilobytes * 1024.0))
    growth = Series("memory", "rss", "tracer_growth", "bytes")
    growth.note = f"an estimate: the tracer keeps {TRACER_BYTES_PER_POINT} bytes for each point"
    run.add(growth.once(len(memory) * TRACER_BYTES_PER_POINT))
    _add_rises(run, memory, owners)


def _add_rises(run: Run, memory: Points, owners: Owners) -> None:
    """Credit each new high of RSS to its owner, so that a buffer that is reused counts once."""
    # A peak while the application set itself up must not hide all that the layers then take.
    restart = next((i for i in range(1, len(memory)) if memory.step(i).layer), 1) - 1
    found: dict[Owner, tuple[int, int, int]] = {}  # the number of rises, their sum, the largest
    high = 0
    for offset, size, by_owner in _intervals(memory, owners):
        values = memory.values.read(offset, offset + size)
        highs = np.maximum.accumulate(np.maximum(values, high))
        if 0 <= (at := restart - offset) < size:
            highs[at:] = np.maximum.accumulate(values[at:])
        high, rises = int(highs[-1]), np.diff(highs).clip(min=0)
        for owner, closers in by_owner.items():
            own, (n, total, most) = rises[closers - 1], found.get(owner, (0, 0, 0))
            found[owner] = n + len(own), total + int(own.sum()), max(most, int(own.max()))
    for owner, (n, total, most) in found.items():
        if total or owner.kind == "layer":
            series = run.add(_series(owner, "memory", "bytes"))
            series.n, series.total, series.max = n, total * 1024, most * 1024
            series.note = "rises of RSS above its highest so far"


def _intervals(points: Points, owners: Owners) -> Iterator[tuple[int, int, dict[Owner, Integers]]]:
    """Yield each window's start and size, and the places in it that close an owner's intervals."""
    left_out = set(points.holes)
    if points.has_start and len(points) > 1 and points.values[1] == points.values[0]:
        left_out.add(1)  # `start` is written along with the first point
    skipped = np.array(list(left_out), np.int64)
    numbers: dict[Owner, int] = {}
    number_of_pair: dict[int, int] = {}
    for offset, ids in points.ids.windows(overlap=1):
        closers = np.arange(1, len(ids))
        closers = closers[~np.isin(closers + offset, skipped)]
        pairs = pl.Series(pair_code(ids[closers - 1], ids[closers]))
        distinct = pairs.unique(maintain_order=True)
        for code in distinct:
            if code not in number_of_pair:
                owner = owners.of(*divmod(code, 1 << 32))
                number_of_pair[code] = numbers.setdefault(owner, len(numbers))
        owned = pairs.replace_strict(distinct, [number_of_pair[code] for code in distinct])
        groups = pl.DataFrame({"owner": owned, "at": closers}).group_by("owner").agg("at")
        known = list(numbers)
        groups = groups.sort("owner")
        ends = groups["at"].list.len().cum_sum().to_list()
        places = np.split(groups["at"].explode().to_numpy(), ends)
        yield (
            offset,
            len(ids),
            {known[n]: at for n, at in zip(groups["owner"], places, strict=False)},
        )


def _series(owner: Owner, metric: str, unit: Unit) -> Series:
    return Series(owner.kind, owner.name, metric, unit, owner.phase, position=owner.position)


def _stamps(memory: Points, time: Points, clock: ScratchArray) -> Iterator[Floats]:
    """Yield each window's times, matched by message. NaN where the time trace lacks the point."""
    as_time_id = np.array([time.id_of.get(step.message, -1) for step in memory.steps])
    place = 0
    for _, ids in memory.ids.windows():
        wanted, at_hand = as_time_id[ids], time.ids.read(place, place + len(ids))
        agree = int(np.append(wanted[: len(at_hand)] == at_hand, False).argmin())
        stamps = np.full(len(ids), np.nan)
        stamps[:agree] = clock.read(place, place + agree)
        place += agree
        for index in range(agree, len(ids) if place < len(time) else 0):
            place, found = _find_step(time, place, memory.steps[ids[index]])
            if found:
                stamps[index] = clock[place - 1]
        yield stamps


def _find_step(time: Points, place: int, step: Step) -> tuple[int, bool]:
    """Look for a step at or soon after `place`. Return where to go on, and if it was found."""
    while step.layer and place < len(time) and not time.step(place).layer:
        place += 1
    layers_passed = 0
    for index in range(place, min(place + _LOOK_AHEAD, len(time))):
        if (other := time.step(index)) == step:
            return index + 1, True
        layers_passed += bool(other.layer)
        if layers_passed > bool(step.layer):  # one, in case the memory trace lost a line
            break
    return place, False
