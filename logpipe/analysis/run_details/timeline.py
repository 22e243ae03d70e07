"""A run's samples over time, thinned so that no spike is lost.

A long series is cut into slices of time, and each slice keeps its lowest and its highest sample.
Every point is thus a real sample at its real time, however far the reader zooms in.
"""

from typing import NamedTuple

from logpipe.analysis.results import RUNS
from logpipe.store.database import Database

LINES = 6  # for each kind and metric
MOST_SLICES, FEWEST_SLICES = 1000, 25
_POINTS = 2_000_000  # in the timelines of all runs together, unless that leaves too few slices

# Every sampled series is drawn, but for those that repeat another or describe single buffers.
# Only the latency tracer times the wait in a queue; what proctime gives for a queue is no wait.
_DRAWN = """samples > 1 AND kind NOT IN ('nested', 'overhead', 'step')
            AND (kind <> 'pad' OR metric = 'throughput')
            AND (kind <> 'queue' OR metric = 'utilization' OR note = 'element-latency')"""
_LINES = f"""
        SELECT run, kind, metric, name, position, phase, unit, samples,
            count(*) OVER panel AS series,
            if(kind = 'sensor', (max - min) / nullif(max, 0), mean) AS weight,
            row_number() OVER (panel ORDER BY weight DESC, name, position, phase) AS from_top,
            -- Of rates, the lowest is the trouble and the highest its yardstick.
            if(metric = 'throughput', least(2 * from_top, 2 * (series - from_top) + 1), from_top)
                AS line
        FROM measures
        WHERE {RUNS} AND {_DRAWN}
        WINDOW panel AS (PARTITION BY run, kind, metric, unit)
        QUALIFY line <= {LINES}"""


class ThinnedSeries(NamedTuple):
    kind: str
    metric: str
    unit: str
    name: str
    phase: str | None
    series: int  # of this kind and metric, drawn or not
    samples: int
    clocked: bool
    x: list[float]  # the log's own time in ms; without a clock, the sample's number
    values: list[float]


def slices_for(database: Database, runs: str) -> int:
    """Choose how finely the timelines of all these runs can be drawn."""
    lines = database.value(f"SELECT count(*) FROM ({_LINES.replace(RUNS, runs)})")
    return int(min(MOST_SLICES, max(FEWEST_SLICES, _POINTS // (2 * lines or 1))))


def lines_sql(slices: int) -> str:
    return f"""
    WITH lines AS ({_LINES}
    ),
    numbered AS (
        SELECT *, row_number() OVER (ORDER BY run, kind, metric, unit, line) AS id FROM lines
    ),
    taken AS (
        SELECT id, l.samples, time_ms, sequence, value
        FROM samples AS s JOIN numbered AS l USING (run, kind, metric, name, unit)
        WHERE s.position IS NOT DISTINCT FROM l.position AND s.phase IS NOT DISTINCT FROM l.phase
    ),
    points AS (
        SELECT id, samples, true AS clocked, time_ms AS x, value
        FROM taken WHERE time_ms IS NOT NULL
        UNION ALL
        SELECT id, samples, false, row_number() OVER (PARTITION BY id ORDER BY sequence) - 1, value
        FROM taken WHERE time_ms IS NULL
    ),
    ranges AS (SELECT id, clocked, min(x) AS first, max(x) AS last FROM points GROUP BY ALL),
    kept AS (
        SELECT DISTINCT id, clocked,
            unnest([min({{'value': value, 'x': x}}), max({{'value': value, 'x': x}})]) AS point
        FROM points JOIN ranges USING (id, clocked)
        GROUP BY id, clocked,
            if(samples > {2 * slices}, floor({slices} * (x - first) / nullif(last - first, 0)), x)
    )
    SELECT run, kind, metric, unit, name, phase, series, samples, clocked,
        list(point.x ORDER BY point.x, point.value) AS x,
        list(point.value ORDER BY point.x, point.value) AS values
    FROM kept JOIN numbered USING (id)
    GROUP BY run, kind, metric, unit, name, phase, series, samples, clocked, line
    ORDER BY run, kind, metric, unit, line, clocked"""
