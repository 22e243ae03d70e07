"""The pictures of a comparison: intervals against the threshold, and waterfalls of layers."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from logpipe.analysis.compare.result import SEVERITY, Comparison, LayerChange, MetricChange, Verdict
from logpipe.rendering import labels, theme
from logpipe.rendering.blocks import Plot
from logpipe.reporting import percentages
from logpipe.reporting.charts.shapes import bar, ranking
from logpipe.reporting.comparison.arranging import (
    Names,
    badness,
    group_of,
    largest_steps,
    layers_by_group,
    sides_of,
    with_devices,
)
from logpipe.text import quantity, signed_ms

MOST_PLOTS = 6  # of each kind, worst first
_MOST_DOTS, _MOST_STEPS = 60, 12
_WIDEST_PCT = 100  # an interval from two wild runs must not squeeze the others into a line
_MARKS: dict[Verdict | None, tuple[str, str]] = {
    "regression": (theme.RED, "diamond"),
    "inconclusive": (theme.ORANGE, "square"),
    "pass": (theme.BLUE, "circle"),
    None: (theme.GREY, "circle-open"),
}
_BARS = {"slower": theme.RED, "faster": theme.BLUE, "whole change": theme.GREY}


def per_metric(comparison: Comparison) -> list[Plot]:
    names = Names(comparison)
    rows = []
    for fleet, devices in with_devices(comparison):
        worse = [row for row in devices if SEVERITY[row.verdict] > SEVERITY[fleet.verdict]]
        rows += [(f"{names.full(row)} on {row.device}", row) for row in worse]
        rows.append((names.full(fleet), fleet))
    return [_intervals("metrics", "Change per metric", sides_of(comparison), rows)] if rows else []


def per_device(comparison: Comparison) -> list[Plot]:
    """Draw the metrics that do not pass, or in which some device moved past the limit."""
    names = Names(comparison)
    fleets = [
        (fleet, devices)
        for fleet, devices in with_devices(comparison)
        if any(abs(row.change) > row.threshold or SEVERITY[fleet.verdict] for row in devices)
    ]
    fleets.sort(key=lambda each: max(map(badness, [each[0], *each[1]])), reverse=True)
    return _apart(
        _intervals(
            f"devices-{labels.slug([names.full(fleet)])}",
            f"Change per device: {names.full(fleet)}",
            sides_of(comparison),
            [(row.device or "", row) for row in devices],
        )
        for fleet, devices in fleets[:MOST_PLOTS]
    )


def per_layer(comparison: Comparison) -> list[Plot]:
    """Draw the devices that stand out, which a mean over the fleet would dilute, then the fleet."""
    names = Names(comparison)
    groups: dict[str, list[LayerChange]] = {}
    for row in comparison.device_layers:
        groups.setdefault(f"{names.group(group_of(row))} on {row.device}", []).append(row)
    for title, layers in layers_by_group(comparison).items():
        groups[names.group(title)] = layers
    worst = list(groups.items())[:MOST_PLOTS]
    return _apart(_waterfall(title, sides_of(comparison), layers) for title, layers in worst)


def _apart(plots: Iterable[Plot]) -> list[Plot]:
    """Keep the ids of plots apart whose titles differ only in case or punctuation."""
    found: dict[str, Plot] = {}
    for plot in plots:
        plot.id += f"-{labels.digest(plot.title)}" * (plot.id in found)
        found[plot.id] = plot
    return list(found.values())


def _intervals(
    plot_id: str, title: str, sides: str, named: Sequence[tuple[str, MetricChange]]
) -> Plot:
    kept = sorted(named, key=lambda each: badness(each[1]), reverse=True)[:_MOST_DOTS]
    kept.sort(key=lambda each: each[1].change, reverse=True)
    rows = [row for _, row in kept]
    traces = [_band(rows)]
    for verdict, (colour, symbol) in _MARKS.items():
        if own := [(y, name, row) for y, (name, row) in enumerate(kept) if row.verdict == verdict]:
            traces.append(_dots(own, verdict or "undecided", colour, symbol))
    marks = [100 * x for row in rows for x in (row.change, row.threshold, -row.threshold)]
    ends = [100 * x for row in rows for x in (row.low, row.high) if x is not None]
    left = max(min(marks + ends), min(marks) - _WIDEST_PCT)
    right = min(max(marks + ends), max(marks) + _WIDEST_PCT)
    margin = (right - left) / 20 or 1
    note = "The dot is the change, and the line its 95% interval, where repeats give one."
    if any(row.verdict != "regression" and (row.low or 0) > row.threshold for row in rows):
        note += " Among this many, a line just past the limit can be chance."
    if len(kept) < len(named):
        note += f" These are the worst {len(kept)} of {len(named):,}."
    figure = ranking(
        [name for name, _ in kept],
        traces,
        yaxis={"showgrid": True, "tickvals": list(range(len(rows)))},
        xaxis=theme.axis(
            "worse by (%)",
            range=[left - margin, right + margin],
            zerolinecolor=theme.GREY,
        ),
    )
    return Plot(plot_id, title, figure, note=note, subject=sides)


def _band(rows: Sequence[MetricChange]) -> theme.Trace:
    """Draw one outline, with steps where rows have thresholds of their own."""
    edge = [(100 * row.threshold, y + dy) for y, row in enumerate(rows) for dy in (-0.5, 0.5)]
    outline = edge + [(-x, y) for x, y in reversed(edge)]
    return {
        "type": "scatter",
        "mode": "none",
        "name": "within the limit",
        "x": [x for x, _ in outline],
        "y": [y for _, y in outline],
        "fill": "toself",
        "fillcolor": theme.faded(theme.GREEN, 0.14),
        "hoverinfo": "skip",
    }


def _dots(
    rows: Sequence[tuple[int, str, MetricChange]], name: str, colour: str, symbol: str
) -> theme.Trace:
    def arm(row: MetricChange, end: float | None) -> float:
        return 0 if end is None else 100 * abs(end - row.change)

    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": [100 * row.change for _, _, row in rows],
        "y": [y for y, _, _ in rows],
        "marker": {"color": colour, "symbol": symbol, "size": 9},
        "error_x": {
            "array": [arm(row, row.high) for _, _, row in rows],
            "arrayminus": [arm(row, row.low) for _, _, row in rows],
            "color": colour,
            "width": 0,
        },
        "hoverinfo": "text",
        "hovertext": [
            f"{theme.literal(label)}<br>{quantity(row.baseline, row.unit)} to "
            f"{quantity(row.candidate, row.unit)}: {theme.literal(percentages.change(row))}"
            for _, label, row in rows
        ],
    }


def _waterfall(title: str, sides: str, layers: Sequence[LayerChange]) -> Plot:
    steps = largest_steps(layers, _MOST_STEPS)
    starts = [0.0, *accumulate(ms for _, ms in steps)]
    total = sum(row.delta_ms for row in layers)
    bars = [
        ("slower" if ms > 0 else "faster", name, start, ms)
        for (name, ms), start in zip(steps, starts, strict=False)
    ] + [("whole change", "whole change", 0.0, total)]
    traces = []
    for kind, colour in _BARS.items():
        if own := [(y, *each[1:]) for y, each in enumerate(bars) if each[0] == kind]:
            places, names, bases, widths = zip(*own, strict=True)
            tips = list(map(theme.hover, names))
            traces.append(bar(places, widths, colour, name=kind, base=bases, hovertext=tips))
    # The figures stand in a column of their own, where no bar can run into them.
    figures = [
        {"text": signed_ms(ms), "y": y, "xref": "paper", "x": 1, "xanchor": "left"}
        for y, (*_, ms) in enumerate(bars)
    ]
    axis = theme.axis("change per pass (ms)")
    figure = ranking([each[1] for each in bars], traces, room=64, xaxis=axis)
    figure["layout"].setdefault("annotations", []).extend(figures)
    note = "Each bar starts where the last one ended. Layers explain a verdict and never decide it."
    return Plot(
        f"layers-{labels.slug([title])}",
        f"Change per layer: {title}",
        figure,
        note=note,
        subject=sides,
    )
