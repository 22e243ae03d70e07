"""Samples over time. SQL keeps the lowest and highest of each slice, so no spike is lost."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from logpipe.rendering import theme
from logpipe.rendering.plot import Plot
from logpipe.reporting.charts.shapes import Unit, ranking, resource_name, unit_for
from logpipe.reporting.scope import Row, Rows, RunScope, tidy

LINES = len(theme.PALETTE)
PADS = 16
# Open, so that lines on top of each other still show.
_MARKS = ("circle-open", "x-thin-open", "square-open", "cross-thin-open", "diamond-open")
# Each has one sample per buffer.
_PER_BUFFER = ("buffer_offset", "buffer_size", "interval", "pts")


class _Clock(NamedTuple):
    """The x axis of a timeline: time from the run's first sample, else the sample's number."""

    sql: str
    span: float
    unit: Unit

    def axis(self) -> dict[str, Any]:
        title = f"time ({self.unit.name})" if self.unit.name else "sample (the log has no clock)"
        return theme.axis(title, range=[0, 1.005 * self.span / self.unit.size])


def cpu(run: RunScope) -> Iterator[Plot]:
    yield from _lines(run, "cpu", "utilization", "cpu", "CPU usage per core", "usage")
    if not run.sampled("cpu", "utilization"):
        title = "CPU usage of the process"
        yield from _lines(run, "process", "load", "cpu", title, "share of all cores")
    yield from _lines(run, "thread", "load", "threads", "CPU usage per thread", "share of one core")


def processing(run: RunScope) -> Iterator[Plot]:
    return _lines(run, "element", "time", "processing", "Processing time", "time per buffer")


def rate(run: RunScope) -> Iterator[Plot]:
    return _lines(run, "pad", "throughput", "rate", "Buffer rate", "buffers")


def queues(run: RunScope) -> Iterator[Plot]:
    return _lines(run, "queue", "utilization", "queues", "Queue fill", "fill")


def latency(run: RunScope) -> Iterator[Plot]:
    return _lines(run, "path", "latency", "latency-over-time", "Latency over time", "latency")


def memory(run: RunScope) -> Iterator[Plot]:
    return _lines(run, "memory", "size", "memory", "Memory over time", "memory")


def buffers(run: RunScope) -> Iterator[Plot]:
    found = (run.sampled("pad", metric) for metric in _PER_BUFFER)
    clocked = [series for series in found if series and series["clocked"]]
    if not clocked:
        return
    series = max(clocked, key=lambda each: each["series"])
    if not (clock := _clock(run, series)):
        return
    width = clock.span / run.buckets / 2
    sql = tidy(f"""
        WITH marks AS (
            SELECT name AS pad, min(x) AS x, count(*) AS buffers
            FROM (
                SELECT name, {clock.sql} AS x FROM samples
                WHERE {run.this} AND kind = 'pad' AND metric = '{series["metric"]}'
            )
            GROUP BY name, floor(x / {width:.6g})
        )
        SELECT pad, x, buffers
        FROM (SELECT *, min(x) OVER (PARTITION BY pad) AS first FROM marks)
        QUALIFY dense_rank() OVER (ORDER BY first, pad) <= {PADS}
        ORDER BY first, pad, x""")
    rows = run.database.rows(sql)
    pads = {pad: place for place, pad in enumerate(dict.fromkeys(row["pad"] for row in rows))}
    marks = {
        "mode": "markers",
        "x": [_short(row["x"] / clock.unit.size) for row in rows],
        "y": [pads[row["pad"]] for row in rows],
        "marker": {"symbol": "line-ns-open", "size": 9, "color": theme.BLUE, "line": {"width": 1}},
        "hovertemplate": f"%{{x}} {clock.unit.name}<extra></extra>",
    }
    figure = ranking(list(pads), [marks], xaxis=clock.axis() | {"fixedrange": False})
    note = "A mark for each buffer that passed the pad; a gap is a pause. "
    if any(row["buffers"] > 1 for row in rows):
        note += "Close marks are merged. "
    if series["series"] > len(pads):
        note += f"The first {len(pads)} of {series['series']:,} pads."
    yield replace(run.plot("buffers", "Buffer timeline", figure, sql, note), wide=True)


def _lines(run: RunScope, kind: str, metric: str, name: str, title: str, y: str) -> Iterator[Plot]:
    series = run.sampled(kind, metric)
    if not series or series["longest"] < 2 or not (clock := _clock(run, series)):
        return
    these = f"{run.this} AND kind = '{kind}' AND metric = '{metric}'"
    order, which = "high_rank", "highest"
    if metric == "throughput":  # the lowest rate is the trouble, and the highest its yardstick
        order, which = "least(low_rank, high_rank), low_rank", "lowest and highest"
    reduced = series["longest"] > 2 * run.buckets
    slices = f"floor(points.x / {clock.span / run.buckets:.6g})" if reduced else "points.x"
    sql = tidy(f"""
        WITH lines AS (
            SELECT name, position, phase, row_number() OVER (ORDER BY {order}) AS line
            FROM (
                SELECT *, row_number() OVER (ORDER BY mean DESC, name) AS high_rank,
                    count(*) OVER () + 1 - high_rank AS low_rank
                FROM measures WHERE {these} AND samples > 0
            )
            QUALIFY line <= {LINES}
        ),
        points AS (
            SELECT line, s.name, unit, {clock.sql} AS x, value
            FROM samples AS s JOIN lines AS l ON s.name = l.name
                AND s.position IS NOT DISTINCT FROM l.position
                AND s.phase IS NOT DISTINCT FROM l.phase
            WHERE {these}
        )
        SELECT line, name, unit, avg(x) AS x,
            avg(value) AS mean, min(value) AS low, max(value) AS high
        FROM points
        GROUP BY line, name, unit, {slices}
        ORDER BY line, x""")
    rows = run.database.rows(sql)
    unit = unit_for(rows[0]["unit"], max(row["high"] for row in rows))
    banded = any(row["low"] < row["high"] for row in rows)
    traces = []
    for index, (_, group) in enumerate(groupby(rows, key=lambda row: row["line"])):
        own = list(group)
        label = resource_name(kind, own[0]["name"])
        both = {"legendgroup": str(index), "zorder": LINES - index}  # the first line matters most
        line: theme.Trace = {
            "name": theme.literal(label, 36),
            "mode": "lines+markers" if series["longest"] < 30 or len(own) == 1 else "lines",
            "x": [_short(row["x"] / clock.unit.size) for row in own],
            "y": [_short(row["mean"] / unit.size) for row in own],
            "line": {"color": theme.colour(index), "width": 1.4},
            "cliponaxis": False,
            "marker": {"size": 7, "symbol": _MARKS[index % len(_MARKS)]},
            "hovertemplate": f"%{{y}} {unit.name} at %{{x}} {clock.unit.name}",
        }
        if banded:
            traces.append(line | both | _band(own, line["x"], unit, theme.colour(index)))
        traces.append(line | both)
    y_axis = theme.axis(f"{y} ({unit.name})", rangemode="tozero")
    if (top := max(unit.name == "%", *(row["high"] for row in rows)) / unit.size) > 0:
        y_axis["range"] = [min(-0.02 * top, *(row["low"] / unit.size for row in rows)), 1.06 * top]
    figure = theme.figure(traces, xaxis=clock.axis(), yaxis=y_axis, showlegend=True)
    note = f"The {LINES} {which} of {series['series']:,}. " if series["series"] > LINES else ""
    if metric == "throughput":
        note += "Pads with equal rates share a line. "
    if banded:
        note += "Close samples are merged: a line is their mean, and its band keeps every spike."
    yield run.plot(name, title, figure, sql, note)


def _band(rows: Rows, times: list[float], unit: Unit, colour: str) -> theme.Trace:
    """Out along the highest values, and back along the lowest."""
    edge = [row["high"] for row in rows] + [row["low"] for row in reversed(rows)]
    return {
        "mode": "lines",
        "x": times + times[::-1],
        "y": [_short(value / unit.size) for value in edge],
        "fill": "toself",
        "fillcolor": theme.faded(colour, 0.15),
        "line": {"color": theme.faded(colour, 0.45), "width": 0.8},
        "hoveron": "points",
        "showlegend": False,
    }


def _clock(run: RunScope, series: Row) -> _Clock | None:
    if not series["clocked"]:
        number = "row_number() OVER (PARTITION BY line ORDER BY sequence) - 1"
        return _Clock(number, series["longest"] - 1, Unit("", 1))
    # All of a run's timelines share one axis, so that events line up between them.
    timed = [each for each in run.series if each["first"] is not None]
    origin = min(each["first"] for each in timed)
    span = max(each["last"] for each in timed) - origin
    if series["first"] == series["last"]:
        return None
    return _Clock(f"time_ms - {origin!r}", span, unit_for("ms", span))


def _short(value: float) -> float:
    """Points are most of the page's size."""
    return float(f"{value:.5g}")
