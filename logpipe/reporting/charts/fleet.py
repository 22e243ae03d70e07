"""Latency and memory across models, devices and builds. Failed runs are never drawn."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from logpipe import text
from logpipe.rendering import theme
from logpipe.rendering.plot import Plot
from logpipe.reporting.charts.shapes import Unit, hover, ranking, unit_for
from logpipe.reporting.scope import Row, Rows, Selection, labels_as_text, matching, tidy

MODELS = 16
GROUPS = 4  # per metric
DEVICES = 30
BUILDS_AS_COLOURS = 4
BUILDS_IN_TREND = 30
DOTS = 100  # per model and build
_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "x")
_GUIDES = {"showgrid": True}  # they lead the eye from a name to its dots
_GROUP = ("source", "model", "setup", "name")  # what must be equal for runs to be comparable


class _Metric(NamedTuple):
    word: str
    unit: str
    figures: str  # run, name, value
    meaning: str

    def show(self, value: float) -> str:
        return text.size(value) if self.unit == "bytes" else text.milliseconds(value)


_METRICS = (
    _Metric(
        "latency",
        "ms",
        "SELECT run, name, coalesce(p50_ms, mean_ms) AS value FROM latency",
        "A run's latency is its median, else its mean.",
    ),
    _Metric(
        "memory",
        "bytes",
        "SELECT run, kind AS name, peak_bytes AS value FROM memory",
        "A run's memory is its peak.",
    ),
)


def plots(runs: Selection) -> Iterator[tuple[Plot, list[str]]]:
    """Each plot, with the runs whose findings may link to it."""
    for metric in _METRICS:
        for plot in _by_model(runs, metric):
            yield plot, []
    for metric in _METRICS:
        groups = runs.by_interest(_groups(runs, metric), "fleet")
        for number, group in enumerate(groups[:GROUPS], 1):
            name = f"fleet-{metric.word}-{number}"
            more = f" {GROUPS} of {len(groups):,} such groups are drawn." * (len(groups) > GROUPS)
            if group["devices"] > 1:
                yield _by_device(runs, metric, group, f"{name}-devices", more), group["runs"]
            if group["builds"] > 1:
                yield _trend(runs, metric, group, f"{name}-builds", more), group["runs"]


def _cells(runs: Selection, metric: _Metric, only: str = "true") -> str:
    """A WITH clause: the runs that are repeats of each other, as one row."""
    return tidy(f"""
        WITH cells AS (
            SELECT source, model, name, device, build,
                {labels_as_text("NOT IN ('device', 'build', 'model', 'repeat')")} AS setup,
                list(run) AS runs, median(value) AS value, min(value) AS low, max(value) AS high
            FROM ({metric.figures})
            JOIN runs USING (run)
            WHERE {runs.condition} AND status <> 'failed' AND value > 0
            GROUP BY ALL
        ),
        chosen AS (
            SELECT * FROM cells LEFT JOIN builds USING (build)
            WHERE {only}
        )""")


def _groups(runs: Selection, metric: _Metric) -> Rows:
    """Of a pipeline's many paths only the slowest; of the kinds of memory, each."""
    apart = ", name" if metric.unit == "bytes" else ""
    return runs.database.rows(f"""{_cells(runs, metric)}
        SELECT source, model, setup, name, flatten(list(runs)) AS runs,
            count(DISTINCT device) AS devices, count(DISTINCT build) AS builds
        FROM chosen GROUP BY source, model, setup, name
        HAVING devices > 1 OR builds > 1
        QUALIFY 1 = row_number() OVER (
            PARTITION BY source, model, setup{apart} ORDER BY median(value) DESC, name
        )
        ORDER BY source, model, setup, name""")


def _by_model(runs: Selection, metric: _Metric) -> Iterator[Plot]:
    sql = f"{_cells(runs, metric)}\n" + tidy(f"""
        SELECT source, model, name, setup, device, build, position, value,
            count(DISTINCT (source, model, name)) OVER () AS lines,
            max(value) OVER (PARTITION BY source, model, name) AS highest
        FROM chosen
        WINDOW line AS (PARTITION BY source, model, name, build)
        -- A crowded line is thinned evenly, and keeps both its ends.
        QUALIFY (row_number() OVER (line ORDER BY value) - 1)
                % (count(*) OVER line // {DOTS} + 1) = 0
            OR row_number() OVER (line ORDER BY value) = count(*) OVER line
        ORDER BY highest DESC, source, model, name, value, device, build, setup""")
    rows = runs.database.rows(sql)
    lines = list(dict.fromkeys((row["source"], row["model"], row["name"]) for row in rows))[:MODELS]
    places = {line: place for place, line in enumerate(lines)}
    for row in rows:
        row["place"] = places.get((row["source"], row["model"], row["name"]))
    if len(lines) < 2:
        return
    shown, note = _latest_builds([row for row in rows if row["place"] is not None])
    low, high = min(row["value"] for row in shown), max(row["value"] for row in shown)
    unit = Unit("MiB", 1 << 20) if metric.unit == "bytes" else Unit("ms", 1)
    axis = theme.axis(f"{metric.word} ({unit.name})")
    if high > 30 * low:
        axis = theme.axis(f"{metric.word} ({unit.name}, log scale)", type="log", dtick=1)
    names = [" · ".join(filter(None, (model, name, source))) for source, model, name in lines]
    figure = ranking(names, _dots(shown, metric, unit, spread=0.16), xaxis=axis, yaxis=_GUIDES)
    note = f"A dot is one device, build and configuration. {metric.meaning}{note}"
    if len(lines) < rows[0]["lines"]:
        note += f" The {len(lines)} highest of {rows[0]['lines']:,}."
    yield Plot(f"fleet-{metric.word}", f"{metric.word.capitalize()} per model", figure, sql, note)


def _by_device(runs: Selection, metric: _Metric, group: Row, name: str, more: str) -> Plot:
    sql = f"{_cells(runs, metric, matching(group, _GROUP))}\n" + tidy(f"""
        SELECT device, build, position, len(runs) AS runs, value, low, high
        FROM (
            SELECT *, first(value) OVER (PARTITION BY device ORDER BY position DESC) AS latest
            FROM chosen WHERE device IS NOT NULL
        )
        QUALIFY dense_rank() OVER (ORDER BY latest DESC, device) <= {DEVICES}
        ORDER BY latest DESC, device, position""")
    rows, note = _latest_builds(runs.database.rows(sql))
    devices = list(dict.fromkeys(row["device"] for row in rows))
    for row in rows:
        row["place"] = devices.index(row["device"])
    unit = unit_for(metric.unit, max(row["high"] for row in rows))
    axis = theme.axis(f"{metric.word} ({unit.name})")
    figure = ranking(devices, _dots(rows, metric, unit, spread=0.2), xaxis=axis, yaxis=_GUIDES)
    if group["devices"] > len(devices):
        note += f" The {len(devices)} highest of {group['devices']:,} devices."
    return _group_plot(name, metric, "by device", group, figure, sql, note + more)


def _trend(runs: Selection, metric: _Metric, group: Row, name: str, more: str) -> Plot:
    many = group["devices"] > len(theme.PALETTE)
    columns = (
        "NULL AS device, count(*) AS devices, median(value) AS value, min(value) AS low, "
        "max(value) AS high"
        if many
        else "device, len(runs) AS runs, value, low, high"
    )
    sql = f"{_cells(runs, metric, matching(group, _GROUP))}\n" + tidy(f"""
        SELECT * FROM (
            SELECT build, position, {columns}
            FROM chosen WHERE build IS NOT NULL{" GROUP BY build, position" * many}
        )
        QUALIFY dense_rank() OVER (ORDER BY position DESC) <= {BUILDS_IN_TREND}
        ORDER BY device, position""")
    rows = runs.database.rows(sql)
    builds = [build for _, build in sorted({(row["position"], row["build"]) for row in rows})]
    top = max(row["high"] for row in rows)
    unit = unit_for(metric.unit, top)
    traces = []
    for index, (device, found) in enumerate(groupby(rows, key=lambda row: row["device"])):
        own = list(found)
        line = {
            "name": "median of devices" if many else theme.literal(device or "no device", 30),
            "mode": "lines+markers",
            "x": [builds.index(row["build"]) for row in own],
            "y": unit.of(row["value"] for row in own),
            "error_y": _whiskers(own, unit),
            "line": {"color": theme.colour(index), "width": 2},
            "marker": {"size": 7},
            "hovertext": [_tip(row, metric) for row in own],
            "hoverinfo": "text",
        }
        if len(rows) == len(own) <= 6:
            shown = [metric.show(row["value"]) for row in own]
            line |= {"mode": "lines+markers+text", "text": shown, "textposition": "top left"}
        traces.append(line)
    figure = theme.figure(
        traces,
        showlegend=True,
        xaxis=theme.named_axis(
            builds, 16, title={"text": "build"}, range=[-0.4, len(builds) - 0.6]
        ),
        yaxis=theme.axis(f"{metric.word} ({unit.name})", range=[0, 1.12 * top / unit.size]),
    )
    note = ""
    if many and len({row["devices"] for row in rows}) > 1:
        note += " The builds ran on different devices; logpipe compare pairs them."
    if group["builds"] > len(builds):
        note += f" The last {len(builds)} of {group['builds']:,} builds."
    over = "devices" if many else "repeats"
    return _group_plot(name, metric, "across builds", group, figure, sql, note + more, over)


def _group_plot(
    name: str,
    metric: _Metric,
    how: str,
    group: Row,
    figure: theme.Figure,
    sql: str,
    more: str,
    over: str = "repeats",
) -> Plot:
    title = f"{group['model'] or group['source']}: {metric.word} {how}"
    what = ", ".join(filter(None, (group["name"], group["source"], group["setup"])))
    return Plot(
        name,
        title,
        figure,
        sql,
        f"{what}. A dot is the median of the {over}, a whisker their range.{more}",
    )


def _latest_builds(rows: Rows) -> tuple[Rows, str]:
    positions = sorted({row["position"] for row in rows if row["position"]})
    if len(positions) <= BUILDS_AS_COLOURS:
        return rows, ""
    kept = {None, *positions[-BUILDS_AS_COLOURS:]}
    note = f" The last {BUILDS_AS_COLOURS} of {len(positions):,} builds."
    return [row for row in rows if row["position"] in kept], note


def _dots(rows: Rows, metric: _Metric, unit: Unit, spread: float) -> list[theme.Trace]:
    """A trace per build, each a little lower in its row so that equal values both show."""
    builds = [build for _, build in sorted({(row["position"] or 0, row["build"]) for row in rows})]
    traces = []
    for index, build in enumerate(builds):
        own = [row for row in rows if row["build"] == build]
        offset = spread * (index / (len(builds) - 1) - 0.5) if len(builds) > 1 else 0
        dots = {
            "mode": "markers",
            "x": unit.of(row["value"] for row in own),
            "y": [row["place"] + offset for row in own],
            "marker": {"color": theme.colour(index), "symbol": _SYMBOLS[index], "size": 8},
            "cliponaxis": False,
            "hovertext": [_tip(row, metric) for row in own],
            "hoverinfo": "text",
        }
        if builds != [None]:
            dots["name"] = theme.literal(f"build {build}" if build else "no build", 30)
        if "low" in own[0]:
            dots["error_x"] = _whiskers(own, unit)
        traces.append(dots)
    return traces


def _whiskers(rows: Rows, unit: Unit) -> dict[str, object]:
    return {
        "array": unit.of(row["high"] - row["value"] for row in rows),
        "arrayminus": unit.of(row["value"] - row["low"] for row in rows),
        "thickness": 1.2,
        "width": 0,
    }


def _tip(row: Row, metric: _Metric) -> str:
    where = " ".join(filter(None, (row["device"], row["build"], row.get("setup"))))
    counts = (
        text.counted(row[f"{noun}s"], noun) for noun in ("run", "device") if f"{noun}s" in row
    )
    return hover(where, ", ".join((metric.show(row["value"]), *counts)))
