"""A comparison as one HTML page, with a PNG of each plot."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from logpipe.analysis.compare.result import Comparison
from logpipe.rendering.blocks import Block, Cell, Headline, Item, Items, Section, Table, plots_in
from logpipe.rendering.page import render
from logpipe.rendering.publishing import publish
from logpipe.rendering.tables import Column
from logpipe.reporting.comparison import headline, plots
from logpipe.reporting.comparison.summary import Summary, summarise

_MOST_ROWS = 500


def write(comparison: Comparison, out: Path) -> Comparison:
    """Write the page. The comparison comes back with a warning if PNGs could not be made."""
    made = sections(comparison)
    html = render(f"{comparison.verdict.upper()}: {made[0].blocks[0].title}", made)
    if warning := publish(out, html, plots_in(made)).warning:
        return replace(comparison, warnings=(warning, *comparison.warnings))
    return comparison


def sections(comparison: Comparison) -> list[Section]:
    summary = summarise(comparison, _MOST_ROWS)
    found = headline.culprit(comparison)
    verdict = Headline(
        "verdict",
        summary.sides,
        tag=summary.verdict,
        tone=headline.TONES[comparison.verdict],
        lines=[summary.reason] * headline.needs_reason(comparison, found),
        stats=list(headline.stats(comparison, found)) if found else (),
        note=" · ".join(summary.coverage),
    )
    left_out = summary.rows_left_out or ""
    metrics = _table("metric-table", "Before and after", summary.columns, summary.rows, left_out)
    layers = _table("layer-table", "Before and after", summary.layer_columns, summary.layer_rows)
    cut = f"At most {plots.MOST_PLOTS} are drawn, the worst first. --where picks others."
    per_layer, per_device = plots.per_layer(comparison), plots.per_device(comparison)
    return [
        Section("overview", "", [verdict, *_notes(summary)]),
        Section("by-metric", "Metrics", [*metrics, *plots.per_metric(comparison)]),
        Section(
            "by-layer", "Layers", [*layers, *per_layer], cut * (len(per_layer) == plots.MOST_PLOTS)
        ),
        Section("by-device", "Devices", per_device, cut * (len(per_device) == plots.MOST_PLOTS)),
    ]


def _notes(summary: Summary) -> Iterator[Block]:
    for number, (title, lines) in enumerate(summary.sections.items()):
        yield Items(f"notes-{number}", title, [Item("", "", line) for line in lines], shown=4)


def _table(
    name: str, title: str, columns: Sequence[Column], rows: Sequence[dict[str, str]], note: str = ""
) -> Iterator[Table]:
    cells: list[list[Cell | str]] = []
    for group, own in groupby(rows, lambda row: row["group"]):
        cells.append([group])
        cells += ([_cell(row, column.key) for column in columns] for row in own)
    if cells:
        numbers = [at for at, column in enumerate(columns) if column.show]
        headings = [column.title for column in columns]
        yield Table(name, title, headings, cells, numbers=numbers, note=note)


def _cell(row: dict[str, str], key: str) -> Cell:
    if key == "verdict":
        return Cell(row[key], tone=headline.TONES.get(row[key], "info"))
    if key == "change":  # its interval goes on a line of its own, so that a phone has room
        change, bracket, interval = row[key].partition(" [")
        return Cell(change, (bracket + interval).strip())
    return Cell(row[key])
