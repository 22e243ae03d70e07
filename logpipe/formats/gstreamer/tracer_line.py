"""The grammar of GStreamer's debug log: where the parts of each record lie in a line's shape.

A shape has 0 for every digit (see `line_shapes`), and is decoded so that a letter is a byte.
"""

import re
from array import array
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import compress, count
from operator import itemgetter
from typing import NamedTuple

from logpipe.formats.common.line_shapes import Mask, Number, digit_mask
from logpipe.formats.common.lines import ESCAPES, decode
from logpipe.formats.common.prefixes import UNNAMED, Stream, split_unfamiliar, stream_of
from logpipe.formats.gstreamer.records import RECORDS, Fields

_CLOCK = r"0{1,7}:00:00\.0{9}"
_MARK = re.compile(r"(?<=\s):0::?\s+([A-Za-z][\w-]*)(?=, |;)", re.ASCII)
# What stands before the mark: the time, the pid, the thread, the level and the category. Android
# prints only the first and the third, and an excerpt may have only the last.
_HEADER = re.compile(
    rf"(?<!0)(?P<clock>{_CLOCK})\s+(?:(?P<pid>0{{1,10}})\s+(?P<thread>\w+)\s+[A-Z]+\s+GST_TRACER"
    r"|(?P<android_thread>(?:0x)?[0a-fA-F]+))\s+\Z",
    re.ASCII,
)
_CATEGORY = re.compile(r"GST_TRACER:?\s+\Z", re.ASCII)
# Strings are not quoted and can hold commas, so only the next key ends a value.
_KEY = re.compile(r", ([\w-]+)=\(\w+\)", re.ASCII)
_END = re.compile(r";[ \t\x80-\xff]*(?:[\r\n]|\Z)")
_WHOLE_NUMBER = re.compile(rf"0{{1,20}}|{_CLOCK}")
_DECIMAL = re.compile(r"-?(?:0{1,40}(?:[.,]0{1,40})?|nan|inf)")  # doubles follow the locale
_DECIMALS = ("load", "frame_latency")
# What is left of a record whose header or end was lost.
_REMAINS = re.compile(
    r"GST_TRACER:?\s+(?:\S+ \S+ )?:0:|[ _](?:time|ts|refcount|fps|bitrate|load)=\(\w+\)[0:.,]+;\s*$"
)
_INVISIBLE = re.compile(ESCAPES)
_UNSET_DIGITS = 20
_NO_CLOCK = Number(0, "")
_NOTHING = slice(0, 0)


class RecordLayout(NamedTuple):
    """Where one record's parts lie in the line."""

    kind: str | None  # its name in RECORDS, or None if it is not read
    name: slice
    has_header: bool
    pid: slice
    thread: slice
    key: tuple[tuple[str, slice], ...]
    numbers: tuple[Number, ...]  # its time, and then those that RECORDS lists


class LineLayout(NamedTuple):
    """What a line of some shape holds."""

    records: tuple[RecordLayout, ...] = ()
    damaged: bool = False  # it holds the remains of a record, perhaps beside whole ones
    prefix: slice = _NOTHING  # all that stands before the first record
    mask: Mask = Mask()  # the digits that say whose records they are, and about what
    named: Callable[[bytes], Hashable] = len  # cuts from a line the bytes that say so
    signature: Hashable = None  # equal for layouts in which equal such bytes mean the same


def parse(shape: bytes) -> LineLayout:
    """Find the records in a line of this shape. Other output has none."""
    if b":0:" not in shape and b";" not in shape:
        return LineLayout()
    return _parse_short(shape) if len(shape) < 1024 else _LineParser(shape).layout()


@lru_cache(maxsize=8192)
def _parse_short(shape: bytes) -> LineLayout:
    return _LineParser(shape).layout()


def is_debug_line(shape: bytes) -> bool:
    """Say whether the line is the tracers' own, so that no other format need look at it."""
    return b"GST_TRACER" in shape and shape.find(b"\r", 0, -2) < 0


def source_of(prefix: bytes) -> Stream:
    """Say which host, container and process the text before a record names."""
    return stream_of(decode(prefix)) if prefix else UNNAMED


class _LineParser:
    def __init__(self, shape: bytes) -> None:
        self._shape = shape
        self._raw = self._text = shape.decode("latin-1")
        self._places: Sequence[int] = range(len(shape) + 1)  # in the line, of each letter of text
        if "\x1b" in self._raw:
            self._raw = _INVISIBLE.sub(lambda found: "\0" * len(found[0]), self._raw)
            self._text = self._raw.replace("\0", "")
            self._places = array("q", compress(count(), f"{self._raw}\n".encode("latin-1")))

    def layout(self) -> LineLayout:
        text = self._text
        headers = list(self._headers())
        if not headers:
            return LineLayout(damaged=_REMAINS.search(text) is not None)
        # Two writers can meet in one line, and then the first may have lost its end.
        stops = [start for start, _, _ in headers[1:]] + [len(text)]
        found = [self._record(*each, stop) for each, stop in zip(headers, stops, strict=True)]
        records = tuple(filter(None, found))
        prefix = slice(0, self._places[headers[0][0]])
        spans = [*_source_digits(self._shape[prefix])]
        for record in records:
            spans += [record.name, record.pid, record.thread, *(span for _, span in record.key)]
        mask = digit_mask(self._shape, spans)
        signature = self._shape[prefix], *((r.kind, *dict(r.key)) for r in records)
        damaged = len(records) < len(found)
        return LineLayout(records, damaged, prefix, mask, itemgetter(_NOTHING, *spans), signature)

    def _headers(self) -> Iterator[tuple[int, re.Match[str] | None, re.Match[str]]]:
        """Give where each record starts, its header if it has one, and its mark."""
        at = 0
        for mark in _MARK.finditer(self._text):
            if header := _HEADER.search(self._text, at, mark.start()):
                yield header.start(), header, mark
            elif category := _CATEGORY.search(self._text, at, mark.start()):
                yield category.end(), None, mark
            at = mark.end()

    def _record(
        self, start: int, header: re.Match[str] | None, mark: re.Match[str], stop: int
    ) -> RecordLayout | None:
        text = self._text
        end = _END.search(text, mark.end(), stop)
        if not end or "\r" in text[mark.end() : end.start()]:  # a cut number would still parse
            return None
        keys = list(_KEY.finditer(text, mark.end(), end.start()))
        ends = [key.start() for key in keys[1:]] + [end.start()]
        spans = {key[1]: (key.end(), until) for key, until in zip(keys, ends, strict=False)}
        kind = "stats-buffer" if mark[1] == "buffer" and "pad-ix" in spans else mark[1]
        if kind not in RECORDS:
            keys, spans = [], {}
        fields = RECORDS.get(kind, Fields(()))
        if len(spans) < len(keys) or not spans.keys() >= {*fields.key, *fields.numbers}:
            return None

        time: Number | None = _NO_CLOCK
        if "ts" in spans and spans["ts"][1] - spans["ts"][0] != _UNSET_DIGITS:
            time = self._number("ts", *spans["ts"])
        elif header and self._clock_is_whole(header):
            time = self._number("clock", *header.span("clock"))
        elif header:
            return None
        numbers = [time, *(self._number(name, *spans[name]) for name in fields.numbers)]
        if None in numbers:
            return None
        named = [name for name in (*fields.key, *fields.optional_key) if name in spans]
        thread = header and header.span("thread" if header["thread"] else "android_thread")
        return RecordLayout(
            kind if kind in RECORDS else None,
            self._span(*mark.span(1)),
            header is not None,
            self._span(*header.span("pid")) if header else _NOTHING,
            self._span(*thread) if thread else _NOTHING,
            tuple([(name, self._span(*spans[name])) for name in named]),
            tuple(filter(None, numbers)),
        )

    def _clock_is_whole(self, header: re.Match[str]) -> bool:
        """Other text that stands right before it may have lent digits to the hours."""
        if header["clock"][1] == ":":
            return True
        before = self._text[self._text.rfind("\r", 0, header.start()) + 1 : header.start()]
        return not split_unfamiliar(decode(before.replace("0", "1").encode("latin-1")))[0].strip()

    def _number(self, name: str, start: int, stop: int) -> Number | None:
        if not (_DECIMAL if name in _DECIMALS else _WHOLE_NUMBER).fullmatch(
            self._text, start, stop
        ):
            return None
        span = self._span(start, stop)
        return Number(span.start, self._raw[span])

    def _span(self, start: int, stop: int) -> slice:
        return slice(self._places[start], self._places[stop - 1] + 1) if start < stop else _NOTHING


@lru_cache(maxsize=1024)
def _source_digits(prefix: bytes) -> tuple[slice, ...]:
    """Find the numbers in a prefix that name the source, and not the time, by changing each."""
    ones = prefix[:512].replace(b"0", b"1")  # unlike 0, it makes a valid date
    source = source_of(ones)
    return tuple(
        slice(*digits.span())
        for digits in re.finditer(b"1+", ones)
        if source_of(ones[: digits.end() - 1] + b"2" + ones[digits.end() :]) != source
    )
