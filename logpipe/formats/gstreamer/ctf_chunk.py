"""Decodes one chunk of a CTF datastream, where only walking the events finds their borders."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from logpipe.formats.common.chunks import Chunk
from logpipe.formats.common.line_shapes import Indexes, equal_spans, group_indexes, windows
from logpipe.formats.gstreamer import records
from logpipe.formats.gstreamer.ctf_layouts import HEADER, LONGEST_NAME, Layout
from logpipe.formats.gstreamer.records import RECORDS, Subject, Trace
from logpipe.model.samples import Floats, SampleSink

WRAP_US = 2**32
LEAP_US = 600_000_000  # a longer silence is more likely a damaged time than an idle pipeline
_LONGEST_EVENT = 4 * LONGEST_NAME
_HEADER = np.dtype([("id", "<u2"), ("time", "<u4")])


@dataclass
class Decoded:
    """The whole events at the start of a chunk. Its clock begins before any wrap."""

    stop: int  # where they end in the file
    blocked_by: int | None = None  # the id of what follows, if that is no event
    trace: Trace = field(default_factory=Trace)
    ids: set[int] = field(default_factory=set)
    leaps: int = 0


@dataclass(frozen=True)
class Decoder:
    layouts: tuple[Layout, ...]
    sink: SampleSink

    def __call__(self, chunk: Chunk) -> Decoded:
        data = chunk.read()
        bounds = self.frame(data)
        stop = chunk.start + bounds.item(-1)
        blocked_by = self.obstacle(chunk.file.read(stop, stop + _LONGEST_EVENT))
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

    def frame(self, data: bytes) -> Indexes:
        """Find where each of the whole events that `data` starts with begins, and the last ends."""
        event = self._any_event()
        # Without the last alternative, `findall` would skip what it cannot match, in silence.
        events: list[bytes] = re.findall(event + b"|.+", data, re.DOTALL)
        if events and not re.fullmatch(event, events[-1], re.DOTALL):
            events.pop()
        return np.concatenate(([0], np.fromiter(map(len, events), np.intp, len(events)).cumsum()))

    def obstacle(self, rest: bytes) -> int | None:
        """Give the id that `rest` starts with, unless that is an event, whole or merely cut."""
        completed = rest[:_LONGEST_EVENT] + b"filler\0" * LONGEST_NAME
        if len(rest) < 2 or re.match(self._any_event(), completed, re.DOTALL):
            return None
        return int.from_bytes(rest[:2], "little")

    def border(self, data: bytes) -> int | None:
        """Find an offset that is almost surely between events, as it lies amid a row of them."""
        event = self._any_event(letter=b"[^\\0-\\x1f]")
        row = re.search(b"(?:%b){6}()(?:%b){2}" % (event, event), data, re.DOTALL)
        return row.start(1) if row else None

    def _any_event(self, letter: bytes = b"[^\\0]") -> bytes:
        return b"|".join(layout.pattern(letter) for layout in self.layouts)


def headers(data: bytes, bounds: Indexes) -> tuple[Indexes, Floats]:
    """Read each event's id, and its time in microseconds with the clock's wraps undone."""
    table = windows(data, bounds[:-1], HEADER.size).view(_HEADER)[:, 0]
    steps = np.diff(table["time"], prepend=np.uint32(0))  # unsigned, so they wrap too
    return table["id"].astype(np.intp), steps.cumsum(dtype=np.float64)


def count_leaps(micros: Floats) -> int:
    return int(np.count_nonzero(np.diff(micros) > LEAP_US))


def _columns(
    layout: Layout, data: bytes, starts: Indexes, ends: Indexes, times: Floats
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
    group_of, spellings = equal_spans(data, starts + HEADER.size, tails - starts - HEADER.size)
    for group, rows in group_indexes(group_of):
        names = spellings[group].decode("utf-8", "backslashreplace").split("\0")
        subject = Subject(layout.record, tuple(zip(fields.key, names, strict=False)))
        yield subject, times[rows], {name: values[rows] for name, values in numbers.items()}
