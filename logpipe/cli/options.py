"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from logpipe.defaults import DATABASE
from logpipe.model.labels import parse_pairs


class PrintFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"


Db = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help=f"The database. [default: $LOGPIPE_DB, else {DATABASE}]"),
]
Where = Annotated[
    list[str] | None,
    typer.Option(
        metavar="K=V",
        help="Only runs with this label, run name or source; * is a wildcard. May be repeated.",
    ),
]
Group = Annotated[
    list[str] | None,
    typer.Option(
        metavar="G",
        help="Add layers up: by op, by block, or by NAME=PATTERN[,PATTERN], which may be repeated.",
    ),
]
OutputFormat = Annotated[PrintFormat, typer.Option("--format", help="How to print the result.")]


def filters(where: list[str] | None) -> dict[str, str]:
    return parse_pairs(where or [], "--where")
