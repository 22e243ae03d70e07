"""The operator profile as printed, on the console or as CSV: phases, sections and rows."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from logpipe.formats.common.lines import Line
from logpipe.formats.common.spreadsheet import header_delimiter, split_rows
from logpipe.formats.tflite.grammar import FIXED, INT, Damaged, NextRun, rule
from logpipe.formats.tflite.stats import STATS, parse_stats

Phase = Literal["init", "regular"]

# Types and names hold nearly anything, so a row is known by its two percentages.
_SHARE = rf"{FIXED}|-?nan|inf"
_CELLS = re.compile(rf" ({FIXED}) ({_SHARE})% (?:{_SHARE})% -?{FIXED} ({INT}) (?=\S)", re.ASCII)
_START_AND_FIRST = re.compile(r"(?: -?\d{1,15}\.\d{3}){1,2}$", re.ASCII)
_COMMA_IN_CSV_NAME = re.compile(r"\t ?| {2,}")
_CSV_COLUMNS = ("nodetype", "first", "avgms", "timescalled")


class Row(NamedTuple):
    """The numbers stay text until the decimal mark of a whole CSV table is known."""

    line: int
    op_type: str
    name: str
    avg_ms: str
    percent: str
    calls: str


@dataclass
class Section:
    """The tables of one graph in one phase. Each table lists the same time again."""

    line: int
    phase: Phase | None
    subgraph: int | None
    inside_delegate: bool
    rows: dict[str, Row] = field(default_factory=dict)  # by name, which the printer keeps unique
    top_rows: dict[str, Row] = field(default_factory=dict)
    rows_ended: bool = False
    row_count: int | None = None
    total_ms: float | None = None
    closed: bool = False
    delimiter: str | None = None
    has_start_column: bool = False


@dataclass
class Profile:
    sections: list[Section] = field(default_factory=list)
    dropped_events_at: int | None = None
    _phase: Phase | None = None
    _graph: tuple[int | None, bool] | None = (None, False)  # of the section to come, if announced
    _table: dict[str, Row] | None = None  # where rows go now

    @rule(r"Profiling Info for Benchmark Initialization:")
    def _init_phase(self, line: Line) -> None:
        if self.sections:
            raise NextRun
        self._phase = "init"

    @rule(r"Operator-wise Profiling Info for Regular Benchmark Runs:")
    def _regular_phase(self, line: Line) -> None:
        if any(section.phase == "regular" for section in self.sections):
            raise NextRun
        for section in self.sections:
            section.phase = "init"
        self._phase, self._graph, self._table = "regular", (None, False), None

    @rule(rf"(?:Primary graph|Subgraph \(index: ({INT})).{{0,500}} profile:|Primary graph profile:")
    def _graph_heading(self, line: Line, index: str | None) -> None:
        self._graph, self._table = (int(index or 0), False), None

    @rule(r"Delegate internal:")
    def _delegate_heading(self, line: Line) -> None:
        self._graph, self._table = (None, True), None

    @rule(r"=+ Run Order =*")
    def _run_order(self, line: Line) -> None:
        if self._graph or self.sections[-1].rows or self.sections[-1].top_rows:
            self._begin_section(line)
        self._table = self.sections[-1].rows

    @rule(r"=+ Top by .*")
    def _top(self, line: Line) -> None:
        if self._graph or self.sections[-1].closed:
            self._begin_section(line)
        self.sections[-1].rows_ended = True
        self._table = self.sections[-1].top_rows

    @rule(r"(?i:\W{0,3}node type\W+(?:start\W+)?first\W.*)")
    def _header(self, line: Line) -> None:
        # A spreadsheet takes the headings for formulas, so the header must do without them.
        if self._table is None:
            self._run_order(line)
        elif self._table:
            self._top(line)
        section = self.sections[-1]
        section.has_start_column = "start" in line.text.lower()
        if "[" not in line.text:
            section.delimiter = header_delimiter(line.text, _CSV_COLUMNS)

    @rule(rf"Number of nodes executed: ({INT})")
    def _row_count(self, line: Line, count: str) -> None:
        if section := self._close():
            section.row_count = int(count)

    @rule(r"=+ Summary by node type.*|(?i:\W{0,3}node type\W+count\W.*)")
    def _summary(self, line: Line) -> None:
        self._close()

    @rule(rf"(?:Subgraph \(.{{0,500}}\) )?Timings \(microseconds\): ({STATS})")
    def _timings(self, line: Line, stats: str) -> None:
        if (section := self._close()) and section.total_ms is None:
            section.total_ms = parse_stats(stats).mean

    @rule(r"Memory \(bytes\): count=.*|\d+ nodes observed")
    def _footer(self, line: Line) -> None:
        self._close()

    @rule(r"(?:Warning: )?Dropping ProfileBuffer event\.?")
    def _dropped_event(self, line: Line) -> None:
        self.dropped_events_at = self.dropped_events_at or line.number

    def _begin_section(self, line: Line) -> None:
        if self._graph:
            self.sections.append(Section(line.number, self._phase, *self._graph))
        elif self._phase:  # its heading was lost, so its rows must tell what it is
            self.sections.append(Section(line.number, None, None, False))
        else:  # a profile with no headings has one section
            raise NextRun
        self._graph = None

    def _close(self) -> Section | None:
        self._table = None
        if self._graph:
            return None
        section = self.sections[-1]
        section.closed = section.rows_ended = True
        return section

    def take_row(self, line: Line, text: str) -> bool:
        """Read the line if it is a row. `text` is the line with its blanks evened out."""
        if self._table is None or text.count("%") < 2:
            return False
        section = self.sections[-1]
        row = _csv_row(line, section) if section.delimiter else _console_row(line, text)
        if line.whole:
            self._table.setdefault(row.name, row)
        return True


def _console_row(line: Line, text: str) -> Row:
    cells = _CELLS.search(text)
    if not cells:
        raise Damaged
    op_type = _START_AND_FIRST.sub("", text[: cells.start()])
    return Row(line.number, op_type, text[cells.end() :], *cells.groups())


def _csv_row(line: Line, section: Section) -> Row:
    """Commas in a type are not quoted, and those in a name are written as tabs."""
    [(_, cells, _)] = split_rows([line], section.delimiter or ",")
    percent = next((index for index, cell in enumerate(cells) if cell.endswith("%")), 0)
    type_cells = percent - 2 - section.has_start_column
    name = ", ".join(filter(None, cells[percent + 4 :]))
    if type_cells < 1 or not name or not cells[percent + 1].endswith("%"):
        raise Damaged
    op_type, name = ", ".join(cells[:type_cells]), _COMMA_IN_CSV_NAME.sub(", ", name)
    avg_ms, share, _, _, calls = cells[percent - 1 : percent + 4]
    return Row(line.number, op_type, name, avg_ms, share.rstrip("% "), calls)
