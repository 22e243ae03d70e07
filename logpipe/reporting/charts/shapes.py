"""The pieces that several charts share: units, and rows of named bars."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from logpipe.rendering import labels, theme
from logpipe.rendering.theme import Figure, Trace

SHORT_NAME = 18  # longer names go above their bars, where they have the whole width
LONG_NAME = 52  # what fits the width of a phone


class Unit(NamedTuple):
    name: str
    size: float  # in the unit of the views

    def of(self, values: Iterable[float | None]) -> list[float | None]:
        """Convert values, and drop the digits that no screen can show."""
        return [None if value is None else float(f"{value / self.size:.5g}") for value in values]

    def title(self, words: str) -> str:
        """Spell an axis title. A log can name a metric, so the words are escaped."""
        return theme.literal(words, 48) + f" ({self.name})" * bool(self.name)


PERCENT = Unit("%", 0.01)
_UNITS = {
    "ms": (Unit("s", 1000), Unit("ms", 1), Unit("µs", 0.001)),
    "bytes": (Unit("GiB", 1 << 30), Unit("MiB", 1 << 20), Unit("KiB", 1 << 10), Unit("bytes", 1)),
    "share": (PERCENT,),
    "number": (Unit("", 1),),
    "count": (Unit("", 1),),
}


def unit_for(unit: str, largest: float) -> Unit:
    """Choose the unit in which an axis up to `largest` has short numbers."""
    choices = _UNITS.get(unit) or (Unit(theme.literal(unit), 1),)
    if unit == "ms" and (largest == 0 or 0.1 <= largest < 2000):
        return choices[1]
    return next((choice for choice in choices if largest >= 2 * choice.size), choices[-1])


def bar(rows: Iterable[int], values: Sequence[float | None], colour: str, **more: Any) -> Trace:
    """Make horizontal bars for these rows of a `ranking`."""
    return {
        "type": "bar",
        "orientation": "h",
        "y": list(rows),
        "x": values,
        "marker": {"color": colour},
        "textposition": "outside",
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
    """Lay out one row per name, from the top. `room` is the pixels for text after a full bar."""
    above = above or max(map(len, names)) > SHORT_NAME
    legend = any("name" in trace and trace.get("showlegend", True) for trace in traces)
    # Left to plotly, bars that stand in every other row would be twice as thick.
    thickness = {"width": 0.36 if above else 0.68}
    traces = [trace | thickness if trace.get("type") == "bar" else trace for trace in traces]
    settings: dict[str, Any] = {
        "xaxis": {"fixedrange": True, "rangemode": "tozero"},
        "barmode": "overlay",
        "showlegend": legend,
        "margin": {"r": 12 + room},
    }
    if above:
        rows = theme.named_axis((), showticklabels=False, range=[len(names) - 0.6, -0.85])
        settings |= {"yaxis": rows, "annotations": _labels_above(names)}
    else:
        ends = [len(names) - 0.5, -0.5]
        settings["yaxis"] = theme.named_axis(names, range=ends, ticklabelstandoff=6)
    height = 64 + 30 * legend + len(names) * (36 if above else 26 if len(names) < 14 else 20)
    return theme.figure(traces, height=height, **theme.merged(settings, layout))


def vertical_line(x: float, **line: Any) -> dict[str, Any]:
    across = {"yref": "paper", "y0": 0, "y1": 1}
    return {"type": "line", "x0": x, "x1": x, **across, "line": {"dash": "dot", **line}}


def resource_name(kind: str, name: str) -> str:
    """Name a core, thread or process by more than its number."""
    word = {"cpu": "core", "thread": "thread", "process": "process"}.get(kind)
    return f"{word} {name}" if word and name[:1].isdigit() else name


def _labels_above(names: Sequence[str]) -> list[dict[str, Any]]:
    place = {"xref": "paper", "x": 0, "xanchor": "left", "yanchor": "bottom", "yshift": 6}
    short = labels.distinct(names, LONG_NAME)
    return [{"text": theme.literal(name), "y": row, **place} for row, name in enumerate(short)]
