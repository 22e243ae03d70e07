"""A run's samples as stacked panels on one time axis, with one zoom and one cursor."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import floor, log10
from typing import Any

import numpy as np

from logpipe.analysis.run_details.details import RunDetails
from logpipe.analysis.run_details.timeline import ThinnedSeries
from logpipe.rendering import labels, theme
from logpipe.rendering.blocks import Plot
from logpipe.reporting.charts.shapes import Unit, resource_name, unit_for

# The panels' order and titles. Any other kind and metric follows under its own name.
_TITLES = {
    ("path", "latency"): "Latency",
    ("element", "time"): "Processing time",
    ("layer", "time"): "Layer time",
    ("delegate", "time"): "Delegate time",
    ("shared", "time"): "Time that no single layer owns",
    ("queue", "time"): "Wait in the queue",
    ("queue", "utilization"): "Queue fill",
    ("pad", "throughput"): "Buffer rate",
    ("cpu", "utilization"): "CPU usage",
    ("process", "load"): "CPU usage of the process, of all cores",
    ("thread", "load"): "CPU usage per thread, of one core",
    ("gpu", "utilization"): "GPU load",
    ("bus", "utilization"): "Memory bus load",
    ("memory", "size"): "Memory",
}
_ORDER = {key: place for place, key in enumerate(_TITLES)}
_MOST_PANELS = 14
_PANEL_PX, _TITLE_PX, _LEGEND_ROW_PX, _AXIS_PX = 92, 38, 20, 46
_WIDE_PX, _NARROW_PX = 720, 290  # what a legend can count on

Panel = list[ThinnedSeries]


def timelines(run: RunDetails) -> Iterator[Plot]:
    """Draw the samples that have a clock, and apart from them those that have only an order."""
    for clocked, name, title in ((True, "timeline", "Timeline"), (False, "samples", "Samples")):
        lines = [line for line in run.lines.rows if line.clocked == clocked]
        if not any(line.x[0] < line.x[-1] for line in lines):
            continue
        panels = [list(own) for _, own in groupby(lines, lambda line: line[:3])]
        panels.sort(key=lambda panel: _ORDER.get(panel[0][:2], len(_ORDER)))
        note = ""
        if len(panels) > _MOST_PANELS:
            note += f"{_MOST_PANELS} of {len(panels)} metrics are drawn. "
        if any(2 * run.slices < line.samples for line in lines):
            note += (
                f"Long series keep the lowest and highest sample of each of {run.slices:,} slices, "
                "so every spike shows. "
            )
        figure, narrow = _stacked(run, panels[:_MOST_PANELS])
        yield Plot(name, title, figure, narrow=narrow, note=note, sql=run.lines.sql, wide=True)


def _stacked(run: RunDetails, panels: list[Panel]) -> tuple[theme.Figure, dict[str, Any]]:
    origin = min(line.x[0] for panel in panels for line in panel)
    span = max(line.x[-1] for panel in panels for line in panel) - origin
    clock = unit_for("ms", span) if panels[0][0].clocked else Unit("", 1)
    layout: dict[str, Any] = {}
    traces: list[theme.Trace] = []
    for number, panel in enumerate(panels, 1):
        suffix = _suffix(number)
        top = max(max(map(abs, line.values)) for line in panel)
        unit = unit_for(panel[0].unit, top)
        shared = {
            "yaxis": f"y{suffix}",
            "legend": f"legend{suffix}",
            "hovertemplate": f"%{{y:.4~g}} {unit.name}",
            "marker": {"size": 4},
        }
        for index, (line, name) in enumerate(zip(panel, _names(panel), strict=True)):
            trace = {
                "name": theme.literal(name),
                "mode": "lines+markers" if len(line.x) < 30 else "lines",
                "x": _rounded([x - origin for x in line.x], clock, span, digits=7),
                "y": _rounded(line.values, unit, top, digits=5),
                "line": {"color": theme.colour(index), "width": 1.4},
            }
            traces.append(trace | shared)
        if panel[0].clocked and panel[0][:2] == ("path", "latency"):
            traces += [shared | marks for marks in _slow_frames(run, origin, clock, unit)]
        full = {"range": [0, 105 * max(1, top)]} if unit.name == "%" else {"rangemode": "tozero"}
        layout[f"yaxis{suffix}"] = {"fixedrange": True, "nticks": 4, **full}
        layout[f"legend{suffix}"] = {
            "title": {"text": _title(panel, unit), "side": "top"},
            "orientation": "h",
            "x": 0,
            "yanchor": "bottom",
            "font": {"size": 11},
            "bgcolor": "rgba(0,0,0,0)",
        }
    layout["xaxis"] = theme.axis(
        clock.title("time" if clock.name else "sample (the log has no clock)"),
        range=[-0.004 * span / clock.size, 1.004 * span / clock.size],
        anchor=f"y{_suffix(len(panels))}",
        spikemode="across",
        spikethickness=-2,  # plotly's way to a thin line without an outline
        spikecolor=theme.GREY,
        unifiedhovertitle={"text": f"%{{x:.3~f}} {clock.name}"},
    )
    legends = [
        [trace["name"] for trace in traces if trace["yaxis"] == f"y{_suffix(number)}"]
        for number in range(1, len(panels) + 1)
    ]
    layout |= {"hovermode": "x unified", "hoversubplots": "axis", "showlegend": True}
    layout = theme.merged(layout, _placement(legends, _WIDE_PX))
    return {"data": traces, "layout": layout}, _placement(legends, _NARROW_PX)


def _slow_frames(run: RunDetails, origin: float, clock: Unit, unit: Unit) -> Iterator[theme.Trace]:
    if frames := [each for each in run.slow_frames if each.end_ms is not None]:
        yield {
            "name": "slowest frames",
            "mode": "markers",
            "x": [round(((each.end_ms or 0) - origin) / clock.size, 6) for each in frames],
            "y": unit.of(each.latency_ms for each in frames),
            "text": [
                theme.literal(f"frame {e.frame}, {e.cause or 'cause unknown'}") for e in frames
            ],
            "marker": {"symbol": "circle-open", "size": 10, "color": theme.RED},
            "cliponaxis": False,
            "hovertemplate": "%{text}",
        }


def _placement(legends: list[list[str]], width: int) -> dict[str, Any]:
    """Place each panel under its legend, which takes more rows on a narrow screen."""
    heads = [_TITLE_PX + _LEGEND_ROW_PX * _legend_rows(names, width) for names in legends]
    panel = _PANEL_PX * (2 if len(legends) == 1 else 1)
    total = top = sum(heads) + panel * len(heads)
    placed: dict[str, Any] = {"height": total + _AXIS_PX}
    for number, head in enumerate(heads, 1):
        top -= head
        placed[f"yaxis{_suffix(number)}"] = {"domain": [(top - panel) / total, top / total]}
        placed[f"legend{_suffix(number)}"] = {"y": top / total}
        top -= panel
    return placed


def _legend_rows(names: list[str], width: int) -> int:
    widths = [46 + 6.2 * len(name) for name in names]
    return 1 if sum(widths) <= width else -(-len(names) // max(1, int(width // max(widths))))


def _title(panel: Panel, unit: Unit) -> str:
    kind, metric = panel[0][:2]
    words = metric if kind in ("sensor", "model") else f"{kind} {metric}"
    title = _TITLES.get((kind, metric)) or words.replace("_", " ").capitalize()
    which = "that vary most" if kind == "sensor" else "highest"
    which = "lowest and highest" if metric == "throughput" else which
    cut = f", the {len(panel)} {which} of {panel[0].series:,}" * (panel[0].series > len(panel))
    return f"<b>{unit.title(title)}</b>{cut}"


def _names(panel: Panel) -> list[str]:
    names = [f"{resource_name(line.kind, line.name)} {line.phase or ''}".strip() for line in panel]
    return labels.distinct(names, 32)


def _rounded(values: Sequence[float], unit: Unit, largest: float, digits: int) -> list[float]:
    """Convert points, and keep only `digits` of the largest: they are most of a page's size."""
    decimals = digits - 1 - floor(log10(largest / unit.size or 1))
    rounded: list[float] = np.round(np.array(values) / unit.size, decimals).tolist()
    return rounded


def _suffix(number: int) -> str:
    return str(number) if number > 1 else ""
