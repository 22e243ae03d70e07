"""The memory table of the profile report: what nntrainer's own pools hold."""

import re

from logpipe.formats.common.lines import Line
from logpipe.model.problems import Code, Problem
from logpipe.model.runs import Run
from logpipe.model.series import Series

_HEADER = re.compile(r"event\s+(?:size\s+total|current\s+size)\s+info\s+dur")
# The oldest layout has the total alone. A long info touches the total.
_ROW = re.compile(
    r"(?:DE)?ALLOC\s+(?:(?P<size>[0-9]{1,15})\s+)?(?P<total>[0-9]{1,15})\s*+(?P<info>[A-Za-z].*)"
)
_ROW_START = re.compile(r"(?:DE)?ALLOC {8,}[0-9]")
_OWN_INFO = ("MemoryPool", "CacheElem(")
_MAXIMUM = re.compile(r"Max Memory Size\s*=\s*([0-9]{1,15})")
_SWAPS = {"IN": "swapped_in", "OUT": "swapped_out"}


class PoolTable:
    """It is true once it has a size."""

    def __init__(self) -> None:
        self._size = Series("memory", "pool", "size", "bytes", note="after each ALLOC and DEALLOC")
        self._swapped: dict[str, Series] = {}
        self._problems: list[Problem] = []
        self._headed = self._closed = self._needs_closing = False
        self._last_line = 0

    def __bool__(self) -> bool:
        return bool(self._size.values or self._size.max)

    def is_another(self, text: str) -> bool:
        return bool(self) and bool(_HEADER.match(text) or (self._closed and _ROW.match(text)))

    def take(self, line: Line) -> bool:
        """Read the line if it belongs to the table. Its annotations carry no figure."""
        if _HEADER.match(line.text):
            self._headed, self._needs_closing = True, "total" in line.text
        elif line.text.startswith(("ALLOC", "DEALLOC")):
            if not self._take_row(line):
                return False
        elif line.whole and (printed := _MAXIMUM.fullmatch(line.text)):
            # A pasted fragment can lack the row of the peak.
            self._size.max = max([float(printed[1]), *self._size.values])
            self._closed = True
        else:
            return False
        self._last_line = line.number
        return True

    def _take_row(self, line: Line) -> bool:
        row = _ROW.match(line.text)
        if not row or not (self._headed or row["info"].startswith(_OWN_INFO)):
            if line.whole and (self or self._headed or _ROW_START.match(line.text)):
                message = "a row of the memory table cannot be read, and was left out."
                self._problems.append(Problem(Code.BAD_LINES, message, line=line.number))
            return False
        self._size.add(float(row["total"]))
        if row["size"]:
            self._needs_closing = True
            if metric := _SWAPS.get(row["info"].split()[-1]):
                new = Series("memory", "pool", metric, "bytes", additive=True)
                self._swapped.setdefault(metric, new).add(float(row["size"]))
        return True

    def add_to(self, run: Run) -> None:
        if self:
            run.series += [self._size, *self._swapped.values()]
        run.problems += self._problems
        if self._needs_closing and not self._closed:
            message = (
                "the memory table lacks its closing lines, so the pools may have grown further. "
                "Save the whole report."
            )
            run.cut_short(message, line=self._last_line)
