"""The commands that change stored runs."""

import sys
from typing import Annotated

import typer

from logpipe.cli.options import Db, PrintFormat, Where, filters
from logpipe.cli.output import emit_runs, say
from logpipe.errors import LogpipeError, UsageError
from logpipe.model.labels import checked_labels, parse_pairs
from logpipe.text import counted


def label(
    labels: Annotated[
        list[str] | None, typer.Argument(metavar="K=V", help="Labels to set.")
    ] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="K", help="A label to remove. May be repeated.")
    ] = None,
    db: Db = None,
    where: Where = None,
) -> None:
    """Set or remove labels on stored runs.

    \b
    Examples:
      logpipe label --where 'run=night/*' build=412
      logpipe label --where device=cam-07 --unset model
    """
    from logpipe.store import edits
    from logpipe.store.database import open_for_writing

    wanted = _required(where)
    new = checked_labels(parse_pairs(labels or [], "label"))
    if not new and not unset:
        raise UsageError("give labels to set, such as build=412, or --unset KEY.")
    with open_for_writing(db, on_wait=say) as database:
        changed = edits.label(database, wanted, new, unset or [])
    say(f"Labelled {counted(changed, 'run')}.")


def forget(
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    db: Db = None,
    where: Where = None,
) -> None:
    """Remove runs and all that belongs to them, after showing them and asking.

    The logs on disk stay, and ingesting them again brings the runs back.

    \b
    Examples:
      logpipe forget --where build=411
      logpipe forget --where 'run=scratch/*' --yes
    """
    from logpipe.store import edits
    from logpipe.store.database import open_for_writing, open_read_only
    from logpipe.store.queries import view

    wanted = _required(where)
    with open_read_only(db) as database:
        runs = view(database, "runs", wanted)
    emit_runs(runs, PrintFormat.table)
    if not yes:
        print(f"Remove {counted(len(runs), 'run')}? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise LogpipeError("nothing was removed. Answer y, or pass --yes.")
    with open_for_writing(db, on_wait=say) as database:
        edits.forget(database, [run["run"] for run in runs])
    say(f"Removed {counted(len(runs), 'run')}.")


def _required(where: list[str] | None) -> dict[str, str]:
    if not where:
        raise UsageError("say which runs with --where KEY=VALUE. --where 'run=*' takes them all.")
    return filters(where)
