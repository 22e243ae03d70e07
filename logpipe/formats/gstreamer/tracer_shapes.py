"""The fast path for text logs: lines that differ from a known good one only in their numbers.

A line is `clock constant tail`. The constant part (pid, thread, colours, record, names) takes few
values, so the plain parser reads one line of each. polars checks and cuts only clocks and tails.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from logpipe.formats.gstreamer import tracer_line
from logpipe.formats.gstreamer.events import LONGEST_NS, NUMBERS, UNSET
from logpipe.formats.gstreamer.tracer_line import CLOCK, INTEGER, Record

_SAMPLE_LINES = 1000
_CLOCK_FIRST = re.compile(f"{CLOCK} ")
_UNDER_A_MINUTE = "(string)0:00:"
_TEXT, _TAIL = pl.col("text"), pl.col("tail")


@dataclass(frozen=True)
class Shape:
    """How some records end: their fields from the first that varies, without the values."""

    records: tuple[str, ...]
    ending: str
    naming: tuple[str, ...] = ()  # those among the fields that say what a record is about

    @cached_property
    def fields(self) -> dict[str, str]:
        return {field.partition("=")[0]: field for field in self.ending.split()}

    @cached_property
    def marker(self) -> str:
        return f", {self.ending.split()[0]}"

    @cached_property
    def pattern(self) -> str:
        """For the tail, which is all that follows the marker."""
        fields = [re.escape(field) + _value_pattern(field) for field in self.fields.values()]
        return ", ".join(["", *fields]).removeprefix(f", {re.escape(self.marker[2:])}") + ";$"

    @cached_property
    def needed(self) -> list[str]:
        wanted = {"ts", *self.naming, *NUMBERS[self.records[0]]}
        return [name for name in self.fields if name in wanted]

    @cached_property
    def cells(self) -> pl.Expr:
        """Cuts a tail that fits the pattern into a column per field, as far as they are needed."""
        names = list(self.fields)[: list(self.fields).index(self.needed[-1]) + 1]
        if len(self.fields) == 1:
            return _TAIL.alias(names[0])
        return (
            _TAIL.str.split_exact(",", len(names) - 1).struct.rename_fields(names).struct.unnest()
        )

    @cached_property
    def values(self) -> dict[str, pl.Expr]:
        first, last = next(iter(self.fields)), next(reversed(self.fields))
        values = {}
        for name in self.needed:
            cell, field = pl.col(name), self.fields[name]
            cell = cell if name == first else cell.str.strip_prefix(f" {field}")
            values[name] = _value(field, cell.str.strip_suffix(";") if name == last else cell)
        return values


_SHAPES = (
    Shape(("proctime", "interlatency", "scheduletime"), f"time={_UNDER_A_MINUTE}"),
    Shape(("latency", "element-latency"), "time=(guint64) ts=(guint64)"),
    Shape(("framerate",), "fps=(uint)"),
    Shape(("bitrate",), "bitrate=(guint64)"),
    Shape(
        ("buffer",),
        "pts=(string) dts=(string) duration=(string) offset=(guint64) offset_end=(guint64) "
        "size=(guint64) flags=(string) refcount=(uint)",
    ),
    Shape(
        ("queuelevel",),
        "size_bytes=(uint) max_size_bytes=(uint) size_buffers=(uint) max_size_buffers=(uint) "
        "size_time=(string) max_size_time=(string)",
    ),
    Shape(
        ("thread-rusage", "proc-rusage"),
        "ts=(guint64) average-cpuload=(uint) current-cpuload=(uint) time=(guint64)",
    ),
    Shape(
        ("stats-buffer",),
        "ts=(guint64) pad-ix=(uint) element-ix=(uint) peer-pad-ix=(uint) peer-element-ix=(uint) "
        "buffer-size=(uint) have-buffer-pts=(boolean) buffer-pts=(guint64) "
        "have-buffer-dts=(boolean) buffer-dts=(guint64) have-buffer-duration=(boolean) "
        "buffer-duration=(guint64) buffer-flags=(GstBufferFlags)",
        naming=("pad-ix",),
    ),
)

Regular = tuple[pl.DataFrame, dict[int, Record]]


def parse(lines: pl.DataFrame) -> tuple[list[Regular], pl.DataFrame]:
    """The regular lines, shape by shape, and then all the others.

    A frame has `line`, `like`, `clock` and the record's numbers. `like` is the first line with the
    same constant part, and the record of each such line comes with the frame.
    """
    # The step is odd, so that it does not keep time with a pipeline's cycle of records.
    sample = lines["text"].gather_every(len(lines) // _SAMPLE_LINES | 1)
    clock = next(filter(None, map(_CLOCK_FIRST.match, sample)), None)
    seen = "\n".join(sample)
    shapes = [s for s in _SHAPES if re.search(re.escape(s.marker) + s.pattern, seen, re.MULTILINE)]
    if not clock or not shapes:
        return [], lines
    width = clock.end() - 1
    stamp = rf"^[0-9]{{{width - 16}}}:[0-9]{{2}}:[0-9]{{2}}\.[0-9]{{9}} "
    # Core records have a time of their own, which spares reading the line's.
    time = pl.lit(0.0) if all("ts" in s.fields for s in shapes) else _nanoseconds(_TEXT, width)
    lines = lines.with_columns(clock=pl.when(_TEXT.str.contains(stamp)).then(time))
    found = []
    for shape in sorted(shapes, key=lambda shape: -seen.count(shape.marker)):
        frame, records = _take(shape, lines, width)
        if records:
            found.append((frame, records))
            lines = lines.filter(~pl.col("line").is_in(frame["line"].implode()))
    return found, lines.drop("clock")


def _take(shape: Shape, lines: pl.DataFrame, width: int) -> Regular:
    """The lines that have this shape, after a clock that is `width` long."""
    cut, clock = pl.col("cut"), pl.col("clock")
    constant = [_TEXT.str.slice(width, cut - width), *shape.naming]
    frame = (
        lines.with_columns(cut=_TEXT.str.find(shape.marker, literal=True).cast(pl.Int64))
        .filter(cut > width, clock.is_not_null())
        .with_columns(tail=_TEXT.str.slice(cut + len(shape.marker)))
        .filter(_TAIL.str.contains(f"^{shape.pattern}"))
        .with_columns(shape.cells)
        .with_columns(**shape.values)
        .select(
            "text",
            "line",
            pl.col("line").first().over(constant).alias("like"),
            pl.col("ts" if "ts" in shape.fields else "clock").alias("clock"),
            *NUMBERS[shape.records[0]],
        )
    )
    records = {}
    firsts = frame.filter(line=pl.col("like"))
    for text, line, _, time, *_ in firsts.iter_rows():
        match tracer_line.parse(text):
            case [Record() as one] if one.subject.record in shape.records and one.clock == time:
                records[line] = one
    if len(records) < len(firsts) or not (frame["clock"] < LONGEST_NS).all():
        frame = frame.filter(pl.col("like").is_in(list(records)), clock < LONGEST_NS)
    return frame.drop("text"), records


def _value_pattern(field: str) -> str:
    if field.endswith(_UNDER_A_MINUTE):
        return r"[0-9]{2}\.[0-9]{9}"
    if field == "flags=(string)":
        return "[a-zA-Z0-9_+ -]*"  # `\w` takes in all of Unicode, and twice the time
    return CLOCK if field.endswith("(string)") else INTEGER


def _value(field: str, cell: pl.Expr) -> pl.Expr:
    if field.endswith(_UNDER_A_MINUTE):
        return (cell.cast(pl.Float64) * 1e9).round()
    if field.endswith("(string)"):
        return _nanoseconds(cell)
    return cell.cast(pl.Float64)


def _nanoseconds(text: pl.Expr, end: int = 0) -> pl.Expr:
    """The H:MM:SS.nnnnnnnnn that is all of `text`, or its first `end` characters."""
    parts = text.str.head(end - 16), text.str.slice(end - 15, 2), text.str.slice(end - 12, 12)
    hours, minutes, seconds = (part.cast(pl.Float64, strict=False) for part in parts)
    total = (hours * 60 + minutes) * 60e9 + (seconds * 1e9).round()
    return pl.when(minutes == 99).then(float(UNSET)).otherwise(total)
