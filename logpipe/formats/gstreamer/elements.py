"""A pipeline's elements and their output pads, each with the records that are about it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from logpipe.formats.gstreamer.names import Pad, PadNames
from logpipe.formats.gstreamer.records import RecordStream, Trace
from logpipe.model.graph import Role
from logpipe.model.samples import Samples


@dataclass(eq=False, slots=True)
class Output:
    """A pad that pushes buffers. Times and durations are in nanoseconds."""

    element: "Element"
    name: str
    peer: "Element | None" = None
    basis: str = ""  # how the peer is known
    thread: float | None = None  # the address of the thread that pushed its first buffer

    through: Samples | None = None  # element-latency: once for each input that led to an output
    since_source: Samples | None = None  # interlatency, where all of it is from one source
    sizes: Samples | None = None
    pts: Samples | None = None
    intervals: Samples | None = None
    frame_counts: Samples | None = None
    bit_counts: Samples | None = None

    def __str__(self) -> str:
        return str(Pad(self.element.name, self.name))

    def link(self, peer: "Element", basis: str) -> None:
        """Link it to the element that it feeds, unless that is known or would close a loop."""
        if self.peer is None and not (peer.linked and self.element in peer.downstream()):
            self.peer, self.basis = peer, basis
            peer.inputs.append(self)


@dataclass(eq=False, slots=True)
class Element:
    name: str
    type: str | None = None
    address: str | None = None
    role: Role = "element"
    is_bin: bool = False
    has_sink_pad: bool | None = None  # None where the log does not list pads
    syncs: bool | None = None  # a sink's `sync` property, from a graph dump
    outputs: dict[str, Output] = field(default_factory=dict)
    inputs: list[Output] = field(default_factory=list)
    first_times: set[float] = field(default_factory=set)  # of its pads, to tell namesakes apart

    timed: RecordStream | None = None  # proctime, or DL Streamer's latency
    levels: RecordStream | None = None
    reported_latency: Samples | None = None

    has_thread: bool = False  # it pushes from a thread of its own
    thread: str = ""  # named after the element that starts it

    @property
    def linked(self) -> list[Output]:
        return [output for output in self.outputs.values() if output.peer]

    def output(self, name: str) -> Output:
        if name not in self.outputs:
            self.outputs[name] = Output(self, name)
        return self.outputs[name]

    def downstream(self) -> set["Element"]:
        """Collect this element and all that its buffers can reach."""
        found, waiting = {self}, [self]
        while waiting:
            peers = {out.peer for out in waiting.pop().outputs.values() if out.peer} - found
            found |= peers
            waiting += peers
        return found


class LatencyPath(NamedTuple):
    """The time from a source's pad to another pad."""

    source: Output
    end: Element
    end_pad: str
    times: Samples
    record: str


class Pipeline:
    """Sorts a trace's streams by element, with every spelling of a pad resolved."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.elements: list[Element] = []
        self.paths: list[LatencyPath] = []
        self.by_index: dict[str, Element] = {}  # as the stats tracer numbers them
        self.pushes: dict[Output, Element | None] = {}  # the stats tracer's peers, bins included
        self._by_name: defaultdict[str, list[Element]] = defaultdict(list)
        self._read_stats()
        self._read_elements()
        self._pads = PadNames(self._by_name)
        self._read_pads()
        self._read_paths()
        for element in self.elements:
            if element.timed and element.timed.record == "proctime" and not element.outputs:
                element.output("src")  # only elements with one output have a proctime

    def outputs(self) -> Iterator[Output]:
        return (output for element in self.elements for output in element.outputs.values())

    def element(self, name: str, address: str | None = None, seen_at: float = -1) -> Element:
        """Find or add an element. Its address, or a time on one of its pads, picks a namesake."""
        namesakes = self._by_name[name]
        if len(namesakes) == 1 and address is None:
            return namesakes[0]
        fitting = [each for each in namesakes if address in (None, each.address)] or [
            each for each in namesakes if each.address is None
        ]
        if not fitting:
            return self._add(Element(name, address=address))
        found = next((each for each in fitting if seen_at in each.first_times), fitting[0])
        found.address = found.address or address
        return found

    def number_namesakes(self, elements: set[Element]) -> None:
        """Rename elements that share a name to `name`, `name#2`..., in the order they were made."""
        for name, namesakes in self._by_name.items():
            kept = [each for each in namesakes if each in elements] if namesakes[1:] else []
            if not self.by_index:
                kept.sort(key=lambda each: (each.address or "").rjust(20))
            for number, element in enumerate(kept[1:], 2):
                element.name = f"{name}#{number}"

    def _add(self, element: Element) -> Element:
        self.elements.append(element)
        self._by_name[element.name].append(element)
        return element

    def _read_stats(self) -> None:
        announced = [stream.key for stream in self.trace.streams("new-element")]
        for key in sorted(announced, key=lambda key: key["ix"].rjust(10)):
            element = Element(key["name"], key["type"], is_bin=_is_true(key.get("is-bin")))
            self.by_index[key["ix"]] = self._add(element)
        pads = {stream.key["ix"]: stream.key for stream in self.trace.streams("new-pad")}
        for key in pads.values():
            if owner := self.by_index.get(key["parent-ix"]):
                owner.has_sink_pad = owner.has_sink_pad or _is_sink_pad(key)
                if not _is_sink_pad(key):
                    owner.output(key["name"])
        for stream in self.trace.streams("stats-buffer"):
            ends = [
                (stream.key.get(f"{end}pad-ix", ""), stream.key.get(f"{end}element-ix", ""))
                for end in ("", "peer-")
            ]
            if _is_sink_pad(pads.get(ends[0][0], {})):  # the buffer was pulled
                ends.reverse()
            (index, owner_index), (_, peer_index) = ends
            pad = pads.get(index, {"name": f"pad {index}", "parent-ix": ""})
            owner = self.by_index.get(owner_index or pad["parent-ix"]) or self.element("")
            peer = self.by_index.get(peer_index)
            output = owner.output(pad["name"])
            # A pad that is linked again begins another stream. It keeps its first peer.
            output.sizes = _joined(output.sizes, stream.numbers.get("buffer-size"))
            output.pts = _joined(output.pts, stream.numbers.get("buffer-pts"))
            output.thread = output.thread or thread_of(stream)
            self.pushes[output] = self.pushes.get(output) or peer
            for element in filter(None, (owner, peer)):
                element.first_times.add(stream.first_time)

    def _read_elements(self) -> None:
        for stream, times in self._numbers("element-latency", "time"):
            key = stream.key
            element = self.element(key["element"], key.get("element-id"), stream.first_time)
            output = element.output(key["src"])
            output.through, output.thread = times, thread_of(stream)
        for stream, _ in self._numbers("latency_tracer_element", "frame_latency"):
            if not _is_true(stream.key.get("is_bin")):
                self.element(stream.key["name"]).timed = stream
        for stream, _ in self._numbers("proctime", "time"):
            self.element(stream.key["element"]).timed = stream
        for stream in self.trace.streams("queuelevel"):
            self.element(stream.key["queue"]).levels = stream
        for stream, claimed in self._numbers("element-reported-latency", "min"):
            element = self.element(stream.key["element"], stream.key.get("element-id"))
            element.reported_latency = claimed

    def _read_pads(self) -> None:
        for stream, sizes in self._numbers("buffer", "size"):
            output = self._output(self._pads.split(stream.key["pad"]))
            output.sizes, output.pts = sizes, stream.numbers.get("pts")
        for stream, times in self._numbers("scheduletime", "time"):
            self._output(self._pads.find(stream.key["pad"])).intervals = times
        for stream, counts in self._numbers("bitrate", "bitrate"):
            self._output(self._pads.find(stream.key["pad"])).bit_counts = counts
        for stream, counts in self._numbers("framerate", "fps"):
            self._output(self._pads.find(stream.key["pad"])).frame_counts = counts

    def _read_paths(self) -> None:
        into = defaultdict(list)
        for stream, times in self._numbers("interlatency", "time"):
            start, pad = (self._pads.find(stream.key[key]) for key in ("from_pad", "to_pad"))
            end = self.element(pad.element)
            self._add_path(self._output(start), end, pad.name, times, stream)
            if "sink" not in pad.name:
                into[end.output(pad.name)].append(stream)
        for output, streams in into.items():
            output.thread = output.thread or thread_of(streams[0])
            output.since_source = None if streams[1:] else streams[0].numbers["time"]
        for stream, times in self._numbers("latency", "time"):
            source, source_pad = self._end(stream, "src", times.first_time - times.first_value)
            sink, sink_pad = self._end(stream, "sink", times.first_time)
            self._add_path(source.output(source_pad), sink, sink_pad, times, stream)

    def _add_path(
        self, source: Output, end: Element, pad: str, times: Samples, stream: RecordStream
    ) -> None:
        source.element.role = "source"
        if stream.record == "latency" or "sink" in pad:
            end.role = "sink"
        self.paths.append(LatencyPath(source, end, pad, times, stream.record))

    def _end(self, stream: RecordStream, end: str, seen_at: float) -> tuple[Element, str]:
        key = stream.key
        if f"{end}-element" not in key:  # GStreamer 1.14 writes element_pad
            pad = self._pads.find(key[end])
            return self.element(pad.element), pad.name
        return self.element(key[f"{end}-element"], key.get(f"{end}-element-id"), seen_at), key[end]

    def _output(self, pad: Pad) -> Output:
        element = self.element(pad.element)
        element.is_bin |= pad.name.startswith(("ghost", "proxypad"))
        return element.output(pad.name)

    def _numbers(self, record: str, number: str) -> list[tuple[RecordStream, Samples]]:
        streams = self.trace.streams(record)
        return [(stream, stream.numbers[number]) for stream in streams if number in stream.numbers]


def thread_of(stream: RecordStream) -> float | None:
    threads = stream.numbers.get("thread")
    return threads.first_value if threads and threads.first_value > 0 else None


def _joined(earlier: Samples | None, later: Samples | None) -> Samples | None:
    if not earlier or not later:
        return earlier or later
    both = Samples()
    both.extend(earlier)
    both.extend(later)
    return both


def _is_true(value: str | None) -> bool:
    return value in ("1", "true", "TRUE")


def _is_sink_pad(key: dict[str, str]) -> bool:
    return key.get("pad-direction", "").lower().endswith(("2", "sink"))
