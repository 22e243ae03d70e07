"""Rows as text: a table that fits the terminal, CSV, JSON or Markdown."""

import csv
import io
import json
import math
import re
import shutil
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cache, lru_cache
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from rich.cells import cell_len, chop_cells

from logpipe.model.labels import format_labels
from logpipe.text import MISSING, for_markdown, for_spreadsheet, for_terminal

Row = Mapping[str, Any]
GAP = "  "
NARROWEST = 8
READABLE = 20  # wrapped text needs a column this wide
_WORD = re.compile(r"[^ /]*[ /]+|[^ /]+")  # a line can break after a blank, or a slash in a name
_PART = re.compile(r"[^_]*_+|[^_]+")  # and after an underscore, in a word that fits no line


class Column(NamedTuple):
    key: str
    title: str
    show: Callable[[Any], str] | None = None  # for numbers, which are set to the right
    optional: bool = False  # a terminal leaves it out if no row has a value


def plain(value: Any) -> str:
    if value is None:
        return MISSING
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e6 else f"{value:.0f}"
    return format_labels(value) if isinstance(value, dict) else str(value)


def as_terminal(
    rows: Sequence[Row], columns: Sequence[Column], heading: Callable[[Row], str] | None = None
) -> str:
    """Draw a table in which long cells wrap. Adjacent rows with one `heading` stand under it."""
    columns = [c for c in columns if not c.optional or any(row[c.key] is not None for row in rows)]
    indent = GAP if heading else ""
    room = shutil.get_terminal_size().columns
    cells = [[for_terminal((c.show or plain)(row[c.key])) for c in columns] for row in rows]
    titles = [for_terminal(column.title) for column in columns]
    widths = [max(map(_width, set(texts))) for texts in zip(titles, *cells, strict=True)]
    _shrink(widths, columns, room - len(indent) - len(GAP) * (len(columns) - 1))

    def set_row(texts: Sequence[str]) -> Iterator[str]:
        for pieces in zip_longest(*map(_wrap, texts, widths), fillvalue=""):
            padded = (
                " " * (width - _width(piece)) + piece
                if column.show
                else piece + " " * (width - _width(piece))
                for piece, width, column in zip(pieces, widths, columns, strict=True)
            )
            yield indent + GAP.join(padded).rstrip()

    lines = list(set_row(titles))
    headed = zip(map(heading or (lambda _: ""), rows), cells, strict=True)
    for title, group in groupby(headed, key=lambda pair: pair[0]):
        if heading:
            lines += _wrap(for_terminal(title), room)
        for _, texts in group:
            lines += set_row(texts)
    return "\n".join(lines)


def as_records(rows: Sequence[Row], columns: Sequence[Column]) -> str:
    """Write a line per column and a block per row, for rows too wide for a table."""
    titles = [for_terminal(column.title) for column in columns]
    left = max(map(_width, titles)) + len(GAP)
    room = max(shutil.get_terminal_size().columns - left, 2 * NARROWEST)

    def lines(row: Row) -> Iterator[str]:
        for title, column in zip(titles, columns, strict=True):
            pieces = _wrap(for_terminal((column.show or plain)(row[column.key])), room)
            for name, piece in zip_longest([title], pieces, fillvalue=""):
                yield (name + " " * (left - _width(name)) + piece).rstrip()

    return "\n\n".join("\n".join(lines(row)) for row in rows)


def is_cramped(rows: Sequence[Row], columns: Sequence[Column]) -> bool:
    """Tell whether the terminal would leave some column too narrow to read."""
    needed = len(GAP) * (len(columns) - 1)
    for column in columns:
        widest = max((_width(plain(row[column.key])) for row in rows), default=0)
        needed += max(_width(column.title), min(widest, READABLE))
    return len(columns) > 1 and needed > shutil.get_terminal_size().columns


def as_markdown(rows: Sequence[Row], columns: Sequence[Column]) -> str:
    lines = [
        [for_markdown(column.title) for column in columns],
        ["---:" if column.show else "---" for column in columns],
        *([for_markdown((c.show or plain)(row[c.key])) for c in columns] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def as_csv(rows: Sequence[Row], keys: Sequence[str]) -> str:
    harmless = cache(for_spreadsheet)  # texts tend to repeat

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return harmless(value)
        if isinstance(value, (dict, list)):
            return harmless(json.dumps(_jsonable(value), ensure_ascii=False))
        return value

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(cell, keys))
    writer.writerows([cell(row[key]) for key in keys] for row in rows)
    return text.getvalue().removesuffix("\n")


def as_json(value: Any) -> str:
    """Write JSON. A list gets a line per item, which suits grep and diff."""
    if isinstance(value, list) and value:
        return "[\n" + ",\n".join(json.dumps(_jsonable(item)) for item in value) + "\n]"
    return json.dumps(_jsonable(value), indent=2)


def wrapped(text: str, indent: str = "") -> str:
    """Wrap a paragraph at the terminal's width. Paths and flags stay in one piece."""
    return textwrap.fill(
        for_terminal(text),
        shutil.get_terminal_size().columns,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _jsonable(value: Any) -> Any:
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, Mapping):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    return value.isoformat() if isinstance(value, date) else str(value)


def _width(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def _shrink(widths: list[int], columns: Sequence[Column], room: int) -> None:
    """Narrow the widest text columns until the table fits, or none can give more."""
    texts = [index for index, column in enumerate(columns) if not column.show]
    for index in texts:
        widths[index] = min(widths[index], max(room, NARROWEST))
    while texts and sum(widths) > room:
        widest = max(texts, key=widths.__getitem__)
        if widths[widest] <= NARROWEST:
            return
        widths[widest] -= 1


@lru_cache(maxsize=1024)  # long cells tend to repeat
def _wrap(text: str, width: int) -> list[str]:
    if _width(text) <= width:
        return [text]
    lines = [""]
    for word in _WORD.findall(text):
        for part in _PART.findall(word) if _width(word.rstrip()) > width else [word]:
            if lines[-1] and _width(lines[-1] + part.rstrip()) > width:
                lines.append("")
            lines[-1] += part
    return [piece for line in lines for piece in chop_cells(line.rstrip(), width)]
