"""Tracer records as streams, the same whether they came as CTF or as text.

This is where parsing ends. Times are nanoseconds on the tracer's clock, and NaN where a record has
no clock.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from logpipe.formats import limits
from logpipe.model.samples import Floats, Samples, SampleSink, extend_each

NS_PER_MS = 1e6
LONGEST_NS = 2.0**53  # over a hundred days, and as far as a double counts exactly
_LEVELS = ("size_buffers", "size_bytes", "size_time")
_STREAM_TIMES = ("pts", "buffer-pts")  # often unset, and may count from 1970


class Fields(NamedTuple):
    """The fields that are read from a record, under the names that the text log gives them."""

    key: tuple[str, ...]  # they say what the record is about
    numbers: tuple[str, ...] = ()
    optional_key: tuple[str, ...] = ()  # part of the key in the versions that write them


RECORDS: dict[str, Fields] = {
    # GstShark
    "proctime": Fields(("element",), ("time",)),
    "interlatency": Fields(("from_pad", "to_pad"), ("time",)),
    "scheduletime": Fields(("pad",), ("time",)),
    "queuelevel": Fields(("queue",), (*_LEVELS, *(f"max_{level}" for level in _LEVELS))),
    "buffer": Fields(("pad",), ("size", "pts")),
    "framerate": Fields(("pad",), ("fps",)),
    "bitrate": Fields(("pad",), ("bitrate",)),
    "cpuusage": Fields(("number",), ("load",)),
    # The core tracers. The stats tracer's `buffer` is renamed, as GstShark has one too.
    "latency": Fields(
        ("src", "sink"),
        ("time",),
        ("src-element", "src-element-id", "sink-element", "sink-element-id"),
    ),
    "element-latency": Fields(("element", "src"), ("time",), ("element-id",)),
    "element-reported-latency": Fields(("element",), ("min",), ("element-id",)),
    "thread-rusage": Fields(("thread-id",), ("time", "current-cpuload")),
    "proc-rusage": Fields(("process-id",), ("time", "current-cpuload")),
    "stats-buffer": Fields(
        ("pad-ix",), ("buffer-size", "buffer-pts"), ("element-ix", "peer-pad-ix", "peer-element-ix")
    ),
    "new-element": Fields(("ix", "name", "type"), (), ("parent-ix", "is-bin")),
    "new-pad": Fields(("ix", "parent-ix", "name"), (), ("type", "is-ghostpad", "pad-direction")),
    # DL Streamer
    "latency_tracer_element": Fields(("name",), ("frame_latency",), ("is_bin",)),
    "latency_tracer_pipeline": Fields(
        (), ("frame_latency",), ("pipeline_name", "source_name", "sink_name")
    ),
}


class Subject(Struct, frozen=True, cache_hash=True):
    """A kind of record, and the names and values of its key."""

    record: str
    key: tuple[tuple[str, str], ...] = ()


class RecordStream(Struct):
    """The records of one kind with one key, in the order of the file.

    `numbers` has the samples of each number that was ever set. A text log adds `thread`, the
    address of the thread that wrote each record, and a queue's levels add `fill`.
    """

    record: str
    key: dict[str, str]
    rows: int
    first_time: float
    numbers: dict[str, Samples]


@dataclass
class Trace:
    """The records of one process, or of a stretch of them."""

    by_subject: dict[Subject, RecordStream] = field(default_factory=dict)
    ignored: Counter[str] = field(default_factory=Counter)  # records that are not in RECORDS
    impossible: int = 0  # numbers left out, such as a negative time that wrapped
    start: float = math.inf
    end: float = -math.inf

    def __bool__(self) -> bool:
        return bool(self.by_subject or self.ignored)

    @property
    def records(self) -> int:
        return sum(stream.rows for stream in self.by_subject.values()) + self.ignored.total()

    def streams(self, record: str) -> list[RecordStream]:
        """List the streams of one kind of record, in the order in which they began."""
        found = [stream for stream in self.by_subject.values() if stream.record == record]
        return sorted(found, key=lambda s: (max(-1, s.first_time), *s.key.values()))

    def extend(self, later: "Trace", shift: float = 0.0) -> None:
        """Append the stretch that follows, after adding `shift` to its times."""
        for subject, stream in later.by_subject.items():
            new = RecordStream(stream.record, stream.key, 0, stream.first_time + shift, {})
            own = self.by_subject.setdefault(subject, new)
            own.rows += stream.rows
            numbers = stream.numbers.items()
            extend_each(own.numbers, {n: s.shifted(shift) if shift else s for n, s in numbers})
        self.ignored += later.ignored
        self.impossible += later.impossible
        self.start, self.end = (
            min(self.start, later.start + shift),
            max(self.end, later.end + shift),
        )
        limits.NAMES.check(len(self.by_subject))


Columns = tuple[Subject, Floats, Mapping[str, Floats]]  # the times and numbers of its records


def build_trace(subjects: Iterable[Columns], clock: Floats, sink: SampleSink) -> Trace:
    """Make a trace of each subject's records. `clock` has the times of them all."""
    trace = Trace()
    if not math.isnan(start := float(np.fmin.reduce(clock))):
        trace.start, trace.end = start, float(np.fmax.reduce(clock))
    columns = {}
    owners: list[tuple[RecordStream, str]] = []
    for subject, times, numbers in subjects:
        if subject.record not in RECORDS:
            trace.ignored[subject.record] += len(times)
            continue
        stream = RecordStream(subject.record, dict(subject.key), len(times), times.item(0), {})
        trace.by_subject[subject] = stream
        for name, values in _derived(subject.record, numbers).items():
            columns[len(owners)] = times, values
            bound = 2.0**63 if name in _STREAM_TIMES else LONGEST_NS
            if name not in ("load", "thread") and not values[values.argmax()] < bound:
                kept = values < bound
                columns[len(owners)] = times[kept], values[kept]
                if name not in (*_STREAM_TIMES, "fill"):
                    trace.impossible += len(kept) - int(kept.sum())
            owners.append((stream, name))
    for (stream, name), samples in zip(owners, sink.put_all(columns).values(), strict=True):
        if samples:
            stream.numbers[name] = samples
    return trace


def _derived(record: str, numbers: Mapping[str, Floats]) -> Mapping[str, Floats]:
    if "frame_latency" in numbers:
        ns = (numbers["frame_latency"] * NS_PER_MS).round()
        return {**numbers, "frame_latency": np.where(ns < 0, np.nan, ns)}
    if record != "queuelevel":
        return numbers
    # A queue is as full as the nearest of its limits. A limit of 0 is none.
    sizes = np.array([numbers[level] for level in _LEVELS])
    most = np.array([numbers[f"max_{level}"] for level in _LEVELS])
    most[(most == 0) | (sizes >= LONGEST_NS)] = np.nan
    kept = {n: v for n, v in numbers.items() if n not in ("max_size_bytes", "max_size_time")}
    return {**kept, "fill": np.minimum(np.fmax.reduce(sizes / most), 1)}
