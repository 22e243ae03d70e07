"""A comparison for the terminal."""

import re
import shutil
from collections.abc import Sequence

from logpipe.analysis.compare.result import Comparison
from logpipe.rendering import tables
from logpipe.reporting.comparison.summary import summarise

_MOST_ROWS = 40
_INDENT = "  "
_LISTS = ("Worst devices",)  # sections of names with figures; the others are prose


def render(comparison: Comparison, most_rows: int = _MOST_ROWS) -> str:
    summary = summarise(comparison, most_rows)
    lines = [
        _filled([f"{summary.verdict}  {summary.sides}:", summary.reason]),
        _filled([f"{part} |" for part in summary.coverage]).removesuffix(" |"),
    ]
    if summary.rows:
        lines += ["", tables.as_terminal(summary.rows, summary.columns, lambda row: row["group"])]
    if summary.rows_left_out:
        lines.append(summary.rows_left_out)
    if summary.layer_rows:
        table = tables.as_terminal(
            summary.layer_rows, summary.layer_columns, lambda row: row["group"]
        )
        lines += ["", "Where", table]
    for title, section in summary.sections.items():
        split = _phrases if title in _LISTS else lambda prose: [prose]
        lines += ["", title, *(_filled(split(line), _INDENT) for line in section)]
    return "\n".join(lines)


def besides_metrics(comparison: Comparison) -> list[str]:
    """List the verdict, and all that a table of metrics does not say, as single lines."""
    summary = summarise(comparison, _MOST_ROWS)
    notes = [f"{title}: {line}" for title, lines in summary.sections.items() for line in lines]
    notes += [f"Where: {r['group']}: {r['layer']} {r['change']}" for r in summary.layer_rows]
    headline = f"{summary.verdict}  {summary.sides}: {summary.reason}"
    return [headline, "; ".join(summary.coverage), *notes]


def _phrases(line: str) -> list[str]:
    return re.split("(?<=[,:]) ", line)


def _filled(phrases: Sequence[str], indent: str = "") -> str:
    """Break lines between phrases, so that a figure stays with its name and unit."""
    room = shutil.get_terminal_size().columns
    lines = [indent + phrases[0]]
    for phrase in phrases[1:]:
        if len(lines[-1]) + 1 + len(phrase) > room:
            lines.append(indent + _INDENT + phrase)
        else:
            lines[-1] += f" {phrase}"
    return "\n".join(tables.wrapped(line, indent + _INDENT) for line in lines)
