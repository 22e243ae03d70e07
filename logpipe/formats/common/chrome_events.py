"""A streaming decoder for Chrome's JSON trace events, in any layout and in bounded memory.

msgspec decodes about a megabyte of events in one call. A block that it refuses is read again one
event at a time, so that damage costs only the event that it is in.
"""

import codecs
import json
import re
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, islice
from typing import Annotated, Generic, Literal, TypeVar

import msgspec

from logpipe.formats import limits
from logpipe.formats.api import File
from logpipe.formats.common.lines import read_lines

# Microseconds. These bounds keep the end of every span within 64 bits of nanoseconds.
Timestamp = Annotated[float, msgspec.Meta(gt=-9e15, lt=9e15)]
Duration = Annotated[float, msgspec.Meta(ge=0, lt=1e14)]

E = TypeVar("E", bound=msgspec.Struct)

BLOCK_BYTES = 1 << 20
_LOOK_AHEAD = 16 << 10  # characters left after a block, in case it was cut inside an event
_LINES_AT_ONCE = 5_000

_KEYS = "args|bind_id|bp|cat|cname|dur|id|id2|name|ph|pid|s|scope|sf|tdur|tid|ts|tts"
_EVENT_START = re.compile(rf'\{{\s*+"(?:{_KEYS})"\s*+:')
_BETWEEN_EVENTS = re.compile(rf"\}}(?=[\s,]*+{_EVENT_START.pattern})")
_SEPARATOR = re.compile(r"[\s,]*+")
_OUTER_BRACKET = re.compile(r"^ {0,2}\]|^\[\s*$", re.MULTILINE)
_PLAIN_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*[{\]]|\{\s*")')
_PART_OF_EVENT = re.compile(r'"(?:ph|dur)"\s*:')
_STRING = re.compile(r'"(?:[^"\\]|\\.?)*+"?')
_BRACKET = re.compile(r"[\[\]{}]")
_UNESCAPED_NAME = re.compile(r'(\{[^{}\n]*"name" :)"(.*?)"(,"args" :.*)')
_decode_leniently = json.JSONDecoder(strict=False).raw_decode


@dataclass
class EventBlock(Generic[E]):
    """Consecutive events of one array."""

    first_line: int
    last_line: int = 0
    events: list[E] = field(default_factory=list)
    bad_lines: list[int] = field(default_factory=list)  # of events that cannot be decoded
    # In an array's last block: whether its bracket follows, or it stops between or inside events.
    end: Literal["closed", "open", "cut"] | None = None


def read_events(file: File, event_type: type[E]) -> Iterator[EventBlock[E]]:
    """Yield the events of each array in the file. Text around the arrays is passed over."""
    decoder = _Decoder(file.path, event_type)
    text = ""
    for more in _text_blocks(file):
        text += more
        if boundary := _BETWEEN_EVENTS.search(text, max(0, len(text) - _LOOK_AHEAD)):
            text = yield from decoder.decode(text, boundary.end())
        elif len(text) > limits.LINE_BYTES.most:
            text = yield from decoder.decode(text, len(text) - len(more))
    # What follows the last event would keep the others from being decoded together.
    for boundary in deque(_BETWEEN_EVENTS.finditer(text), maxlen=1):
        text = yield from decoder.decode(text, boundary.end())
    yield from decoder.decode(text, len(text))
    yield from decoder.end_array("open")


def is_only_json(file: File) -> bool:
    """Tell whether the file begins and ends as JSON, and so is no log with JSON in it."""
    tail = file.read(max(0, file.size - 64)).rstrip()
    return bool(_PLAIN_JSON.match(file.read(0, 256))) and tail.endswith((b"]", b"}"))


def _text_blocks(file: File) -> Iterator[str]:
    """Yield the file's text, without line prefixes if it was pasted or printed in a log."""
    if _PLAIN_JSON.match(file.read(0, 256)):
        with file.open() as stream:
            blocks = iter(lambda: stream.read(BLOCK_BYTES), b"")
            yield from codecs.iterdecode(blocks, "utf-8-sig", "replace")
        return
    lines, number = read_lines(file), 1
    while batch := list(islice(lines, _LINES_AT_ONCE)):
        pieces = []
        for line in batch:
            pieces += ["\n" * (line.number - number), line.text]
            number = line.number
        yield "".join(pieces)


class _Decoder(Generic[E]):
    def __init__(self, path: str, event_type: type[E]) -> None:
        self._path = path
        # Not strict, because some producers quote their numbers.
        self._one = msgspec.json.Decoder(event_type, strict=False)
        self._many = msgspec.json.Decoder(list[event_type], strict=False)  # type: ignore[valid-type]
        self._block: EventBlock[E] | None = None  # None outside an array
        self._damaged_at: int | None = None  # the line, until the next event is found
        self._text, self._at, self._line = "", 0, 1

    def decode(self, text: str, stop: int) -> Generator[EventBlock[E], None, str]:
        """Decode the events that begin before `stop`, and return the text after them."""
        self._text, self._at = text, 0
        tried_together = False
        while self._move(_SEPARATOR.match(text, self._at).end()) < stop:  # type: ignore[union-attr]
            if self._block is None or self._damaged_at:
                yield from self._find_event(stop)
            elif text[self._at] == "]":
                yield from self.end_array("closed")
            elif not tried_together:
                tried_together = True
                self._take_all(self._block, stop)
            else:
                self._take_one(self._block)
        if self._block and self._block.events:
            yield self._block
            self._block = EventBlock(self._line, self._block.last_line)
        return text[self._at :]

    def end_array(self, end: Literal["closed", "open"]) -> Iterator[EventBlock[E]]:
        if block := self._block:
            block.end = "cut" if self._damaged_at and end == "open" else end
            block.last_line = self._damaged_at or block.last_line
            if self._damaged_at and end == "closed":
                block.bad_lines.append(self._damaged_at)
            yield block
        self._block = self._damaged_at = None

    def _move(self, to: int) -> int:
        self._line += self._text.count("\n", self._at, to)
        self._at = to
        return to

    def _take_all(self, block: EventBlock[E], stop: int) -> None:
        with suppress(msgspec.DecodeError, RecursionError):
            block.events += self._many.decode(f"[{self._text[self._at : stop]}]")
            self._move(stop)
            block.last_line = self._line

    def _take_one(self, block: EventBlock[E]) -> None:
        fields, end = self._object_at(self._at)
        if fields is None:
            self._damaged_at = self._line
            return
        try:
            # Encoding again turns NaN, which Python's json writes, into null.
            block.events.append(self._one.decode(msgspec.json.encode(fields)))
        except (msgspec.DecodeError, UnicodeEncodeError):
            block.bad_lines.append(self._line)
        self._move(end)
        block.last_line = self._line

    def _find_event(self, stop: int) -> Iterator[EventBlock[E]]:
        """Move to the next whole event, past a header, other output or a damaged event."""
        found = None
        for start in _EVENT_START.finditer(self._text, self._at):
            if start.start() >= stop:
                break
            fields, _ = self._object_at(start.start())
            if fields and ("ph" in fields or ("dur" in fields and "ts" in fields)):
                found = start.start()
                break
        until = stop if found is None else found
        if bracket := _OUTER_BRACKET.search(self._text, self._at, until):
            if self._line + self._text.count("\n", self._at, bracket.start()) == self._damaged_at:
                self._damaged_at = None  # no damage: the next array begins here
            yield from self.end_array("closed" if "]" in bracket[0] else "open")
            self._move(bracket.end())
        if self._block is None and (rest := _PART_OF_EVENT.search(self._text, self._at, until)):
            self._move(rest.start())  # the first event is damaged, or lacks its beginning
            self._damaged_at = self._damaged_at or self._line
        self._move(until)
        if found is not None:
            self._block = self._block or EventBlock(self._line)
            self._block.bad_lines += [self._damaged_at] if self._damaged_at else []
            self._damaged_at = None

    def _object_at(self, start: int) -> tuple[dict[str, object] | None, int]:
        """Decode the JSON object that begins at `start`, and say where it ends."""
        try:
            fields, end = _decode_leniently(self._text, start)
        except RecursionError:
            self._check_depth(start)
            raise
        except ValueError:
            return self._with_name_escaped(start)
        return fields if isinstance(fields, dict) else None, end

    def _with_name_escaped(self, start: int) -> tuple[dict[str, object] | None, int]:
        """Decode an event of ONNX Runtime 1.16, which does not escape quotes in names."""
        if found := _UNESCAPED_NAME.match(self._text, start, start + _LOOK_AHEAD):
            head = found[1] + json.dumps(found[2])
            with suppress(ValueError, RecursionError):
                fields, end = _decode_leniently(head + found[3])
                return fields, found.start(3) + end - len(head)
        return None, start

    def _check_depth(self, start: int) -> None:
        brackets = _BRACKET.finditer(_STRING.sub("", self._text[start:]))
        for depth in accumulate(1 if each[0] in "[{" else -1 for each in brackets):
            limits.JSON_DEPTH.check(depth, self._path, self._line)
