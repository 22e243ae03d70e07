"""Where a run's time goes, and how its latency is spread."""

from typing import NamedTuple


class RankedLayer(NamedTuple):
    name: str
    kind: str
    position: int | None
    op_type: str | None
    ms: float | None  # None where the log has only cycles or ticks
    share: float


LAYERS = """
    SELECT run, layer, kind, position, op_type, steady_ms, share
    FROM layer_time
    WHERE $runs AND share IS NOT NULL
    ORDER BY run, rank"""


class OperatorTime(NamedTuple):
    op_type: str
    ms: float | None
    share: float


OPERATORS = """
    SELECT run, op_type, steady_ms, share
    FROM op_time
    WHERE $runs AND share IS NOT NULL
    ORDER BY run, share DESC, op_type"""


class Phase(NamedTuple):
    layer: str
    position: int | None
    phase: str
    ms: float


PHASES = """
    SELECT run, name, position, coalesce(phase, 'no phase') AS phase,
        coalesce(per_pass, mean) AS ms
    FROM measures
    WHERE $runs AND kind IN ('layer', 'shared') AND metric = 'time' AND ms IS NOT NULL
    QUALIFY count(measures.phase) OVER (PARTITION BY run) > 0
    ORDER BY ALL"""


class PathLatency(NamedTuple):
    name: str
    passes: int | None
    min_ms: float | None
    p50_ms: float | None
    mean_ms: float | None
    p90_ms: float | None
    p99_ms: float | None
    max_ms: float | None
    first_ms: float | None
    init_ms: float | None


PATHS = """
    SELECT run, name, n, min_ms, p50_ms, mean_ms, p90_ms, p99_ms, max_ms, first_ms, init_ms
    FROM latency
    WHERE $runs
    ORDER BY run, mean_ms DESC NULLS LAST, name"""


class Bin(NamedTuple):
    """A bar of the slowest path's histogram."""

    path: str
    middle_ms: float | None  # None for the far outliers, which would squeeze the rest into one bar
    width_ms: float
    passes: int
    from_ms: float
    to_ms: float


HISTOGRAM = """
    WITH slowest AS (
        SELECT run, kind, name, metric, min AS low, least(40, greatest(10, samples // 3)) AS bins,
            (if(p99 > min, least(max, 2 * p99 - min), max) - min) / bins * (1 + 1e-9) AS width
        FROM measures
        WHERE $runs AND kind = 'path' AND metric = 'latency' AND samples >= 10 AND max > min
        QUALIFY row_number() OVER (PARTITION BY run ORDER BY mean DESC, name) = 1
    ),
    binned AS (
        SELECT *, greatest(floor((value - low) / width), 0) AS bin
        FROM samples JOIN slowest USING (run, kind, name, metric)
    )
    SELECT run, name, if(bin < bins, low + (bin + 0.5) * width, NULL) AS middle_ms, width,
        count(*) AS passes, min(value) AS from_ms, max(value) AS to_ms
    FROM binned
    GROUP BY ALL
    ORDER BY run, middle_ms NULLS LAST"""


class WorkPart(NamedTuple):
    """A kind of work in an inference, such as copies, or the time that no layer accounts for."""

    name: str
    ms: float | None
    share: float
    op_types: list[str] | None


PARTS = """
    SELECT run, part, steady_ms, share, op_types
    FROM time_breakdown
    WHERE $runs AND share >= 0
    ORDER BY run, share DESC, part"""
