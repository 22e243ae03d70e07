"""The options, formats and exit codes that `compare` and `check` share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from logpipe.cli.output import emit, say

if TYPE_CHECKING:
    from logpipe.analysis.compare.result import Comparison

EXIT_CODES = {"pass": 0, "regression": 3, "inconclusive": 4}


class VerdictFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"
    junit = "junit"


Threshold = Annotated[float, typer.Option(metavar="PCT", help="How much worse a metric may get.")]
Limits = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="TOML with thresholds per metric, and budgets."),
]
IgnoreLabel = Annotated[
    list[str] | None,
    typer.Option(metavar="K", help="Pair runs that differ in this label. May be repeated."),
]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Also write an HTML page and PNG plots.")
]
Style = Annotated[VerdictFormat, typer.Option("--format", help="How to print the result.")]


def print_and_exit(result: "Comparison", style: VerdictFormat, out: Path | None) -> NoReturn:
    from logpipe.reporting.comparison import junit, markdown, records, terminal

    render = {
        VerdictFormat.table: terminal.render,
        VerdictFormat.markdown: markdown.render,
        VerdictFormat.json: records.as_json,
        VerdictFormat.csv: records.as_csv,
        VerdictFormat.junit: junit.render,
    }
    emit(render[style](result))
    if style is VerdictFormat.csv:  # which has room for the metrics alone
        for line in terminal.besides_metrics(result):
            say(line)
    if out:
        say(f"Wrote {out / 'index.html'}.")
    raise typer.Exit(EXIT_CODES[result.verdict])
