"""What goes on a timeline: the spans of some runs, and their other timed samples as counters."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from logpipe.store.database import Database

# A trace gives times as floating-point microseconds, which lose the nanosecond after some 50 days.
LONGEST_DAYS = 30
_DAY_MS = 86_400_000
_LONGEST_MS = LONGEST_DAYS * _DAY_MS
_ROWS_AT_ONCE = 20_000

# A series with a clock is a `span` series, a `copy` of what spans show already, a figure per `pad`
# and buffer, of which there are so many that they would bury the slices, or a `counter`.
_SERIES = f"""
CREATE TEMP TABLE timeline_series AS
WITH chosen AS (
    SELECT
        *,
        count(DISTINCT position) OVER (PARTITION BY run_id, name) > 1 AS has_namesake,
        dense_rank() OVER (PARTITION BY run_id, name ORDER BY position) AS nth
    FROM _logpipe.measures WHERE samples > 0 AND {{runs}}
),
timed AS (
    SELECT
        series_id, count(*) AS timed, min(time_ms) AS first_end,
        min(time_ms - value) FILTER (value <= {_LONGEST_MS}) AS first_start
    FROM _logpipe.sample_rows SEMI JOIN chosen USING (series_id)
    WHERE time_ms IS NOT NULL
    GROUP BY series_id
),
roles AS (
    SELECT *, series_id IN (SELECT series_id FROM _logpipe.span_series) AS is_span
    FROM chosen JOIN timed USING (series_id)
)
SELECT
    series_id, run_id, run, kind, metric, unit, timed,
    name || if(has_namesake AND position IS NOT NULL, ' #' || nth, '')
        || if(kind = 'shared', '', coalesce(' (' || phase || ')', '')) AS title,
    CASE
        WHEN is_span THEN 'span'
        WHEN unit = 'ms' AND run_id IN (SELECT run_id FROM _logpipe.spans) THEN 'copy'
        WHEN metric = 'time' AND bool_or(is_span) OVER (PARTITION BY run_id, name, position)
            THEN 'copy'
        WHEN kind = 'pad' AND metric <> 'throughput' THEN 'pad'
        ELSE 'counter'
    END AS role,
    if(is_span, first_start, first_end) AS begins_ms
FROM roles"""

_RUNS = f"""
CREATE TEMP TABLE timeline_runs AS
WITH parts AS (
    SELECT run_id, timed AS events, begins_ms FROM timeline_series WHERE role IN ('span', 'counter')
    UNION ALL
    SELECT run_id, count(*), min(start_ns) / 1e6 FROM _logpipe.spans GROUP BY run_id
)
SELECT
    run_id, run, status, sum(events)::BIGINT AS events,
    if(round(min(begins_ms), 6) NOT BETWEEN 0 AND {_DAY_MS}, floor(min(begins_ms)), 0) AS origin_ms
FROM parts JOIN _logpipe.runs USING (run_id)
WHERE {{runs}}
GROUP BY ALL"""

# A pass or a wait that is known only by its samples belongs to no thread, and may overlap others.
_SLICES = f"""
SELECT
    run_id, track,
    span.kind = 'async' OR (series_id IS NOT NULL AND span.kind IN ('path', 'queue')),
    span.kind, coalesce(title, name), op_type,
    start_ns - try_cast(origin_ms * 1e3 AS BIGINT) * 1000 AS start, duration_ns, depth
FROM _logpipe.all_spans AS span
JOIN (FROM timeline_runs WHERE abs(origin_ms) < 9e12) USING (run_id)
LEFT JOIN (SELECT series_id, title FROM timeline_series) USING (series_id)
WHERE start_ns / 1e6 + duration_ns / 1e6 - origin_ms BETWEEN -1e-6 AND {_LONGEST_MS}
    AND duration_ns / 1e6 <= {_LONGEST_MS}
ORDER BY run_id, track, start, depth, duration_ns, series_id"""

_COUNTERS = f"""
SELECT
    run_id, kind || ' ' || title || ' ' || metric, unit,
    round((time_ms - origin_ms) * 1e6)::BIGINT, value
FROM _logpipe.sample_rows
JOIN timeline_series USING (series_id)
JOIN timeline_runs USING (run_id)
WHERE role = 'counter' AND time_ms - origin_ms BETWEEN 0 AND {_LONGEST_MS}
ORDER BY series_id, sample_index"""


@dataclass(frozen=True)
class TimedRun:
    run_id: int
    run: str
    status: str
    events: int  # its spans and counter values
    origin_ms: float  # the moment on the log's clock that becomes 0


@dataclass(frozen=True)
class TimedSeries:
    run: str
    role: str
    kind: str
    metric: str
    timed: int  # samples that have a time


class Slice(NamedTuple):
    run_id: int
    track: str
    is_async: bool
    kind: str
    name: str
    op_type: str | None
    start_ns: int
    duration_ns: int
    depth: int


class CounterValue(NamedTuple):
    run_id: int
    name: str
    unit: str
    time_ns: int
    value: float


def plan(database: Database, runs: str) -> tuple[list[TimedRun], list[TimedSeries]]:
    """Find the runs and series that have a clock, among the runs that meet the condition `runs`."""
    chosen = f"run IN (SELECT run FROM runs WHERE {runs})"
    database.execute(_SERIES.replace("{runs}", chosen))
    database.execute(_RUNS.replace("{runs}", chosen))
    series = database.execute("SELECT run, role, kind, metric, timed FROM timeline_series")
    found = database.execute("FROM timeline_runs ORDER BY run")
    return [TimedRun(*row) for row in found], [TimedSeries(*row) for row in series]


def slices(database: Database) -> Iterator[Slice]:
    """Yield the planned spans, track by track, in order of start."""
    return map(Slice._make, _streamed(database, _SLICES))


def counter_values(database: Database) -> Iterator[CounterValue]:
    return map(CounterValue._make, _streamed(database, _COUNTERS))


def _streamed(database: Database, sql: str) -> Iterator[tuple[Any, ...]]:
    result = database.connection.execute(sql)
    while rows := result.fetchmany(_ROWS_AT_ONCE):
        yield from rows
