"""The one CSV reader: it undoes what a spreadsheet does to a file that it opens and saves."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from logpipe.formats.common.lines import Line
from logpipe.model.problems import Code, InputRejected

DELIMITERS = ",;\t|"
_LARGEST = 1e15  # beyond any real time or size, and small enough to sum and store as an integer
_LONGEST_NUMBER = 60
_LONGEST_HEADER = 4096
_NOT_A_WORD = re.compile(r"[\W_]+")
# How spreadsheets write the two truth values, by language.
_TRUE = "true wahr vrai verdadero vero verdadeiro waar prawda sant sand sann tosi pravda igaz"
_FALSE = "false falsch faux falso onwaar fałsz falskt falsk usann epätosi nepravda hamis"
_BOOLEANS = dict.fromkeys(f"{_TRUE} истина doğru 1 yes".split(), True) | dict.fromkeys(
    f"{_FALSE} ложь yanliş 0 no".split(), False
)


def _spelling(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?", re.A)


_WITH_POINT = _spelling(".", ",")
_WITH_COMMA = _spelling(",", ".")


class CsvRow(NamedTuple):
    line: int
    cells: list[str]  # without the blanks around them
    whole: bool  # False if its last cell may be cut: no line end, or a quote that never closes


@dataclass
class CsvTable:
    """A header, and the rows from there to the next header or the end."""

    line: int
    delimiter: str
    columns: list[str]  # each as its `key`
    rows: list[CsvRow]

    def named(self, row: CsvRow) -> dict[str, str]:
        """Return the row's cells by column. Those that it lacks are empty."""
        return dict.fromkeys(self.columns, "") | dict(zip(self.columns, row.cells, strict=False))


@lru_cache(maxsize=1024)
def key(text: str) -> str:
    """Drop a heading's case, blanks and punctuation: `Mean time (ms)` is `meantimems`."""
    return _NOT_A_WORD.sub("", unicodedata.normalize("NFKC", text).lower())


def boolean(cell: str) -> bool | None:
    """Read a truth value in the language of whoever saved the file. None if it is neither."""
    return _BOOLEANS.get(cell.strip().lower())


def is_formula_error(cell: str) -> bool:
    """Tell whether a spreadsheet took the cell for a formula and wrote, say, `#NAME?` instead."""
    return (cell.startswith("#") and cell.endswith(("?", "!"))) or cell.startswith("Err:")


def split_rows(lines: Sequence[Line], delimiter: str) -> Iterator[CsvRow]:
    """Yield the rows that hold anything. A quoted cell may span lines."""
    # Only a quote that never closes can swallow the extra, empty line.
    texts = [*(line.text + "\n" for line in lines), "\n"]
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
    while (first := reader.line_num) < len(lines):
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error:  # a cell of absurd length
            cells = ["?"]
        if any(cells):
            closed = reader.line_num <= len(lines)
            yield CsvRow(lines[first].number, cells, closed and lines[reader.line_num - 1].whole)


def header_delimiter(text: str, required: Collection[str]) -> str | None:
    """Return the delimiter, if this line is a header with all these column keys, in any order."""
    if len(text) > _LONGEST_HEADER:
        return None
    letters = key(text)
    if all(column in letters for column in required):
        for delimiter in DELIMITERS:
            if set(map(key, text.split(delimiter))).issuperset(required):
                return delimiter
    return None


def read_tables(lines: Iterable[Line], required: Collection[str]) -> list[CsvTable]:
    """Read every table whose header has these column keys, skipping the lines above the first."""
    found: list[tuple[str, list[Line]]] = []
    for line in lines:
        if delimiter := header_delimiter(line.text, required):
            found.append((delimiter, []))
        if found:
            found[-1][1].append(line)
    tables = []
    for delimiter, own in found:
        header, *rows = split_rows(own, delimiter)
        columns = [key(cell) for cell in header.cells]
        if not set(columns).issuperset(required):  # a stray quote swallowed some headings
            columns = [key(cell) for cell in own[0].text.split(delimiter)]
            rows = list(split_rows(own[1:], delimiter))
        tables.append(CsvTable(header.line, delimiter, columns, rows))
    return tables


class Numbers:
    """Reads the numbers of one file, all with the same decimal mark.

    `1,234` is a fraction or over a thousand, depending on who saved it. Any cell that can be read
    only one way, such as `0,5` or `1,234.5`, settles that for the rest.
    """

    def __init__(self, path: str, cells: Iterable[tuple[int, str]]) -> None:
        """`cells` are the line and text of every cell that should hold a number."""
        self._path = path
        proof: dict[bool, tuple[int, str]] = {}
        for line, cell in cells:
            with_point, with_comma = _readings(cell)
            if (with_point is None) != (with_comma is None):
                proof.setdefault(with_point is None, (line, cell))
        if len(proof) == 2:
            (first_line, first), (line, cell) = proof.values()
            raise self._ambiguous(
                f"{cell!r} and {first!r} (line {first_line}) use different decimal marks", line
            )
        self._decimal_comma = next(iter(proof), None)

    def read(self, cell: str, line: int) -> float | None:
        """Return the cell's value, or None if it is not a number that could be real."""
        with_point, with_comma = _readings(cell)
        # With no proof either way, a point is what every producer writes. A comma is not.
        if self._decimal_comma is None and "," in cell and with_point != with_comma:
            raise self._ambiguous(f"{cell!r} may mean {with_comma:g} or {with_point:g}", line)
        value = with_comma if self._decimal_comma else with_point
        return value if value is not None and abs(value) < _LARGEST else None

    def _ambiguous(self, why: str, line: int) -> InputRejected:
        return InputRejected(Code.AMBIGUOUS, f"{why}. {Code.AMBIGUOUS.remedy}", self._path, line)


def _readings(cell: str) -> tuple[float | None, float | None]:
    """Return the value if the decimal mark is a point, and if it is a comma."""
    if len(cell) > _LONGEST_NUMBER:
        return None, None
    # NFKC turns full-width digits and no-break spaces into plain ones.
    text = unicodedata.normalize("NFKC", cell).lower().removesuffix("ms").strip()
    bare = text.replace(" ", "").replace("'", "")
    return (
        float(bare.replace(",", "")) if _WITH_POINT.fullmatch(text) else None,
        float(bare.replace(".", "").replace(",", ".")) if _WITH_COMMA.fullmatch(text) else None,
    )
