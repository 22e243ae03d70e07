"""One model on one device and build, under several delegates and thread counts."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from logpipe import text
from logpipe.rendering import theme
from logpipe.rendering.plot import Plot
from logpipe.reporting.charts.shapes import Unit, bar, hover, ranking, unit_for
from logpipe.reporting.scope import (
    RUN_FIGURES,
    Rows,
    Selection,
    labels_as_text,
    matching,
    tidy,
)

SWEEPS = 4
CONFIGURATIONS = 20
_SWEPT = "'delegate', 'threads', 'xnnpack'"
_GROUP = ("source", "model", "setup")
_NOT_APPLIED = {"none": "took nothing", "partial": "took a part", "failed": "not applied"}


class _Panel(NamedTuple):
    key: str
    title: str
    unit: str
    show: Callable[[float], str]
    colour: str


_PANELS = (
    _Panel("latency_ms", "latency", "ms", text.milliseconds, theme.BLUE),
    _Panel("init_ms", "init", "ms", text.milliseconds, theme.ORANGE),
    _Panel("per_second", "rate", "1/s", lambda rate: f"{text.figure(rate)}/s", theme.PINK),
    _Panel("memory_bytes", "memory", "bytes", text.size, theme.GREEN),
)


def plots(runs: Selection) -> Iterator[tuple[Plot, list[str]]]:
    """Each plot, with the runs whose findings may link to it."""
    configured = tidy(f"""
        configured AS (
            SELECT *,
                {labels_as_text(f"IN ({_SWEPT})")} AS configuration,
                {labels_as_text(f"NOT IN ({_SWEPT}, 'model', 'repeat')")} AS setup
            FROM figures WHERE {runs.condition}
        )""")
    base = f"WITH {RUN_FIGURES},\n{configured}"
    found = runs.database.rows(f"""{base}
        SELECT source, model, setup, list(run) AS runs FROM configured GROUP BY ALL
        HAVING count(DISTINCT configuration) > 1 AND max(latency_ms) > 0
        ORDER BY source, model, setup""")
    sweeps = runs.by_interest(found, "sweep")
    for number, sweep in enumerate(sweeps[:SWEEPS], 1):
        sql = f"{base}\n" + tidy(f"""
            SELECT configuration, delegation, status = 'failed' AS failed, count(*) AS runs,
                median(latency_ms) AS latency_ms, median(init_ms) AS init_ms,
                median(per_second) AS per_second, memory_kind, median(memory_bytes) AS memory_bytes,
                count(*) OVER () AS configurations
            FROM configured
            WHERE {matching(sweep, _GROUP)}
            GROUP BY configuration, delegation, failed, memory_kind
            ORDER BY latency_ms NULLS LAST, configuration, delegation LIMIT {CONFIGURATIONS}""")
        rows = runs.database.rows(sql)
        _name(rows)
        title = sweep["model"] or sweep["source"]
        what = " ".join(filter(None, (sweep["source"], sweep["setup"]))) + "."
        note = f"{what} Fastest first."
        if any(row["runs"] > 1 for row in rows):
            note += " Medians of the repeats."
        if rows[0]["configurations"] > len(rows):
            note += f" {len(rows)} of {rows[0]['configurations']:,} configurations."
        if len(sweeps) > SWEEPS:
            note += f" {SWEEPS} of {len(sweeps):,} sweeps are drawn."
        name, figure = f"sweep-{number}", _side_by_side(rows)
        yield Plot(name, f"{title}: configurations", figure, sql, note), sweep["runs"]
        if len(both := [row for row in rows if row["latency_ms"] and row["memory_bytes"]]) > 1:
            note = f"{what} Lower left is better."
            figure = _against_memory(both)
            yield Plot(f"{name}-memory", f"{title}: latency against memory", figure, sql, note), []


def _name(rows: Rows) -> None:
    """Number the configurations, and drop the words that all of them share."""
    shared = set.intersection(*(set(row["configuration"].split()) for row in rows))
    for number, row in enumerate(rows, 1):
        words = [word for word in row["configuration"].split() if word not in shared]
        row["number"] = number
        row["name"] = f"{number}. {' '.join(words) or row['configuration'] or 'default'}"
        if row["failed"]:
            row["name"] += " (failed)"
        elif row["latency_ms"] is None:
            row["name"] += " (not timed)"
        elif row["delegation"] in _NOT_APPLIED:
            row["name"] += f" ({_NOT_APPLIED[row['delegation']]})"


def _side_by_side(rows: Rows) -> theme.Figure:
    panels = [panel for panel in _PANELS if any(row[panel.key] for row in rows)]
    kinds = {row["memory_kind"] for row in rows} - {None}
    traces = []
    axes: dict[str, Any] = {}
    for index, panel in enumerate(panels):
        own = {place: row for place, row in enumerate(rows) if row[panel.key] is not None}
        values = [row[panel.key] for row in own.values()]
        unit = unit_for(panel.unit, max(values))
        suffix = str(index + 1) if index else ""
        traces.append(
            bar(
                list(own),
                unit.of(values),
                panel.colour,
                xaxis=f"x{suffix}",
                text=[text.figure(value / unit.size) for value in values],
                hovertext=[hover(row["name"], panel.show(row[panel.key])) for row in own.values()],
            )
        )
        title = min(kinds) if panel.unit == "bytes" and len(kinds) == 1 else panel.title
        axes[f"xaxis{suffix}"] = theme.merged(
            theme.AXIS,
            {
                "title": {"text": f"{theme.literal(title)} ({unit.name})"},
                "domain": [index / len(panels), (index + 0.96) / len(panels)],
                "range": [0, (1.1 + 0.2 * len(panels)) * max(values) / unit.size],
                "showticklabels": False,
                "showgrid": False,
                "fixedrange": True,
            },
        )
    return ranking([row["name"] for row in rows], traces, above=True, **axes)


def _against_memory(rows: Rows) -> theme.Figure:
    time = unit_for("ms", max(row["latency_ms"] for row in rows))
    size = unit_for("bytes", max(row["memory_bytes"] for row in rows))
    traces = [
        {
            "name": theme.literal(row["name"], 44),
            "mode": "markers+text",
            "x": size.of([row["memory_bytes"]]),
            "y": time.of([row["latency_ms"]]),
            "text": [str(row["number"])],
            "textposition": "middle left" if index % 2 else "middle right",
            "marker": {"color": theme.colour(index), "size": 10},
            "hovertext": hover(
                row["name"], text.milliseconds(row["latency_ms"]), text.size(row["memory_bytes"])
            ),
            "hoverinfo": "text",
        }
        for index, row in enumerate(rows)
    ]
    kinds = ", ".join(sorted({row["memory_kind"] for row in rows}))
    return theme.figure(
        traces,
        height=380,
        showlegend=len(rows) <= len(theme.PALETTE),
        xaxis=_from_zero(f"memory, {theme.literal(kinds)}", size, rows, "memory_bytes"),
        yaxis=_from_zero("latency", time, rows, "latency_ms"),
    )


def _from_zero(title: str, unit: Unit, rows: Rows, key: str) -> dict[str, object]:
    top = 1.12 * max(row[key] for row in rows) / unit.size
    return theme.axis(f"{title} ({unit.name})", range=[0, top])
