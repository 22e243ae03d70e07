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
from logpipe.rendering.tables import Column, as_markdown, as_terminal, wrapped

if TYPE_CHECKING:
    from logpipe.analysis.matrix.result import Matrix, MatrixRow

_LEGEND = "* is the best of its row. The margin is how much worse the next best is."
_TITLES_WIDTH, _COLUMN_WIDTH = 40, 13  # for the row's name with its margin, and for each figure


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
    head = [
        [key, *(each.labels.get(key, text.MISSING) for each in table.columns), ""] for key in keys
    ]
    head.append(["runs", *(str(len(column.runs)) for column in table.columns), ""])
    if any(row.best is not None for row in table.rows):
        head[0][-1] = "margin"
    titles, *lines = head + [_cells(row, table) for row in table.rows]
    if style is Format.table:  # a mark then takes the place of a blank, and the digits line up
        for line in (titles, *lines):
            line[1:-1] = [cell if cell.endswith("*") else f"{cell} " for cell in line[1:-1]]

    count = len(table.columns)
    width = max(_COLUMN_WIDTH, *(len(cell) + 2 for line in head for cell in line[1:-1]))
    room = (shutil.get_terminal_size().columns - _TITLES_WIDTH) // width
    step = max(1, room) if style is Format.table else count
    rows = [{str(at): cell for at, cell in enumerate(line)} for line in lines]
    for start in range(1, count + 1, step):
        shown = [*range(start, min(start + step, count + 1))]
        shown += [count + 1] * bool(titles[-1] and count in shown)
        columns = [Column("0", titles[0]), *(Column(str(at), titles[at], str) for at in shown)]
        yield (as_terminal if style is Format.table else as_markdown)(rows, columns)


def _cells(row: "MatrixRow", table: "Matrix") -> list[str]:
    show = {"ms": text.milliseconds, "bytes": text.size}.get(row.unit)
    figures = [
        (
            text.MISSING
            if value is None
            else show(value)
            if show
            else f"{text.figure(value)} {row.unit}"
        )
        + "*" * (at == row.best)
        for at, value in enumerate(row.values)
    ]
    margin = (
        ""
        if row.margin is None
        else f"{row.margin:.0%}"
        if row.margin >= 0.1
        else f"{row.margin:.1%}"
    )
    return [_title(row, table), *figures, margin + " (noise)" * row.within_noise]


def _title(row: "MatrixRow", table: "Matrix") -> str:
    if row.metric == "group_time":
        return f"- {row.name}"
    several = sum(other.metric == row.metric for other in table.rows) > 1
    return metric_named(row.metric).title + f" of {row.name}" * several
