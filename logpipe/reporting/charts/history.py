"""One metric over the builds, with its steps and drifts marked."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from logpipe.analysis.history.result import Change, Trend
from logpipe.analysis.titles import metric_title
from logpipe.model.metrics import metric_named
from logpipe.rendering import labels, theme
from logpipe.rendering.blocks import Plot
from logpipe.reporting import percentages
from logpipe.reporting.charts.shapes import unit_for, vertical_line
from logpipe.reporting.wording import Name
from logpipe.text import natural_key, quantity

_NAMED_DEVICES = 4  # of more, only those that changed get a colour and a name
_MOST_DEVICES, _MOST_BUILDS, _MOST_MARKS = 40, 200, 6
_TICKS, _NARROW_TICKS = 10, 5


def plot_id(trend: Trend, name: Name) -> str:
    return f"history-{name.file}-{labels.slug([trend.metric, trend.name])}"


def has_line(trend: Trend) -> bool:
    """Tell whether two of the builds that would be drawn have a value."""
    return bool((~np.isnan(trend.values[-_MOST_BUILDS:])).any(axis=1).sum() > 1)


def over_builds(trend: Trend, name: Name) -> Plot:
    metric = metric_named(trend.metric)
    builds = list(trend.builds[-_MOST_BUILDS:])
    values = trend.values[-_MOST_BUILDS:]
    changed = {change.device for change in trend.changes}
    columns = [at for at in range(len(trend.devices)) if not np.isnan(values[:, at]).all()]
    columns.sort(key=lambda at: (trend.devices[at] not in changed, natural_key(trend.devices[at])))
    many = len(columns) > _NAMED_DEVICES
    unit = unit_for(trend.unit, float(np.nanmax(values)))
    # Devices differ in speed by more than most changes, so each is set against its own level.
    heights = _from_own_level(values[:, columns]) if many else values[:, columns] / unit.size

    traces = []
    for index, at in enumerate(columns[:_MOST_DEVICES]):
        device = trend.devices[at]
        ran = np.flatnonzero(~np.isnan(values[:, at])).tolist()
        plain = many and device not in changed
        line = {
            "name": "other devices" if plain else theme.literal(device or "no device", 24),
            "showlegend": not plain,
            "mode": "lines" if plain and len(ran) > 1 else "lines+markers",
            "x": ran,
            "y": heights[ran, index].round(5).tolist(),
            "line": {
                "color": theme.faded(theme.GREY, 0.55) if plain else theme.colour(index + many),
                "width": 1 if plain else 1.8,
            },
            "marker": {"size": 5},
            "hovertext": [
                theme.hover(device, f"build {builds[x]}", quantity(values[x, at], trend.unit))
                for x in ran
            ],
            "hoverinfo": "text",
        }
        traces.append(line)
    traces.reverse()  # what changed lies on top

    changes = [change for change in trend.changes if change.build in builds][:_MOST_MARKS]
    changes.sort(key=lambda change: builds.index(change.build))
    low, high = float(np.nanmin(heights)), float(np.nanmax(heights))
    # A quiet history must look flat, and the marks' words need room above the lines.
    room = max(high - low, 10 if many else high / 10)
    middle, head = (low + high) / 2, 0.62 + 0.13 * len(changes)
    title = "change (%)" if many else unit.title(metric.title)
    words = list(_words(changes, builds))
    figure = theme.figure(
        traces,
        height=270 if changes else 170,
        showlegend=len(columns) > 1 and any(trace["showlegend"] for trace in traces),
        xaxis=_build_axis(builds, _TICKS),
        yaxis=theme.axis(title, range=[middle - 0.6 * room, middle + head * room]),
        shapes=[_mark(change, builds) for change in changes],
        annotations=words,
    )
    note = f"{trend.name}. " * (trend.unit != "bytes" and trend.name != "inference")
    note += f"On {device}. " if len(columns) == 1 and device else ""
    note += "Each line is a device, against its own first builds. " if many else ""
    if len(columns) > _MOST_DEVICES:
        note += f"{_MOST_DEVICES} of {len(columns):,} devices. "
    if len(builds) < len(trend.builds):
        note += f"The last {len(builds)} of {len(trend.builds):,} builds."
    at_left = [each | {"xref": "paper", "x": 0, "xanchor": "left"} for each in words]
    narrow = {"xaxis": _build_axis(builds, _NARROW_TICKS), "annotations": at_left}
    heading = f"{name}: {metric_title(trend.metric, trend.name)}"
    return Plot(plot_id(trend, name), heading, figure, note=note, narrow=narrow)


def _from_own_level(values: Any) -> Any:
    """Give values in percent over each device's start. A late joiner starts among the others."""
    logs = np.log(values)
    shifted = np.full_like(logs, np.nan)
    starts = [np.flatnonzero(~np.isnan(column))[:3] for column in logs.T]
    for at in sorted(range(len(starts)), key=lambda at: starts[at][0]):
        others = shifted[starts[at]]
        known = others[~np.isnan(others)]
        level = np.median(known) if starts[at][0] > 2 and len(known) else 0
        shifted[:, at] = logs[:, at] - np.median(logs[starts[at], at]) + level
    return 100 * np.expm1(shifted)


def _build_axis(builds: list[str], ticks: int) -> dict[str, Any]:
    every = -(-len(builds) // ticks)
    places = list(range(len(builds) - 1, -1, -every))  # the newest always has its name
    return theme.named_axis(
        [builds[at] for at in places],
        12,
        tickvals=places,
        title={"text": "build"},
        range=[-0.4, len(builds) - 0.6],
        fixedrange=False,
    )


def _colour(change: Change) -> str:
    return theme.GREEN if change.change < 0 else theme.RED if change.standing else theme.GREY


def _mark(change: Change, builds: list[str]) -> dict[str, Any]:
    end = builds.index(change.build)
    if change.kind != "drift":
        return vertical_line(end - 0.5, color=_colour(change), width=1.5)
    start = builds.index(change.previous_build) if change.previous_build in builds else 0
    band = {"type": "rect", "x0": start, "fillcolor": theme.faded(_colour(change), 0.09)}
    return vertical_line(end, width=0) | band


def _words(changes: list[Change], builds: list[str]) -> Iterator[dict[str, Any]]:
    for row, change in enumerate(changes):
        words = (
            theme.literal(percentages.signed(change.metric, change.change)),
            {"step": "at", "drift": "drift to", "suspect": "new at"}[change.kind],
            theme.literal(change.build, 12),
            f"in {theme.literal(change.layer, 18)}" if change.layer else "",
        )
        x = builds.index(change.build) - 0.5 * (change.kind != "drift")
        yield {
            "text": " ".join(words).strip(),
            "font": {"color": _colour(change), "size": 11.5},
            "x": x,
            "xanchor": "right" if 2 * x > len(builds) - 1 else "left",
            "yref": "paper",
            "y": 1,
            "yanchor": "top",
            "yshift": -16 * row,
        }
