"""A plot as a figure that explains itself, for a PNG or a notebook."""

import html
import textwrap

import msgspec

from logpipe.rendering import theme
from logpipe.rendering.blocks import Plot

WIDTH = 900
_EDGE = 24
_LINE = 20


def standalone(plot: Plot) -> theme.Figure:
    """Put the figure under its title, subject and note, which on the page are HTML."""
    layout = plot.figure["layout"]
    margin, y_axis = layout.get("margin", {}), layout.get("yaxis", {})
    lines = [theme.literal(plot.subject, 130)] if plot.subject else []
    lines += map(theme.literal, textwrap.wrap(plot.note, 135))
    small = '<br><span style="font-size:12px;color:#5a6573">{}</span>'
    heading = f"<b>{theme.literal(plot.title, 95)}</b>" + "".join(map(small.format, lines))
    top = 2 * _EDGE + _LINE * len(lines) + 12 + _legend_height(plot.legend)
    height = layout["height"] + top + _EDGE
    ticks = y_axis.get("ticktext", ()) if y_axis.get("showticklabels", True) else ()
    # Plotly's own margins would end right at the edge of the image.
    left = _EDGE + max(
        52 if "title" in y_axis else 24 * ("nticks" in y_axis), 0, *map(_width, ticks)
    )
    changes = {
        "template": theme.TEMPLATES["light"],
        "width": WIDTH,
        "height": height,
        "margin": {"t": top, "l": left, "r": margin.get("r", 12) + _EDGE // 2, "b": _EDGE + 36},
        "title": {
            "text": heading,
            "font": {"size": 15},
            "x": _EDGE / WIDTH,
            "y": 1 - (_EDGE + 6) / height,
            "yanchor": "auto" if lines else "bottom",
        },
    }
    figure = {"data": plot.figure["data"], "layout": theme.merged(layout, changes)}
    return dict(msgspec.json.decode(msgspec.json.encode(figure)))  # as the page gets it: no NaN


def _width(label: str) -> int:
    return round(6.6 * len(html.unescape(label)))


def _legend_height(names: list[str]) -> int:
    """Estimate it, for plotly would make room for the legend by laying it over the title."""
    if not names:
        return 0
    widths = [50 + _width(name) for name in names]
    room = WIDTH - 120
    columns = len(names) if sum(widths) <= room else max(1, room // max(widths))
    return 8 + 20 * -(-len(names) // columns)
