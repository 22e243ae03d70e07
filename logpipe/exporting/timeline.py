"""Which samples go on a timeline, on which track, and at which nanosecond."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Literal

from logpipe.store.database import Database

_DAY_MS = 86_400_000
# A trace gives times as floating-point microseconds, which lose the nanosecond after some 50 days.
LONGEST_DAYS = 30
_LONGEST_MS = LONGEST_DAYS * _DAY_MS
_ROWS_AT_ONCE = 20_000

# `copy` is a layer's own time where its whole calls are stored too. `pad` is a figure per buffer
# and pad: there are so many that they would bury the slices.
Role = Literal["slice", "counter", "copy", "pad"]
Event = tuple[int, int, int, float]  # the series' place in the plan, start and end in ns, value

_SAME_SERIES = " AND ".join(
    f"a.{key} IS NOT DISTINCT FROM b.{key}"
    for key in ("run", "kind", "name", "metric", "phase", "position")
)

_SERIES = f"""
CREATE TEMP TABLE timeline_series AS
WITH timed AS (
    SELECT
        run, kind, name, metric, phase, position, unit,
        count(*) AS samples, min(value) AS smallest, min(time_ms) AS first_end,
        min(time_ms - value) FILTER (value <= {_LONGEST_MS}) AS first_start
    FROM samples WHERE time_ms IS NOT NULL AND {{runs}}
    GROUP BY ALL
),
summaries AS (
    SELECT
        run, kind, name, metric, phase, position,
        min(op_type) AS op_type, bool_and(total IS NOT NULL) AS has_total
    FROM measures WHERE samples > 0 AND {{runs}}
    GROUP BY ALL
),
roles AS (
    SELECT
        a.*, op_type,
        CASE
            WHEN a.kind = 'pad' AND a.metric <> 'throughput' THEN 'pad'
            WHEN unit <> 'ms' OR smallest < 0 THEN 'counter'
            WHEN a.kind = 'path' AND a.metric IN ('latency', 'first') THEN 'slice'
            -- A time with no total was sampled, so its clock does not say when the work ended.
            WHEN a.metric <> 'time' OR NOT has_total THEN 'counter'
            -- What is left of a loop without its body was never one stretch of time.
            WHEN a.kind <> 'nested' AND bool_or(a.kind = 'nested')
                OVER (PARTITION BY a.run, a.name, a.metric, a.phase, a.position) THEN 'copy'
            ELSE 'slice'
        END AS role
    FROM timed AS a JOIN summaries AS b ON {_SAME_SERIES}
),
tracks AS (
    SELECT
        *,
        CASE
            WHEN kind IN ('layer', 'delegate', 'shared') THEN 'layers'
            WHEN kind IN ('nested', 'overhead') THEN kind
            ELSE kind || ' ' || name
        END AS track,
        -- Whole passes lead. Queues come last, as a backlog takes a lane per waiting buffer.
        CASE kind
            WHEN 'path' THEN 0 WHEN 'nested' THEN 1 WHEN 'overhead' THEN 3 WHEN 'queue' THEN 4
            ELSE 2
        END AS section,
        round(min(CASE role WHEN 'slice' THEN first_start WHEN 'counter' THEN first_end END)
            OVER (PARTITION BY run), 6) AS begins_ms,
        count(*) OVER (PARTITION BY run, kind, name, metric, phase) > 1 AS has_namesake
    FROM roles
),
placed AS (
    SELECT *, min(position) OVER (PARTITION BY run, role, track) AS track_position FROM tracks
)
SELECT
    *,
    row_number() OVER (ORDER BY run, position, kind, name, metric, phase, unit) - 1 AS id,
    dense_rank() OVER (ORDER BY run, role, section, track_position, track) AS track_id,
    CASE WHEN begins_ms NOT BETWEEN 0 AND {_DAY_MS} THEN floor(begins_ms) ELSE 0 END AS origin_ms
FROM placed"""

# Both ends are whole nanoseconds before they are compared, so the lanes see what the viewer sees.
_EVENTS = f"""
WITH events AS (
    SELECT
        id, track_id, time_ms - origin_ms AS end_ms, value,
        CASE role WHEN 'slice' THEN value ELSE 0 END AS duration_ms
    FROM samples AS a
    JOIN timeline_series AS b ON {_SAME_SERIES} AND a.unit = b.unit
    WHERE role IN ('slice', 'counter') AND a.run IN (SELECT run FROM timeline_series)
)
SELECT
    id::INTEGER,
    greatest(0, round(end_ms * 1e6)::BIGINT - round(duration_ms * 1e6)::BIGINT) AS start_ns,
    round(end_ms * 1e6)::BIGINT AS end_ns,
    value
FROM events
WHERE end_ms BETWEEN -1e-6 AND {_LONGEST_MS} AND duration_ms <= {_LONGEST_MS}
ORDER BY track_id, start_ns, end_ns, id, value"""


@dataclass(frozen=True, slots=True)
class TimedSeries:
    run: str
    status: str
    origin_ms: float  # the moment on the log's clock that becomes 0
    role: Role
    track: str  # for slices
    kind: str
    name: str
    metric: str
    unit: str
    phase: str | None
    op_type: str | None
    position: int | None
    has_namesake: bool
    samples: int


def plan(database: Database, runs: str) -> list[TimedSeries]:
    """The series that have a clock, of the runs that meet the condition `runs`."""
    database.execute(_SERIES.replace("{runs}", runs))
    columns = ", ".join(field.name for field in fields(TimedSeries))
    rows = database.execute(
        f"SELECT {columns} FROM timeline_series JOIN runs USING (run) ORDER BY id"
    )
    return [TimedSeries(*row) for row in rows]


def events(database: Database) -> Iterator[Event]:
    """The planned samples, track by track, in order of start. DuckDB sorts on disk if it must."""
    result = database.connection.execute(_EVENTS)
    while rows := result.fetchmany(_ROWS_AT_ONCE):
        yield from rows
