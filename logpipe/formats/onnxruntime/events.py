"""A profile's events, kept in typed arrays with each distinct node and shape stored once."""

import struct
from array import array
from collections import Counter
from collections.abc import Hashable
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from logpipe.formats import limits
from logpipe.formats.common.chrome_events import Duration, EventBlock, Timestamp
from logpipe.formats.common.span_builder import to_nanoseconds

INFERENCE = "model_run"
START_UP = ("model_loading_uri", "model_loading_array", "session_initialization")
NONE = -1

_NODE_SUFFIX = "_kernel_time"
_NO_FIGURE = ("_fence_before", "_fence_after", "Executor::Execute")

_Bytes = Annotated[int, msgspec.Meta(ge=NONE, le=1 << 53)]

# Spans are numpy records, since polars' fixed cost for each step outweighs a small profile's work.
Spans = NDArray[np.void]
SESSION_START, SESSION_RUN, CALL, KERNEL = range(4)
_SPAN = np.dtype(
    [
        ("start_ns", np.int64),
        ("end_ns", np.int64),
        ("peak_bytes", np.int64),
        ("track", np.int32),
        ("source", np.int32),  # a place in `ProfileEvents.sources()`
        ("tensors", np.int32),  # a place in `ProfileEvents.tensors()`
        ("role", np.int8),  # one of the four above
        # `build_timeline` fills in the rest.
        ("in_body", np.bool),  # of another node
        ("on_gpu", np.bool),
        ("self_ns", np.int64),
        ("time_ns", np.int64),  # the self time, or on a GPU the time of the call's kernels
        ("inference", np.int32),  # its number, or `NO_ROW`
        ("depth", np.int32),
        ("node", np.int32),
    ],
    align=True,  # numpy is several times slower on fields that are not
)


class _Args(msgspec.Struct, gc=False, frozen=True):
    op_name: str | None = None
    provider: str | None = None
    node_index: str | int | None = None
    input_type_shape: msgspec.Raw = msgspec.Raw()
    output_type_shape: msgspec.Raw = msgspec.Raw()
    output_size: _Bytes = NONE
    activation_size: _Bytes = NONE
    parameter_size: _Bytes = NONE
    mem_in_use_peak: _Bytes = NONE
    parent_name: str | None = None
    stream: str | int = ""


class ProfileEvent(msgspec.Struct, gc=False):
    cat: str = ""
    name: str = ""
    ph: str = "X"
    pid: int | str = 0
    tid: int | str = 0
    ts: Timestamp | None = None
    dur: Duration | None = None
    args: _Args = _Args()


_NO_EVENT = ProfileEvent(), b""
_pack_row = struct.Struct("4q").pack


class EventSource(NamedTuple):
    """What an event times. Nodes of different subgraphs can still have equal sources."""

    category: str  # Session, Node or Kernel
    name: str
    op_type: str | None = None
    provider: str | None = None
    node_index: str | int | None = None
    launched_by: str | None = None  # the name of a GPU kernel's node

    @property
    def role(self) -> int:
        if self.category == "Session":
            return SESSION_RUN if self.name == INFERENCE else SESSION_START
        return CALL if self.category == "Node" else KERNEL


class CallTensors(NamedTuple):
    """What one call of a node took and gave. Shapes are JSON, and sizes bytes or `NONE`."""

    inputs: bytes
    outputs: bytes
    output_size: int
    activation_size: int
    parameter_size: int


class ProfileEvents:
    """The events of one array."""

    def __init__(self, first_line: int) -> None:
        self.first_line = self.last_line = first_line
        self.events = 0
        self.bad_lines: list[int] = []
        self.ignored: Counter[str] = Counter()
        self._sources: dict[tuple[Hashable, ...], int] = {}
        self._tensors: dict[tuple[Hashable, ...], int] = {}
        self._threads: dict[Hashable, int] = {}
        self.track_names: list[str] = []
        self._times = array("d")  # two numbers for each event, as `take_spans` names them
        self._numbers = array("q")  # and four

    def take(self, block: EventBlock[ProfileEvent]) -> None:
        self.events += len(block.events) + len(block.bad_lines)
        self.bad_lines += block.bad_lines
        self.last_line = block.last_line
        # Most events are like the last one of their name, but for their times.
        latest: dict[str, tuple[ProfileEvent, bytes]] = {}
        times: list[float | None] = []
        rows: list[bytes] = []
        for event in block.events:
            last, row = latest.get(event.name, _NO_EVENT)
            if not (
                row
                and event.args == last.args
                and event.tid == last.tid
                and event.cat == last.cat
                and event.ts is not None
                and event.dur is not None
            ):
                if not (row := self._row(event, block.first_line)):
                    continue
                latest[event.name] = event, row
            times += event.ts, event.dur
            rows.append(row)
        self._times.fromlist(times)  # type: ignore[arg-type]
        self._numbers.frombytes(b"".join(rows))
        limits.NAMES.check(len(self._sources))

    def _row(self, event: ProfileEvent, line: int) -> bytes:
        """Pack the event's four numbers, or none if it is left out."""
        category, name, args = event.cat, event.name, event.args
        thread, shapes = event.tid, NONE
        source: tuple[Hashable, ...]
        if category == "Node" and name.endswith(_NODE_SUFFIX):
            source = category, name, args.op_name, args.provider, args.node_index
            tensors = (
                bytes(args.input_type_shape),
                bytes(args.output_type_shape),
                args.output_size,
                args.activation_size,
                args.parameter_size,
            )
            shapes = self._tensors.setdefault(tensors, len(self._tensors))
        elif category == "Kernel":
            source = category, name, args.op_name, None, None, args.parent_name
            thread = f"GPU stream {args.stream}".rstrip()
        elif category == "Session" and (name == INFERENCE or name in START_UP):
            source = category, name
        else:
            self._pass_over(event, line)
            return b""
        if event.ts is None or event.dur is None:
            self.bad_lines.append(line)
            return b""
        if (track := self._threads.get(thread)) is None:
            track = self._threads[thread] = len(self._threads)
            self.track_names.append(_track_name(thread, event.pid))
        number = self._sources.setdefault(source, len(self._sources))
        return _pack_row(track, number, shapes, args.mem_in_use_peak)

    def _pass_over(self, event: ProfileEvent, line: int) -> None:
        if event.ph != "X" or event.name.endswith(_NO_FIGURE):  # viewers add other phases
            return
        if not (event.cat and event.name):
            self.bad_lines.append(line)
        else:
            known = event.cat in ("Session", "Node")
            self.ignored[f"other {event.cat}" if known else event.cat] += 1

    def sources(self) -> list[EventSource]:
        found = (EventSource(*each) for each in self._sources)  # type: ignore[arg-type]
        return [
            each._replace(
                name=each.name.removesuffix(_NODE_SUFFIX),
                launched_by=each.launched_by and each.launched_by.removesuffix(_NODE_SUFFIX),
            )
            for each in found
        ]

    def tensors(self) -> list[CallTensors]:
        return [CallTensors(*each) for each in self._tensors]  # type: ignore[arg-type]

    def take_spans(self) -> Spans:
        """Hand over the events in file order."""
        times = np.asarray(self._times).reshape(-1, 2)
        numbers = np.asarray(self._numbers).reshape(-1, 4)
        self._times, self._numbers = array("d"), array("q")
        spans = np.zeros(len(times), _SPAN)
        spans["track"], spans["source"], spans["tensors"], spans["peak_bytes"] = numbers.T
        spans["start_ns"], spans["end_ns"] = to_nanoseconds(times).T
        spans["end_ns"] += spans["start_ns"]
        spans["role"] = np.array([each.role for each in self.sources()], np.int8)[spans["source"]]
        return spans


def _track_name(thread: int | str, process: int | str) -> str:
    if isinstance(thread, str):
        return thread
    return "main thread" if thread == process else f"thread {thread}"
