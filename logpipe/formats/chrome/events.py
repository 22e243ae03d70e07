"""Collects a trace's events as spans, counters and the names of threads."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from logpipe.formats import limits
from logpipe.formats.common.chrome_events import Duration, EventBlock, Timestamp
from logpipe.formats.common.span_builder import to_nanoseconds

Id = int | float | str | None
NO_LINK = -1

_BEGIN, _END = ("B", "b", "S"), ("E", "e", "F")
_GPU_AND_LAUNCHES = ("kernel", "gpu_mem", "cuda_", "Kernel", "Memcpy", "Memset", "Runtime")
_LARGEST = 1e100  # of a counter value, so that sums stay finite
_DEEPEST_MATCH = 100  # open spans among which an end looks for its name


class TraceEvent(msgspec.Struct, gc=False):
    ph: str = ""
    cat: Id = None
    name: Id = None
    pid: Id = 0
    tid: Id = 0
    ts: Timestamp | None = None
    dur: Duration | None = None
    id: Id = None
    id2: msgspec.Raw = msgspec.Raw()
    args: msgspec.Raw = msgspec.Raw()


class SpanSource(NamedTuple):
    """What a span times."""

    process: Id
    category: str
    name: str
    op_type: str | None
    is_async: bool


class Track(NamedTuple):
    process: Id
    thread: Id  # for async spans, their name
    is_async: bool


class _Edge(NamedTuple):
    """An event that begins or ends a span."""

    time: float
    begins: bool
    name: str
    numbers: tuple[int, int, int]


class TraceEvents:
    """The events of one array."""

    def __init__(self, first_line: int) -> None:
        self.first_line = self.last_line = first_line
        self.bad_lines: list[int] = []
        self.unpaired = 0
        self.ignored: Counter[str] = Counter()
        self.sources: dict[SpanSource, int] = {}
        self.tracks: dict[Track, int] = {}
        self.process_names: dict[Id, str] = {}
        self.thread_names: dict[tuple[Id, Id], str] = {}
        # Microseconds and values in turn, by process and name; and by PyTorch's device type.
        self.counters: dict[tuple[Id, str], array[float]] = defaultdict(lambda: array("d"))
        self.allocated: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._edges: dict[Hashable, list[_Edge]] = defaultdict(list)
        self._times = array("d")  # three numbers for each span: a start, a duration or an end
        self._numbers = array("q")  # and three: its track, its source, and its link to a launch
        self._events = 0

    def take(self, block: EventBlock[TraceEvent]) -> None:
        self.bad_lines += block.bad_lines
        self.last_line = block.last_line
        for event in block.events:
            phase = event.ph
            if phase == "M":
                self._take_name(event)
            elif event.ts is None or not phase or (phase == "X" and event.dur is None):
                self.bad_lines.append(block.first_line)
            elif phase == "X":
                self._times.extend((event.ts, event.dur or 0, event.ts))
                self._numbers.extend(self._describe(event))
            elif phase in _BEGIN or phase in _END:
                self._take_edge(event, event.ts)
            elif phase == "C":
                self._take_counter(event, event.ts)
            elif event.name == "[memory]":
                self._take_allocation(event, event.ts)
            else:
                self.ignored[phase[:8]] += 1
        self._events += len(block.events)
        limits.TRACE_EVENTS.check(self._events)
        limits.NAMES.check(len(self.sources) + len(self.counters))

    def _describe(self, event: TraceEvent) -> tuple[int, int, int]:
        category, name = _text(event.cat), _text(event.name)
        op_type, link = None, NO_LINK
        if category == "Op" and isinstance(node := _args(event).get("name"), str):  # TensorFlow
            name, op_type = node, name
        elif category.startswith(_GPU_AND_LAUNCHES):
            found = _args(event).get("correlation")
            link = found if isinstance(found, int) and 0 <= found < 1 << 63 else NO_LINK
        elif category in ("layer", "delegate", "element"):  # logpipe's export
            op_type = _text(_args(event).get("op_type")) or None
        is_async = event.ph not in "XBE"
        source = SpanSource(event.pid, category, name, op_type, is_async)
        track = Track(event.pid, name if is_async else event.tid, is_async)
        return (
            self.tracks.setdefault(track, len(self.tracks)),
            self.sources.setdefault(source, len(self.sources)),
            link,
        )

    def _take_edge(self, event: TraceEvent, time: float) -> None:
        key: Hashable = event.pid, event.tid
        if event.ph not in "BE":
            scope = event.pid if b"local" in bytes(event.id2) else None
            key = scope, event.cat, event.id, bytes(event.id2)
        begins = event.ph in _BEGIN
        numbers = self._describe(event) if begins else (0, 0, 0)
        self._edges[key].append(_Edge(time, begins, _text(event.name), numbers))

    def _take_name(self, event: TraceEvent) -> None:
        if name := _text(_args(event).get("name")).strip():
            if event.name == "process_name":
                self.process_names[event.pid] = name
            elif event.name == "thread_name":
                self.thread_names[event.pid, event.tid] = name

    def _take_counter(self, event: TraceEvent, time: float) -> None:
        name = " ".join(filter(None, (_text(event.name), _text(event.id))))
        for key, value in _args(event).items():
            if isinstance(value, int | float) and abs(value) < _LARGEST:
                title = name if key in ("value", name) else f"{name} {key}"
                self.counters[event.pid, title].extend((time, value))

    def _take_allocation(self, event: TraceEvent, time: float) -> None:
        args = _args(event)
        if isinstance(total := args.get("Total Allocated"), int) and 0 <= total < 1 << 53:
            device = {"0": "", "1": "cuda_"}.get(_text(args.get("Device Type", 0)), "device_")
            index = args.get("Device Id")
            number = f"_{index}" if device and isinstance(index, int) and index > 0 else ""
            self.allocated[f"{device}allocator{number}"].extend((time, total))

    def take_spans(self) -> pl.DataFrame:
        """Hand over the whole spans. `track` and `source` are places in those dicts."""
        for edges in self._edges.values():
            self._pair(edges)
        self._edges.clear()
        times, numbers = np.asarray(self._times), np.asarray(self._numbers)
        self._times, self._numbers = array("d"), array("q")
        start, duration, end = (to_nanoseconds(times[n::3]) for n in range(3))
        return pl.DataFrame(
            {
                "start_ns": start,
                "end_ns": end + duration,
                "track": numbers[::3].astype(np.int32),
                "source": numbers[1::3].astype(np.int32),
                "link": numbers[2::3],
            }
        )

    def _pair(self, edges: list[_Edge]) -> None:
        """Close the latest open span that has the end's name, or else the latest of all."""
        spans: list[tuple[int, _Edge, float]] = []
        still_open: list[tuple[int, _Edge]] = []
        for order, edge in enumerate(sorted(edges, key=lambda each: each.time)):
            if edge.begins:
                still_open.append((order, edge))
            elif still_open:
                latest_first = range(-1, -1 - min(len(still_open), _DEEPEST_MATCH), -1)
                at = next((n for n in latest_first if still_open[n][1].name == edge.name), -1)
                spans.append((*still_open.pop(at), edge.time))
            else:
                self.unpaired += 1
        self.unpaired += len(still_open)
        for _, begin, end in sorted(spans):  # so that the outer of two equal spans comes first
            self._times.extend((begin.time, 0, end))
            self._numbers.extend(begin.numbers)


def _args(event: TraceEvent) -> dict[str, Any]:
    try:
        return msgspec.json.decode(event.args, type=dict[str, Any])
    except msgspec.DecodeError:
        return {}


def _text(value: object) -> str:
    return "" if value is None else str(value)
