"""Chrome-trace events, decoded one at a time, so that damage costs only the event it is in."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any, NamedTuple

from logpipe.formats import limits
from logpipe.formats.api import File
from logpipe.formats.common.lines import read_lines

_BEGINNING = re.compile(r'\{\s*+"(?:cat|pid|tid|dur|ts|ph|name|args)"\s*+:')
_STRING = re.compile(r'"(?:[^"\\]|\\.?)*+"?')
_BRACKET = re.compile(r"[\[\]{}]")
_BEFORE_NAME, _AFTER_NAME = '"name" :"', '","args" :'
_LINES_AT_ONCE = 1_000
_decode = json.JSONDecoder(strict=False).raw_decode


class Event(NamedTuple):
    line: int
    fields: dict[str, Any] | None  # None if it cannot be decoded
    ends_array: bool


def read_events(file: File) -> Iterator[Event]:
    """The file's events, whether it has one on each line, is indented or is all on one line."""
    for line, text in _pieces(file):
        _check_depth(text, file, line)
        try:
            fields, end = _decode(text)
        except ValueError:
            try:
                fields, end = _decode(text := _with_name_escaped(text))
            except ValueError:
                yield Event(line, None, False)
                continue
        yield Event(line, fields, text[end:].lstrip(", \t\n").startswith("]"))


def _pieces(file: File) -> Iterator[tuple[int, str]]:
    """The text from each event's opening brace up to the next event's, with its line."""
    lines = read_lines(file)
    text, inside = "", False  # `inside` says that `text` begins with an event
    numbers: list[int] = []  # of the lines of `text`
    while batch := list(islice(lines, _LINES_AT_ONCE)):
        searched = max(inside, text.rfind("\n", 0, -1))
        text += "".join(line.text.strip() + "\n" for line in batch)
        numbers += [line.number for line in batch]
        begin = row = 0
        for found in _BEGINNING.finditer(text, searched):
            if (
                text[max(0, found.start() - 12) : found.start()]
                .replace(" ", "")
                .endswith('"args":')
            ):
                continue
            if inside:
                yield numbers[row], text[begin : found.start()]
            row += text.count("\n", begin, found.start())
            begin, inside = found.start(), True
        if inside and len(text) - begin > limits.LINE_BYTES.most:  # other output follows it
            yield numbers[row], text[begin:]
            inside = False
        if not inside:  # only the last line can still turn out to begin an event
            begin, row = text.rfind("\n", 0, -1) + 1, len(numbers) - 1
        text, numbers = text[begin:], numbers[row:]
    if inside:
        yield numbers[0], text


def _check_depth(text: str, file: File, line: int) -> None:
    if text.count("{") + text.count("[") > limits.JSON_DEPTH.most:
        brackets = _BRACKET.finditer(_STRING.sub("", text))
        depths = accumulate(1 if each[0] in "[{" else -1 for each in brackets)
        for depth in depths:
            limits.JSON_DEPTH.check(depth, file.path, line)
            if depth == 0:
                return


def _with_name_escaped(text: str) -> str:
    """Old versions write a node's name as it is, quotes and backslashes included."""
    head, _, rest = text.partition(_BEFORE_NAME)
    name, _, tail = rest.partition(_AFTER_NAME)
    return f'{head}"name":{json.dumps(name)},"args":{tail}'
