"""The CSV reports: a summary in sections, or tables of layers."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from logpipe.formats.common import spreadsheet
from logpipe.formats.common.lines import Line
from logpipe.formats.common.spreadsheet import (
    CsvRow,
    CsvTable,
    Numbers,
    key,
    read_tables,
    split_rows,
)
from logpipe.formats.openvino.layers import STATUSES, CounterRow, LayerTable
from logpipe.formats.openvino.summary import ReportSummary, Section, SummaryEntry, summarise

LAYER_COLUMNS = ("layername", "execstatus", "realtimems")
_SECTIONS: dict[str, Section | None] = {
    "commandlineparameters": "options",
    "configurationsetup": "setup",
    "executionresults": "results",
    "grouplatencies": None,
}
_DELIMITER = re.compile(f"[{spreadsheet.DELIMITERS}]")
_HEADER = re.compile(r'"?layer', re.I)
_TWO_DECIMALS = re.compile(r"[.,]\d\d$")
_SORTED_TOTAL = re.compile(r"total time: ([\d.]{1,20}) (milli|micro)seconds", re.I | re.ASCII)
_RUINED = (
    "OpenVINO 2022.1 rounds the layer times of this report to nothing, so they were left out. "
    "Ingest the console output of -pc instead."
)

_NamedRows = list[tuple[CsvRow, dict[str, str]]]


def is_section(text: str) -> bool:
    return _heading(text) in _SECTIONS


def _heading(text: str) -> str:
    return key(_DELIMITER.split(text[:60], maxsplit=1)[0])


def read_summaries(path: str, lines: Sequence[Line]) -> list[ReportSummary]:
    starts = [index for index, line in enumerate(lines) if is_section(line.text)]
    found: list[tuple[int, list[SummaryEntry]]] = []
    previous = len(_SECTIONS)
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
        heading = _heading(lines[start].text)
        place = list(_SECTIONS).index(heading)
        if place < previous:  # the sections start over in reports that were joined
            found.append((lines[start].number, []))
        previous = place
        if section := _SECTIONS[heading]:
            found[-1][1].extend(_entries(section, lines[start + 1 : stop]))
    return [summary for line, entries in found if (summary := summarise(path, line, entries))]


def _entries(section: Section, lines: Sequence[Line]) -> list[SummaryEntry]:
    # No key holds a delimiter, so the first one met is the file's.
    delimiter = next((found[0] for line in lines if (found := _DELIMITER.search(line.text))), ";")
    rows = list(split_rows(lines, delimiter))
    # A last row with no line end is still whole if a delimiter closes its value, as in C++, or
    # if it has Python's two decimals.
    if rows and not rows[-1].whole and len(rows[-1].cells) < 3:
        python = all(len(row.cells) < 3 for row in rows)
        if not (python and len(rows) > 1 and _TWO_DECIMALS.search(rows[-1].cells[-1])):
            rows.pop()
    return [
        SummaryEntry(section, name, rest[0] if rest else "", line)
        for line, (name, *rest), _ in rows
    ]


def read_layer_tables(path: str, lines: Sequence[Line]) -> list[LayerTable]:
    tables = read_tables(lines, LAYER_COLUMNS)
    parts = [_rows_and_totals(table) for table in tables]
    numbers = Numbers(
        path,
        (
            (row.line, cells.get(column, ""))
            for rows, _ in parts
            for row, cells in rows
            for column in ("realtimems", "cputimems")
        ),
    )
    found = []
    shuffled = any(len(totals) > 1 for _, totals in parts)
    for table, (rows, totals) in zip(tables, parts, strict=True):
        if len(totals) > 1:
            found += _unshuffled(path, table, rows, totals, numbers)
        elif rows or not shuffled:
            found.append(_layers(path, table, rows, next(iter(totals), None), numbers))
    if found and found[-1].closed and not lines[-1].whole and _HEADER.match(lines[-1].text):
        found.append(LayerTable(path, lines[-1].number))  # cut within the next table's header
    return found


def _rows_and_totals(table: CsvTable) -> tuple[_NamedRows, list[CsvRow]]:
    """Separate the layers' rows from the totals, which sorting in a spreadsheet moves anywhere."""
    rows: _NamedRows = []
    totals: list[CsvRow] = []
    for row in table.rows:
        cells = table.named(_with_whole_name(table, row))
        is_total = cells["layername"].lower() == "total" and not cells["execstatus"]
        if is_total or row.cells[0].lower().startswith("total time:"):
            totals.append(row)
        elif not totals or _status(cells["execstatus"]):  # other text may follow a total
            rows.append((row, cells))
    return rows, totals


def _unshuffled(
    path: str, table: CsvTable, rows: _NamedRows, totals: list[CsvRow], numbers: Numbers
) -> list[LayerTable]:
    """Separate the rows of several requests' tables that were sorted into one."""
    dealt: dict[int, _NamedRows] = defaultdict(list)
    seen: Counter[str] = Counter()
    for row, cells in rows:
        dealt[seen[cells["layername"]] % len(totals)].append((row, cells))
        seen[cells["layername"]] += 1
    tables = [_layers(path, table, dealt[at], each, numbers) for at, each in enumerate(totals)]
    # Only the sum over all requests can still be checked.
    excess = sum((each.total_ms or each.sum_ms) - each.sum_ms for each in tables) / len(tables)
    for each in tables:
        each.total_ms = each.sum_ms + excess
    return tables


def _with_whole_name(table: CsvTable, row: CsvRow) -> CsvRow:
    """Names are not quoted, so one that holds the delimiter spills over: find its status."""
    if table.columns[:2] == ["layername", "execstatus"]:
        for index in range(len(row.cells) - 1, 1, -1):
            if _status(row.cells[index]):
                name = table.delimiter.join(row.cells[:index])
                return row._replace(cells=[name, *row.cells[index:]])
    return row


def _layers(
    path: str,
    table: CsvTable,
    rows: _NamedRows,
    total: CsvRow | None,
    numbers: Numbers,
) -> LayerTable:
    layers = LayerTable(path, table.line, closed=total is not None)
    # C++ heads its column of shares with a bare %, which leaves an empty key before the last.
    layers.by_time = "proportion" in table.columns or table.columns[6:] == ["", ""]
    for row, cells in rows:
        status, real = _status(cells["execstatus"]), cells["realtimems"]
        if not row.whole:
            continue
        real_ms = numbers.read(real, row.line)
        if status and real.count(":") == 2:
            layers.ruined = _RUINED
        elif not status or real_ms is None or real_ms < 0 or _spills(table, row, cells):
            if any(row.cells[1:]):
                layers.bad_lines.append(row.line)
            continue
        layers.python |= "." in cells["execstatus"]
        cpu_ms = numbers.read(cells.get("cputimems", ""), row.line)
        types = cells.get("layertype", ""), cells.get("exectype", "")
        layers.rows.append(CounterRow(cells["layername"], status, *types, real_ms, cpu_ms))
    if total and (printed := _SORTED_TOTAL.match(total.cells[0])):
        value = Numbers(path, ()).read(printed[1], total.line)
        layers.total_ms = value and value / (1000 if printed[2].lower() == "micro" else 1)
    elif total and total.whole:
        layers.total_ms = numbers.read(table.named(total)["realtimems"], total.line)
    return layers


def _spills(table: CsvTable, row: CsvRow, cells: dict[str, str]) -> bool:
    """Tell whether it has more cells than headings, as when a decimal comma splits a number."""
    return any(row.cells[len(table.columns) + cells["layername"].count(table.delimiter) :])


def _status(cell: str) -> str | None:
    status = cell.upper().removeprefix("STATUS.")
    return status if status in STATUSES else None
