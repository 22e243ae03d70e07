"""A comparison for the terminal."""

from logpipe import tables
from logpipe.comparison.result import Comparison
from logpipe.comparison.summary import summarise

_MOST_ROWS = 40
_INDENT = "  "


def render(comparison: Comparison) -> str:
    summary = summarise(comparison, _MOST_ROWS)
    lines = [
        tables.wrapped(f"{summary.verdict}  {summary.headline}", _INDENT),
        tables.wrapped(summary.coverage, _INDENT),
    ]
    if summary.rows:
        lines += ["", tables.as_terminal(summary.rows, summary.columns, lambda row: row["group"])]
    if summary.rows_left_out:
        lines.append(summary.rows_left_out)
    for title, section in summary.sections.items():
        lines += ["", title, *(tables.wrapped(_INDENT + line, _INDENT * 2) for line in section)]
    return "\n".join(lines)


def besides_metrics(comparison: Comparison) -> list[str]:
    """The verdict, and all that a table of metrics does not say, as single lines."""
    summary = summarise(comparison, _MOST_ROWS)
    notes = [f"{title}: {line}" for title, lines in summary.sections.items() for line in lines]
    return [f"{summary.verdict}  {summary.headline}", summary.coverage, *notes]
