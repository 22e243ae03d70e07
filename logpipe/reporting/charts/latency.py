"""How a run's latency is spread."""

from collections.abc import Iterator

from logpipe import text
from logpipe.analysis.run_details.details import RunDetails
from logpipe.analysis.run_details.time import Bin
from logpipe.rendering import theme
from logpipe.rendering.blocks import Cell, Plot, Table
from logpipe.reporting.charts.shapes import unit_for, vertical_line
from logpipe.store.selection import quoted

_HEADINGS = ("fastest", "median", "mean", "p90", "p99", "slowest", "first pass", "initialisation")


def paths(run: RunDetails) -> Iterator[Table]:
    if not (rows := run.paths.rows):
        return
    known = [at for at in range(len(_HEADINGS)) if any(row[at + 2] is not None for row in rows)]
    cells = [
        [
            row.name,
            f"{row.passes:,}" if row.passes else text.MISSING,
            *(text.milliseconds(row[2:][at]) for at in known),
        ]
        for row in rows
    ]
    headings = ["path", "passes", *(_HEADINGS[at] for at in known)]
    numbers = range(1, len(headings))
    yield Table("paths", "Latency", headings, cells, numbers=numbers, sql=run.paths.sql, wide=True)


def slow_frames(run: RunDetails) -> Iterator[Table]:
    several = len(run.paths.rows) > 1
    rows: list[list[Cell | str]] = [
        [
            Cell(f"{each.frame:,}", each.name * several),
            each.cause or "unknown",
            text.milliseconds(each.latency_ms),
            text.milliseconds(each.cause_ms),
            text.milliseconds(each.cause_usual_ms),
        ]
        for each in run.slow_frames
    ]
    if rows:
        headings = ("frame", "cause", "latency", "in the cause", "usually")
        note = "The cause is the element or layer that was furthest above its usual time."
        sql = f"SELECT * FROM frames\nWHERE run = {quoted(run.name)}\nORDER BY latency_ms DESC"
        yield Table(
            "frames", "Slowest frames", headings, rows, numbers=(2, 3, 4), note=note, sql=sql
        )


def distribution(run: RunDetails) -> Iterator[Plot]:
    if not (bins := [row for row in run.histogram.rows if row.middle_ms is not None]):
        return
    path = next(row for row in run.paths.rows if row.name == bins[0].path)
    unit = unit_for("ms", bins[-1].to_ms)
    bars = {
        "type": "bar",
        "x": [round((row.middle_ms or 0) / unit.size, 6) for row in bins],
        "y": [row.passes for row in bins],
        "width": 0.92 * bins[0].width_ms / unit.size,
        "marker": {"color": theme.SKY},
        "hovertext": list(map(_count, bins)),
        "hoverinfo": "text",
    }
    percentiles = (("p50", path.p50_ms), ("p90", path.p90_ms), ("p99", path.p99_ms))
    marks = {key: value for key, value in percentiles if value is not None}
    middle = (bins[0].from_ms + bins[-1].to_ms) / 2
    labels = [
        {
            "text": f"{key} {text.milliseconds(value)}",
            "x": value / unit.size,
            "xanchor": "left" if value < middle else "right",
            "yref": "paper",
            "y": 1,
            "yanchor": "top",
            "yshift": -17 * index,
        }
        for index, (key, value) in enumerate(marks.items())
    ]
    figure = theme.figure(
        [bars],
        height=280,
        xaxis=theme.axis(unit.title("latency"), showgrid=False, zeroline=False),
        yaxis=theme.axis("passes", range=[0, 1.35 * max(row.passes for row in bins)]),
        shapes=[vertical_line(value / unit.size) for value in marks.values()],
        annotations=labels,
    )
    note = f"{path.name}, {sum(row.passes for row in run.histogram.rows):,} passes."
    for beyond in run.histogram.rows[len(bins) :]:
        note += f" Off the axis: {_count(beyond)}."
    yield Plot("latency", "Latency distribution", figure, note=note, sql=run.histogram.sql)


def _count(row: Bin) -> str:
    ends = dict.fromkeys(map(text.milliseconds, (row.from_ms, row.to_ms)))
    return f"{row.passes:,} at {' to '.join(ends)}"
