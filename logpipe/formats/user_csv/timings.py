"""A table's rows as passes: one column is the latency, and the other times are its stages."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from logpipe.formats import limits
from logpipe.formats.api import File, ParseContext
from logpipe.formats.common.lines import Line
from logpipe.formats.common.prefixes import UNNAMED
from logpipe.formats.common.spreadsheet import CsvRow, Numbers, split_rows
from logpipe.formats.tally import Tally
from logpipe.formats.user_csv.header import HEADER_LINES, TimeColumn, find_header
from logpipe.model.problems import Code, InputRejected
from logpipe.model.runs import Run
from logpipe.model.samples import Floats
from logpipe.model.series import Series
from logpipe.text import listed

SOURCE = "csv"

_SUMMARY = re.compile(r"(?i)(?:mean|average|avg|total|sum|median|min|max|std\w*|p\d\d):?")
_NOT_MEASURED = ("", "-", "nan", "na", "n/a", "null", "none")
_LONGEST_ROW = 100_000
_ROUNDING = 1.02  # by which the stages may add up to more than their pass


@dataclass
class _TimingTable:
    line: int
    delimiter: str
    columns: list[TimeColumn]
    latency: TimeColumn
    lines: list[Line] = field(default_factory=list)


def read(context: ParseContext) -> None:
    """Add a run for each header that has the column, as when a program appends to its file."""
    if not (latency := context.option("latency")):
        return
    file = context.files[0]
    tables: list[_TimingTable] = []
    for line in _lines(file):
        is_row = tables and line.text[0].isdigit()
        if not is_row and (header := find_header(line.text, latency)):
            if not tables:  # only now is it known to be no unrelated CSV file
                Tally(limits.TABLE_ROWS, "\n").check(file)
            tables.append(_TimingTable(line.number, *header))
        elif tables:
            tables[-1].lines.append(line)
            limits.TABLE_ROWS.check(line.number, file.path)
        elif line.number > HEADER_LINES:
            return
    for table in tables:
        if table.lines:
            _add_run(context, table)


def _lines(file: File) -> Iterator[Line]:
    """Read lines with no prefix removed, since a row may well begin with a date."""
    with io.TextIOWrapper(file.open(), "utf-8-sig", "replace") as stream:
        for number, text in enumerate(iter(lambda: stream.readline(_LONGEST_ROW), ""), 1):
            if text.strip() and not text.startswith("```"):
                yield Line(number, text.rstrip("\n"), UNNAMED, text.endswith("\n"))


def _add_run(context: ParseContext, table: _TimingTable) -> None:
    path, latency = context.files[0].path, table.latency
    if not latency.ms_per_unit:
        message = (
            f"the column {latency.heading!r} names no unit. "
            f"Put one in its heading, as in {latency.heading + '_ms'!r}: ns, us, ms or s."
        )
        raise InputRejected(Code.AMBIGUOUS, message, path, table.line)
    run = context.new_run(SOURCE, table.line)
    rows = _data_rows(run, table)
    times = _read_times(run, path, rows, [each for each in table.columns if each.ms_per_unit])
    is_pass = times[latency] >= 0
    if not is_pass.all():
        message = f"rows that have no {latency.heading} were left out."
        lost = np.flatnonzero(~is_pass)
        run.note(Code.BAD_LINES, message, line=rows[lost[0]].line, count=len(lost))
    times = {column: values[is_pass] for column, values in times.items()}
    whole = times.pop(latency)
    if not len(whole):
        return
    clocks = [column for column, values in times.items() if _is_clock(column, values, whole)]
    ends = _end_times(clocks, times, whole)
    run.add(Series("path", latency.name, "latency", "ms", samples=context.sink.put(ends, whole)))
    stages = {column: values for column, values in times.items() if column not in clocks}
    for position, (column, values) in enumerate(stages.items()):
        if (values < 0).any():
            message = f"negative times in {column.heading} were left out."
            run.note(Code.BAD_VALUES, message, count=int((values < 0).sum()))
        if (ran := values >= 0).any():
            series = run.add(Series("layer", column.name, "time", "ms", position=position))
            series.samples, series.additive = context.sink.put(ends[ran], values[ran]), True
            series.per_pass = None if ran.all() else float(values[ran].sum()) / len(whole)
    if guessed := [each.heading for each in clocks if not each.is_named_as_clock]:
        message = f"{listed(guessed, 5)} counts up like a clock, so it is no stage."
        run.note(Code.ASSUMED, message)
    if sum(np.nansum(values) for values in stages.values()) > _ROUNDING * whole.sum():
        message = (
            f"the stages add up to more than {latency.heading}, so some overlap or hold others. "
            "Their shares are of that sum."
        )
        run.note(Code.ASSUMED, message)


def _data_rows(run: Run, table: _TimingTable) -> list[CsvRow]:
    """Leave out comments, a spreadsheet's summary rows, and rows with too few or too many cells."""
    headed = max(each.place for each in table.columns if each.heading)
    timed = max(each.place for each in table.columns if each.ms_per_unit)
    rows: list[CsvRow] = []
    for row in split_rows(table.lines, table.delimiter):
        cells = row.cells
        if cells[0].startswith("#") or _SUMMARY.fullmatch(cells[0]):
            run.note(Code.IGNORED, "comments and summary rows are not passes.", line=row.line)
        elif not row.whole and len(cells) <= timed:
            run.cut_short("the last row is cut, and was left out.", line=row.line)
        elif len(cells) <= timed or any(cells[max(headed + 1, len(table.columns)) :]):
            message = "a row does not have the header's columns, and was left out."
            run.note(Code.BAD_LINES, message, line=row.line)
        elif not row.whole and len(cells) == timed + 1 and _is_cut(cells[-1], rows, timed):
            run.cut_short("the last row is cut, and was left out.", line=row.line)
        else:
            rows.append(row)
    return rows


def _is_cut(cell: str, rows: Sequence[CsvRow], place: int) -> bool:
    """Tell whether a number with no line end after it has fewer digits than all those above it."""
    above = [row.cells[place] for row in rows[-100:]]
    return bool(above) and _digits(cell) < min(map(_digits, above))


def _digits(cell: str) -> tuple[int, int]:
    whole, *decimals = re.split("[.,]", cell)
    return len("".join(decimals)), len(whole) if not decimals else 0


def _read_times(
    run: Run, path: str, rows: Sequence[CsvRow], columns: Sequence[TimeColumn]
) -> dict[TimeColumn, Floats]:
    """Read each column in ms, with NaN where a cell holds no number."""
    cells = {row.cells[each.place]: row.line for row in reversed(rows) for each in columns}
    numbers = Numbers(path, ((line, cell) for cell, line in reversed(cells.items())))
    values = {cell: numbers.read(cell, line) for cell, line in cells.items()}
    unread = {cell for cell, value in values.items() if value is None}
    if bad := [cells[cell] for cell in unread if cell.lower() not in _NOT_MEASURED]:
        message = "cells that are not numbers were left out."
        run.note(Code.BAD_VALUES, message, line=min(bad), count=len(bad))
    return {
        each: np.array([values[row.cells[each.place]] for row in rows], float) * each.ms_per_unit
        for each in columns
        if each.ms_per_unit
    }


def _is_clock(column: TimeColumn, values: Floats, latency: Floats) -> bool:
    """Know a clock by its name, by rising as passes take time, or by being far beyond any pass."""
    known = values[~np.isnan(values)]
    if column.is_named_as_clock or not len(known):
        return column.is_named_as_clock
    rises = len(known) > 2 and (np.diff(known) >= 0).mean() > 0.95 and known[-1] > known[0]
    return bool(rises and known.max() > latency.max()) or np.median(known) > 10 * latency.max()


def _end_times(
    clocks: Sequence[TimeColumn], times: dict[TimeColumn, Floats], latency: Floats
) -> Floats:
    """Find when each pass ended, from a clock by which no two passes overlap. Otherwise NaN."""
    for clock in clocks:
        readings = [times[clock] + latency, times[clock]]  # it is read at the start, or the end
        for ends in readings[::-1] if "end" in clock.words else readings:
            if np.isfinite(ends).all() and (ends[:-1] <= (ends - latency)[1:] + 1e-6).all():
                return ends
    return np.full(len(latency), np.nan)
