"""Follows the buffers down the graph, and gathers what the diagnoses need of each element."""

from collections import defaultdict
from dataclasses import dataclass, field

from logpipe.formats.gstreamer import flow, waiting
from logpipe.formats.gstreamer.elements import Element, Output, Pipeline
from logpipe.formats.gstreamer.flow import NS_PER_S, Count
from logpipe.formats.gstreamer.records import NS_PER_MS
from logpipe.model.graph import Stage
from logpipe.model.samples import Floats, SampleSink

_SAME_RATE = 0.03  # rates that differ by less are equal
_DROPPING_SHARE = 0.05
_BACKED_UP = 0.9
BUSY_THREAD = 0.8


@dataclass(slots=True)
class ElementFlow:
    """One element's figures, with times in nanoseconds. `stages` in the store explains them."""

    element: Element
    own: waiting.OwnTime | None
    counts: dict[Output, Count] = field(default_factory=dict)
    upstream_threads: set[str] = field(default_factory=set)
    buffers_in: int | None = None
    dropped: int | None = None
    rate: float | None = None
    wanted_rate: float | None = None
    clocked: bool = False  # wanted_rate comes from the stream's frame rate
    after_losses: bool = False  # it drops buffers, or something upstream does
    lag_changes: bool = False  # a queue up to here grows or drains, so it holds nothing back
    load: float | None = None
    wait: float | None = None
    backlog: float | None = None
    held: Floats | None = None
    paced: bool | None = None

    @property
    def dropping(self) -> bool:
        return (self.dropped or 0) > _DROPPING_SHARE * (self.buffers_in or 0)

    def stage(self) -> Stage:
        element = self.element
        starts_thread = element.has_thread and len(element.inputs) == 1
        return Stage(
            name=element.name,
            thread=element.thread,
            feeder=element.inputs[0].element.thread if starts_thread else None,
            upstream_threads=sorted(self.upstream_threads),
            buffers_in=self.buffers_in,
            dropped=self.dropped,
            rate=self.rate,
            wanted_rate=self.wanted_rate if self._knows_wanted_rate() else None,
            load=self.load,
            wait_ms=None if self.wait is None else self.wait / NS_PER_MS,
            backlog=self.backlog,
            held_ms=None if self.held is None else float(self.held.mean()) / NS_PER_MS,
            paced=self.paced,
        )

    def _knows_wanted_rate(self) -> bool:
        """A source's measured rate is the wanted one only if no full queue holds it back."""
        return self.clocked or self.after_losses or self.lag_changes


class Stages:
    """The figures of all elements, which must come upstream first."""

    def __init__(self, pipeline: Pipeline, elements: list[Element], sink: SampleSink) -> None:
        self._pipeline = pipeline
        self.of = {each: ElementFlow(each, waiting.own_time(each, sink)) for each in elements}
        self._heads = {each.name: self.of[each] for each in elements if each.has_thread}
        self.loads: defaultdict[str, float] = defaultdict(float)  # of each thread
        self._hooks = {
            float(stream.key["thread-id"]): stream.numbers.get("time")
            for stream in pipeline.trace.streams("thread-rusage")
            if stream.key["thread-id"].isdecimal()
        }
        for measured in self.of.values():
            self._count(measured)
            self._weigh(measured)
        for measured in self.of.values():
            self._find_wanted_rate(measured)
            self._time_pushes_into(measured)

    def count(self, output: Output) -> Count | None:
        measured = self.of.get(output.element)
        return measured.counts.get(output) if measured else None

    def _feeders(self, measured: ElementFlow) -> list[ElementFlow]:
        return [self.of[out.element] for out in measured.element.inputs if out.element in self.of]

    def _count(self, measured: ElementFlow) -> None:
        element = measured.element
        feeders = self._feeders(measured)
        measured.upstream_threads = {element.thread}.union(*(f.upstream_threads for f in feeders))
        into = [count for output in element.inputs if (count := self.count(output))]
        has_stats = bool(self._pipeline.pushes)
        if into and len(into) == len(element.inputs):
            measured.buffers_in = sum(count.buffers for count in into)
        elif has_stats and element.has_sink_pad and not element.first_times:
            measured.buffers_in = 0
        for output in element.outputs.values():
            count = flow.count_buffers(output, stats=has_stats)
            if count is None and (measured.buffers_in == 0 or _passed_nothing(output, into)):
                count = Count(0)
            if count is not None:
                measured.counts[output] = count
        out = list(measured.counts.values())
        if len(into) == len(element.inputs) == len(out) == len(element.outputs) == 1:
            measured.dropped = flow.dropped(element, into[0], out[0], self._pipeline.trace.end)
        if element.role == "sink":
            measured.rate = self._sink_rate(measured, into)
        else:
            measured.rate = max(filter(None, (count.rate for count in out)), default=None)

    def _sink_rate(self, sink: ElementFlow, into: list[Count]) -> float | None:
        if sink.buffers_in == 0:
            return 0.0
        if not into:  # interlatency is logged for each buffer, unlike the latency tracer's
            paths = [path for path in self._pipeline.paths if path.end is sink.element]
            if len(paths) == 1 and paths[0].record == "interlatency":
                into = [Count(paths[0].times.rows, paths[0].times)]
        if len(into) != 1 or not into[0].stamps or not into[0].rate:
            reports = [output.frame_counts for output in sink.element.inputs]
            return flow.periodic_rate(reports[0]) if len(reports) == 1 and reports[0] else None
        # A sink that fell silent while its source went on does not keep the rate that it had.
        stamps = into[0].stamps
        fed_until = max(
            (
                count.stamps.last_time
                for each in self.of.values()
                if each.element.thread in sink.upstream_threads
                for output in each.element.inputs
                if (count := self.count(output)) and count.stamps
            ),
            default=0,
        )
        if fed_until - stamps.last_time > 5 * NS_PER_S / into[0].rate:
            return stamps.rows * NS_PER_S / (fed_until - stamps.first_time)
        return into[0].rate

    def _weigh(self, measured: ElementFlow) -> None:
        element = measured.element
        if element.role == "queue":
            measured.wait = waiting.queue_wait(element)
            measured.backlog = waiting.backlog(element, measured.rate)
            stays = next((output.through for output in element.outputs.values()), None)
            if stays and measured.wait and (measured.backlog or 0) > 0 and not measured.dropping:
                measured.lag_changes = not 0.5 < stays.last_value / measured.wait < 1.6
                if stays.last_value < 0.5 * measured.wait:  # it catches up, as after a slow start
                    measured.backlog = 0.0
        elif measured.own and not element.has_thread and measured.own.samples.span > 0:
            samples = measured.own.samples
            measured.load = (samples.total - samples.first_value) / samples.span
            self.loads[element.thread] += measured.load

    def _find_wanted_rate(self, measured: ElementFlow) -> None:
        element = measured.element
        feeders = self._feeders(measured)
        first = next(iter(element.outputs.values()), None)
        if element.role == "source" and not measured.rate and first and first.peer:
            # The latency tracer has no record of a source, but most elements keep its rate.
            fed = self.of.get(first.peer)
            if fed and fed.element.role != "queue" and not flow.may_reframe(fed.element):
                measured.rate = fed.rate
        measured.wanted_rate = measured.rate
        measured.lag_changes |= any(each.lag_changes for each in feeders)
        measured.after_losses = bool(measured.dropped) or any(f.after_losses for f in feeders)
        if feeders and measured.rate and all(each.wanted_rate for each in feeders):
            offered = sum(each.wanted_rate or 0 for each in feeders)
            measured.wanted_rate = offered * self._outputs_per_input(measured, feeders)
            measured.clocked = all(each.clocked for each in feeders)
        if first and measured.rate and not measured.clocked:
            nominal = flow.frame_rate(first) or self._camera_rate(measured)
            if nominal:
                measured.wanted_rate, measured.clocked = nominal, True

    def _outputs_per_input(self, measured: ElementFlow, feeders: list[ElementFlow]) -> float:
        if measured.element.role in ("queue", "sink") or measured.dropped:
            return 1.0
        most = max((count.buffers for count in measured.counts.values()), default=0)
        if most and measured.buffers_in:
            inputs = len(feeders) if measured.element.has_thread else 1  # a mixer takes one of each
            if inputs > 1 and abs(most * inputs / measured.buffers_in - 1) < 0.1:
                return 1 / inputs
            return 1.0 if abs(most - measured.buffers_in) <= 2 else most / measured.buffers_in
        return (measured.rate or 0) / sum(each.rate or 1 for each in feeders)

    def _camera_rate(self, source: ElementFlow) -> float | None:
        """Take the rate of the first buffers for the camera's, unless work could have set it."""
        element = source.element
        fed = element.linked[0].peer if element.role == "source" and element.linked else element
        if element.inputs or not fed or not fed.outputs or fed.role == "queue":
            return None
        rate = flow.starting_rate(next(iter(fed.outputs.values())))
        if not rate or not source.rate or rate < (1 - _SAME_RATE) * source.rate:
            return None
        return rate if self.loads[fed.thread] * rate / source.rate < BUSY_THREAD else None

    def _is_overloaded(self, queue: ElementFlow) -> bool:
        """Tell a queue that drops all along from one that dropped only during a stall."""
        if not queue.dropping:
            return False
        into, [out] = self.count(queue.element.inputs[0]), queue.counts.values()
        if not into or not into.rate or not out.stamps:
            return False
        return flow.usual_interval(out.stamps) * into.rate > (1 + _SAME_RATE) * NS_PER_S

    def _time_pushes_into(self, measured: ElementFlow) -> None:
        element = measured.element
        can_block = element.role == "sink" or (measured.backlog or 0) > 0.25
        if not can_block or len(element.inputs) != 1:
            return
        [push] = element.inputs
        head = self._heads.get(push.element.thread)
        overloaded = bool(head and self._is_overloaded(head))
        measured.held = waiting.held_times(
            push,
            self._hooks.get(push.thread or 0),
            overloaded=overloaded,
            backed_up=bool(head and (head.backlog or 0) > _BACKED_UP),
        )
        if element.role != "sink" or measured.held is None:
            return
        if element.syncs is False or overloaded:
            measured.paced = False
        elif speed := flow.playing_speed(push, measured.wanted_rate if measured.clocked else None):
            measured.paced = abs(speed - 1) < _SAME_RATE
        if measured.paced is False and measured.rate:
            measured.load = float(measured.held.mean()) * measured.rate / NS_PER_S
            self.loads[element.thread] += measured.load


def _passed_nothing(output: Output, into: list[Count]) -> bool:
    """Tell by the latency tracer, which would have timed any buffer in the next element."""
    feeder = output.element.inputs[0] if len(into) == 1 else None
    if not feeder or not feeder.through or not output.peer or not output.peer.outputs:
        return False
    return not any(onward.through for onward in output.peer.outputs.values())
