"""`logpipe compare`."""

from pathlib import Path
from typing import Annotated

import typer

from logpipe.cli.options import Db, Format, Group, OutputFormat, Where, filters
from logpipe.cli.output import emit, say
from logpipe.defaults import THRESHOLD_PCT

EXIT_CODES = {"pass": 0, "regression": 3, "inconclusive": 4}


def compare(
    base: Annotated[
        str, typer.Argument(metavar="BASE", help="K=V[,K=V], or a path (./ first if it holds =).")
    ],
    candidate: Annotated[
        str, typer.Argument(metavar="CANDIDATE", help="The side that is judged, in the same form.")
    ],
    threshold: Annotated[
        float, typer.Option(metavar="PCT", help="How much worse a metric may get.")
    ] = THRESHOLD_PCT,
    limits: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="TOML with thresholds per metric, and budgets."),
    ] = None,
    ignore_label: Annotated[
        list[str] | None,
        typer.Option(metavar="K", help="Pair runs that differ in this label. May be repeated."),
    ] = None,
    require_all: Annotated[
        bool,
        typer.Option(
            "--require-all", help="Do not pass if a configuration or device ran only the baseline."
        ),
    ] = False,
    group: Group = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write an HTML page and PNG plots.")
    ] = None,
    db: Db = None,
    where: Where = None,
    style: OutputFormat = Format.table,
) -> None:
    """Say whether a build got worse, on which devices, and in which layer.

    Runs with the same source and labels are compared, device by device. Record three or more
    runs a side. Exits 0 for pass, 3 for regression and 4 for inconclusive.

    \b
    Examples:
      logpipe compare build=409 build=412
      logpipe compare delegate=cpu delegate=gpu --where build=412
      logpipe compare old/ new/ --limits limits.toml --format markdown
    """
    from logpipe.api import compare as api
    from logpipe.reporting.comparison import markdown, records, terminal

    result = api.compare(
        base,
        candidate,
        db=db,
        where=filters(where),
        threshold_pct=threshold,
        limits=limits,
        ignore_labels=ignore_label or (),
        require_all=require_all,
        group=group,
        out=out,
    )
    render = {
        Format.table: terminal.render,
        Format.markdown: markdown.render,
        Format.json: records.as_json,
        Format.csv: records.as_csv,
    }
    emit(render[style](result))
    if style is Format.csv:  # which has room for the metrics alone
        for line in terminal.besides_metrics(result):
            say(line)
    if out:
        say(f"Wrote {out / 'index.html'}.")
    raise typer.Exit(EXIT_CODES[result.verdict])
