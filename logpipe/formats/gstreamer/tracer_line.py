"""One line of GStreamer's debug log, in any of the shapes it comes in."""

import re
from itertools import islice
from typing import NamedTuple

from logpipe.formats.common.lines import decode, without_prefix
from logpipe.formats.gstreamer.events import LONGEST_NS, NUMBERS, UNSET, Subject

CLOCK = r"[0-9]{1,7}:[0-9]{2}:[0-9]{2}\.[0-9]{9}"
INTEGER = r"[0-9]{1,20}"

# The time, the pid, the thread and the level. Android prints neither the second nor the last.
_HEADER = re.compile(
    rf"(?<![0-9])({CLOCK})\s+(?:([0-9]{{1,10}})\s+\w+\s+[A-Z]+\s+GST_TRACER|(?:0x)?[0-9a-fA-F]+)"
    r"\s+:0::?\s+([A-Za-z][\w-]*)(?=, |;)",
    re.ASCII,
)
# Strings are not quoted and can hold commas, so only the next key ends a value.
_KEY = re.compile(r", ([\w-]+)=\((\w+)\)", re.ASCII)
_NUMBER = re.compile(rf"({INTEGER})|({CLOCK})")
_LOAD = re.compile(r"-?(?:[0-9]{1,40}(?:[.,][0-9]+)?|nan|inf)")
# What is left of a record whose header or end was lost.
REMAINS = (
    r"GST_TRACER:?\s+(?:\S+ \S+ )?:0:"
    r"|[ _](?:time|ts|refcount|fps|bitrate|load)=\(\w+\)[0-9:.,]+;\s*$"
)
_REMAINS = re.compile(REMAINS)

# The fields that say what a record is about.
_NAMES: dict[str, tuple[str, ...]] = {
    "proctime": ("element",),
    "interlatency": ("from_pad", "to_pad"),
    "queuelevel": ("queue",),
    "cpuusage": ("number",),
    "latency": ("src-element", "src", "sink-element", "sink"),
    "element-latency": ("element", "src"),
    "element-reported-latency": ("element",),
    "thread-rusage": ("thread-id",),
    "proc-rusage": ("process-id",),
    "stats-buffer": ("pad-ix",),
    "new-element": ("ix", "name", "type"),
    "new-pad": ("ix", "parent-ix", "name"),
}


class Record(NamedTuple):
    process: int | None
    subject: Subject
    clock: int  # ns
    numbers: tuple[float, ...]  # as NUMBERS lists them


def parse(line: str) -> list[Record | None]:
    """The records in a line, with None for each that is damaged. Other output gives nothing."""
    if not (line.isascii() and line.isprintable()):
        line = decode(line.encode())
    found: list[Record | None] = []
    for piece in line.split("\r"):
        # Each header has one such mark, so the search can stop without going through the fields.
        headers = list(islice(_HEADER.finditer(piece), piece.count(":0:")))
        if not headers:
            found += [None] if _REMAINS.search(piece) else []
            continue
        # Two writers can meet in one line, and then the first may have lost its end.
        for header, following in zip(headers, [*headers[1:], None], strict=True):
            text = piece[header.end() : following.start() if following else None]
            clock, pid, name = header.groups()
            before = piece[: header.start()]
            before, prefix_pid = without_prefix(before) if before else (before, None)
            if before.strip() and clock[1] != ":":  # other text may have lent digits to the hours
                clock = ""
            found.append(_record(name, int(pid) if pid else prefix_pid, clock, text))
    return found


def nanoseconds(clock: str) -> int:
    hours, minutes, seconds = clock.split(":")
    if minutes == "99":
        return UNSET
    return (int(hours) * 60 + int(minutes)) * 60 * 10**9 + int(seconds.replace(".", ""))


def _record(name: str, process: int | None, clock: str, text: str) -> Record | None:
    text = text.rstrip(" \t\ufffd")
    if not text.endswith(";"):  # a cut number would still parse
        return None
    _, *parts = _KEY.split(text[:-1])
    fields = dict(zip(parts[::3], parts[2::3], strict=True))
    if name == "buffer" and "pad-ix" in fields:  # the stats tracer's, not GstShark's
        name = "stats-buffer"
    try:
        time = _number(fields.get("ts", clock) if name in NUMBERS else clock)
        if time >= LONGEST_NS:
            return None
        if name not in NUMBERS:
            return Record(process, Subject(name), time, ())
        if len(fields) * 3 != len(parts):
            return None
        keys = _NAMES.get(name, ("pad",))
        if name == "latency" and "src-element" not in fields and "sink-element" not in fields:
            keys = ("src", "sink")  # GStreamer 1.14
        subject = Subject(name, tuple([fields[key] for key in keys]))
        return Record(process, subject, time, tuple([_value(key, fields) for key in NUMBERS[name]]))
    except (KeyError, ValueError):
        return None


def _value(key: str, fields: dict[str, str]) -> float:
    if key != "load":
        return _number(fields[key])
    if not _LOAD.fullmatch(fields[key]):
        raise ValueError(fields[key])
    return float(fields[key].replace(",", "."))  # doubles follow the locale


def _number(text: str) -> int:
    if not (number := _NUMBER.fullmatch(text)):
        raise ValueError(text)
    return int(text) if number[1] else nanoseconds(text)
