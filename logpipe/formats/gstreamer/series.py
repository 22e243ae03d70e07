"""Turns the records of a CTF trace or a text log into a run's graph and series."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from logpipe.formats.api import File
from logpipe.formats.gstreamer import cpu, dot, flow, links, roles
from logpipe.formats.gstreamer.elements import Element, Output, Pipeline
from logpipe.formats.gstreamer.records import NS_PER_MS, Trace
from logpipe.formats.gstreamer.stages import BUSY_THREAD, ElementFlow, Stages
from logpipe.model.graph import Link, Node
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.samples import Samples, SampleSink
from logpipe.model.series import Kind, Series, Unit

_COUNTED = "buffers counted, over the time from the first to the last"
_LEVELS: tuple[tuple[str, str, Unit], ...] = (
    ("size_buffers", "level", "count"),
    ("size_bytes", "level_bytes", "bytes"),
    ("size_time", "level_time", "ms"),
)
_LEAST_RANKED_SINK_NS = 1e6  # less is mostly the tracer's own work


def fill_run(run: Run, trace: Trace, sink: SampleSink, dumps: Sequence[File] = ()) -> None:
    if trace.end >= trace.start:
        run.duration_ms = (trace.end - trace.start) / NS_PER_MS
    pipeline = Pipeline(trace)
    links.find_links(pipeline, dot.read_all(dumps))
    elements, guessed = roles.arrange(pipeline)
    writer = _SeriesWriter(run, pipeline, Stages(pipeline, elements, sink))
    writer.add_graph()
    writer.add_elements()
    writer.add_paths()
    for output in pipeline.outputs():
        writer.add_pad(output, sink)
    cpu.add_trace(run, sink, trace)
    for queue in guessed:
        message = (
            f"{queue.name} is taken for a queue by its name, so it is not ranked. "
            "The queuelevel or stats tracer would tell for sure."
        )
        run.note(Code.ASSUMED, message)
    if trace.impossible:
        message = "times or sizes that cannot be true, such as negative ones, were left out."
        run.note(Code.BAD_VALUES, message, count=trace.impossible)
    if trace.ignored:
        message = f"records that logpipe does not store: {', '.join(sorted(trace.ignored))}."
        run.note(Code.IGNORED, message, count=trace.ignored.total())


class _SeriesWriter:
    def __init__(self, run: Run, pipeline: Pipeline, stages: Stages) -> None:
        self._run = run
        self._pipeline = pipeline
        self._stages = stages

    def add_graph(self) -> None:
        for element, measured in self._stages.of.items():
            self._run.nodes.append(Node(element.name, element.type, element.role))
            self._run.stages.append(measured.stage())
            for output in element.outputs.values():
                if output.peer:
                    count = measured.counts.get(output)
                    buffers, rate = (count.buffers, count.rate) if count else (None, None)
                    link = Link(element.name, output.peer.name, buffers, output.basis, rate)
                    self._run.links.append(link)

    def add_elements(self) -> None:
        position = 0
        for element, measured in self._stages.of.items():
            time = self._add_time(measured) or self._add_sink_time(measured)
            if time:
                time.op_type, time.position = element.type, position
                position += 1
            if element.role == "sink":
                self._add_sink_rate(measured)
            if element.levels:
                self._add_levels(element.name, element.levels.numbers)
            if claimed := element.reported_latency:
                self._add("element", element.name, "reported_latency", "ms", claimed)

    def add_paths(self) -> None:
        paths = self._pipeline.paths
        # Where both tracers time a path, the core's comes later and is taken.
        whole = {(p.source, p.end, p.end_pad): p for p in paths if p.end.role == "sink"}
        between = Counter((source.element, sink) for source, sink, _ in whole)
        for path in paths:
            name = f"{path.source} -> {path.end.name}.{path.end_pad}".replace("-> .", "-> ")
            if whole.get((path.source, path.end, path.end_pad)) is not path:
                self._add("pad", name, "interlatency", "ms", path.times)
                continue
            if path.source.element.name and between[path.source.element, path.end] == 1:
                name = f"{path.source.element.name} -> {path.end.name}"
            self._add("path", name, "latency", "ms", path.times).track = name
        for stream in self._pipeline.trace.streams("latency_tracer_pipeline"):
            ends = stream.key.get("source_name"), stream.key.get("sink_name")
            name = "{} -> {}".format(*ends) if all(ends) else "pipeline"
            if times := stream.numbers.get("frame_latency"):
                self._add("path", name, "latency", "ms", times).track = name
                if rate := flow.Count(times.rows, times).rate:  # this tracer times each frame
                    self._add_rate("sink", ends[1] or name, rate)
                    self._add_rate("pad", f"{ends[1]}.sink" if ends[1] else name, rate)

    def add_pad(self, output: Output, sink: SampleSink) -> None:
        name, measured = str(output), self._stages.of.get(output.element)
        if output.through and not (
            measured and measured.own and measured.own.samples is output.through
        ):
            self._add("pad", name, "element_latency", "ms", output.through)
        if output.sizes:
            self._add("pad", name, "buffer_size", "bytes", output.sizes).additive = True
        if output.pts:
            self._add("pad", name, "pts", "ms", output.pts)
        if output.intervals:
            self._add("pad", name, "interval", "ms", output.intervals)
        if bits := _periodic_rate(Series("pad", name, "bitrate", "bit/s"), output.bit_counts, sink):
            self._run.add(bits)
        frames = _periodic_rate(Series("pad", name, "throughput", "1/s"), output.frame_counts, sink)
        count = self._stages.count(output) or flow.count_buffers(output, stats=False)
        if count and count.rate:  # this covers the whole run, and periodic reports do not
            frames = frames or Series("pad", name, "throughput", "1/s")
            frames.mean, frames.note = count.rate, _COUNTED
        if frames:
            self._run.add(frames)

    def _add_time(self, measured: ElementFlow) -> Series | None:
        if not measured.own:
            return None
        element, (samples, tracer) = measured.element, measured.own
        waits = element.role == "queue" or self._waits_for_own_thread(element)
        time = self._add("queue" if waits else "element", element.name, "time", "ms", samples)
        time.note, time.additive = tracer, True
        if not waits and not element.has_thread and tracer != "latency_tracer":
            time.track = f"{element.thread}:src"  # as GStreamer names a streaming thread
        elif tracer != "proctime" or not waits:  # a queue's proctime is no real interval
            time.track = element.name
        if not waits:
            self._add_busy(element.name, samples.busy, f"busy time ({tracer})")
        return time

    def _waits_for_own_thread(self, element: Element) -> bool:
        """A muxer or decoder with a thread holds its output while that thread works downstream."""
        if not element.has_thread:
            return False
        behind = [each for each in self._stages.of.values() if each.element.thread == element.name]
        fed = [out.peer for each in behind for out in each.element.outputs.values() if out.peer]
        blocked = any(
            (queue.backlog or 0) > 0.5 and not queue.dropping
            for queue in filter(None, map(self._stages.of.get, fed))
        )
        return blocked or self._stages.loads[element.name] > BUSY_THREAD

    def _add_sink_time(self, measured: ElementFlow) -> Series | None:
        if measured.element.role != "sink" or measured.held is None:
            return None
        held, name = measured.held / NS_PER_MS, measured.element.name
        works = measured.paced is False and measured.held.mean() >= _LEAST_RANKED_SINK_NS
        time = self._run.add(Series("element" if works else "sink", name, "time", "ms"))
        time.n, time.mean = len(held), float(held.mean())
        time.min, time.p50, time.max = np.percentile(held, (0, 50, 100)).tolist()
        time.note = "inferred from when its thread went on"
        if not works:
            time.note += "; it may be waiting for the clock"
            return None
        time.total = time.mean * (measured.buffers_in or len(held))
        self._add_busy(name, time.total * NS_PER_MS, "inferred busy time")
        return time

    def _add_busy(self, name: str, busy_ns: float, what: str) -> None:
        span = self._pipeline.trace.end - self._pipeline.trace.start
        if span > 0 and not np.isnan(busy_ns):
            basis = f"{what} over the run's span; wall time, not CPU"
            share = min(1.0, busy_ns / span)
            self._run.add(Series("element", name, "utilization", "share", mean=share, note=basis))

    def _add_sink_rate(self, measured: ElementFlow) -> None:
        if measured.rate is None:
            return
        sink = measured.element
        self._add_rate("sink", sink.name, measured.rate)
        pads = {path.end_pad for path in self._pipeline.paths if path.end is sink}
        if self._pipeline.paths and len(pads) < 2:
            self._add_rate("pad", f"{sink.name}.{min(pads, default='sink')}", measured.rate)

    def _add_rate(self, kind: Kind, name: str, rate: float) -> None:
        self._run.add(Series(kind, name, "throughput", "1/s", mean=rate, note=_COUNTED))

    def _add_levels(self, name: str, numbers: dict[str, Samples]) -> None:
        for number, metric, unit in _LEVELS:
            if number in numbers:
                self._add("queue", name, metric, unit, numbers[number])
        if (limit := numbers.get("max_size_buffers")) and limit.last_value:
            self._run.add(Series("queue", name, "limit", "count").once(limit.last_value))
        if "fill" in numbers:
            fill = self._add("queue", name, "utilization", "share", numbers["fill"])
            fill.note = "fill over the nearest limit, read as each buffer leaves"
        else:
            basis = "not measured: the queue has no limit, or the trace gives none"
            self._run.add(Series("queue", name, "utilization", "share", note=basis))

    def _add(self, kind: Kind, name: str, metric: str, unit: Unit, samples: Samples) -> Series:
        scaled = samples.scaled(NS_PER_MS if unit == "ms" else 1, NS_PER_MS)
        return self._run.add(Series(kind, name, metric, unit, samples=scaled))


def _periodic_rate(series: Series, counts: Samples | None, sink: SampleSink) -> Series | None:
    if not counts or not counts.span > 0:
        return None
    times, values = counts.arrays()
    windows = np.diff(times)
    rates = values[1:][windows > 0] * flow.NS_PER_S / windows[windows > 0]
    series.samples = sink.put(times[1:][windows > 0] / NS_PER_MS, rates)
    series.mean = flow.periodic_rate(counts)
    series.note = "periodic counts over their windows, without the first"
    return series
