"""`logpipe matrix`."""

import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from logpipe import text
from logpipe.cli.options import Db, Format, Group, OutputFormat, Where, filters
from logpipe.cli.output import emit, emit_rows, say
from logpipe.model.labels import format_labels
from logpipe.model.metrics import metric_named
from logpipe.rendering.tables import GAP, Column, as_markdown, as_terminal, wrapped

if TYPE_CHECKING:
    from logpipe.analysis.matrix.result import Matrix, MatrixRow

_LEGEND = "* is the best of its row. The margin is how much worse the next best is."
_ONE_RUN = "With one run in a column, a small margin may be noise."
_WIDEST_NAME = 32  # a longer one wraps before the table is divided


def matrix(
    by: Annotated[
        list[str],
        typer.Option(
            metavar="LABEL[,LABEL]", help="What the columns differ in: labels, or source."
        ),
    ],
    group: Group = None,
    db: Db = None,
    where: Where = None,
    style: OutputFormat = Format.table,
) -> None:
    """Set configurations side by side: latency, memory, start-up and the time of each block.

    The best of each row is marked. There is no verdict: for one, use compare.

    \b
    Examples:
      logpipe matrix --by delegate,threads --where device=phone-d
      logpipe matrix --by precision --group op
      logpipe matrix --by source --where model=encoder
    """
    from logpipe.analysis import matrix as analysis
    from logpipe.store.database import open_read_only

    with open_read_only(db) as database:
        tables = analysis.matrix(database, by, group=group, where=filters(where))
    caveats = list(dict.fromkeys(caveat for table in tables for caveat in table.caveats))
    if style in (Format.json, Format.csv):
        emit_rows(analysis.as_rows(tables), (), style)
        for caveat in caveats:
            say(caveat)
        return
    common = [each for each in caveats if all(each in table.caveats for table in tables)]
    marked = any(row.best is not None for table in tables for row in table.rows)
    if marked and any(len(column.runs) == 1 for table in tables for column in table.columns):
        common.append(_ONE_RUN)
    paragraph = wrapped if style is Format.table else text.for_markdown
    blocks = []
    for table in tables:
        blocks += [paragraph(format_labels(table.labels) or "(no workload label)")] * (
            len(tables) > 1
        )
        blocks += _draw(table, style)
        blocks += [paragraph(each) for each in table.caveats if each not in common]
    emit("\n\n".join(blocks + [paragraph(each) for each in [_LEGEND] * marked + common]))


def _draw(table: "Matrix", style: Format) -> Iterator[str]:
    """Draw a table, in several pieces if the terminal is too narrow for its columns."""
    keys = dict.fromkeys(key for column in table.columns for key in column.labels)
    names = [*keys, "runs", *(_title(row, table) for row in table.rows)]
    # On a terminal a mark takes the place of a blank, so that the digits line up.
    blank = " " if style is Format.table else ""
    columns = [
        [column.labels.get(key, text.MISSING) + blank for key in keys]
        + [f"{len(column.runs)}{blank}"]
        + [_figure(row, at) + ("*" if at == row.best else blank) for row in table.rows]
        for at, column in enumerate(table.columns)
    ]
    if any(row.best is not None for row in table.rows):
        columns.append(["margin", *[""] * len(keys), *map(_margin, table.rows)])

    room = shutil.get_terminal_size().columns - min(_width(names), _WIDEST_NAME)
    pieces: list[list[list[str]]] = [[]]
    for column in columns:
        is_full = sum(_width(each) + len(GAP) for each in (*pieces[-1], column)) > room
        if pieces[-1] and is_full and style is Format.table:
            pieces.append([])
        pieces[-1].append(column)
    for piece in pieces:
        titles, *lines = zip(names, *piece, strict=True)
        heads = [Column(str(at), title, str if at else None) for at, title in enumerate(titles)]
        rows = [{str(at): cell for at, cell in enumerate(line)} for line in lines]
        yield (as_terminal if style is Format.table else as_markdown)(rows, heads)


def _width(cells: list[str]) -> int:
    return max(map(len, cells))


def _figure(row: "MatrixRow", column: int) -> str:
    if (value := row.values[column]) is None:
        return text.MISSING
    if show := {"ms": text.milliseconds, "bytes": text.size}.get(row.unit):
        return show(value)
    if row.unit == "share":
        return text.percent(value)
    return text.figure(value) + ("/s" if row.unit == "1/s" else f" {row.unit}")


def _margin(row: "MatrixRow") -> str:
    if row.margin is None:
        return ""
    margin = f"{text.figure(1 + row.margin)}x" if row.margin >= 1 else text.percent(row.margin)
    return f"{margin} (noise)" if row.within_noise else margin


def _title(row: "MatrixRow", table: "Matrix") -> str:
    if row.metric == "group_time":
        return f"- {row.name}"
    several = sum(other.metric == row.metric for other in table.rows) > 1
    return metric_named(row.metric).title + f" of {row.name}" * several
