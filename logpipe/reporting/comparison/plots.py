"""The pictures of a comparison: intervals against the threshold, and waterfalls of layers."""

from collections.abc import Sequence
from itertools import accumulate

from logpipe.analysis.compare import wording
from logpipe.analysis.compare.result import Comparison, LayerChange, MetricChange, Verdict
from logpipe.rendering import theme
from logpipe.rendering.plot import Plot
from logpipe.reporting.comparison.arranging import (
    Names,
    badness,
    group_of,
    largest_steps,
    layers_by_group,
    sides_of,
    with_devices,
)

MOST_PLOTS = 6  # of each kind, worst first
_MOST_DOTS, _MOST_STEPS = 60, 12
_WIDEST_PCT = 100  # an interval from two wild runs must not squeeze the others into a line
_MARKS: dict[Verdict | None, tuple[str, str]] = {
    "regression": (theme.RED, "diamond"),
    "inconclusive": (theme.ORANGE, "square"),
    "pass": (theme.BLUE, "circle"),
    None: (theme.GREY, "circle-open"),
}
_BARS = {"slower": theme.RED, "faster": theme.BLUE, "whole change": theme.INK}


def plots(comparison: Comparison) -> list[Plot]:
    names = Names(comparison)
    sides = sides_of(comparison)
    figures = with_devices(comparison)
    figures.sort(key=lambda figure: max(map(badness, [figure[0], *figure[1]])), reverse=True)
    made = []
    if figures:
        rows = [(names.full(fleet), fleet) for fleet, _ in figures]
        made.append(_intervals("metrics", "Change per metric", sides, rows))
    explained = list(layers_by_group(comparison).values())
    for number, layers in enumerate(explained[:MOST_PLOTS], 1):
        made.append(_waterfall(f"layers-{number}", sides, layers))
    fleets = [figure for figure in figures if any(row.change for row in figure[1])]
    for number, (fleet, devices) in enumerate(fleets[:MOST_PLOTS], 1):
        title = f"Change per device: {names.full(fleet)}"
        rows = [(row.device or "", row) for row in devices]
        made.append(_intervals(f"devices-{number}", title, sides, rows))
    return made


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
    figure = theme.figure(
        traces,
        height=110 + len(rows) * (28 if len(rows) <= 12 else 18),
        showlegend=True,
        xaxis=theme.axis(
            "worse than the baseline by (%)",
            range=[left - margin, right + margin],
            zerolinecolor=theme.GREY,
        ),
        yaxis=theme.named_axis([name for name, _ in kept], 44, range=[len(rows) - 0.5, -0.5]),
    )
    return Plot(plot_id, title, figure, sql="", note=note, subject=sides)


def _band(rows: Sequence[MetricChange]) -> theme.Trace:
    """One outline, with steps where rows have thresholds of their own."""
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
            f"{theme.literal(label)}<br>{wording.amount(row.baseline, row.unit)} to "
            f"{wording.amount(row.candidate, row.unit)}: {theme.literal(wording.change(row))}"
            for _, label, row in rows
        ],
    }


def _waterfall(plot_id: str, sides: str, layers: Sequence[LayerChange]) -> Plot:
    steps = largest_steps(layers, _MOST_STEPS)
    starts = [0.0, *accumulate(ms for _, ms in steps)]
    total = sum(row.delta_ms for row in layers)
    bars = [
        ("slower" if ms > 0 else "faster", name, start, ms)
        for (name, ms), start in zip(steps, starts, strict=False)
    ] + [("whole change", "whole change", 0.0, total)]
    traces = []
    for kind, colour in _BARS.items():
        if own := [(y, *bar[1:]) for y, bar in enumerate(bars) if bar[0] == kind]:
            places, labels, bases, widths = zip(*own, strict=True)
            traces.append(
                {
                    "type": "bar",
                    "orientation": "h",
                    "name": kind,
                    "y": places,
                    "base": bases,
                    "x": widths,
                    "width": 0.62,
                    "marker": {"color": colour},
                    "hoverinfo": "text",
                    "hovertext": list(map(theme.literal, labels)),
                }
            )
    traces[-1]["yaxis"] = "y2"  # an axis is only drawn if some trace is on it
    rows = [len(bars) - 0.5, -0.5]
    figures = [wording.signed_ms(bar[3]) for bar in bars]
    figure = theme.figure(
        traces,
        height=110 + 28 * len(bars),
        barmode="overlay",
        xaxis=theme.axis("change in time per pass (ms)"),
        yaxis=theme.named_axis([bar[1] for bar in bars], 36, range=rows),
        # The figures stand in a column of their own, where no bar can run into them.
        yaxis2=theme.named_axis(figures, range=rows, overlaying="y", side="right", automargin=True),
    )
    title = f"Change per layer: {group_of(layers[0])}"
    note = "Each bar starts where the last one ended. Layers explain a verdict and never decide it."
    return Plot(plot_id, title, figure, sql="", note=note, subject=sides)
