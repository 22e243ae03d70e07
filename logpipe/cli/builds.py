"""`logpipe builds`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from logpipe.cli.options import Db, OutputFormat, PrintFormat, Where, filters
from logpipe.cli.output import emit_rows, say
from logpipe.defaults import STANDARD_INPUT
from logpipe.errors import LogpipeError
from logpipe.rendering.tables import Column, plain

_HASH = re.compile(r"^\s*(?:\d{1,6}\s+)?([0-9a-f]{7,})(?!\S)")


def builds(
    order: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Set the order: one build a line, oldest first. - is standard input.",
        ),
    ] = None,
    db: Db = None,
    where: Where = None,
    style: OutputFormat = PrintFormat.table,
) -> None:
    """List the builds, oldest first, or set their order.

    Numbers and versions sort by name. Other names sort by when they were recorded, then by when
    they were ingested. An order that you set also places the builds that are ingested later.

    \b
    Examples:
      logpipe builds
      git rev-list --reverse HEAD | logpipe builds --order -
    """
    from logpipe.analysis.builds import load_builds, order_note
    from logpipe.store import edits
    from logpipe.store.database import open_for_writing, open_read_only
    from logpipe.store.selection import selected

    wanted = filters(where)
    if order is not None:
        names = _read_order(order)
        with open_for_writing(db, create=True, on_wait=say) as database:
            edits.set_build_order(database, names)
    with open_read_only(db) as database:
        chosen = selected(database, wanted)
        rows = database.rows(
            f"FROM builds WHERE build IN (SELECT build FROM runs WHERE {chosen}) ORDER BY position"
        )
        note = order_note(load_builds(database, chosen))
    columns = (
        Column("position", "#", str),
        Column("build", "build"),
        Column("runs", "runs", plain),
        Column("devices", "devices", plain),
        Column("recorded_at", "recorded", optional=True),
        Column("basis", "placed by"),
    )
    emit_rows(rows, columns, style, if_empty="No run has the label build.")
    if order is not None and rows and all(row["basis"] != "order" for row in rows):
        say(f"warning: {order} names none of these builds.")
    if note:
        say(note)


def _read_order(path: Path) -> list[str]:
    data = sys.stdin.buffer.read() if str(path) == STANDARD_INPUT else path.read_bytes()
    try:
        lines = data.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise LogpipeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    # A line of `git log --oneline`, or of a numbered list, stands for the hash in it.
    builds = (found[1] if (found := _HASH.search(line)) else line.strip() for line in lines)
    if names := list(dict.fromkeys(filter(None, builds))):
        return names
    raise LogpipeError(f"{path} names no build, so the order was left as it is.")
