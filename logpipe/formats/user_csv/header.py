"""Finds the header of a user's table, and which of its columns hold times."""

import csv
import re
import shlex
import unicodedata
from itertools import pairwise
from typing import NamedTuple

from logpipe.formats.api import File
from logpipe.formats.common.lines import split_lines
from logpipe.formats.common.spreadsheet import DELIMITERS, key

_UNITS = {
    "ns|nsecs?|nanos|nanoseconds?": 1e-6,
    "[uμ]s|[uμ]secs?|micros|microseconds?": 1e-3,
    "ms|msecs?|millis|milliseconds?": 1.0,
    "s|secs?|seconds?": 1e3,
}
_UNIT = "|".join(_UNITS)
# The unit ends the heading: `infer_us`, `Decode (ms)`, `total [s]`, `inferMs`, `time/ms`.
_HEADING = re.compile(
    rf"(?P<name>.*?)(?:(?:^|[\s_.:/(\[-]+)(?i:in[ _])?|(?<=[a-z0-9])(?=[A-Z][a-z]))"
    rf"(?P<unit>(?i:{_UNIT}))[)\]]?"
)
_RATE = re.compile(r"(?i)(?:^|[\s_.(\[-])per$|(?<=[a-z])(?-i:Per)$")
_CLOCK_WORDS = frozenset(
    [
        "t",
        "t0",
        "t1",
        "ts",
        "pts",
        "dts",
        "timestamp",
        "stamp",
        "clock",
        "epoch",
        "unix",
        "uptime",
        "monotonic",
        "at",
        "start",
        "started",
        "begin",
        "end",
        "ended",
    ]
)
_TIME_UNIT_IN_BYTES = re.compile(
    rb'(?:[_ (\[][mnu\xb5\xbc]?|\xb5|\xbc|[a-z][MNU])s(?:ec)?[)\]"]* *[,;\t|\r\n]'
)
_SUFFIXES = (".csv", ".tsv")
_LONGEST_HEADING = 200
HEADER_LINES = 20  # a title and blank rows may stand above it


class TimeColumn(NamedTuple):
    place: int
    heading: str
    name: str  # without its unit
    ms_per_unit: float | None

    @property
    def words(self) -> list[str]:
        return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower())

    @property
    def is_named_as_clock(self) -> bool:
        """Tell `t_ms` and `infer_start_us` from a stage such as `end_to_end_ms`."""
        words = [word for word in self.words if word != "time"]
        return bool(words) and words[-1] in _CLOCK_WORDS and "to" not in words


def columns_of(text: str, delimiter: str) -> list[TimeColumn]:
    cells = next(csv.reader([text.lstrip("# ")], delimiter=delimiter, skipinitialspace=True))
    return [_column(place, cell.strip()) for place, cell in enumerate(cells)]


def _column(place: int, heading: str) -> TimeColumn:
    text = unicodedata.normalize("NFKC", heading[:_LONGEST_HEADING])
    found = _HEADING.fullmatch(text)
    is_rate = found and (_RATE.search(found["name"]) or re.search(r"(?i)/\s*s(?:ec\w*)?\W?$", text))
    if not found or is_rate:
        return TimeColumn(place, heading, heading, None)
    scale = next(ms for unit, ms in _UNITS.items() if re.fullmatch(unit, found["unit"].lower()))
    return TimeColumn(place, heading, found["name"] or heading, scale)


def find_header(text: str, latency: str) -> tuple[str, list[TimeColumn], TimeColumn] | None:
    """Give the delimiter, the columns and the latency's column, if this line is the header."""
    wanted = key(latency)
    if not wanted or wanted not in key(text) or len(text) > csv.field_size_limit():
        return None
    for delimiter in sorted(DELIMITERS, key=text.count, reverse=True):
        columns = columns_of(text, delimiter)
        named = [each for each in columns if key(each.heading) == wanted]
        named = named or [each for each in columns if key(each.name) == wanted]
        if named:
            return delimiter, columns, named[0]
    return None


def may_be_table(file: File) -> bool:
    """Look cheaply for a table: by the file's name, or by a heading with a time unit at its top."""
    if file.name.lower().endswith(_SUFFIXES):
        return True
    return bool(_TIME_UNIT_IN_BYTES.search(file.head, 0, 400))


def skip_hint(file: File) -> str | None:
    """Show the flag that would have the file read, if it is a table of times."""
    if not may_be_table(file):
        return None
    lines = [line.text for line in split_lines(file.head)][: HEADER_LINES + 1]
    for text, below in pairwise(lines):
        delimiter = max(DELIMITERS, key=text.count)
        columns, cells = columns_of(text, delimiter), columns_of(below, delimiter)
        times = [
            each
            for each, cell in zip(columns, cells, strict=False)
            if each.ms_per_unit and not each.is_named_as_clock and cell.heading[:1].isdigit()
        ]
        if times and (len(columns) > 1 or file.name.lower().endswith(_SUFFIXES)):
            whole = [each for each in times if re.search("(?i)total|latency|e2e", each.name)]
            return (
                "it seems to be a table of timings. To read it, name the column of one whole "
                f"pass, as in --latency {shlex.quote((whole or times)[-1].heading)}."
            )
    return None
