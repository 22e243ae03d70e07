"""One model's configurations side by side, with the winner's margin."""

from typing import Any

from logpipe import text
from logpipe.analysis.layers.blocks import OTHER
from logpipe.analysis.matrix.result import GROUP_TIME, Matrix, MatrixRow
from logpipe.model.metrics import TYPICAL_LATENCY, metric_named
from logpipe.rendering import theme
from logpipe.rendering.blocks import Cell, Plot, Table
from logpipe.reporting.charts.shapes import bar, ranking, unit_for
from logpipe.text import quantity

MOST_COLUMNS = 20
_PANELS = (
    ("latency", (*TYPICAL_LATENCY, "layer_time")),
    ("rate", ("throughput",)),
    ("start-up", ("init",)),
    ("memory", ("memory_",)),
)


def sweep(matrix: Matrix, name: str, title: str) -> Plot | None:
    """Draw a row per configuration, the best first, and a panel per metric."""
    panels = {
        words: row
        for words, prefixes in _PANELS
        if (row := next((each for each in matrix.rows if each.metric.startswith(prefixes)), None))
        and any(row.values)
    }
    if not panels:
        return None
    first = next(iter(panels.values()))
    sign = -1 if metric_named(first.metric).higher_is_better else 1
    order = sorted(
        range(len(matrix.columns)),
        key=lambda at: (first.values[at] is None, sign * (first.values[at] or 0)),
    )[:MOST_COLUMNS]
    traces = []
    axes: dict[str, Any] = {}
    for index, (words, row) in enumerate(panels.items()):
        values = [row.values[at] for at in order]
        largest = max(filter(None, row.values))
        unit = unit_for(row.unit, largest)
        suffix = str(index + 1) if index else ""
        bars = bar(
            range(len(order)),
            unit.of(values),
            theme.SKY,
            marker={"color": [theme.GREEN if at == row.best else theme.SKY for at in order]},
            xaxis=f"x{suffix}",
            text=["" if value is None else text.figure(value / unit.size) for value in values],
            hovertext=[quantity(value, row.unit) for value in values],
        )
        traces.append(bars)
        axes[f"xaxis{suffix}"] = {
            "title": {"text": f"{words}<br>({unit.name})"},
            "domain": [index / len(panels), (index + 0.96) / len(panels)],
            "range": [0, (1.1 + 0.2 * len(panels)) * largest / unit.size],
            "showticklabels": False,
            "showgrid": False,
            "fixedrange": True,
        }
    figure = ranking([matrix.columns[at].title for at in order], traces, above=True, **axes)
    note = " ".join([_winner(matrix, first), "Green is the best of each panel.", *matrix.caveats])
    if len(order) < len(matrix.columns):
        note += f" The best {len(order)} of {len(matrix.columns):,}."
    return Plot(f"matrix-{name}", title, figure, note=note.strip())


def table(matrix: Matrix, name: str, title: str) -> Table:
    rows: list[list[Cell | str]] = []
    for row in matrix.rows:
        if row.metric == GROUP_TIME:
            if row.name == OTHER or sum(value is not None for value in row.values) < 2:
                continue  # a block that only one of them has compares nothing
            heading = Cell(row.name, "time in this block")
        else:
            shared = sum(each.metric == row.metric for each in matrix.rows) > 1
            heading = Cell(metric_named(row.metric).title, row.name * shared)
        cells = [
            Cell(quantity(value, row.unit), _margin(row), tone="good")
            if at == row.best
            else Cell(quantity(value, row.unit))
            for at, value in enumerate(row.values)
        ]
        rows.append([heading, *cells])
    headings = ["", *(column.title for column in matrix.columns)]
    note = "Under the best is how much worse the next is."
    numbers = range(1, len(headings))
    wide = len(matrix.columns) > 4
    return Table(
        f"matrix-table-{name}", title, headings, rows, numbers=numbers, note=note, wide=wide
    )


def _margin(row: MatrixRow) -> str:
    return "within noise" if row.within_noise else f"next {_worse(row)}"


def _worse(row: MatrixRow) -> str:
    margin = row.margin or 0
    return f"{1 + margin:.1f} times that" if margin > 1 else f"{margin:.{int(margin < 0.1)}%} worse"


def _winner(matrix: Matrix, row: MatrixRow) -> str:
    if row.best is None:
        return ""
    best = f"{matrix.columns[row.best].title} has the best {metric_named(row.metric).title}"
    if row.within_noise:
        return f"{best}, but its runs overlap with those of the next."
    return f"{best}; the next is {_worse(row)}."
