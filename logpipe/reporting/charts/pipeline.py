"""A pipeline as a graph, from its sources at the top to its sinks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from logpipe import text
from logpipe.analysis.run_details.details import RunDetails
from logpipe.analysis.run_details.pipeline import LinkRate
from logpipe.rendering import labels, theme
from logpipe.rendering.blocks import Plot

MOST_ELEMENTS = 80
_ROW_PX = 52
_NARROW_PX, _CHARACTER_PX = 330, 6.4

Place = tuple[float, int]  # column and row


def graph(run: RunDetails) -> Iterator[Plot]:
    if not run.links.rows:
        return
    everything = arrange(run.links.rows)
    timed = [row.name for row in run.layers.rows if row.kind == "element"]
    unlinked = [name for name in timed if name not in everything]
    beside = 1 + max(column for column, _ in everything.values())
    everything |= {name: (beside, row) for row, name in enumerate(unlinked)}
    places = dict(list(everything.items())[:MOST_ELEMENTS])
    links = [each for each in run.links.rows if {each.upstream, each.downstream} <= places.keys()]
    columns = 1 + int(max(column for column, _ in places.values()))
    rows = 1 + max(row for _, row in places.values())
    taken = set(places.values())
    routes = [_route(places[link.upstream], places[link.downstream], taken) for link in links]
    lines = {
        "mode": "lines",
        "x": [x for route in routes for x in (*(x for x, _ in route), None)],
        "y": [y for route in routes for y in (*(y for _, y in route), None)],
        "line": {"color": theme.GREY, "width": 1.3},
        "hoverinfo": "skip",
    }
    rates = list(_rates(run, links, routes))
    figure = theme.figure(
        [lines],
        height=20 + _ROW_PX * rows,
        showlegend=False,
        xaxis={"visible": False, "fixedrange": True, "range": [-0.5, columns - 0.4]},
        yaxis={"visible": False, "fixedrange": True, "range": [rows - 0.5, -0.5]},
        annotations=[*rates, *_boxes(run, places, 1.7 * _NARROW_PX / columns)],
    )
    narrow = {"annotations": [*rates, *_boxes(run, places, _NARROW_PX / columns)]}
    note = "The more orange an element, the longer it works on a buffer. "
    note += "Links show buffers a second. " * any(link.per_second for link in links)
    if unlinked:
        note += "The log shows only some links, so the elements on the right stand apart. "
        note += "The stats tracer or a .dot file would give them all. "
    if len(places) < len(everything):
        note += f"The first {len(places)} of {len(everything):,} elements."
    yield Plot("pipeline", "Pipeline", figure, note=note, sql=run.links.sql, narrow=narrow)


def arrange(links: Sequence[LinkRate]) -> dict[str, Place]:
    """Put each element under all that feed it, and give each branch a column of its own."""
    feeds: dict[str, list[str]] = defaultdict(list)
    for link in links:
        feeds[link.upstream].append(link.downstream)
    fed = {link.downstream for link in links}
    columns: dict[str, int] = {}
    finished: list[str] = []
    free = -1
    for source in sorted(feeds, key=lambda name: name in fed):  # a loop has no true source
        # Depth first. An element's first branch continues its column.
        stack = [] if source in columns else [(source, iter(feeds[source]))]
        if stack:
            columns[source] = free = free + 1
        continues = True
        while stack:
            name, branches = stack[-1]
            if (branch := next((b for b in branches if b not in columns), None)) is None:
                finished.append(stack.pop()[0])
                continues = False
            else:
                free += not continues
                columns[branch], continues = free, True
                stack.append((branch, iter(feeds.get(branch, ()))))
    order = {name: place for place, name in enumerate(reversed(finished))}
    rows = dict.fromkeys(order, 0)
    for name in order:
        for branch in feeds.get(name, ()):
            if order[branch] > order[name]:  # the link that closes a loop points upwards
                rows[branch] = max(rows[branch], rows[name] + 1)
    return {name: (column, rows[name]) for name, column in columns.items()}


def _route(start: Place, end: Place, taken: set[Place]) -> list[tuple[float, float]]:
    """Lead a link around the elements that lie between its ends. Its label goes at the middle."""
    (x0, y0), (x1, y1) = start, end
    if x0 == x1 and (y1 < y0 or any((x0, y) in taken for y in range(y0 + 1, y1))):
        return [start, (x0 + 0.5, y0 + 0.5), (x0 + 0.5, y1 - 0.5), end]
    if x0 == x1:
        return [start, (x0, y0 + 0.5), end]
    if x0 < x1:
        return [start, (x1, y0), (x1, y0 + 0.5), end]
    return [start, (x0, y0 + 0.5), (x0, y1), end]


def _rates(
    run: RunDetails, links: Sequence[LinkRate], routes: Sequence[list[tuple[float, float]]]
) -> Iterator[dict[str, Any]]:
    drops = {drop.element: drop for drop in run.drops.rows}
    for link, route in zip(links, routes, strict=True):
        words = f"{text.figure(link.per_second)}/s" if link.per_second else ""
        if drop := drops.get(link.upstream):
            lost = f"{drop.dropped:,} dropped, {drop.share:.0%}"
            words = f'{words}<br><span style="color:{theme.RED}"><b>{lost}</b></span>'
        if words:
            yield {
                "text": words.removeprefix("<br>"),
                "x": next(x for x, y in route if y % 1),
                "y": route[0][1] + 0.5,
                "xanchor": "left",
                "align": "left",
                "xshift": 2,
                "font": {"size": 10.5},
            }


def _boxes(run: RunDetails, places: dict[str, Place], room: float) -> Iterator[dict[str, Any]]:
    times = {row.name: row.ms for row in run.layers.rows if row.ms is not None}
    longest = max(times.values(), default=0) or 1
    characters = max(16, int(room / _CHARACTER_PX))
    names = labels.distinct(list(places), characters - 9)
    for (name, (x, y)), short in zip(places.items(), names, strict=True):
        ms = times.get(name)
        heat = min(1, max(0, (ms or 0) / longest))
        own = text.milliseconds(ms) if ms is not None else ""
        yield {
            "text": f"{theme.literal(short)} <b>{own}</b>" if own else theme.literal(short),
            "hovertext": theme.hover(name, own),
            "x": x,
            "y": y,
            "font": {"size": 11, "color": "black"},
            # From nearly white to orange, and grey where no time was measured.
            "bgcolor": f"hsl(32,100%,{96 - 42 * heat:.0f}%)" if own else "#dfe3e8",
            "bordercolor": theme.GREY,
            "borderpad": 3,
        }
