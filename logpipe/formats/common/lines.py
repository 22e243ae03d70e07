"""The one line reader: it undoes what terminals, logcat, CI and pasting do to a log."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from logpipe.formats import limits
from logpipe.formats.api import File

ESCAPES = r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b\n]*\x07|\x1b\(B"
_ESCAPES = re.compile(ESCAPES)

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_DATE = r"(?:\d{4}-)?\d\d-\d\d"
_STAMP = rf"(?:{_DATE}[T ])?{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
_PREFIXES = (
    # logcat: threadtime, Android Studio, then time, brief and tag
    rf"{_STAMP} +(?P<threadtime>\d+) +\d+ [VDIWEFA] [^:]*:",
    rf"{_STAMP} +(?P<studio>\d+)-\d+ +\S+ +\S+ +[VDIWEFA](?: |$)",
    rf"{_STAMP} +(?P<old_studio>\d+)-\d+/\S+ [VDIWEFA]/[^:]*:",
    rf"(?:{_STAMP} )?[VDIWEF]/[^:(]*\( *(?P<brief>\d+)\):",
    r"[VDIWEF]/[\w.+-]+ *:(?= |$)",
    # iOS, then syslog and journalctl
    rf"{_STAMP} \S+\[(?P<ios>\d+):\d+\]",
    rf"[A-Z][a-z]{{2}} [ \d]\d {_CLOCK} \S+ [^\s\[]+\[(?P<syslog>\d+)\]:",
    # CI logs, docker logs -t, ts, serial terminals, the kernel's clock, docker compose
    rf"{_STAMP}(?: \d\d[OE]\+?| ->)?(?=\s|$)",
    rf"\[(?:[A-Z][a-z]{{2}} [A-Z][a-z]{{2}} [ \d]\d )?{_STAMP}(?: \d{{4}})?\]",
    rf"[A-Z][a-z]{{2}} [ \d]\d {_CLOCK}(?= |$)",
    r"\[ *\d+\.\d{3,9}(?: \d+\.\d+)?\]",
    r"[\w.-]+[-_]\d+ +\|(?= |$)",
)
_PREFIX = re.compile(f"(?:{'|'.join(_PREFIXES)}) ?", re.ASCII)
# Every prefix holds one of these. Each starts with a literal, which makes the search quick.
_SIGNS = [
    re.compile(sign) for sign in (r":\d\d:\d\d", r"\n(?:[VDIWEF]/|\[ *\d+\.\d{3}|[\w.-]++ ++\|)")
]
_FENCES = ("```", "~~~")


class Line(NamedTuple):
    number: int  # from 1, as an editor counts
    text: str  # without prefix, colour or trailing blanks; never empty
    pid: int | None  # the process, where a prefix names it
    whole: bool  # False for a last line with no line end, which may be cut anywhere


def decode(data: bytes) -> str:
    """Text without colour, byte-order marks or NULs. Invalid bytes become U+FFFD."""
    text = data.decode("utf-8", "replace").replace("\ufeff", "").replace("\0", "")
    return _ESCAPES.sub("", text) if "\x1b" in text else text


def read_lines(file: File) -> Iterator[Line]:
    """The file's lines, in bounded memory. A bare CR parts lines too, under one number."""
    number = 1
    with file.open() as stream:
        while block := stream.read(1 << 20):
            rest = stream.readline(limits.LINE_BYTES.most + 1)
            last_line = len(block) - block.rfind(b"\n") - 1 + len(rest)
            limits.LINE_BYTES.check(last_line, file.path, number + block.count(b"\n"))
            yield from split_lines(block + rest, number)
            number += block.count(b"\n") + 1


def split_lines(data: bytes, first_number: int = 1) -> Iterator[Line]:
    """The lines of some bytes, such as a file's head."""
    text = decode(data)
    rows = text.split("\n")
    last = first_number + len(rows) - 1
    # Most logs are clean, and a few searches of all the text cost less than a look at each line.
    prefixed = any(sign.search("\n" + text) for sign in _SIGNS)
    if prefixed or any(mark in text for mark in ("\r", "\ufffd", *_FENCES)):
        return _cleaned(enumerate(rows, first_number), last, prefixed)
    numbered = enumerate(map(str.rstrip, rows), first_number)
    return iter([Line(number, row, None, number < last) for number, row in numbered if row])


def _cleaned(rows: Iterable[tuple[int, str]], last: int, prefixed: bool) -> Iterator[Line]:
    for number, row in rows:
        rest, pid = without_prefix(row) if prefixed else (row, None)
        pieces = rest.split("\r")
        for index, piece in enumerate(pieces, 1):
            text = piece.strip("\ufffd").rstrip()
            if text and not text.startswith(_FENCES):
                yield Line(number, text, pid, number < last or index < len(pieces))


def without_prefix(row: str) -> tuple[str, int | None]:
    """A line without what logcat, CI or a terminal put before it, and the pid named there."""
    pid = None
    start = 0
    while prefix := _PREFIX.match(row, start):
        start = prefix.end()
        if prefix.lastgroup:
            pid = int(prefix[prefix.lastgroup][:18])
    return row[start:], pid
