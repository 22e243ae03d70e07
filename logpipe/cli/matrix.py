"""`logpipe matrix`."""

from typing import Annotated

import typer

from logpipe.cli.options import Db, Group, OutputFormat, PrintFormat, Where, filters
from logpipe.cli.output import emit, emit_rows, say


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
    style: OutputFormat = PrintFormat.table,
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
    from logpipe.reporting.matrix import caveats, render
    from logpipe.store.database import open_read_only

    with open_read_only(db) as database:
        tables = analysis.matrix(database, by, group=group, where=filters(where))
    if style in (PrintFormat.json, PrintFormat.csv):
        emit_rows(analysis.as_rows(tables), (), style)
        for caveat in caveats(tables):
            say(caveat)
    else:
        emit(render(tables, markdown=style is PrintFormat.markdown))
