"""The fast path for text logs: lines that differ from a known good one only in their numbers.

A line is `clock constant tail`. The constant part (pid, thread, colours, record, names) takes few
values, so the plain parser reads one line of each. polars checks and cuts only clocks and tails.
"""

import re
from dataclasses import dataclass

import polars as pl

from logpipe.formats.gstreamer import tracer_line
from logpipe.formats.gstreamer.events import NUMBERS
from logpipe.formats.gstreamer.tracer_line import CLOCK, INTEGER, Record

_MARK = ":0::"
_TAG_BYTES = 22  # enough for a colour code and the start of a record
_TEXT = pl.col("text")


@dataclass(frozen=True)
class Shape:
    record: str
    start: str  # of the record
    tail: str  # its fields from the first that varies, without their values
    naming: tuple[str, ...] = ()  # those among them that say what it is about

    @property
    def fields(self) -> dict[str, str]:
        return {field.partition("=")[0]: field for field in self.tail.split()}

    @property
    def pattern(self) -> str:
        """For the tail, from its first value."""
        values = [
            r"[\w+ -]*" if name == "flags" else CLOCK if "(string)" in field else INTEGER
            for name, field in self.fields.items()
        ]
        keys = ["", *(f", {re.escape(field)}" for field in list(self.fields.values())[1:])]
        return "^" + "".join(key + value for key, value in zip(keys, values, strict=True)) + ";$"


_RUSAGE = "ts=(guint64) average-cpuload=(uint) current-cpuload=(uint) time=(guint64)"
_SHAPES = (
    Shape("proctime", "proctime,", "time=(string)"),
    Shape("interlatency", "interlatency,", "time=(string)"),
    Shape("scheduletime", "scheduletime,", "time=(string)"),
    Shape(
        "buffer",
        "buffer, pad=",
        "pts=(string) dts=(string) duration=(string) offset=(guint64) offset_end=(guint64) "
        "size=(guint64) flags=(string) refcount=(uint)",
    ),
    Shape(
        "queuelevel",
        "queuelevel,",
        "size_bytes=(uint) max_size_bytes=(uint) size_buffers=(uint) max_size_buffers=(uint) "
        "size_time=(string) max_size_time=(string)",
    ),
    Shape("latency", "latency,", "time=(guint64) ts=(guint64)"),
    Shape("element-latency", "element-latency,", "time=(guint64) ts=(guint64)"),
    Shape("thread-rusage", "thread-rusage,", _RUSAGE),
    Shape("proc-rusage", "proc-rusage,", _RUSAGE),
    Shape(
        "stats-buffer",
        "buffer, thread",
        "ts=(guint64) pad-ix=(uint) element-ix=(uint) peer-pad-ix=(uint) peer-element-ix=(uint) "
        "buffer-size=(uint) have-buffer-pts=(boolean) buffer-pts=(guint64) "
        "have-buffer-dts=(boolean) buffer-dts=(guint64) have-buffer-duration=(boolean) "
        "buffer-duration=(guint64) buffer-flags=(GstBufferFlags)",
        naming=("pad-ix",),
    ),
)


def parse(lines: pl.DataFrame) -> tuple[list[tuple[pl.DataFrame, dict[int, Record]]], pl.DataFrame]:
    """The regular lines, shape by shape, and then all the others.

    A frame has `line`, `like`, `clock` and the record's numbers. `like` is the first line with the
    same constant part, and the record of each such line comes with the frame.
    """
    after_mark = _TEXT.str.find(_MARK, literal=True) + len(_MARK)
    tags = lines.select(_TEXT.cast(pl.Binary).bin.slice(after_mark, _TAG_BYTES)).to_series()
    distinct = tags.drop_nulls().unique()
    shapes = tags.replace_strict(
        distinct, [_shape_of(tag) for tag in distinct], default=None, return_dtype=pl.UInt8
    )
    parsed, others = [], [lines.clear()]
    for (index,), rows in (
        lines.with_columns(shape=shapes)
        .partition_by("shape", as_dict=True, include_key=False)
        .items()
    ):
        if index is not None:
            frame, records = _parse_shape(_SHAPES[index], rows)
            parsed += [(frame, records)] if records else []
            if len(frame) == len(rows):
                continue
            rows = rows.join(frame, on="line", how="anti")
        others.append(rows)
    return parsed, pl.concat(others).sort("line")


def _shape_of(tag: bytes) -> int | None:
    start = tag.decode("ascii", "replace").partition(" ")[2]
    return next((n for n, shape in enumerate(_SHAPES) if start.startswith(shape.start)), None)


def _parse_shape(shape: Shape, rows: pl.DataFrame) -> tuple[pl.DataFrame, dict[int, Record]]:
    marker = f", {next(iter(shape.fields.values()))}"
    raw, blank, cut = _TEXT.cast(pl.Binary), pl.col("blank"), pl.col("cut")
    rows = (
        rows.with_columns(
            blank=_TEXT.str.find(" ", literal=True).cast(pl.Int64),
            cut=_TEXT.str.find(marker, literal=True).cast(pl.Int64),
        )
        .with_columns(
            stamp=raw.bin.head(blank).cast(pl.String),
            constant=raw.bin.slice(blank, (cut - blank).clip(lower_bound=0)),
            tail=raw.bin.slice(cut + len(marker)).cast(pl.String),
        )
        .filter(
            pl.col("stamp").str.contains(f"^{CLOCK}$"), pl.col("tail").str.contains(shape.pattern)
        )
    )
    values = _values(shape, rows["tail"])
    frame = rows.select(
        "line",
        like=pl.col("line").first().over("constant", *(values[name] for name in shape.naming)),
        clock=values["ts"] if "ts" in values else _nanoseconds(rows["stamp"]),
        **{name: values[name] for name in NUMBERS[shape.record]},
    )
    records = {}
    firsts = frame.select("line", "like", "clock", text=rows["text"]).filter(line=pl.col("like"))
    for line, _, clock, text in firsts.iter_rows():
        match tracer_line.parse(text):
            case [Record() as record] if (record.subject.record, record.clock) == (
                shape.record,
                clock,
            ):
                records[line] = record
    usable = pl.col("clock") < 2**53
    if len(records) < len(firsts):
        usable &= pl.col("like").is_in(list(records))
    return frame.filter(usable), records


def _values(shape: Shape, tails: pl.Series) -> dict[str, pl.Series]:
    """The fields that are needed, from tails that fit the shape."""
    fields = shape.fields
    needed = {"ts", *shape.naming, *NUMBERS[shape.record]}
    last = max(index for index, name in enumerate(fields) if name in needed)
    cells = tails.str.split_exact(",", last).struct.unnest() if last else tails.to_frame()
    values = {}
    for index, (cell, (name, field)) in enumerate(zip(cells, fields.items(), strict=False)):
        if name in needed:
            cell = cell.str.strip_prefix(f" {field}") if index else cell
            cell = cell.str.strip_suffix(";") if index == len(fields) - 1 else cell
            values[name] = _nanoseconds(cell) if "(string)" in field else cell.cast(pl.Float64)
    return values


def _nanoseconds(clocks: pl.Series) -> pl.Series:
    """A chunk holds few different whole seconds, so those are looked up."""
    seconds = clocks.str.head(-9)
    distinct = seconds.unique()
    wholes = [float(tracer_line.nanoseconds(f"{each}000000000")) for each in distinct]
    whole = seconds.replace_strict(distinct, wholes, return_dtype=pl.Float64)
    return whole.cast(pl.Float64) + clocks.str.tail(9).cast(pl.UInt32)
