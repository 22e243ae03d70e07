"""The rows of an Inspector table, with their numbers read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from logpipe.formats import limits
from logpipe.formats.api import File
from logpipe.formats.common.learnt_prefixes import Landmarks
from logpipe.formats.common.lines import read_lines
from logpipe.formats.common.spreadsheet import CsvTable, Numbers, boolean, read_tables

_LANDMARKS = Landmarks(
    "[│|] +[│|] event_block_name|╒═",
    others="event_block_name",
    long="[^│]*│(?:[^│]+│){11,16}",
)
_FIGURE = re.compile(r"(avg|min|max|p50|p90)(?:timescale)?(ns|us|ms|s|cycles|)")
_SAMPLE = re.compile(r"(?<![\w.])\d{1,15}(?:\.\d{1,20})?(?:e[+-]?\d\d?)?", re.ASCII)
_MS_PER_UNIT = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}


@dataclass
class InspectorEvent:
    line: int
    index: int | None
    block: str
    name: str
    figures: dict[str, float]  # avg, and perhaps min, max, p50 and p90
    samples: list[float]
    is_kernel: bool  # it ran inside the next delegate call
    backend: str


@dataclass
class EventTable:
    line: int
    unit: str  # of its figures: ms, cycles, or empty if the header names none
    events: list[InspectorEvent] = field(default_factory=list)
    bad_lines: list[int] = field(default_factory=list)


def read_event_tables(file: File) -> Iterator[EventTable]:
    lines = read_lines(file, _LANDMARKS)
    plain = (replace(line, text=line.text.replace("│", "|")) for line in lines)
    for table in read_tables(plain, ("eventblockname", "eventname")):
        limits.NAMES.check(len(table.rows), file.path)
        yield _events(file.path, table)


def _events(path: str, table: CsvTable) -> EventTable:
    columns = {named[1]: named for each in table.columns if (named := _FIGURE.fullmatch(each))}
    if "avg" not in columns:
        return EventTable(table.line, "")
    unit = columns["avg"][2]
    scale = _MS_PER_UNIT.get(unit, 1.0)
    found = EventTable(table.line, "ms" if unit in _MS_PER_UNIT else unit)
    rows = [(row, table.named(row)) for row in table.rows if len(row.cells) > 2]
    numbers = Numbers(
        path, ((row.line, cells[each[0]]) for row, cells in rows for each in columns.values())
    )
    for row, cells in rows:
        texts = {figure: cells[column[0]] for figure, column in columns.items()}
        if not "".join(texts.values()).strip("-=+: "):  # a rule, or more of the cells above
            if found.events and cells["eventname"].strip("-=+: "):
                found.events[-1].name += f" {cells['eventname']}"
            continue
        values = {figure: numbers.read(text, row.line) for figure, text in texts.items()}
        figures = {name: value * scale for name, value in values.items() if value is not None}
        fits = len(row.cells) >= len(table.columns) - 1 and not any(row.cells[len(table.columns) :])
        if not (fits and cells["eventname"] and _possible(figures)):
            found.bad_lines.append(row.line)
            continue
        index = next((cell for cell in row.cells[: table.columns.index("eventname")] if cell), "")
        event = InspectorEvent(
            row.line,
            int(index) if index.isdecimal() and len(index) < 10 else None,
            cells["eventblockname"],
            cells["eventname"],
            figures,
            [float(each) * scale for each in _SAMPLE.findall(cells.get("raw", ""))],
            bool(boolean(cells.get("isdelegatedop", ""))),
            re.sub("^(?:nan|None)$", "", cells.get("delegatebackendname", "")),
        )
        found.events.append(event)
    indexes = {event.index for event in found.events}
    if None not in indexes and len(indexes) == len(found.events):  # it may have been sorted
        found.events.sort(key=lambda event: event.index or 0)
    return found


def _possible(figures: dict[str, float]) -> bool:
    if "avg" not in figures:
        return False
    mean = figures["avg"]
    return 0 <= figures.get("min", mean) * 0.999 <= mean <= figures.get("max", mean) * 1.001
