"""Turns the events of a CTF trace or a text log into a run's series."""

from collections import Counter, defaultdict
from itertools import pairwise

from logpipe.formats.gstreamer import cpu
from logpipe.formats.gstreamer.names import Pad, PadNames, sounds_like_queue
from logpipe.formats.gstreamer.records import NS_PER_MS, RECORDS, Trace
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.samples import Samples, SampleSink
from logpipe.model.series import Kind, Series, Unit

_QUEUE_TYPES = ("GstQueue", "GstQueue2", "GstMultiQueue")
_NS_PER_S = 1e9
# rusage reports only when a thread works, so one that woke just once would read as fully busy.
_SHORTEST_CPU_SPAN_NS = 20e6

_Paths = dict[tuple[Pad, Pad], Samples]


def fill_run(run: Run, events: Trace, sink: SampleSink) -> None:
    if events.end >= events.start:
        run.duration_ms = (events.end - events.start) / NS_PER_MS
    pipeline = _Pipeline(run, events)
    pipeline.add_elements()
    pipeline.add_queues()
    pipeline.add_paths()
    pipeline.add_pads()
    pipeline.add_rates()
    _add_cpu(run, events)
    if events.impossible:
        message = "times or sizes that cannot be true, such as negative ones, were left out."
        run.note(Code.BAD_VALUES, message, count=events.impossible)
    ignored = events.ignored
    if ignored:
        message = f"records that logpipe does not store: {', '.join(sorted(ignored))}."
        run.note(Code.IGNORED, message, count=sum(ignored.values()))


class _Pipeline:
    """The events, with every spelling of a pad resolved."""

    def __init__(self, run: Run, events: Trace) -> None:
        self._run = run
        self._events = events
        self._types = {name: type_name for _, name, type_name in _names(events, "new-element")}
        self._levelled = {name for (name,) in _names(events, "queuelevel")}
        self._proctime = {name: track for (name,), track in _of(events, "proctime", "time").items()}
        self._through = {Pad(*key): t for key, t in _of(events, "element-latency", "time").items()}
        self._pads = PadNames(
            [*self._types, *self._levelled, *self._proctime, *(p.element for p in self._through)]
        )
        self._sizes = self._buffers("size")
        self._since_source = self._paths("interlatency")
        self._end_to_end = self._paths("latency")
        self._intervals = self._by_pad("scheduletime", "time")

    def add_elements(self) -> None:
        ranked = self._time_per_element() | self._proctime
        span = self._events.end - self._events.start
        # Links are not logged, but the first buffer leaves each element after those upstream.
        for position, name in enumerate(sorted(ranked, key=lambda n: (ranked[n].first_time, n))):
            kind, track = self._kind(name), ranked[name]
            tracer = "proctime" if name in self._proctime else "element-latency"
            time = Series(kind, name, "time", "ms", position=position, note=tracer, additive=True)
            time.op_type = self._types.get(name)
            self._run.add(_fill(track, time, NS_PER_MS))
            if kind == "element" and span > 0:
                basis = f"busy time ({tracer}) over the run's span; wall time, not CPU"
                share = min(1.0, track.busy / span)
                self._run.add(Series(kind, name, "utilization", "share", mean=share, note=basis))
        for pad, track in self._through.items():
            if ranked[pad.element] is not track:
                self._add("pad", pad, "element_latency", "ms", track)
        for (name,), track in _of(self._events, "element-reported-latency", "min").items():
            self._add("element", name, "reported_latency", "ms", track)

    def add_queues(self) -> None:
        metrics: list[tuple[str, str, Unit]] = [
            ("size_buffers", "level", "count"),
            ("size_bytes", "level_bytes", "bytes"),
            ("size_time", "level_time", "ms"),
        ]
        for number, metric, unit in metrics:
            for (name,), track in _of(self._events, "queuelevel", number).items():
                self._add("queue", name, metric, unit, track)
        for (name,), track in _of(self._events, "queuelevel", "max_size_buffers").items():
            if track.last_value:
                self._run.add(Series("queue", name, "limit", "count").once(track.last_value))
        fills = _of(self._events, "queuelevel", "fill")
        for name in sorted(self._levelled):
            if (name,) in fills:
                fill = self._add("queue", name, "utilization", "share", fills[name,])
                fill.note = "fill over the nearest limit, read as each buffer leaves"
            else:
                basis = "not measured: the queue has no limit, or the trace gives none"
                self._run.add(Series("queue", name, "utilization", "share", note=basis))

    def add_paths(self) -> None:
        to_sinks = {ends: t for ends, t in self._since_source.items() if "sink" in ends[1].name}
        paths = to_sinks | self._end_to_end
        between = Counter((source.element, sink.element) for source, sink in paths)
        for (source, sink), track in paths.items():
            by_element = source.element and between[source.element, sink.element] == 1
            name = f"{source.element} -> {sink.element}" if by_element else f"{source} -> {sink}"
            self._add("path", name, "latency", "ms", track)
        for (source, pad), track in self._since_source.items():
            if paths.get((source, pad)) is not track:
                self._add("pad", f"{source} -> {pad}", "interlatency", "ms", track)

    def add_pads(self) -> None:
        for pad, track in self._sizes.items():
            self._add("pad", pad, "buffer_size", "bytes", track).additive = True
        for pad, track in self._buffers("pts").items():
            self._add("pad", pad, "pts", "ms", track)
        for pad, track in self._intervals.items():
            self._add("pad", pad, "interval", "ms", track)

    def add_rates(self) -> None:
        for pad, track in self._by_pad("bitrate", "bitrate").items():
            if bits := _periodic_rate(Series("pad", str(pad), "bitrate", "bit/s"), track):
                self._run.add(bits)
        rates: dict[Pad, Series] = {}
        for pad, track in self._by_pad("framerate", "fps").items():
            if frames := _periodic_rate(Series("pad", str(pad), "throughput", "1/s"), track):
                rates[pad] = frames
        for pad, track in self._one_event_per_buffer().items():
            if track.span > 0:  # this covers the whole run, and periodic reports do not
                rate = rates.setdefault(pad, Series("pad", str(pad), "throughput", "1/s"))
                rate.mean = (track.rows - 1) * _NS_PER_S / track.span
                rate.note = "buffers counted, over the time from the first to the last"
        self._run.series += rates.values()

    def _time_per_element(self) -> dict[str, Samples]:
        """A tee reports each branch, timed from its input: later ones include the earlier.

        With a queue to each branch, the slowest is all the time that the tee held the buffer.
        Without, it includes other elements' work, and only the fastest is the tee's own.
        """
        branches = defaultdict(list)
        for pad, track in sorted(self._through.items(), key=lambda each: each[1].total):
            branches[pad.element].append(track)
        queues = sum(map(self._is_queue, branches))
        return {name: own[-1 if queues >= len(own) else 0] for name, own in branches.items()}

    def _one_event_per_buffer(self) -> dict[Pad, Samples]:
        """A track for each pad that has one. Later sources are better, and overwrite."""
        found = dict(self._through)
        with_output = {pad.element for pad in found}
        found |= {Pad(e, "src"): t for e, t in self._proctime.items() if e not in with_output}
        for paths in (self._end_to_end, self._since_source):
            sources = Counter(pad for _, pad in paths)
            found |= {pad: track for (_, pad), track in paths.items() if sources[pad] == 1}
        return found | self._intervals | self._sizes

    def _is_queue(self, name: str) -> bool:
        if name in self._levelled or name in self._types:
            return name in self._levelled or self._types[name] in _QUEUE_TYPES
        return sounds_like_queue(name)

    def _kind(self, name: str) -> Kind:
        if not self._is_queue(name):
            return "element"
        if name not in self._levelled and name not in self._types:
            message = (
                f"{name} is taken for a queue by its name, so it is not ranked. "
                "The queuelevel or stats tracer would tell for sure."
            )
            self._run.note(Code.ASSUMED, message)
        return "queue"

    def _paths(self, record: str) -> _Paths:
        return {
            (Pad(*names[:2]), Pad(*names[2:]))
            if len(names) == 4
            else (self._pads.find(names[0]), self._pads.find(names[1])): track
            for names, track in _of(self._events, record, "time").items()
        }

    def _by_pad(self, record: str, number: str) -> dict[Pad, Samples]:
        found = _of(self._events, record, number).items()
        return {self._pads.find(spelled): track for (spelled,), track in found}

    def _buffers(self, number: str) -> dict[Pad, Samples]:
        """One number of the buffers that each pad pushed, from GstShark or else from stats."""
        elements = {index: name for index, name, _ in _names(self._events, "new-element")}
        pads = {index: (parent, name) for index, parent, name in _names(self._events, "new-pad")}
        found = {}
        for (index,), track in _of(self._events, "stats-buffer", f"buffer-{number}").items():
            parent, name = pads.get(index, ("", f"pad {index}"))
            found[Pad(elements.get(parent, ""), name)] = track
        for (spelled,), track in _of(self._events, "buffer", number).items():
            found[self._pads.split(spelled)] = track
        return found

    def _add(self, kind: Kind, name: str | Pad, metric: str, unit: Unit, track: Samples) -> Series:
        series = Series(kind, str(name), metric, unit)
        return self._run.add(_fill(track, series, NS_PER_MS if unit == "ms" else 1))


def _periodic_rate(series: Series, counts: Samples) -> Series | None:
    """Reports are counts since the last one, not rates, and the first has no known window."""
    if not counts.span > 0:
        return None
    times, values = (array.tolist() for array in counts.arrays())
    for (before, now), count in zip(pairwise(times), values[1:], strict=True):
        if now > before:
            series.add(count * _NS_PER_S / (now - before), now / NS_PER_MS)
    series.mean = (counts.total - counts.first_value) * _NS_PER_S / counts.span
    series.note = "periodic counts over their windows, without the first"
    return series


def _add_cpu(run: Run, events: Trace) -> None:
    for (core,), track in _of(events, "cpuusage", "load").items():
        times_ms, loads = track.scaled(per_ms=NS_PER_MS).arrays()
        cpu.add_core(run, core, times_ms.tolist(), loads.tolist())
    owners: dict[str, Kind] = {"thread-rusage": "thread", "proc-rusage": "process"}
    for record, kind in owners.items():
        for (name,), track in _of(events, record, "time").items():
            run.add(
                _fill(track, Series(kind, name, "cpu_time", "ms", note="cumulative"), NS_PER_MS)
            )
            used = track.last_value - track.first_value
            share = run.add(Series(kind, name, "utilization", "share"))
            if track.span >= _SHORTEST_CPU_SPAN_NS and used >= 0:
                share.mean = used / track.span
                share.note = "CPU time over wall time while it was seen; 1 is one whole core"
            else:
                share.note = "not measured: it was seen for too short a time"
        for (name,), track in _of(events, record, "current-cpuload").items():
            run.add(_fill(track, Series(kind, name, "load", "share"), 1000))


def _fill(samples: Samples, series: Series, per_unit: float) -> Series:
    series.samples = samples.scaled(per_unit, NS_PER_MS)
    return series


def _key(record: str, key: dict[str, str]) -> tuple[str, ...]:
    if "src-element" in key and "sink-element" in key:
        return key["src-element"], key["src"], key["sink-element"], key["sink"]
    return tuple(key[name] for name in RECORDS[record].key)


def _of(trace: Trace, record: str, number: str) -> dict[tuple[str, ...], Samples]:
    streams = (stream for stream in trace.streams(record) if number in stream.numbers)
    return {_key(record, stream.key): stream.numbers[number] for stream in streams}


def _names(trace: Trace, record: str) -> list[tuple[str, ...]]:
    return sorted(_key(record, stream.key) for stream in trace.streams(record))
