"""The time table of the profile report. Its rows overlap, so only one level is ranked."""

import re
from collections import Counter
from typing import NamedTuple

from logpipe.formats import limits
from logpipe.formats.common.lines import Line
from logpipe.formats.nntrainer.owners import UPDATE
from logpipe.model.problems import Code, Problem
from logpipe.model.runs import Run
from logpipe.model.series import Kind, Series

_PHASES = {"forward": "forward", "calcGrad": "gradient", "calcDeriv": "derivative"}
_PREAMBLE = re.compile(r"(warm up:|profiled for)\s+([0-9]{1,15})")
_HEADER = re.compile(r"key\s+avg\s+min\s+max(\s+sum)?(\s+pct)?")
_REST_OF_HEADER = re.compile(r"(?:s?u?m\s+)?p?c?t")
_LAYER_KEY = re.compile(r"([^\s:]++):(forward|calcGrad|calcDeriv)\((\S+)\)")
_MICROSECONDS = re.compile(r"[0-9]{1,15}")
_PERCENT = re.compile(r"[0-9]{1,15}\.[0-9]{2}|-?nan|inf")
_ONLY_WARM_UP = "less data then warmup"
_INFERENCE = "nn_forward"
_ALL_COLUMNS = 5


class _TimeTableRow(NamedTuple):
    name: str
    phase: str | None  # None for a row that is not one step of one layer
    op_type: str | None
    avg: int
    min: int
    max: int
    sum: int | None

    def calls(self) -> range:
        """The counts that fit. None is printed, and `avg` was rounded down."""
        if not (self.sum and self.avg):
            return range(0)
        return range(self.sum // (self.avg + 1) + 1, self.sum // self.avg + 1)


class TimeTable:
    """It is true once it has a row."""

    def __init__(self) -> None:
        self._rows: list[_TimeTableRow] = []
        self._problems: list[Problem] = []
        self._columns = 0  # after the key; 0 until a header or a layer's row says
        self._warm_up = 0
        self._profiled_us: int | None = None
        self._headed = self._closed = self._cut = False
        self._without_numbers = self._last_line = 0

    def __bool__(self) -> bool:
        return bool(self._rows or self._without_numbers)

    def is_another(self, text: str, *, after_pools: bool) -> bool:
        return (after_pools or bool(self)) and bool(
            _PREAMBLE.fullmatch(text) or _HEADER.fullmatch(text)
        )

    def take(self, line: Line) -> bool:
        """Read the line if it belongs to the table."""
        text = line.text
        if self._closed:
            return False
        if line.whole and (found := _PREAMBLE.fullmatch(text)):
            if found[1] == "warm up:":
                self._warm_up = int(found[2])
            else:
                self._profiled_us = int(found[2])
        elif _HEADER.fullmatch(text):
            self._columns, self._headed = len(text.split()) - 1, True
        elif self._headed and _REST_OF_HEADER.fullmatch(text):
            message = "a terminal wrapped the profile table, so it lacks sums. Save it to a file."
            self._problems.append(Problem(Code.BAD_LINES, message, line=line.number))
        elif not text.strip("="):
            self._closed = bool(self)
            return False
        elif text.endswith(_ONLY_WARM_UP):
            self._without_numbers += 1
        elif not self._take_row(line):
            return False
        self._last_line = line.number
        return True

    def _take_row(self, line: Line) -> bool:
        is_layer = _LAYER_KEY.match(line.text) is not None
        if not self._columns and not is_layer:
            return False
        columns = self._columns or _ALL_COLUMNS
        key, *cells = line.text.rsplit(maxsplit=columns)
        times, percent = cells[:4], cells[4:]
        readable = (
            len(cells) == columns
            and all(map(_MICROSECONDS.fullmatch, times))
            and all(map(_PERCENT.fullmatch, percent))
        )
        if not line.whole and not (readable and percent):
            self._cut = bool(self._columns)
            return False
        if not readable:
            if is_layer or sum(cell.isdigit() for cell in cells) >= 3:
                self._note(Code.BAD_LINES, "a row of the profile cannot be read", line)
            return False
        self._columns = columns
        avg, least, most, *total = map(int, times)
        if not least <= avg <= most <= (total[0] if total else most):
            self._note(Code.BAD_VALUES, "a row of the profile contradicts itself", line)
            return False
        step = _LAYER_KEY.fullmatch(key)
        name, phase, op_type = (step[1], _PHASES[step[2]], step[3]) if step else (key, None, None)
        self._rows.append(
            _TimeTableRow(name, phase, op_type, avg, least, most, total[0] if total else None)
        )
        limits.NAMES.check(len(self._rows), line=line.number)
        return True

    def _note(self, code: Code, what: str, line: Line) -> None:
        self._problems.append(Problem(code, f"{what}, and was left out.", line=line.number))

    def add_to(self, run: Run) -> None:
        run.problems += self._problems
        if self._profiled_us is not None:
            run.duration_ms = self._profiled_us / 1000
        begun = self._headed or self._profiled_us is not None or bool(self)
        unclosed = not self._closed and self._columns in (0, _ALL_COLUMNS)  # older ones never close
        if self._cut or (begun and unclosed) or (self._rows and not self._headed):
            message = (
                "the profile table lacks its header or its closing rule, so rows may be missing "
                "and shares too high. Save the whole report."
            )
            run.cut_short(message, line=self._last_line)
        if self._without_numbers:
            message = "rows with no more calls than the warm-up have no numbers."
            run.note(Code.IGNORED, message, count=self._without_numbers)
        if self._rows and self._rows[0].sum is None:
            message = (
                "a table with no sum column was read as microseconds. "
                "Builds from before 24 December 2020 print milliseconds."
            )
            run.note(Code.ASSUMED, message)
        self._add_rows(run)

    def _add_rows(self, run: Run) -> None:
        steps = [row for row in self._rows if row.phase]
        calls = _calls_by_phase(steps)
        passes = calls.get("forward")
        for row in steps:
            series = run.add(self._series("layer", row))
            if passes and row.sum is not None and (own := calls.get(row.phase)):
                # Backward steps run in only some passes. Each row lost the same first calls.
                share_of_passes = (own + self._warm_up) / (passes + self._warm_up)
                series.per_pass = row.sum / own * share_of_passes / 1000
        others = [row for row in self._rows if not row.phase]
        run.series += [self._series("nested", row) for row in others if row.name != _INFERENCE]
        if inferences := [row for row in others if row.name == _INFERENCE]:
            run.add(_latency(inferences))
        # A warm-up takes different calls from the two levels, so then they cannot be subtracted.
        if self._headed and self._closed and not self._warm_up and not self._problems:
            run.series += _updates(steps, others, passes)

    def _series(self, kind: Kind, row: _TimeTableRow) -> Series:
        series = Series(kind, row.name, "time", "ms", row.phase, row.op_type)
        series.mean, series.min, series.max = row.avg / 1000, row.min / 1000, row.max / 1000
        if row.sum is not None:
            series.total = row.sum / 1000
            if len(calls := row.calls()) == 1:
                series.n, series.mean = calls[0], series.total / calls[0]
        if self._warm_up:
            series.note = f"without its first {self._warm_up} calls"
        return series


def _calls_by_phase(steps: list[_TimeTableRow]) -> dict[str | None, int]:
    """The rows of a phase are called equally often, and the slowest tells that best."""
    slowest_last = sorted(steps, key=lambda row: row.avg)
    return {row.phase: fits[len(fits) // 2] for row in slowest_last if (fits := row.calls())}


def _latency(rows: list[_TimeTableRow]) -> Series:
    """Each inference call has a row of its own, but in old revisions, which have one for all."""
    series = Series("path", "forward", "latency", "ms", note="nn_forward: whole inference calls")
    if all(row.sum == row.avg for row in rows):
        for row in rows:
            series.add(row.avg / 1000)
        return series
    weights = [row.sum / row.avg if row.sum and row.avg else 1 for row in rows]
    total = sum(row.avg * weight for row, weight in zip(rows, weights, strict=True))
    series.mean = total / sum(weights) / 1000
    series.min = min(row.min for row in rows) / 1000
    series.max = max(row.max for row in rows) / 1000
    return series


def _updates(
    steps: list[_TimeTableRow], others: list[_TimeTableRow], passes: int | None
) -> list[Series]:
    """Weight updates have no row. They are what a type's row holds beyond its layers' rows."""
    gradients = [row for row in steps if row.phase == "gradient"]
    if not passes or {row.name for row in gradients} == {row.name for row in steps}:
        return []  # early 2023 timed a gradient in every layer, so none shows which have weights
    excess: Counter[str | None] = Counter()
    for row in others:
        excess[row.name] += row.sum or 0
    for row in steps:
        excess[row.op_type] -= row.sum or 0
    return [
        Series(
            "shared",
            f"update of {op_type} layers + overhead",
            "time",
            "ms",
            UPDATE,
            op_type,
            per_pass=excess[op_type] / passes / 1000,
            total=excess[op_type] / 1000,
            note="the type's row less its layers' rows; with tracing on, it holds that too",
        )
        for op_type in dict.fromkeys(row.op_type for row in gradients)
        if excess[op_type] > 0
    ]
