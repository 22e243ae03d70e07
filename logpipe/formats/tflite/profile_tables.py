"""The operator profile as printed, on the console or as CSV: phases, sections and rows."""

import re
from dataclasses import dataclass, field
from typing import Literal

from logpipe.formats.common.lines import Line
from logpipe.formats.common.spreadsheet import header_delimiter, split_rows
from logpipe.formats.tflite.grammar import INT, NextRun, rule
from logpipe.formats.tflite.rows import (
    KERNEL,
    LITERT_NAME,
    PrintedRow,
    console_row,
    csv_row,
    summary_row,
)
from logpipe.formats.tflite.stats import STATS, parse_stats

Phase = Literal["init", "regular"]

_CSV_COLUMNS = ("nodetype", "avgms", "timescalled")
_LITERT_RULE = "=" * 45  # the older profiler draws 30 on each side of a heading


@dataclass
class GraphSection:
    """The tables of one graph in one phase. Each table lists the same time again."""

    line: int
    phase: Phase | None
    subgraph: int | None
    inside_delegate: bool
    name: str | None = None
    # By a key that only a line printed twice repeats.
    rows: dict[str, PrintedRow] = field(default_factory=dict)
    top_rows: dict[str, PrintedRow] = field(default_factory=dict)
    type_rows: dict[str, PrintedRow] = field(
        default_factory=dict
    )  # kept only if there are no others
    nodes_of_type: dict[str, int] = field(default_factory=dict)
    is_litert: bool = False
    passes: int | None = None
    rows_ended: bool = False
    row_count: int | None = None
    total_ms: float | None = None
    closed: bool = False
    delimiter: str | None = None
    columns: list[str] = field(default_factory=list)

    @property
    def listed(self) -> list[PrintedRow]:
        """The rows of its most detailed table."""
        return list((self.rows or self.top_rows or self.type_rows).values())

    @property
    def by_type_only(self) -> bool:
        return bool(self.type_rows)


@dataclass
class OperatorProfile:
    sections: list[GraphSection] = field(default_factory=list)
    dropped_events_at: int | None = None
    _phase: Phase | None = None
    # Of the section to come, if it was announced: its subgraph, inside_delegate and name.
    _graph: tuple[int | None, bool, str | None] | None = (None, False, None)
    _table: dict[str, PrintedRow] | None = None  # where rows go now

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
        self._phase, self._graph, self._table = "regular", (None, False, None), None

    @rule(rf"(?:Primary graph|Subgraph \(index: ({INT}))(.{{0,500}}) profile:")
    def _graph_heading(self, line: Line, index: str | None, rest: str) -> None:
        name = rest.partition("name: ")[2].removesuffix(")") or None
        self._graph, self._table = (int(index or 0), False, name), None

    @rule(r"Delegate internal:")
    def _delegate_heading(self, line: Line) -> None:
        self._graph, self._table = (None, True, None), None

    @rule(r"=+ Run Order =*")
    def _run_order(self, line: Line) -> None:
        if self._graph or self.sections[-1].listed:
            self._begin_section(line)
        self._table = self.sections[-1].rows

    @rule(r"=+ Top by .*")
    def _top(self, line: Line) -> None:
        if self._graph or self.sections[-1].closed:
            self._begin_section(line)
        self.sections[-1].rows_ended = True
        self._table = self.sections[-1].top_rows

    @rule(r"(?i:\W{0,3}node type\W+(?:start\W+)?first\W.*)")
    def header(self, line: Line) -> None:
        # A spreadsheet takes the headings for formulas, so the header must do without them.
        if self._table is None:
            self._run_order(line)
        elif self._table:
            self._top(line)
        section = self.sections[-1]
        if "[" not in line.text and (delimiter := header_delimiter(line.text, _CSV_COLUMNS)):
            [row] = split_rows([line], delimiter)
            section.delimiter = delimiter
            section.columns = [re.sub("[ _]", "", cell.lower()) for cell in row.cells]
            while not section.columns[-1]:
                section.columns.pop()

    @rule(rf"Number of nodes executed: ({INT})")
    def _row_count(self, line: Line, count: str) -> None:
        if section := self._close():
            section.row_count = int(count)

    @rule(r"=+ Summary by node type.*|(?i:\W{0,3}node type\W+count\W.*)")
    def _summary(self, line: Line) -> None:
        if self._graph or (self.sections[-1].type_rows and self._table is None):
            self._begin_section(line)
        section = self.sections[-1]
        self._close()
        if not (section.rows or section.top_rows):
            self._table = section.type_rows
            section.is_litert |= line.text.lstrip().startswith(_LITERT_RULE)

    @rule(r"=+ Delegate Statistics =*")
    def _delegate_statistics(self, line: Line) -> None:
        self._close()

    @rule(rf"(?:Subgraph \(.{{0,500}}\) )?Timings \(microseconds\): ({STATS})")
    def _timings(self, line: Line, stats: str) -> None:
        if (section := self._close()) and section.total_ms is None:
            total = parse_stats(stats)
            section.total_ms, section.passes = total.mean, total.n

    @rule(r"Memory \(bytes\): count=.*|\d+ nodes observed")
    def _footer(self, line: Line) -> None:
        self._close()

    @rule(r"(?:Warning: )?Dropping ProfileBuffer event\.?")
    def _dropped_event(self, line: Line) -> None:
        self.dropped_events_at = self.dropped_events_at or line.number

    def _begin_section(self, line: Line) -> None:
        if self._graph:
            self.sections.append(GraphSection(line.number, self._phase, *self._graph))
        elif self._phase:  # its heading was lost, so its rows must tell what it is
            self.sections.append(GraphSection(line.number, None, None, False))
        else:  # a profile with no headings has one section
            raise NextRun
        self._graph = None

    def _close(self) -> GraphSection | None:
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
        if self._table is section.type_rows:
            row, nodes = summary_row(line, text)
            section.nodes_of_type[row.op_type] = nodes
            section.is_litert |= row.op_type.startswith(KERNEL)
        elif section.delimiter:
            row = csv_row(line, section.delimiter, section.columns)
        else:
            row = console_row(line, text)
        # LiteRT 2's names are only numbers, which start again in each partition and subgraph.
        numbered = LITERT_NAME.fullmatch(row.name) is not None
        section.is_litert |= numbered
        if line.whole:
            self._table.setdefault(text if numbered else row.name, row)
        return True
