"""Tells the time that an element works from the time that it waits. All times are nanoseconds."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from logpipe.formats.gstreamer.elements import Element, Output
from logpipe.model.samples import Floats, Samples, SampleSink

_BUFFERS_COMPARED = 16_384
_HOOKS_COMPARED = 262_144
_FEWEST_BUFFERS = 5
_CLOCK_STEP_NS = 1e3  # CTF stamps microseconds
_LOGGING_NS = 2e5  # GstShark stamps a record a little after it has timed the buffer
_WAKING_NS = 1e6  # a buffer that leaves a queue this soon found the thread idle


class OwnTime(NamedTuple):
    samples: Samples
    tracer: str


def own_time(element: Element, sink: SampleSink) -> OwnTime | None:
    """Pick the samples that hold the element's time and none of what happens downstream."""
    if element.timed and element.timed.record != "proctime":
        return OwnTime(element.timed.numbers["frame_latency"], "latency_tracer")
    if element.timed:
        samples = element.timed.numbers["time"]
        if element.role != "queue" and not element.has_thread and _has_several_outputs(samples):
            return OwnTime(_first_outputs(samples, sink), "proctime of each input's first output")
        return OwnTime(samples, "proctime")
    # Each output is timed from the input, so later ones hold all that the earlier ones waited for.
    outputs = [output.through for output in element.outputs.values() if output.through]
    if not outputs:
        return None
    first = min(outputs, key=mean) if outputs[1:] else outputs[0]
    return OwnTime(first, "element-latency")


def _has_several_outputs(proctime: Samples) -> bool:
    """Tell whether many outputs are timed from the same input as the one before."""
    times, values = proctime.first(_BUFFERS_COMPARED)
    starts = times - values
    overlaps = starts[1:] < times[:-1] - _CLOCK_STEP_NS
    if (count := np.count_nonzero(overlaps)) < max(3, 0.1 * len(times)):
        return False
    return bool(np.count_nonzero(abs(np.diff(starts)[overlaps]) < _LOGGING_NS) > 0.8 * count)


def _first_outputs(proctime: Samples, sink: SampleSink) -> Samples:
    """Keep the first output of each input. The times of the others include earlier pushes."""
    kept = Samples()
    for times, values, gaps in _with_gaps(proctime):
        first = ~(values > gaps + _CLOCK_STEP_NS)
        kept.extend(sink.put(times[first], values[first]))
    return kept


def _with_gaps(samples: Samples) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Add to each chunk the time since the sample before, which is NaN for the first."""
    before = math.nan
    for times, values in samples:
        yield times, values, times - np.concatenate(([before], times[:-1]))
        before = times[-1]


def mean(samples: Samples) -> float:
    return samples.total / samples.rows


def queue_wait(queue: Element) -> float | None:
    """Give the mean time that a buffer stays in a queue, which its proctime is not."""
    if len(queue.outputs) != 1:
        return None
    [output] = queue.outputs.values()
    if output.through:
        return mean(output.through)
    if output.since_source and len(queue.inputs) == 1:
        feeder = queue.inputs[0]
        if feeder.since_source or feeder.element.role == "source":
            before = mean(feeder.since_source) if feeder.since_source else 0
            return max(0.0, mean(output.since_source) - before)
    return None


def backlog(queue: Element, rate: float | None) -> float | None:
    """Give the share of the time for which the next buffer was waiting as one left the queue."""
    outputs = list(queue.outputs.values())
    if len(outputs) == 1 and (stays := outputs[0].through) and stays.span > 0:
        behind = sum(float(gaps[values > gaps].sum()) for _, values, gaps in _with_gaps(stays))
        return behind / stays.span
    if queue.levels and (held := queue.levels.numbers.get("size_buffers")):
        return sum(int(np.count_nonzero(values)) for values in held.values()) / held.rows
    wait = queue_wait(queue)
    return None if wait is None or not rate else float(wait * rate > 1.5e9)


def held_times(
    push: Output, hooks: Samples | None, *, overloaded: bool, backed_up: bool
) -> Floats | None:
    """Time the pushes into a sink or a queue, whose end no tracer logs. None if most are unknown.

    A push has ended when its thread makes the next one, provided that the next buffer was ready.
    A source's thread goes idle after its last hook, which the rusage tracer logs. (That does not
    hold behind a queue, as the tracer's own events wake the thread.)
    `overloaded` and `backed_up` describe the queue that starts the thread.
    """
    following = _next_push(push)
    stamps = push.through or push.sizes or push.since_source
    if not following or not stamps or stamps.rows < _FEWEST_BUFFERS:
        return None
    later = following.through or following.sizes or following.since_source
    if not later:
        return None
    pushed, _ = stamps.first(_BUFFERS_COMPARED)
    times, stays = later.first(_BUFFERS_COMPARED)
    after = np.searchsorted(times, pushed, side="right")
    # Where an input makes several outputs, only the last of them is followed by that push.
    last = (after < len(times)) & (after != np.append(after[1:], -1))
    pushed, after = pushed[last], after[last]
    ended = np.full(len(pushed), np.nan)
    head = following.element
    if following.through and (head.role == "queue" or not head.has_thread):
        entered = times[after] - stays[after]
        waited = (stays[after] > _WAKING_NS) & head.has_thread
        ready = (entered < pushed) | (waited & overloaded)
        ended[ready] = times[after][ready]
        if hooks and not head.has_thread:
            ended[~ready] = _last_hook(hooks, entered[~ready])
    elif head.role == "tee" or (head.role == "queue" and (overloaded or backed_up)):
        ended = times[after]
    elif head.role == "source" and hooks:
        ended = _last_hook(hooks, times[after])
    held = (ended - pushed)[ended >= pushed]
    return held if len(held) >= max(_FEWEST_BUFFERS - 1, len(pushed) / 2) else None


def _next_push(push: Output) -> Output | None:
    """Find the pad that the thread pushes on next: a tee's next branch, or its own first pad."""
    while True:
        element = push.element
        started = [
            (stamps.first_time, output)
            for output in element.outputs.values()
            if (stamps := output.through or output.sizes or output.since_source)
        ]
        order = [output for _, output in sorted(started, key=lambda each: each[0])]
        if element.role == "tee" and push in order[:-1]:
            copies = len({len(out.through or out.sizes or ()) for out in order}) == 1
            is_tee = "Tee" in element.type if element.type else copies  # and not a demuxer
            return order[order.index(push) + 1] if is_tee else None
        if element.has_thread:
            return push if len(element.outputs) == 1 else None
        if len(element.inputs) != 1:
            return None
        if push.through and element.inputs[0].element.role == "source":
            return push  # its time starts with the source's push, which has no record of its own
        push = element.inputs[0]


def _last_hook(hooks: Samples, before: Floats) -> Floats:
    times = np.sort(hooks.first(_HOOKS_COMPARED)[0])
    found = np.searchsorted(times, before) - 1
    return np.where((found >= 0) & (found < len(times) - 1), times[found], np.nan)
