"""Matrices as text, for the terminal and Markdown."""

import shutil
from collections.abc import Iterator, Sequence

from logpipe import text
from logpipe.analysis.matrix.result import GROUP_TIME, Matrix, MatrixRow
from logpipe.analysis.titles import metric_title
from logpipe.model.labels import format_labels
from logpipe.model.metrics import metric_named
from logpipe.rendering.tables import GAP, Column, as_markdown, as_terminal, wrapped

_LEGEND = "* is the best of its row. The margin is how much worse the next best is."
_ONE_RUN = "With one run in a column, a small margin may be noise."
_WIDEST_NAME = 32  # a longer one wraps before the table is divided


def render(tables: Sequence[Matrix], *, markdown: bool) -> str:
    """Draw each table with its own caveats, and then those that all of them share."""
    common = [each for each in caveats(tables) if all(each in table.caveats for table in tables)]
    marked = any(row.best is not None for table in tables for row in table.rows)
    if marked and any(len(column.runs) == 1 for table in tables for column in table.columns):
        common.append(_ONE_RUN)
    paragraph = text.for_markdown if markdown else wrapped
    blocks = []
    for table in tables:
        if len(tables) > 1:
            blocks.append(paragraph(format_labels(table.labels) or "(no workload label)"))
        blocks += _draw(table, markdown)
        blocks += [paragraph(each) for each in table.caveats if each not in common]
    return "\n\n".join(blocks + [paragraph(each) for each in [_LEGEND] * marked + common])


def caveats(tables: Sequence[Matrix]) -> list[str]:
    return list(dict.fromkeys(caveat for table in tables for caveat in table.caveats))


def _draw(table: Matrix, markdown: bool) -> Iterator[str]:
    """Draw a table, in several pieces if the terminal is too narrow for its columns."""
    keys = dict.fromkeys(key for column in table.columns for key in column.labels)
    names = [*keys, "runs", *(_title(row, table) for row in table.rows)]
    # On a terminal a mark takes the place of a blank, so that the digits line up.
    blank = "" if markdown else " "
    columns = [
        [column.labels.get(key, text.MISSING) + blank for key in keys]
        + [f"{len(column.runs)}{blank}"]
        + [
            text.quantity(row.values[at], row.unit) + ("*" if at == row.best else blank)
            for row in table.rows
        ]
        for at, column in enumerate(table.columns)
    ]
    if any(row.best is not None for row in table.rows):
        columns.append(["margin", *[""] * len(keys), *map(_margin, table.rows)])

    room = shutil.get_terminal_size().columns - min(_width(names), _WIDEST_NAME)
    pieces: list[list[list[str]]] = [[]]
    for column in columns:
        is_full = sum(_width(each) + len(GAP) for each in (*pieces[-1], column)) > room
        if pieces[-1] and is_full and not markdown:
            pieces.append([])
        pieces[-1].append(column)
    for piece in pieces:
        titles, *lines = zip(names, *piece, strict=True)
        heads = [Column(str(at), title, str if at else None) for at, title in enumerate(titles)]
        rows = [{str(at): cell for at, cell in enumerate(line)} for line in lines]
        yield (as_markdown if markdown else as_terminal)(rows, heads)


def _width(cells: list[str]) -> int:
    return max(map(len, cells))


def _margin(row: MatrixRow) -> str:
    if row.margin is None:
        return ""
    margin = f"{text.figure(1 + row.margin)}x" if row.margin >= 1 else text.percent(row.margin)
    return f"{margin} (noise)" if row.within_noise else margin


def _title(row: MatrixRow, table: Matrix) -> str:
    if row.metric == GROUP_TIME:
        return f"- {row.name}"
    several = sum(other.metric == row.metric for other in table.rows) > 1
    if several:
        return f"{metric_named(row.metric).title} of {row.name}"
    return metric_title(row.metric, row.name)
