"""Decodes one chunk of a CTF datastream."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from logpipe.formats.common.byte_tables import (
    Indexes,
    group_indexes,
    number_spans,
    windows,
)
from logpipe.formats.common.chunks import Chunk
from logpipe.formats.gstreamer import ctf_framing, records
from logpipe.formats.gstreamer.ctf_layouts import HEADER, EventLayout
from logpipe.formats.gstreamer.records import RECORDS, Subject, Trace
from logpipe.model.samples import Floats, SampleSink

WRAP_US = 2**32
LEAP_US = 600_000_000  # a longer silence is more likely a damaged time than an idle pipeline
_NAME_STEP = 32


@dataclass
class Decoded:
    """The whole events at the start of a chunk. Its clock begins before any wrap."""

    stop: int  # where they end in the file
    blocked_by: int | None = None  # the id of what follows, if that is no event
    trace: Trace = field(default_factory=Trace)
    ids: set[int] = field(default_factory=set)
    leaps: int = 0


@dataclass(frozen=True)
class CtfDecoder:
    layouts: tuple[EventLayout, ...]
    sink: SampleSink

    def __call__(self, chunk: Chunk) -> Decoded:
        data = chunk.read()
        bounds = ctf_framing.walk(data, self.layouts)
        data += bytes(_NAME_STEP)
        stop = chunk.start + bounds.item(-1)
        rest = chunk.file.read(stop, stop + ctf_framing.LONGEST_EVENT)
        blocked_by = ctf_framing.obstacle(rest, self.layouts)
        if blocked_by is not None and len(bounds) > 1:
            # Damage shows only where the next event should begin, so the last may hold it.
            bounds = bounds[:-1]
        decoded = Decoded(chunk.start + bounds.item(-1), blocked_by)
        if len(bounds) > 1:
            ids, micros = headers(data, bounds)
            decoded.leaps = count_leaps(micros)
            subjects: list[records.Columns] = []
            clock = micros * 1000
            layouts = {layout.id: layout for layout in self.layouts}
            for event_id, rows in group_indexes(ids):
                decoded.ids.add(event_id)
                starts, ends = bounds[rows], bounds[rows + 1]
                subjects += _columns(layouts[event_id], data, starts, ends, clock[rows])
            decoded.trace = records.build_trace(subjects, clock, self.sink)
        return decoded


def headers(data: bytes, bounds: Indexes) -> tuple[Indexes, Floats]:
    """Read each event's id, and its time in microseconds with the clock's wraps undone."""
    table = windows(data, bounds[:-1], HEADER.itemsize).view(HEADER)[:, 0]
    steps = np.diff(table["time"], prepend=np.uint32(0))  # unsigned, so they wrap too
    return table["id"].astype(np.intp), steps.cumsum(dtype=np.float64)


def count_leaps(micros: Floats) -> int:
    return int(np.count_nonzero(np.diff(micros) > LEAP_US))


def _columns(
    layout: EventLayout, data: bytes, starts: Indexes, ends: Indexes, times: Floats
) -> Iterator[records.Columns]:
    """Read the events of one layout. Their names come first, and then their numbers."""
    if not layout.stored:
        yield Subject(layout.record), times, {}
        return
    fields = RECORDS[layout.record]
    tails = ends - layout.tail.itemsize
    table = windows(data, tails, layout.tail.itemsize).view(layout.tail)[:, 0]

    def column(name: str) -> Floats:
        if name not in layout.numbers:  # old queuelevels have no limits
            return np.zeros(len(times))
        with np.errstate(invalid="ignore"):  # a damaged load can be a signalling NaN
            return table[name].astype(np.float64)

    if layout.number_per_subject:
        for name in layout.numbers:
            key = name.removeprefix("cpu") if layout.record == "cpuusage" else name
            subject = Subject(layout.record, ((fields.key[0], key),))
            yield subject, times, {fields.numbers[0]: column(name)}
        return
    numbers = {name: column(name) for name in fields.numbers}
    starts = starts + HEADER.itemsize
    group_of, _ = number_spans(np.frombuffer(data, np.uint8), starts, tails - starts, _NAME_STEP)
    for _, rows in group_indexes(group_of):
        spelled = data[starts[rows[0]] : tails[rows[0]]]
        names = spelled.decode("utf-8", "backslashreplace").split("\0")
        subject = Subject(layout.record, tuple(zip(fields.key, names, strict=False)))
        yield subject, times[rows], {name: values[rows] for name, values in numbers.items()}
