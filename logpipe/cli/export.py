"""`logpipe export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from logpipe.cli.options import Db, Where, filters
from logpipe.cli.output import say
from logpipe.text import counted


class Target(StrEnum):
    perfetto = "perfetto"
    parquet = "parquet"


def export(
    target: Annotated[Target, typer.Argument(metavar="TARGET", help="What to write.")],
    out: Annotated[
        Path, typer.Argument(metavar="OUT", help="A file for perfetto, a folder for parquet.")
    ],
    db: Db = None,
    where: Where = None,
) -> None:
    """Write a timeline for Perfetto, or the views as Parquet files.

    perfetto takes the runs whose logs have a clock: elements and layers become slices, and CPU,
    memory and queue levels counters. parquet writes a file per view. Either replaces an earlier
    export, and no other file.

    \b
    Examples:
      logpipe export perfetto trace.json --where device=cam-07
      logpipe export parquet tables/
    """
    if target is Target.perfetto:
        from logpipe.exporting import perfetto

        trace = perfetto.export(out, db=db, where=filters(where))
        say(
            f"Wrote {out}: {counted(trace.runs, 'run')}, {counted(trace.slices, 'slice')} and "
            f"{counted(trace.counter_values, 'counter value')}."
        )
        for note in trace.notes:
            say(note)
        say("Next: open it in Perfetto, at ui.perfetto.dev.")
    else:
        from logpipe.exporting import parquet

        rows = parquet.export(out, db=db, where=filters(where))
        say(
            f"Wrote {counted(len(rows), 'Parquet file')} in {out}, one per view: "
            f"{counted(rows['runs'], 'run')} and {counted(rows['samples'], 'sample')}."
        )
