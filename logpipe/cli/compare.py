"""`logpipe compare`."""

from typing import Annotated

import typer

from logpipe.cli import verdict
from logpipe.cli.options import Db, Group, Where, filters
from logpipe.defaults import THRESHOLD_PCT


def compare(
    base: Annotated[
        str, typer.Argument(metavar="BASE", help="K=V[,K=V], or a path (./ first if it holds =).")
    ],
    candidate: Annotated[
        str, typer.Argument(metavar="CANDIDATE", help="The side that is judged, in the same form.")
    ],
    threshold: verdict.Threshold = THRESHOLD_PCT,
    limits: verdict.Limits = None,
    ignore_label: verdict.IgnoreLabel = None,
    require_all: Annotated[
        bool,
        typer.Option(
            "--require-all", help="Do not pass if a configuration or device ran only the baseline."
        ),
    ] = False,
    group: Group = None,
    out: verdict.Out = None,
    db: Db = None,
    where: Where = None,
    style: verdict.Style = verdict.VerdictFormat.table,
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
    verdict.print_and_exit(result, style, out)
