"""How many buffers pass each pad, how fast, how fast they should, and where they are lost."""

import math
import re
from itertools import pairwise

import numpy as np

from logpipe.formats.gstreamer.elements import Element, Output
from logpipe.model.samples import Samples

NS_PER_S = 1e9
_BUFFERS_COMPARED = 4096
_FEWEST_BUFFERS = 5
_CAMERA_RATES = (5, 10, 15, 20, 24, 25, 30, 50, 60)
# Elements whose outputs are not their inputs, by type or else by name.
_REFRAMES = re.compile(
    r"rate(?![a-z])|pars|pay|mux|aggregat|batch|split|merge|mixer|composit|tensor_?(?:if|conv)",
    re.IGNORECASE,
)
_CODEC = re.compile(r"dec(?:oder?)?(?![a-z])|enc(?:oder?)?(?![a-z])", re.IGNORECASE)


class Count:
    """The buffers that a pad pushed. `stamps` has a sample for each, or all but the first two."""

    __slots__ = ("buffers", "rate", "stamps")

    def __init__(self, buffers: int, stamps: Samples | None = None) -> None:
        self.buffers, self.stamps = buffers, stamps
        span = stamps.span if stamps else 0
        self.rate = (stamps.rows - 1) * NS_PER_S / span if stamps and span > 0 else None


def count_buffers(output: Output, *, stats: bool) -> Count | None:
    """Count an output's buffers by the best tracer that saw them. `stats` sees every push."""
    element = output.element
    if output.sizes:
        return Count(output.sizes.rows, output.sizes)
    if stats and element.type:
        return Count(0)
    if output.intervals:
        return Count(output.intervals.rows + 2, output.intervals)
    if output.since_source:
        return Count(output.since_source.rows, output.since_source)
    if element.timed and element.timed.record == "proctime":
        return Count(element.timed.rows, element.timed.numbers["time"])
    onward = _through(output.peer) if output.peer and len(output.peer.inputs) == 1 else []
    if output.through:
        # element-latency is logged once an input, so only the next element sees further outputs.
        if not onward and may_reframe(element):
            return None
        most = max([output.through, *onward], key=len)
        return Count(most.rows, most)
    return None


def may_reframe(element: Element) -> bool:
    return _REFRAMES.search(element.type or element.name) is not None


def _through(element: Element) -> list[Samples]:
    return [output.through for output in element.outputs.values() if output.through]


def periodic_rate(counts: Samples) -> float | None:
    """Reports are counts since the last one, and the first has no known window."""
    return (counts.total - counts.first_value) * NS_PER_S / counts.span if counts.span > 0 else None


def dropped(element: Element, into: Count, out: Count, end: float) -> int | None:
    """Count the buffers that an element with one input and one output lost. None if unknown.

    Those that may still have been inside it when the log ended are not lost.
    """
    if into.buffers <= out.buffers:
        return 0
    if not into.stamps or not into.stamps.span > 0:
        return None
    is_queue = element.role == "queue"
    [feeder], [output] = element.inputs, element.outputs.values()
    if not out.stamps:
        return None if is_queue or into.buffers < 2 * _FEWEST_BUFFERS else into.buffers
    if not is_queue and _changes_rate(element, feeder, output):
        return None
    before_last = _entered_by_last_output(feeder, output, into.stamps)
    if before_last is None:
        return None
    lost = max(0, before_last + _already_inside(output, into.stamps) - out.buffers)
    interval = into.stamps.span / (into.stamps.rows - 1)
    if is_queue:
        drained = end - into.stamps.last_time > interval and lost > 0
        return into.buffers - out.buffers if drained else lost
    # An element that stopped passing buffers on, unlike one that holds the last few.
    trailing = into.buffers - before_last
    stopped = trailing > max(_FEWEST_BUFFERS, 0.1 * into.buffers)
    return lost + trailing if stopped or lost else 0


def _entered_by_last_output(feeder: Output, output: Output, arrivals: Samples) -> int | None:
    """Count the inputs up to the one that left last, which each tracer identifies differently."""
    if output.through and arrivals in (feeder.through, feeder.sizes):
        entered = output.through.last_time - output.through.last_value
        return sum(int((times <= entered).sum()) for times, _ in arrivals)
    if output.pts and feeder.pts and feeder.pts.rows == arrivals.rows:
        last = output.pts.highest
        return sum(int((pts <= last).sum()) for pts in feeder.pts.values())
    if output.since_source and feeder.since_source:
        born = output.since_source.last_time - output.since_source.last_value
        born += feeder.since_source.span / feeder.since_source.rows / 2  # the clock is not exact
        return sum(int((times - ages <= born).sum()) for times, ages in feeder.since_source)
    levels = output.element.levels
    if levels and (held := levels.numbers.get("size_buffers")):
        entered = sum(int((times <= held.last_time).sum()) for times, _ in arrivals)
        return entered - int(held.last_value) - 1  # one more may be waiting to get in
    return None


def _already_inside(output: Output, arrivals: Samples) -> int:
    """Count the buffers that had entered before the log began."""
    if not output.through:
        return 0
    times, stays = output.through.first(_BUFFERS_COMPARED)
    return int((times - stays < arrivals.first_time).sum())


def _changes_rate(element: Element, feeder: Output, output: Output) -> bool:
    """Tell an element that is meant to put out fewer buffers from one that loses them."""
    if may_reframe(element):
        return True
    if feeder.sizes and output.sizes:
        if not feeder.pts or not output.pts or feeder.pts.rows < feeder.sizes.rows:
            return True  # its inputs are bytes, not frames
        _, offered = feeder.pts.first(_BUFFERS_COMPARED)
        _, kept = output.pts.first(_BUFFERS_COMPARED)
        offered, distinct = np.sort(offered), set(offered.tolist())
        kept = kept[kept <= offered[-1]]
        if len(distinct) < len(offered) or not distinct.issuperset(kept.tolist()):
            return True  # it joins packets, or makes frames of its own
    elif feeder.through and output.through and not _CODEC.search(element.type or element.name):
        offered, _ = feeder.through.first(_BUFFERS_COMPARED)
        times, stays = output.through.first(_BUFFERS_COMPARED)
        kept = (times - stays)[times - stays <= offered.max()]
    else:
        return True
    # Thinning a stream keeps inputs at even steps. Losses come unevenly.
    steps = np.diff(np.searchsorted(offered, np.sort(kept)))[1:-1]
    if len(steps) < 2 or steps.max() <= 1:
        return False
    drift = np.cumsum(steps - steps.mean())
    return bool(np.ptp(steps) <= 1 and np.ptp(drift) <= 1.5 and (steps > 1).sum() > 2)


def usual_interval(stamps: Samples) -> float:
    times, _ = stamps.first(_BUFFERS_COMPARED)
    return float(np.median(np.diff(times))) if len(times) > 1 else 0.0


def frame_rate(output: Output) -> float | None:
    """Read the rate that a stream is meant to have from its timestamps, skipping any holes."""
    if not output.pts or not output.sizes or output.pts.rows < max(3, 0.9 * output.sizes.rows):
        return None
    steps = np.diff(np.unique(output.pts.first(_BUFFERS_COMPARED)[1]))
    if len(steps) < 0.9 * (min(output.pts.rows, _BUFFERS_COMPARED) - 1):
        return None  # packets of one frame share a timestamp
    short = np.sort(steps)[len(steps) // 5]
    return NS_PER_S / float(steps[steps < 1.5 * short].mean())


def starting_rate(output: Output) -> float | None:
    """Recognise a camera by its first buffers, which pass before any queue has filled."""
    if not output.through or output.through.rows < _FEWEST_BUFFERS:
        return None
    times, stays = output.through.first(6)
    intervals = [later - earlier for earlier, later in pairwise((times - stays).tolist())]
    for rate in reversed(_CAMERA_RATES):
        if sum(math.isclose(each * rate, NS_PER_S, rel_tol=0.03) for each in intervals) >= 3:
            return rate
    return None


def playing_speed(output: Output, wanted_rate: float | None) -> float | None:
    """Divide the stream time that passes a pad by the real time, so that 1 is real time."""
    stamps = output.pts or (output.through if wanted_rate else None)
    if not stamps or stamps.rows < _FEWEST_BUFFERS:
        return None
    times, pts = stamps.first(_BUFFERS_COMPARED)
    if wanted_rate and not output.pts:
        pts = np.arange(len(times)) * NS_PER_S / wanted_rate
    half = len(times) // 2  # the first buffers run ahead until the queues are full
    elapsed = times[-1] - times[half]
    return float((pts[-1] - pts[half]) / elapsed) if elapsed > 0 else None
