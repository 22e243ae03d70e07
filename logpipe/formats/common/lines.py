"""The one line reader: it undoes what terminals, log collectors and pasting do to a log."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

from logpipe.formats import limits
from logpipe.formats.api import File
from logpipe.formats.common.learnt_prefixes import Landmarks, LearntPrefixes
from logpipe.formats.common.prefixes import UNNAMED, Stream, may_have_prefixes, split_prefix
from logpipe.formats.common.wrapping import rejoin

if TYPE_CHECKING:
    import polars as pl

ESCAPES = r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b\n]*\x07|\x1b\(B"
_ESCAPES = re.compile(ESCAPES)
_FENCES = ("```", "~~~")
_BLOCK_BYTES = 2 << 20  # a file of several blocks is searched with polars before it is read
_CONTINUATION = "    "  # Android Studio indents a message's further lines, and names no process


class Line(Struct, frozen=True, gc=False):
    number: int  # from 1, as an editor counts
    text: str  # without prefix, colour or trailing blanks; never empty
    stream: Stream
    whole: bool  # False for a last line with no line end, which may be cut anywhere


def decode(data: bytes) -> str:
    """Decode without colour, byte-order marks or NULs. Invalid bytes become U+FFFD."""
    text = data.decode("utf-8", "replace").replace("\ufeff", "").replace("\0", "")
    text = text.replace("\xa0", " ")  # text copied from a web page has no-break spaces
    return _ESCAPES.sub("", text) if "\x1b" in text else text


def read_lines(file: File, landmarks: Landmarks | None = None) -> Iterator[Line]:
    """Read a file's lines in bounded memory. A bare CR ends lines too, under one number.

    With `landmarks`, unfamiliar prefixes are removed as well as the well-known ones, wrapped lines
    are rejoined, and the lines of streams that hold no landmark may be left out.
    """
    if file.size <= _BLOCK_BYTES:
        return split_lines(file.read(), landmarks=landmarks)
    cleaner = _Cleaner(landmarks)
    if landmarks:
        streams = _survey(file, landmarks, cleaner)
        if UNNAMED not in streams:
            return _read_streams(file, streams, cleaner)
    return _read_all(file, cleaner)


def split_lines(data: bytes, *, landmarks: Landmarks | None = None) -> Iterator[Line]:
    """Read the lines of some bytes, such as a file's head."""
    text, cleaner = decode(data), _Cleaner(landmarks)
    cleaner.learn(text)
    return cleaner.split(text, 1)


def find_markers(data: bytes, markers: Collection[str]) -> set[str]:
    """Find which of some lower-case literals the bytes hold, in any case."""
    if len(data) > _BLOCK_BYTES and markers:
        rows = _rows(data.replace(b"\0", b""))
        rows = rows.filter(rows.str.contains(f"(?i-u){'|'.join(map(re.escape, markers))}"))
        found = rows.str.extract_many(list(markers), ascii_case_insensitive=True, overlapping=True)
        return {marker.lower() for marker in found.explode().drop_nulls().unique()}
    # Without their padding and digits, most lines of a log are repeats, and few are left to search.
    text = decode(data).lower()
    letters = "".join(set(_letters(text).split("\n")))
    return {marker for marker in markers if _marker_letters(marker) in letters and marker in text}


def _letters(text: str) -> str:
    return text.encode().translate(None, b" \t0123456789.%=-").decode()


_marker_letters = cache(_letters)


class _Cleaner:
    """Turns the rows of one file into lines, in order."""

    def __init__(self, landmarks: Landmarks | None) -> None:
        self._learnt = LearntPrefixes(landmarks) if landmarks else None
        self._long = landmarks.long if landmarks else None
        self._stream = UNNAMED
        self._number = 0

    def learn(self, text: str) -> None:
        if self._learnt is not None:
            self._learnt.learn(text)

    def split(self, text: str, first: int) -> Iterator[Line]:
        rows = text.split("\n")
        rows = rejoin(rows, self._long) if self._long else rows
        last = first + len(rows) - 1
        prefixed = bool(self._learnt) or may_have_prefixes(text)
        if prefixed or any(mark in text for mark in ("\r", "\ufffd", *_FENCES)):
            return self.clean(enumerate(rows, first), last, prefixed)
        numbered = enumerate(map(str.rstrip, rows), first)
        return iter([Line(number, row, UNNAMED, number < last) for number, row in numbered if row])

    def clean(self, rows: Iterable[tuple[int, str]], last: int, prefixed: bool) -> Iterator[Line]:
        """Clean numbered rows. The one numbered `last` has no line end."""
        learnt = self._learnt or None
        for number, row in rows:
            pieces = row.split("\r")
            for index, piece in enumerate(pieces, 1):
                text, stream = split_prefix(piece) if prefixed else (piece, UNNAMED)
                if learnt is not None:
                    text, stream = learnt.split(text, stream)
                if stream != self._stream and not self._continues(number, text, stream):
                    self._stream = stream
                self._number = number
                text = text.strip("\ufffd").rstrip()
                if text and not text.startswith(_FENCES):
                    yield Line(number, text, self._stream, number < last or index < len(pieces))

    def _continues(self, number: int, text: str, stream: Stream) -> bool:
        if number == self._number and stream == UNNAMED:
            return True
        same_origin = stream.pid is None and stream.origin == self._stream.origin
        return same_origin and text.startswith(_CONTINUATION)


def _blocks(file: File) -> Iterator[bytes]:
    """Cut the file at line ends, which may be bare CRs, and drop its NULs."""
    rest = b""
    with file.open() as stream:
        while block := stream.read(_BLOCK_BYTES):
            block = rest + block.replace(b"\0", b"")
            end = block.rfind(b"\n") + 1 or block.rfind(b"\r") + 1
            block, rest = block[:end], block[end:]
            limits.LINE_BYTES.check(len(rest), file.path)
            if block:
                yield block
    if rest:
        yield rest


def _read_all(file: File, cleaner: _Cleaner) -> Iterator[Line]:
    first = 1
    for data in _blocks(file):
        yield from cleaner.split(decode(data), first)
        first += data.count(b"\n")


def _rows(data: bytes) -> "pl.Series":
    """Split at line ends with polars, and remove colour."""
    import polars as pl

    marked = b"\n" + data  # polars guesses at compression from the first bytes
    try:
        frame = pl.read_lines(marked)
    except pl.exceptions.ComputeError:  # not UTF-8
        frame = pl.read_lines(marked.decode("utf-8", "replace").encode())
    rows = frame.to_series().slice(1)
    return rows.str.replace_all(ESCAPES, "") if b"\x1b" in data else rows


def _selected(rows: "pl.Series", wanted: "pl.Series") -> list[str]:
    return [row.replace("\ufeff", "") for row in rows.filter(wanted).to_list()]


def _survey(file: File, landmarks: Landmarks, cleaner: _Cleaner) -> set[Stream]:
    """Learn the file's prefixes, and find the streams that hold a landmark."""
    streams: set[Stream] = set()
    for data in _blocks(file):
        rows = _rows(data)
        found = _selected(rows, rows.str.contains(landmarks.any))
        cleaner.learn("\n".join(found))
        if UNNAMED not in streams:
            streams.update(split_prefix(row)[1] for row in found)
    return streams


def _read_streams(file: File, streams: set[Stream], cleaner: _Cleaner) -> Iterator[Line]:
    """Clean only the rows that mention one of the streams, or that may continue such a row."""
    names = [each.origin.split(" ")[-1] if each.pid is None else str(each.pid) for each in streams]
    first, last_wanted = 1, False
    for data in _blocks(file) if streams else ():
        rows = _rows(data)
        wanted = rows.str.contains_any(names)
        if last_wanted or wanted.any():
            indented = rows.str.starts_with(_CONTINUATION) & ~wanted
            wanted = wanted.set(indented, None).fill_null(strategy="forward").fill_null(last_wanted)
            last_wanted = wanted[-1]
            numbers = (first + index for index in wanted.arg_true())
            last = first + len(rows) - (not data.endswith((b"\n", b"\r")))
            numbered = zip(numbers, _selected(rows, wanted), strict=True)
            yield from cleaner.clean(numbered, last, prefixed=True)
        first += len(rows) - (not data.endswith(b"\n"))
