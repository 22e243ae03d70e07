"""`logpipe report`."""

from pathlib import Path
from typing import Annotated

import typer

from logpipe.cli.options import Db, Where, filters
from logpipe.cli.output import emit, say
from logpipe.text import counted


def report(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("report"),
    top: Annotated[int, typer.Option(metavar="K", min=1, help="How many layers to rank.")] = 10,
    png: Annotated[
        bool | None,
        typer.Option(
            "--png/--no-png",
            help="Insist on PNGs, or make none. [default: make them if there is a browser]",
        ),
    ] = None,
    db: Db = None,
    where: Where = None,
) -> None:
    """Print the verdict and the findings, and write an HTML page and PNGs.

    The page needs no network, and every run opens in it.

    \b
    Examples:
      logpipe report
      logpipe report --where build=412 --out nightly --no-png
      logpipe report --where 'run=cam-07/412/*' --top 25
    """
    from logpipe.api import report as api

    result = api.report(db=db, out=out, where=filters(where), top=top, png=png)
    emit(result.summary + "\n")
    if result.warning:
        say(f"warning: {result.warning}")
    pngs = f" and {counted(len(result.pngs), 'PNG')} in {out / 'plots'}" if result.pngs else ""
    say(f"Wrote {result.page}{pngs}.")
