"""`logpipe frames`."""

from dataclasses import asdict
from typing import Annotated

import typer

from logpipe import text
from logpipe.cli.options import Db, OutputFormat, PrintFormat, Where, filters
from logpipe.cli.output import emit, emit_rows
from logpipe.rendering.tables import Column, plain


def frames(
    k: Annotated[int, typer.Option("-k", min=1, help="How many frames of each run to show.")] = 10,
    deadline: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Count the frames that take longer, such as 33ms."),
    ] = None,
    db: Db = None,
    where: Where = None,
    style: OutputFormat = PrintFormat.table,
) -> None:
    """Show the slowest frames or inferences, each with its cause.

    The cause is the element or layer that was furthest above its usual time in that pass.

    \b
    Examples:
      logpipe frames -k 5 --where build=412
      logpipe frames --deadline 33ms
    """
    from logpipe.analysis.frames import as_rows, deadline_in_ms, slowest_frames, summarise_paths
    from logpipe.store.database import open_read_only
    from logpipe.store.selection import selected

    deadline_ms = deadline_in_ms(deadline)
    wanted = filters(where)
    with open_read_only(db) as database:
        chosen = selected(database, wanted)
        paths = summarise_paths(database, chosen, deadline_ms)
        rows = as_rows(slowest_frames(database, chosen, k), paths)
    columns = (
        Column("name", "path"),
        Column("frame", "frame", plain),
        Column("latency_ms", "latency", text.milliseconds),
        Column("cause", "cause"),
        Column("cause_ms", "time there", text.milliseconds, optional=True),
        Column("cause_usual_ms", "usually", text.milliseconds, optional=True),
    )
    empty = "None of these runs times each frame or inference."
    emit_rows(rows, columns, style, heading=lambda row: row["run"], if_empty=empty)
    if not rows or style not in (PrintFormat.table, PrintFormat.markdown):
        return
    totals = [
        Column("name", "path"),
        Column("frames", "frames", plain),
        Column("p50_ms", "median", text.milliseconds),
        Column("max_ms", "slowest", text.milliseconds),
    ]
    if deadline_ms is not None:
        totals += [Column("missed", f"over {text.milliseconds(deadline_ms)}", plain)]
        totals += [Column("share", "share", text.percent)]
    summaries = [asdict(p) | {"share": (p.missed or 0) / p.frames} for p in paths]
    emit("")
    emit_rows(summaries, totals, style, heading=lambda row: row["run"])
