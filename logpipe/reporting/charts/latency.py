"""How a run's latency is spread."""

from collections.abc import Iterator

from logpipe import text
from logpipe.rendering import theme
from logpipe.rendering.plot import Plot
from logpipe.reporting.charts.shapes import bar, hover, marker_line, ranking, unit_for
from logpipe.reporting.scope import Row, RunScope, equals, tidy

FEWEST_SAMPLES = 10  # fewer make no distribution
_BINS = 40
_STEADY = {
    "min_ms": "fastest",
    "p50_ms": "median",
    "mean_ms": "mean",
    "p90_ms": "p90",
    "p99_ms": "p99",
    "max_ms": "slowest",
}
_START = {"first_ms": "first pass", "init_ms": "initialisation"}


def distribution(run: RunScope) -> Iterator[Plot]:
    if not run.sampled("path", "latency") or not (path := _slowest_path(run)):
        return
    if not _has_distribution(path):
        return
    # One far outlier would squeeze all the rest into a single bar.
    low = path["min_ms"]
    high = min(path["max_ms"], low + 2 * (path["p99_ms"] - low)) if path["p99_ms"] > low else None
    bins = min(_BINS, max(FEWEST_SAMPLES, path["samples"] // 3))
    width = ((high or path["max_ms"]) - low) / bins * (1 + 1e-9)
    sql = tidy(f"""
        SELECT least(greatest(floor((value - {low!r}) / {width!r}), 0), {bins})::INTEGER AS bin,
            count(*) AS passes, min(value) AS from_ms, max(value) AS to_ms
        FROM samples
        WHERE {run.this} AND kind = 'path' AND metric = 'latency'
            AND {equals("name", path["name"])}
        GROUP BY bin ORDER BY bin""")
    rows = run.database.rows(sql)
    beyond = rows.pop() if rows[-1]["bin"] == bins else None
    unit = unit_for("ms", path["p99_ms"])
    bars = {
        "type": "bar",
        "x": unit.of(low + (row["bin"] + 0.5) * width for row in rows),
        "y": [row["passes"] for row in rows],
        "width": 0.92 * width / unit.size,
        "marker": {"color": theme.SKY},
        "hovertext": [f"{row['passes']:,} at {_between(row)}" for row in rows],
        "hoverinfo": "text",
    }
    marks = {key: path[f"{key}_ms"] for key in ("p50", "p90", "p99")}
    labels = [
        {
            "text": f"{key} {text.milliseconds(value)}",
            "x": value / unit.size,
            "xanchor": "left" if value < low + width * bins * 0.6 else "right",
            "yref": "paper",
            "y": 1,
            "yanchor": "top",
            "yshift": -17 * index,
            "bgcolor": "rgba(255,255,255,0.85)",
            "showarrow": False,
        }
        for index, (key, value) in enumerate(marks.items())
    ]
    figure = theme.figure(
        [bars],
        xaxis=theme.axis(f"latency ({unit.name})", showgrid=False, zeroline=False),
        yaxis=theme.axis("passes", range=[0, 1.3 * max(row["passes"] for row in rows)]),
        shapes=[marker_line(value / unit.size) for value in marks.values()],
        annotations=labels,
    )
    note = f"{path['name']}, {path['samples']:,} passes. "
    if beyond:
        note += f"Off the axis: {beyond['passes']:,} at {_between(beyond)}."
    yield run.plot("latency-distribution", "Latency distribution", figure, sql, note)


def summary(run: RunScope) -> Iterator[Plot]:
    """For logs that print only a summary, and for the cost of starting."""
    if not run.has("latency", "path") or not (path := _slowest_path(run)):
        return
    # One pass is its own fastest, median and slowest.
    steady = {"mean_ms": "the one pass"} if path["n"] == 1 else _STEADY
    keys = [key for key in steady | _START if path[key] is not None]
    starts = _START.keys() & keys
    if len(keys) < 2 or (_has_distribution(path) and not starts):
        return
    unit = unit_for("ms", max(path[key] for key in keys))
    traces = []
    for word, own, colour in (("steady", steady, theme.BLUE), ("start", _START, theme.ORANGE)):
        if places := [place for place, key in enumerate(keys) if key in own]:
            values = [path[keys[place]] for place in places]
            shown = list(map(text.milliseconds, values))
            bars = bar(
                places, unit.of(values), colour, text=shown, hovertext=list(map(hover, shown))
            )
            traces.append(bars | ({"name": word} if starts else {}))
    names = [(steady | _START)[key] for key in keys]
    figure = ranking(names, traces, room=52, xaxis=theme.axis(f"time ({unit.name})"))
    sql = f"SELECT * FROM latency\nWHERE {run.this} AND {equals('name', path['name'])}"
    note = path["name"] + (f", {path['n']:,} timed." if path["n"] else ", as logged.")
    yield run.plot("latency", "Latency and start-up" if starts else "Latency", figure, sql, note)


def _slowest_path(run: RunScope) -> Row | None:
    rows = run.database.rows(f"""
        SELECT latency.*, samples
        FROM latency JOIN measures USING (run, name)
        WHERE {run.this} AND kind = 'path' AND metric = 'latency'
        ORDER BY coalesce(p50_ms, mean_ms) DESC NULLS LAST, name LIMIT 1""")
    return rows[0] if rows else None


def _has_distribution(path: Row) -> bool:
    known = all(path[key] is not None for key in _STEADY)
    return bool(known and path["samples"] >= FEWEST_SAMPLES and path["max_ms"] > path["min_ms"])


def _between(row: Row) -> str:
    return " to ".join(dict.fromkeys(map(text.milliseconds, (row["from_ms"], row["to_ms"]))))
