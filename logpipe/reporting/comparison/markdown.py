"""A comparison for a pull-request comment."""

from logpipe.analysis.compare.result import Comparison
from logpipe.rendering import tables
from logpipe.reporting.comparison.summary import summarise
from logpipe.text import for_markdown

_MOST_ROWS = 40  # a comment has a size limit, and a reader has less patience than that


def render(comparison: Comparison, most_rows: int = _MOST_ROWS) -> str:
    summary = summarise(comparison, most_rows)
    blocks = [
        f"**{summary.verdict}** {for_markdown(f'{summary.sides}: {summary.reason}')}",
        for_markdown("; ".join(summary.coverage)),
    ]
    if summary.rows:
        columns = [tables.Column("group", "runs of"), *summary.columns]
        blocks.append(tables.as_markdown(summary.rows, columns))
    if summary.rows_left_out:
        blocks.append(summary.rows_left_out)
    if summary.layer_rows:
        columns = [tables.Column("group", "runs of"), *summary.layer_columns]
        blocks += ["**Where**", tables.as_markdown(summary.layer_rows, columns)]
    for title, lines in summary.sections.items():
        blocks += [f"**{title}**", "\n".join(f"- {for_markdown(line)}" for line in lines)]
    return "\n\n".join(blocks)
