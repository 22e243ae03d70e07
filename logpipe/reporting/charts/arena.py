"""What fills a memory arena, step by step."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from logpipe import text
from logpipe.analysis.run_details.details import RunDetails
from logpipe.analysis.run_details.memory import LayerMemory, TensorLife
from logpipe.rendering import theme
from logpipe.rendering.blocks import Cell, Plot, Table
from logpipe.reporting.charts.shapes import bar, unit_for, vertical_line

_MOST_BARS = 400


def steps(run: RunDetails) -> Iterator[Plot]:
    if not (peak := _peak(run)):
        return
    [arena] = run.arena.rows
    last_step = _last_step(run)
    per_bar = last_step // _MOST_BARS + 1
    # The rows come largest first, so the largest of a bar's steps is the one that stays.
    bars = {(row.step or 0) // per_bar: row for row in reversed(run.layer_memory.rows)}
    top = max(peak.bytes, arena.size_bytes or 0)
    unit = unit_for("bytes", top)
    traces: list[theme.Trace] = []
    for name, colour, at_peak in (
        ("live tensors", theme.SKY, False),
        (f"peak, {text.size(peak.bytes)} at step {peak.step}", theme.ORANGE, True),
    ):
        if own := {at: row for at, row in sorted(bars.items()) if (row is peak) == at_peak}:
            tips = [theme.hover(f"step {r.step}", r.name, text.size(r.bytes)) for r in own.values()]
            trace = {
                "type": "bar",
                "name": name,
                "x": [at * per_bar + (per_bar - 1) / 2 for at in own],
                "y": unit.of(row.bytes for row in own.values()),
                "width": per_bar * (0.85 if len(bars) < 80 else 1),
                "marker": {"color": colour},
                "hovertext": tips,
                "hoverinfo": "text",
            }
            traces.append(trace)
    if arena.size_bytes:  # a released arena prints size 0
        size = {
            "name": f"arena size, {text.size(arena.size_bytes)}",
            "mode": "lines",
            "x": [-0.5, last_step + 0.5],
            "y": unit.of([arena.size_bytes] * 2),
            "line": {"color": theme.GREY, "width": 1.5, "dash": "dash"},
            "hoverinfo": "name",
        }
        traces.append(size)
    figure = theme.figure(
        traces,
        barmode="overlay",
        showlegend=True,
        xaxis=_step_axis(last_step),
        yaxis=theme.axis(unit.title("memory"), range=[0, 1.05 * top / unit.size]),
    )
    note = f"The {arena.name} arena"
    if arena.dumps > 1:
        note += f", dump {arena.dump} of {arena.dumps:,}, which has the highest peak"
    note += "." + f" A bar is the highest of {per_bar:,} steps." * (per_bar > 1)
    yield Plot("arena", "Arena use per step", figure, note=note, sql=run.layer_memory.sql)


def tensors_at_peak(run: RunDetails) -> Iterator[Table]:
    live = run.peak_tensors.rows[:_MOST_BARS]
    if not live or not (peak := _peak(run)):
        return
    last_step = _last_step(run)
    rows: list[list[Cell | str]] = [
        [
            Cell(row.name or f"tensor {row.id}", f"tensor {row.id}" * bool(row.name)),
            text.size(row.size_bytes),
            f"{row.first_step} to {min(row.last_step, last_step)}",
            text.size(row.peak_without_bytes),
        ]
        for row in live
    ]
    yield Table(
        "tensors",
        "Tensors live at the peak",
        ("tensor", "size", "steps", "peak without it"),
        rows,
        numbers=(1, 2, 3),
        note=f"{text.size(peak.bytes)} at step {peak.step}, {peak.name}. Largest first.",
        sql=run.peak_tensors.sql,
    )


def tensor_map(run: RunDetails) -> Iterator[Plot]:
    if not (rows := run.tensors.rows) or not (peak := _peak(run)):
        return
    floors = _floors(tuple(rows))
    top = max(floor + row.size_bytes for row, floor in floors.items())
    unit = unit_for("bytes", top)
    traces = []
    for name, colour, at_peak in (
        ("live at the peak", theme.ORANGE, True),
        ("other", theme.SKY, False),
    ):
        if own := [row for row in rows if row.at_peak == at_peak]:
            boxes = bar(
                [],
                [row.last_step - row.first_step + 1 for row in own],
                colour,
                name=name,
                y=unit.of(floors[row] + row.size_bytes / 2 for row in own),
                base=[row.first_step - 0.5 for row in own],
                width=unit.of(row.size_bytes for row in own),
                marker={"color": colour, "line": {"width": 0.6}},
                hovertext=[
                    theme.hover(f"tensor {row.id}", row.name, text.size(row.size_bytes))
                    for row in own
                ],
                text=[str(row.id) for row in own],
                textposition="inside",
                insidetextanchor="start",
                insidetextfont={"size": 10, "color": "black"},
                constraintext="inside",
            )
            traces.append(boxes)
    figure = theme.figure(
        traces,
        barmode="overlay",
        showlegend=True,
        uniformtext={"mode": "hide", "minsize": 10},
        shapes=[vertical_line(peak.step or 0)],
        xaxis=_step_axis(_last_step(run)),
        yaxis=theme.axis(unit.title("size, stacked"), range=[0, 1.05 * top / unit.size]),
    )
    note = (
        "A box is a tensor: as wide as its life, as tall as its size. "
        "Boxes are stacked for the picture, not at their addresses. "
    )
    if rows[0].of > len(rows):
        note += f"Those at the peak, then the largest: {len(rows)} of {rows[0].of:,}."
    yield Plot("arena-map", "Arena map", figure, note=note, sql=run.tensors.sql)


def _peak(run: RunDetails) -> LayerMemory | None:
    rows = run.layer_memory.rows
    return rows[0] if run.arena.rows and rows[0].step is not None and rows[0].bytes else None


def _last_step(run: RunDetails) -> int:
    return max(row.step or 0 for row in run.layer_memory.rows)


@lru_cache(maxsize=64)  # the runs of one model have the same tensors
def _floors(tensors: tuple[TensorLife, ...]) -> dict[TensorLife, int]:
    """Give each tensor the lowest height at which it covers none before it."""
    floors: dict[TensorLife, int] = {}
    for tensor in tensors:
        taken = sorted(
            (floor, floor + other.size_bytes)
            for other, floor in floors.items()
            if other.first_step <= tensor.last_step and tensor.first_step <= other.last_step
        )
        floor = 0
        for bottom, top in taken:
            if floor + tensor.size_bytes <= bottom:
                break
            floor = max(floor, top)
        floors[tensor] = floor
    return floors


def _step_axis(last_step: int) -> dict[str, Any]:
    whole = {"dtick": 1} if last_step < 12 else {}
    ends = [-0.5, last_step + 0.5]
    return theme.axis("execution step", range=ends, showgrid=False, zeroline=False, **whole)
