"""Decodes one chunk of a CTF datastream, where only walking the events finds their borders."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import polars as pl

from logpipe.formats.api import SampleSink
from logpipe.formats.common.chunks import Chunk
from logpipe.formats.gstreamer.ctf_layouts import HEADER, LONGEST_NAME, Layout
from logpipe.formats.gstreamer.events import NUMBERS, PERIODIC, Events, Subject

WRAP_US = 2**32
LEAP_US = 600_000_000  # a longer silence is more likely a damaged time than an idle pipeline
_LONGEST_EVENT = 4 * LONGEST_NAME
_TYPES = {"B": pl.UInt8, "H": pl.UInt16, "I": pl.UInt32, "Q": pl.UInt64}


@dataclass
class Decoded:
    """The whole events at the start of a chunk. Its clock begins before any wrap."""

    stop: int  # where they end in the file
    blocked_by: int | None = None  # the id of what follows, if that is no event
    events: Events = field(default_factory=Events)
    ids: set[int] = field(default_factory=set)
    leaps: int = 0


@dataclass(frozen=True)
class Decoder:
    layouts: tuple[Layout, ...]
    sink: SampleSink | None = None  # None keeps the samples in lists

    def __call__(self, chunk: Chunk) -> Decoded:
        events, rest = self.frame(chunk.read())
        stop = chunk.stop - len(rest)
        decoded = Decoded(stop, self.obstacle(chunk.file.read(stop, stop + _LONGEST_EVENT)))
        if decoded.blocked_by is not None and events:
            # Damage shows only where the next event should begin, so the last may hold it.
            decoded.stop -= len(events.pop())
        if events and self.sink:
            self._with_polars(events, decoded, self.sink)
        elif events:
            clock = [HEADER.unpack_from(event)[1] for event in events]
            gaps = [(now - before) % WRAP_US for before, now in pairwise(clock)]
            decoded.leaps = len([gap for gap in gaps if gap > LEAP_US])
            times = list(accumulate(gaps, initial=clock[0]))
            self._plainly(events, times, decoded)
        return decoded

    def frame(self, data: bytes) -> tuple[list[bytes], bytes]:
        """The whole events that `data` starts with, and the rest."""
        event = self._any_event()
        # Without the last alternative, `findall` would skip what it cannot match, in silence.
        events: list[bytes] = re.findall(event + b"|.+", data, re.DOTALL)
        whole = not events or re.fullmatch(event, events[-1], re.DOTALL)
        return events, b"" if whole else events.pop()

    def obstacle(self, rest: bytes) -> int | None:
        """The id that `rest` starts with, unless that is an event, whole or merely cut."""
        completed = rest[:_LONGEST_EVENT] + b"filler\0" * LONGEST_NAME
        if len(rest) < 2 or re.match(self._any_event(), completed, re.DOTALL):
            return None
        return int.from_bytes(rest[:2], "little")

    def border(self, data: bytes) -> int | None:
        """An offset in `data` that is almost surely between events: it lies amid a row of them."""
        event = self._any_event(letter=b"[^\\0-\\x1f]")
        row = re.search(b"(?:%b){6}()(?:%b){2}" % (event, event), data, re.DOTALL)
        return row.start(1) if row else None

    def _any_event(self, letter: bytes = b"[^\\0]") -> bytes:
        return b"|".join(layout.pattern(letter) for layout in self.layouts)

    def _plainly(self, events: Sequence[bytes], times_us: Sequence[int], decoded: Decoded) -> None:
        layouts = {layout.id.to_bytes(2, "little"): layout for layout in self.layouts}
        tails = {key: layout.tail_bytes for key, layout in layouts.items()}
        groups: dict[tuple[bytes, bytes], tuple[list[int], list[bytes]]]
        groups = defaultdict(lambda: ([], []))
        for event, time in zip(events, times_us, strict=True):
            cut = len(event) - tails[key := event[:2]]
            times, numbers = groups[key, event[HEADER.size : cut]]
            times.append(time * 1000)
            numbers.append(event[cut:])
        for (key, names), (times, numbers) in groups.items():
            layout = layouts[key]
            decoded.ids.add(layout.id)
            for subject, columns in _columns(layout, names, b"".join(numbers)):
                decoded.events.add(subject, times, columns)

    def _with_polars(self, events: Sequence[bytes], decoded: Decoded, sink: SampleSink) -> None:
        event, micros = pl.col("event"), pl.col("micros")
        frame = (
            pl.Series("event", events, pl.Binary)
            .to_frame()
            .with_columns(id=_number(0, "H"), micros=_number(2, "I").cast(pl.Int64))
            .with_columns(
                micros + (micros.diff() < 0).fill_null(False).cum_sum().cast(int) * WRAP_US
            )
        )
        decoded.leaps = int((frame["micros"].diff() > LEAP_US).sum())
        layouts = {layout.id: layout for layout in self.layouts}
        subjects: list[Subject] = []
        frames = []
        for (event_id,), rows in frame.partition_by("id", as_dict=True).items():
            layout = layouts[event_id]
            if layout.record in PERIODIC or not layout.stored:
                self._plainly(rows["event"].to_list(), rows["micros"].to_list(), decoded)
                continue
            decoded.ids.add(layout.id)
            length = event.bin.size().cast(pl.Int64) - HEADER.size - layout.tail_bytes
            names = rows.select(event.bin.slice(HEADER.size, length)).to_series()
            distinct = names.unique()
            indexes = range(len(subjects), len(subjects) + len(distinct))
            subjects += [_subject(layout, each) for each in distinct]
            frame = rows.select(
                subject=names.replace_strict(distinct, indexes, return_dtype=pl.UInt32),
                clock=micros * 1000,
                **{name: _field(layout, name) for name in NUMBERS[layout.record]},
            )
            frames.append(frame)
        decoded.events.add_frames(frames, subjects, sink)


def _columns(
    layout: Layout, names: bytes, numbers: bytes
) -> Iterator[tuple[Subject, dict[str, Sequence[float]]]]:
    if not layout.stored:
        yield Subject(layout.record), {}
        return
    rows = struct.iter_unpack("<" + "".join(layout.numbers.values()), numbers)
    columns = dict(zip(layout.numbers, zip(*rows, strict=True), strict=True))
    wanted = NUMBERS[layout.record]
    if layout.number_per_subject:
        for name, values in columns.items():
            name = name.removeprefix("cpu") if layout.record == "cpuusage" else name
            yield Subject(layout.record, (name,)), {wanted[0]: values}
    else:
        absent = [0] * (len(numbers) // layout.tail_bytes)  # old queuelevels have no limits
        yield _subject(layout, names), {name: columns.get(name, absent) for name in wanted}


def _subject(layout: Layout, names: bytes) -> Subject:
    return Subject(layout.record, tuple(names.decode("utf-8", "backslashreplace").split("\0")[:-1]))


def _field(layout: Layout, name: str) -> pl.Expr:
    """Numbers follow the names, so their place is fixed from the event's end."""
    if name not in layout.numbers:
        return pl.lit(0)
    codes = list(layout.numbers.values())[list(layout.numbers).index(name) :]
    return _number(-struct.calcsize("<" + "".join(codes)), codes[0])


def _number(offset: int, code: str) -> pl.Expr:
    data = pl.col("event").bin.slice(offset, struct.calcsize("<" + code))
    return data.bin.reinterpret(dtype=_TYPES[code])
