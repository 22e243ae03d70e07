"""The lines of a trace file: a number and a message each, kept in compact arrays."""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from logpipe.formats import limits
from logpipe.formats.api import File
from logpipe.formats.common.lines import Line, read_lines
from logpipe.model.problems import Code, Problem

Quantity = Literal["time", "memory"]

START = "start"
FILE_NAME = re.compile(r"(time|memory)_trace_([0-9]+)", re.IGNORECASE)

_STEP = re.compile(r"([a-z0-9][-_./a-z0-9]*):[ \t]+(F|CG|CD|AG)")
_POINT = re.compile(r"\s*([0-9]{1,20})(\s+)(\S.*)")
_DAMAGED_POINT = re.compile(r"^\s*\d+(?:\t|$)|: (?:F|CG|CD|AG)(?:\t|$)")
_UNTOUCHED = re.compile(rb"(?:[0-9]{1,12}\t[!-~][ -~]*+(?<! )\t\n)*+")
_BLOCK_BYTES = 1 << 20
_PAGE_KB = 4
_MOST_KB = 1 << 34  # 16 TiB


class Step(NamedTuple):
    """A message that the library wrote. The application's own have no layer and no code."""

    message: str
    layer: str = ""
    code: str = ""  # F, CG, CD or AG


@lru_cache(maxsize=4096)
def step_of(message: str) -> Step:
    found = _STEP.fullmatch(message)
    return Step(message, found[1], found[2]) if found else Step(message)


@dataclass
class Points:
    """One trace. The library held each point in 150 bytes, so at 20 it fits here too."""

    file: File
    values: "array[int]" = field(default_factory=lambda: array("q"))
    ids: "array[int]" = field(default_factory=lambda: array("I"))  # places in `steps`
    lines: "array[int]" = field(default_factory=lambda: array("q"))
    steps: list[Step] = field(default_factory=list)
    holes: set[int] = field(default_factory=set)  # points that follow something lost
    cut_at: int | None = None  # the line that stops in the middle
    other_text: bool = False  # the file holds more than points
    problems: list[Problem] = field(default_factory=list)
    _id_of: dict[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, values: Iterable[int], messages: Sequence[str], lines: Iterable[int]) -> None:
        for message in dict.fromkeys(messages):
            if message not in self._id_of:
                self._id_of[message] = len(self.steps)
                self.steps.append(step_of(message))
        limits.NAMES.check(len(self.steps), self.file.path)
        self.values.extend(values)
        self.ids.extend(map(self._id_of.__getitem__, messages))
        self.lines.extend(lines)

    def step(self, index: int) -> Step:
        return self.steps[self.ids[index]]

    @property
    def has_start(self) -> bool:
        return bool(self.steps) and self.steps[0].message == START

    @property
    def has_layers(self) -> bool:
        return any(step.layer for step in self.steps)

    @cached_property
    def quantity(self) -> Quantity:
        """Time starts at 0. Without a start, the name tells, or that memory comes in pages."""
        if self.has_start:
            return "memory" if self.values[0] else "time"
        if named := FILE_NAME.search(self.file.name):
            return "time" if named[1].lower() == "time" else "memory"
        return "memory" if _in_pages(self.values[:40]) else "time"

    def note(self, code: Code, message: str, line: int, count: int = 1) -> None:
        if self.problems and self.problems[-1].message == message:
            self.problems[-1].count += count
        else:
            self.problems.append(Problem(code, message, self.file.path, line, count))


def read_traces(file: File) -> list[Points]:
    """The traces in a file: one, unless several were pasted together."""
    if untouched := _read_untouched(file):
        return [untouched]
    return [part for part in _parted(parse(file, read_lines(file))) if part]


def _read_untouched(file: File) -> Points | None:
    """The quick way, for a file that is exactly as the library wrote it."""
    points = Points(file)
    with file.open() as stream:
        while block := stream.read(_BLOCK_BYTES):
            block += stream.readline(_BLOCK_BYTES)
            if not _UNTOUCHED.fullmatch(block):
                return None
            cells = block.decode("ascii").split("\t")
            messages = cells[1::2]
            lines = range(len(points) + 1, len(points) + 1 + len(messages))
            points.extend(map(int, cells[:-1:2]), messages, lines)
    if points.has_start and points.ids.count(0) == 1 and max(points.values) < _MOST_KB:
        return points
    return None


def parse(file: File, lines: Iterable[Line]) -> Points:
    """The points among some lines, whatever else lies around and between them."""
    points = Points(file)
    tabbed = False
    last: Line | None = None
    for line in lines:
        found = _POINT.fullmatch(line.text)
        message = found[3] if found else ""
        if message == START and not points.has_start and not points.has_layers:
            points = Points(file, other_text=points.other_text)
        if found and (message == START or step_of(message).layer):
            tabbed = "\t" in found[2]
        elif found and not (points and "\t" not in message and tabbed == ("\t" in found[2])):
            found = None  # other output that happens to begin with a number
        if not line.whole and (found or line.text.strip().isdigit()):
            points.cut_at = line.number
        elif found and (value := _value(found[1], points)) is not None:
            points.extend((value,), (message,), (line.number,))
            last = line
        elif points and (found or _DAMAGED_POINT.search(line.text)):
            points.holes.add(len(points))
            why = "a trace line cannot be read, so the interval around it was left out."
            points.note(Code.BAD_LINES, why, line.number)
        else:
            points.other_text = True
    if last and points.cut_at is None and _is_half_a_step(points):
        points.cut_at = last.number
        for column in (points.values, points.ids, points.lines):
            column.pop()
    return points


def _value(digits: str, points: Points) -> int | None:
    value = int(digits)
    if value >= 1 << 63:  # the clock was set back to before the start, and the count wrapped
        value -= 1 << 64
    if points.has_start and points.values[0]:
        return value if 0 <= value < _MOST_KB else None
    return value if abs(value) < 1 << 53 else None


def _is_half_a_step(points: Points) -> bool:
    """Whether the last line was cut, and an editor or a CI log then gave it a line end."""
    last = points.step(-1)
    return (
        not last.layer
        and points.ids.count(points.ids[-1]) == 1
        and (":" in last.message or "/" in last.message)
        and any(step.layer and step.message.startswith(last.message) for step in points.steps)
    )


def _in_pages(values: Sequence[int]) -> bool:
    return all(value > 0 and value % _PAGE_KB == 0 for value in values)


def _parted(points: Points) -> list[Points]:
    """Parts the points at each `start` that begins a trace: the application may say it too."""
    begins = [0]
    for index in range(1, len(points)):
        if points.step(index).message == START and _begins_trace(points, begins[-1], index):
            begins.append(index)
    if len(begins) == 1:
        return [points]
    limits.RUNS.check(len(begins), points.file.path)
    parts = []
    for begin, end in zip(begins, [*begins[1:], len(points)], strict=True):
        part = Points(points.file, other_text=points.other_text)
        messages = [points.steps[each].message for each in points.ids[begin:end]]
        part.extend(points.values[begin:end], messages, points.lines[begin:end])
        part.holes = {index - begin for index in range(begin, end) if index in points.holes}
        parts.append(part)
    parts[0].problems, parts[-1].cut_at = points.problems, points.cut_at
    return parts


def _begins_trace(points: Points, current: int, index: int) -> bool:
    values, ids = points.values, points.ids
    if values[index] == 0:
        return values[index - 1] > 0
    if index < current + 2 or ids[index + 1 : index + 2] != ids[current + 1 : current + 2]:
        return False
    if values[current] == 0:
        return _in_pages(values[index : index + 8])
    return values[index] < values[index - 1]
