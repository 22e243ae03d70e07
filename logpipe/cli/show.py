"""The commands that print rows."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from logpipe import text
from logpipe.cli.options import Db, Format, OutputFormat, Where, filters
from logpipe.cli.output import emit, emit_rows, emit_runs
from logpipe.rendering.tables import Column, Row, plain, wrapped


class By(StrEnum):
    time = "time"
    memory = "memory"


def runs(db: Db = None, where: Where = None, style: OutputFormat = Format.table) -> None:
    """List the stored runs.

    \b
    Examples:
      logpipe runs --where build=412
      logpipe runs --where 'device=cam-*' --format json
    """
    emit_runs(_view("runs", db, where), style, if_empty="No runs are stored.")


def top(
    k: Annotated[int, typer.Option("-k", min=1, help="How many layers to show.")] = 10,
    by: Annotated[By, typer.Option(help="What to rank by.")] = By.time,
    per_run: Annotated[bool, typer.Option("--per-run", help="Rank each run alone.")] = False,
    db: Db = None,
    where: Where = None,
    style: OutputFormat = Format.table,
) -> None:
    """Show the slowest or largest layers and elements.

    Runs with the same source, model and layers are ranked together, by their medians.

    \b
    Examples:
      logpipe top -k 5 --where build=412
      logpipe top --by memory --per-run
    """
    from logpipe.store.database import open_read_only
    from logpipe.store.queries import top_sql
    from logpipe.store.selection import selected

    with open_read_only(db) as database:
        chosen = selected(database, filters(where))
        rows = database.rows(top_sql(by.value, k, chosen, per_run=per_run))
    columns = [Column("rank", "#", str), Column("layer", "layer")]
    if by is By.time:
        if any(row["kind"] != "layer" for row in rows):  # long names need the room
            columns += [Column("kind", "kind")]
        columns += [Column("op_type", "type", optional=True)]
        columns += [Column("mean_ms", "per pass", text.milliseconds)]
    else:
        columns += [
            Column("step", "step", plain, optional=True),
            Column("op_type", "type", optional=True),
        ]
        columns += [Column("bytes", "memory", text.size)]
    emit_rows(
        rows,
        [*columns, Column("share", "share", text.percent)],
        style,
        heading=_group_title,
        if_empty=f"None of these runs has {by} per layer.",
    )


def utilization(db: Db = None, where: Where = None, style: OutputFormat = Format.table) -> None:
    """Show how busy or full cores, elements, queues, arenas and GNA were.

    \b
    Examples:
      logpipe utilization --where device=cam-07
    """
    columns = (
        Column("kind", "kind"),
        Column("name", "name"),
        Column("mean", "mean", text.percent),
        Column("peak", "peak", text.percent),
        Column("basis", "basis"),
    )
    rows = _view("utilization", db, where)
    bases: dict[str, str] = {}
    if style is Format.table:  # a basis is long and often repeated, so it becomes a footnote
        for row in rows:
            row["basis"] = bases.setdefault(row["basis"], f"[{len(bases) + 1}]")
    empty = "None of these runs measured a utilization."
    emit_rows(rows, columns, style, heading=lambda row: row["run"], if_empty=empty)
    for basis, mark in bases.items():
        emit(wrapped(f"{mark} {basis}", "    "))


def problems(db: Db = None, where: Where = None, style: OutputFormat = Format.table) -> None:
    """List what was damaged, left out or skipped, worst first.

    \b
    Examples:
      logpipe problems
      logpipe problems --where build=412 --format csv
    """
    columns = (
        Column("severity", "severity"),
        Column("code", "code"),
        Column("line", "line", plain, optional=True),
        Column("count", "count", plain),
        Column("message", "message"),
    )
    emit_rows(
        _view("problems", db, where),
        columns,
        style,
        heading=lambda row: row["path"],
        heading_title="path",
        if_empty="No problems.",
    )


def _view(name: str, db: Path | None, where: list[str] | None) -> list[dict[str, Any]]:
    from logpipe.store.database import open_read_only
    from logpipe.store.queries import view

    wanted = filters(where)
    with open_read_only(db) as database:
        return view(database, name, wanted)


def _group_title(row: Row) -> str:
    what = " ".join(filter(None, (row["source"], row["model"])))
    if row["runs"] == 1:
        return f"{row['run']} ({what})"
    return f"{what}: median of {row['runs']:,} runs like {row['run']}"
