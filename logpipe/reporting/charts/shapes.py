"""The pieces that several charts share: units, and rows of named bars."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from logpipe.rendering import theme
from logpipe.rendering.theme import Figure, Trace

SHORT_NAME = 22  # longer names go above their bars, where they have the whole width


class Unit(NamedTuple):
    name: str
    size: float  # in the unit of the views

    def of(self, values: Iterable[float | None]) -> list[float | None]:
        return [None if value is None else value / self.size for value in values]


PERCENT = Unit("%", 0.01)
_UNITS = {
    "ms": (Unit("s", 1000), Unit("ms", 1), Unit("µs", 0.001)),
    "bytes": (Unit("GiB", 1 << 30), Unit("MiB", 1 << 20), Unit("KiB", 1 << 10), Unit("bytes", 1)),
    "share": (PERCENT,),
}


def unit_for(unit: str, largest: float) -> Unit:
    """The unit in which an axis up to `largest` has short numbers."""
    choices = _UNITS.get(unit, (Unit(unit, 1),))
    if unit == "ms" and (largest == 0 or 0.1 <= largest < 2000):
        return choices[1]
    return next((choice for choice in choices if largest >= 2 * choice.size), choices[-1])


def bar(rows: Sequence[int], values: Sequence[float | None], colour: str, **more: Any) -> Trace:
    """Horizontal bars in these rows of a `ranking`."""
    return {
        "type": "bar",
        "orientation": "h",
        "y": list(rows),
        "x": list(values),
        "marker": {"color": colour},
        "textposition": "outside",
        "textfont": {"color": theme.MUTED, "size": 11},
        "constraintext": "none",
        "cliponaxis": False,
        "hoverinfo": "text",
        **more,
    }


def ranking(
    names: Sequence[str],
    traces: Sequence[Trace],
    *,
    room: int = 0,
    above: bool = False,
    **layout: Any,
) -> Figure:
    """One row per name, from the top. `room` is the pixels that text after a full bar needs."""
    # Names and figures must leave the bars some of a phone's width.
    above = above or max(map(len, names)) > SHORT_NAME - max(0, room - 50) // 7
    legend = any("name" in trace and trace.get("showlegend", True) for trace in traces)
    rows = theme.named_axis(names, range=[len(names) - 0.5, -0.5], ticklabelstandoff=6)
    rows["tickfont"] = {"color": theme.INK}
    labels = []
    if above:
        rows.update(showticklabels=False, range=[len(names) - 0.6, -0.85])
        labels = [_label_above(row, name) for row, name in enumerate(names)]
    settings = {
        "yaxis": rows,
        "xaxis": {"fixedrange": True, "rangemode": "tozero"},
        "annotations": labels,
        "barmode": "overlay",
        "showlegend": legend,
        "margin": {"r": 12 + room},
    }
    height = 64 + 30 * legend + len(names) * (36 if above else 26 if len(names) < 14 else 20)
    # Left to plotly, bars that stand in every other row would be twice as thick.
    thickness = {"width": 0.36 if above else 0.68}
    traces = [trace | thickness if trace.get("type") == "bar" else trace for trace in traces]
    return theme.figure(traces, height=height, **theme.merged(settings, layout))


def hover(*lines: object) -> str:
    return "<br>".join(theme.literal(line, 90) for line in lines if line)


def marker_line(x: float, colour: str = theme.INK) -> dict[str, Any]:
    line = {"color": colour, "width": 1, "dash": "dot"}
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": line}


def _label_above(row: int, name: str) -> dict[str, Any]:
    return {
        "name": "fit",  # the page shortens it to the width at hand
        "text": theme.literal(name, 120),
        "xref": "paper",
        "x": 0,
        "xanchor": "left",
        "xshift": 1,
        "y": row,
        "yanchor": "bottom",
        "yshift": 7,
        "borderpad": 0,
        "bgcolor": "rgba(255,255,255,0.8)",
        "showarrow": False,
    }


def resource_name(kind: str, name: str) -> str:
    """Cores, threads and processes are known by a number, which alone would say nothing."""
    word = {"cpu": "core", "thread": "thread", "process": "process"}.get(kind)
    return f"{word} {name}" if word else name
