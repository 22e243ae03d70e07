"""`logpipe top`."""

from enum import StrEnum
from typing import Annotated

import typer

from logpipe import text
from logpipe.cli.options import Db, Group, OutputFormat, PrintFormat, Where, filters
from logpipe.cli.output import emit, emit_rows, say

_NOTES = 3


class By(StrEnum):
    time = "time"
    memory = "memory"


def top(
    k: Annotated[int, typer.Option("-k", min=1, help="How many layers or groups to show.")] = 10,
    by: Annotated[By, typer.Option(help="What to rank by.")] = By.time,
    group: Group = None,
    per_run: Annotated[bool, typer.Option("--per-run", help="Rank each run alone.")] = False,
    db: Db = None,
    where: Where = None,
    style: OutputFormat = PrintFormat.table,
) -> None:
    """Show the slowest or largest blocks, layers and elements.

    Runs of one configuration that have the same layers are ranked together, by their medians.

    \b
    Examples:
      logpipe top -k 5 --where build=412
      logpipe top --group block
      logpipe top --by memory --per-run
    """
    from logpipe.analysis import top as analysis
    from logpipe.analysis.layers.details import incomplete_runs, unjoined_models
    from logpipe.analysis.layers.groups import Grouping
    from logpipe.reporting.top import columns_for, render, title, with_output
    from logpipe.store.database import open_read_only

    with open_read_only(db) as database:
        rankings = analysis.top(
            database, k=k, by=by.value, per_run=per_run, group=group, where=filters(where)
        )
        if style is PrintFormat.table:
            rankings = analysis.with_details(database, rankings, by.value)
        notes = unjoined_models(database)[:_NOTES] if by is By.time else []
        if cut := incomplete_runs(database, [run for each in rankings for run in each.runs]):
            notes.append(
                f"Shares may be of an excerpt, because lines are missing from "
                f"{text.listed(cut, 3)}. `logpipe problems` says which."
            )
    if rankings and style is PrintFormat.table:
        emit("\n\n".join(render(ranking, by.value, k) for ranking in rankings))
    else:
        rows = analysis.as_rows(rankings)
        titles = {ranking.runs[0]: title(ranking) for ranking in rankings}
        rows_shown = list(map(with_output, rows)) if style is PrintFormat.markdown else rows
        emit_rows(
            rows_shown,
            columns_for(rows_shown, by.value) if style is PrintFormat.markdown else (),
            style,
            heading=lambda row: titles[row["run"]],
            if_empty=f"None of these runs has {by} per layer.",
        )
    found = {row.layer for ranking in rankings for row in ranking.rows}
    grouping = Grouping.parse(group)
    if grouping and rankings and k >= len(group or ()) and (note := grouping.unused_note(found)):
        notes.append(note)
    for note in notes:
        say(note)
