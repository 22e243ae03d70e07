"""The commands that print rows."""

from pathlib import Path
from typing import Any

from logpipe import text
from logpipe.cli.options import Db, OutputFormat, PrintFormat, Where, filters
from logpipe.cli.output import emit, emit_rows, emit_runs
from logpipe.rendering.tables import Column, plain, wrapped


def runs(db: Db = None, where: Where = None, style: OutputFormat = PrintFormat.table) -> None:
    """List the stored runs.

    \b
    Examples:
      logpipe runs --where build=412
      logpipe runs --where 'device=cam-*' --format json
    """
    emit_runs(_view("runs", db, where), style, if_empty="No runs are stored.")


def utilization(
    db: Db = None, where: Where = None, style: OutputFormat = PrintFormat.table
) -> None:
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
    if style is PrintFormat.table:  # a basis is long and often repeated, so it becomes a footnote
        for row in rows:
            row["basis"] = bases.setdefault(row["basis"], f"[{len(bases) + 1}]")
    empty = "None of these runs measured a utilization."
    emit_rows(rows, columns, style, heading=lambda row: row["run"], if_empty=empty)
    for basis, mark in bases.items():
        emit(wrapped(f"{mark} {basis}", "    "))


def problems(db: Db = None, where: Where = None, style: OutputFormat = PrintFormat.table) -> None:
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
