"""`logpipe check`."""

from typing import Annotated

import typer

from logpipe.cli import verdict
from logpipe.cli.options import Db, Where, filters
from logpipe.defaults import THRESHOLD_PCT


def check(
    side: Annotated[
        str | None,
        typer.Argument(
            metavar="[SIDE]", help="K=V[,K=V], or a path to logs. By default, the newest build."
        ),
    ] = None,
    threshold: verdict.Threshold = THRESHOLD_PCT,
    limits: verdict.Limits = None,
    ignore_label: verdict.IgnoreLabel = None,
    out: verdict.Out = None,
    db: Db = None,
    where: Where = None,
    style: verdict.Style = verdict.VerdictFormat.table,
) -> None:
    """Say whether the newest build can ship, with no baseline to name.

    It is judged against the steady stretch of builds before it, and against the budgets in
    --limits. What the recent builds measured and this one lacks does not pass. Exits 0 for pass,
    3 for regression and 4 for inconclusive.

    \b
    Examples:
      logpipe check
      logpipe check build=412 --format junit
      logpipe check results/ --limits limits.toml
    """
    from logpipe.api import check as api

    result = api.check(
        side,
        db=db,
        where=filters(where),
        threshold_pct=threshold,
        limits=limits,
        ignore_labels=ignore_label or (),
        out=out,
    )
    verdict.print_and_exit(result, style, out)
