"""One row of a profile's tables, from the console or from CSV."""

import re
from typing import NamedTuple

from logpipe.formats.common.lines import Line
from logpipe.formats.common.spreadsheet import split_rows
from logpipe.formats.tflite.grammar import FIXED, INT, Damaged

KERNEL = "Delegate/"
START_UP = {"AllocateTensors", "ModifyGraphWithDelegate"}
LITERT_NAME = re.compile(rf"\[(Builtin|Delegate)\]:({INT})", re.ASCII)

# Types and names hold nearly anything, so a row is known by its two percentages.
_SHARE = rf"{FIXED}|-?nan|inf"
_CELLS = re.compile(rf" ({FIXED}) ({_SHARE})% (?:{_SHARE})% -?{FIXED} ({INT})(?: |$)", re.ASCII)
_START_AND_FIRST = re.compile(r"(?: (-?\d{1,15}\.\d{3})){1,2}$", re.ASCII)
_COMMA_IN_CSV_NAME = re.compile(r"\t ?| {2,}")
_CSV_COLUMNS = ["nodetype", "first", "avgms", "%", "cdf%", "memkb", "timescalled", "name"]


class PrintedRow(NamedTuple):
    """The numbers stay text until the decimal mark of a whole CSV table is known."""

    line: int
    op_type: str
    name: str
    avg_ms: str
    percent: str
    calls: str
    first_ms: str = ""


class ProfileRow(NamedTuple):
    """A row with its numbers read."""

    op_type: str
    name: str
    call_ms: float
    share: float  # of its section; NaN if that took no time at all
    calls: float  # per inference; the older profiler rounds it down
    first_ms: float | None = None
    contains_others: bool = False

    @property
    def is_kernel(self) -> bool:
        return self.name.startswith(KERNEL) or self.op_type.startswith(KERNEL)

    @property
    def is_partition(self) -> bool:
        named = "delegate" in self.op_type.lower() or self.op_type.startswith("LITERT_")
        return named and not self.is_kernel and self.op_type not in START_UP


def console_row(line: Line, text: str) -> PrintedRow:
    cells = _CELLS.search(text)
    if not cells or cells.end() == len(text):
        raise Damaged
    op_type = text[: cells.start()]
    first = _START_AND_FIRST.search(op_type, max(0, len(op_type) - 45))
    op_type = op_type[: first.start()] if first else op_type
    avg_ms, percent, calls = cells.groups()
    name = text[cells.end() :]
    return PrintedRow(line.number, op_type, name, avg_ms, percent, calls, first[1] if first else "")


def summary_row(line: Line, text: str) -> tuple[PrintedRow, int]:
    """Read a row of the summary by node type, and its count of nodes."""
    text = text.replace(", ", " ") if "%, " in text else text
    cells = _CELLS.search(text)
    op_type, _, nodes = text[: cells.start()].rpartition(" ") if cells else ("", "", "")
    if not (cells and op_type and re.fullmatch(INT, nodes, re.ASCII)):
        raise Damaged
    return PrintedRow(line.number, op_type, f"all {op_type}", *cells.groups()), int(nodes)


def csv_row(line: Line, delimiter: str, columns: list[str]) -> PrintedRow:
    """Read a CSV row. Commas in a type are not quoted, and those in a name are written as tabs."""
    [(_, cells, _)] = split_rows([line], delimiter)
    if [each for each in columns if each != "start"] != _CSV_COLUMNS:
        return _rearranged_row(line, cells, columns)
    percent = next((index for index, cell in enumerate(cells) if cell.endswith("%")), 0)
    type_cells = percent - 2 - ("start" in columns)
    name = ", ".join(filter(None, cells[percent + 4 :]))
    if type_cells < 1 or not name or not cells[percent + 1].endswith("%"):
        raise Damaged
    op_type, name = ", ".join(cells[:type_cells]), _COMMA_IN_CSV_NAME.sub(", ", name)
    avg_ms, share, _, _, calls = cells[percent - 1 : percent + 4]
    return PrintedRow(line.number, op_type, name, avg_ms, share.rstrip("% "), calls)


def _rearranged_row(line: Line, cells: list[str], columns: list[str]) -> PrintedRow:
    """Go by the headings, after someone moved or added columns. A row that spills is lost."""
    named = dict(zip(columns, cells, strict=False))
    wanted = ("nodetype", "name", "avgms", "%", "timescalled")
    op_type, name, avg_ms, share, calls = (named.get(each, "") for each in wanted)
    spills = any(cells[len(columns) :]) or op_type.count("(") > op_type.count(")")
    if spills or not (name and share.endswith("%")):
        raise Damaged
    name = _COMMA_IN_CSV_NAME.sub(", ", name)
    return PrintedRow(line.number, op_type, name, avg_ms, share.rstrip("% "), calls)
