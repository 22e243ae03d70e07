"""One look for every figure, and names made safe for plotly. Figures are plain dicts."""

import html
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from logpipe.text import for_terminal

Figure = dict[str, Any]
Trace = dict[str, Any]

# Okabe and Ito's colours, which stay apart with every kind of colour blindness. Their yellow is
# too pale for a line on white, so an indigo stands in.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PINK, SKY, INDIGO, GREY = "#cc79a7", "#56b4e9", "#332288", "#8a94a0"
PALETTE = (BLUE, ORANGE, GREEN, RED, PINK, SKY, INDIGO, GREY)
INK, MUTED, GRID, PALE = "#1b2430", "#5a6573", "#e7eaee", "#c9d0d8"
FONT = "-apple-system, BlinkMacSystemFont, 'Segoe UI', Roboto, Arial, sans-serif"

AXIS = {
    "automargin": True,
    "gridcolor": GRID,
    "zerolinecolor": PALE,
    "tickfont": {"color": MUTED},
    "title": {"font": {"size": 12, "color": MUTED}, "standoff": 8},
    "exponentformat": "none",
    "separatethousands": True,
}
_LAYOUT = {
    "font": {"family": FONT, "size": 12, "color": INK},
    "colorway": PALETTE,
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
    "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "traceorder": "normal"},
    "hovermode": "closest",
    "hoverlabel": {"bgcolor": "white", "font": {"family": FONT, "color": INK}, "namelength": -1},
    "xaxis": AXIS,
    "yaxis": AXIS,
}


def shortened(name: str, width: int) -> str:
    """A name over `width` loses its middle, since long layer names differ at their ends."""
    head = (width - 1) // 2
    return name if len(name) <= width else f"{name[:head]}…{name[head + 1 - width :]}"


def literal(name: object, width: int = 200) -> str:
    """A name that plotly shows as it is, in ticks, legends, annotations and hover text.

    Plotly reads tags, `$..$` and `%{..}` in them.
    """
    text = shortened(for_terminal(str(name)), width)
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def faded(hex_colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(hex_colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def axis(title: str, **settings: Any) -> dict[str, Any]:
    """A numeric axis. The title carries the unit, as in `latency (ms)`."""
    return {"type": "linear", "title": {"text": title}, **settings}


def named_axis(names: Sequence[object], width: int = 28, **settings: Any) -> dict[str, Any]:
    """An axis that shows `names` at 0, 1, 2 and so on.

    Plotted by name, equal names would merge, and names that look like dates would become dates.
    """
    return {
        "type": "linear",
        "tickvals": list(range(len(names))),
        "ticktext": [literal(name, width) for name in names],
        "showgrid": False,
        "zeroline": False,
        "fixedrange": True,
        **settings,
    }


def figure(traces: Sequence[Trace], *, height: int = 320, **layout: Any) -> Figure:
    """Traces and layout settings on top of the theme, ready to be written as JSON."""
    return {"data": _plain(traces), "layout": _plain(merged(_LAYOUT, {"height": height, **layout}))}


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both else value
    return result


def _plain(value: Any) -> Any:
    """JSON has no NaN or Decimal, and digits that no screen can show only make the page larger."""
    if isinstance(value, float | Decimal):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value
