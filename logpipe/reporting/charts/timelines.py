"""Samples over time. SQL keeps the lowest and highest of each slice, so no spike is lost."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from logpipe.reporting.charts.shapes import Unit, ranking, unit_for
from logpipe.reporting.kit import Plot, theme
from logpipe.reporting.scope import Row, RunScope, tidy

LINES = len(theme.PALETTE)
PADS = 16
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
        yield from _lines(run, "process", "utilization", "cpu", "CPU usage of the process", "usage")
    yield from _lines(run, "thread", "utilization", "threads", "CPU usage per thread", "usage")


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
    slices = f"floor(x / {clock.span / run.buckets:.6g})" if reduced else "x"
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
        SELECT line, name, unit, arg_min(x, value) AS low_at, min(value) AS low,
            arg_max(x, value) AS high_at, max(value) AS high
        FROM points
        GROUP BY line, name, unit, {slices}
        ORDER BY line, min(x)""")
    rows = run.database.rows(sql)
    unit = unit_for(rows[0]["unit"], max(row["high"] for row in rows))
    traces = []
    for index, (_, group) in enumerate(groupby(rows, key=lambda row: row["line"])):
        own = list(group)
        points = sorted({(row[f"{end}_at"], row[end]) for row in own for end in ("low", "high")})
        label = f"core {own[0]['name']}" if kind == "cpu" else own[0]["name"]
        trace = {
            "name": theme.literal(label, 36),
            "mode": "lines+markers" if series["longest"] < 30 or len(points) == 1 else "lines",
            "x": [_short(x / clock.unit.size) for x, _ in points],
            "y": [_short(value / unit.size) for _, value in points],
            "line": {"color": theme.colour(index), "width": 1.4},
            "marker": {"size": 5},
            "zorder": LINES - index,  # the first line matters most
            "hovertemplate": f"%{{y}} {unit.name} at %{{x}} {clock.unit.name}",
        }
        traces.append(trace)
    y_axis = theme.axis(f"{y} ({unit.name})", rangemode="tozero")
    if (top := max(unit.name == "%", *(row["high"] for row in rows)) / unit.size) > 0:
        y_axis["range"] = [min(-0.02 * top, *(row["low"] / unit.size for row in rows)), 1.06 * top]
    figure = theme.figure(traces, xaxis=clock.axis(), yaxis=y_axis, showlegend=True)
    note = f"The {LINES} {which} of {series['series']:,}. " if series["series"] > LINES else ""
    if metric == "throughput":
        note += "Pads with equal rates share a line. "
    if reduced:
        note += f"The lowest and highest value in each of {run.buckets} slices, so spikes are kept."
    yield run.plot(name, title, figure, sql, note)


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
