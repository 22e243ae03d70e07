"""One look for every figure, light and dark, and names made safe for plotly.

Figures are plain dicts, which cost a hundredth of plotly's own objects. They hold no colour of
text or background: a template supplies those when the figure is drawn.
"""

import html
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from logpipe.rendering.labels import shortened
from logpipe.text import for_terminal

Figure = dict[str, Any]
Trace = dict[str, Any]

# Okabe and Ito's colours, which stay apart with every kind of colour blindness. Their yellow is
# too pale on white, so a violet stands in.
BLUE, ORANGE, GREEN, RED = "#1a7fc1", "#e69f00", "#009e73", "#d55e00"
PINK, SKY, VIOLET, GREY = "#cc79a7", "#56b4e9", "#7b68d9", "#8a94a0"
PALETTE = (BLUE, ORANGE, GREEN, PINK, VIOLET, SKY, GREY, RED)  # red last: it also marks trouble
FONT = "-apple-system, BlinkMacSystemFont, 'Segoe UI', Roboto, Arial, sans-serif"


def _template(*, ink: str, muted: str, grid: str, paper: str) -> dict[str, Any]:
    axis = {
        "automargin": True,
        "gridcolor": grid,
        "zerolinecolor": grid,
        "tickfont": {"color": muted},
        "title": {"font": {"size": 12, "color": muted}, "standoff": 8},
        "exponentformat": "none",
        "separatethousands": True,
    }
    bar = {
        "outsidetextfont": {"color": muted, "size": 11},
        "marker": {"line": {"color": paper, "width": 0}},
    }
    layout = {
        "font": {"family": FONT, "size": 12, "color": ink},
        "colorway": PALETTE,
        "paper_bgcolor": paper,
        "plot_bgcolor": paper,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.01,
            "yanchor": "bottom",
            "traceorder": "normal",
            "bgcolor": "rgba(0,0,0,0)",
        },
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": paper, "font": {"family": FONT, "color": ink}, "namelength": -1},
        "annotationdefaults": {"showarrow": False},
        "shapedefaults": {"line": {"color": muted, "width": 1}},
        "xaxis": axis,
        "yaxis": axis,
    }
    return {"layout": layout, "data": {"bar": [bar]}}


TEMPLATES = {
    "light": _template(ink="#1b2430", muted="#5a6573", grid="#e7eaee", paper="#ffffff"),
    "dark": _template(ink="#e4e8ee", muted="#9aa5b3", grid="#2e3642", paper="#1a2029"),
}


@lru_cache(maxsize=1 << 14)  # the runs of one model repeat their names
def literal(name: str, width: int = 200) -> str:
    """Escape a name for ticks, legends and hover text, where plotly reads tags, `$` and `%{}`."""
    text = shortened(for_terminal(name), width)
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def hover(*lines: str | None) -> str:
    return "<br>".join([literal(line, 90) for line in lines if line])


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def faded(hex_colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(hex_colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def axis(title: str, **settings: Any) -> dict[str, Any]:
    """Describe a numeric axis. The title carries the unit, as in `latency (ms)`."""
    return {"type": "linear", "title": {"text": title}, **settings}


def named_axis(names: Sequence[str], width: int = 28, **settings: Any) -> dict[str, Any]:
    """Describe an axis that shows `names` at 0, 1, 2 and so on.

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
    return {"data": list(traces), "layout": {"height": height, **layout}}


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both else value
    return result
