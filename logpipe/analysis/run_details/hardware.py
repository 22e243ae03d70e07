"""What the hardware did during a run, and the measurements that no other result covers."""

from typing import NamedTuple

MOST_UTTERANCE_BARS = 200


class Resource(NamedTuple):
    kind: str
    name: str
    mean: float
    peak: float | None
    basis: str | None


RESOURCES = """
    SELECT run, kind, name, mean, peak, basis
    FROM utilization
    WHERE $runs AND mean IS NOT NULL
    ORDER BY run, kind, mean DESC, name"""


class Utterances(NamedTuple):
    """GNA's counters for one utterance, or their means over neighbouring ones."""

    first: int
    utterances: int
    covers: str | None
    active_ms: float | None
    stall_ms: float | None
    utilization: float


UTTERANCES = f"""
    SELECT run, min(utterance) AS utterance, count(*) AS utterances, min(covers) AS covers,
        avg(active_ms) AS active_ms, avg(stall_ms) AS stall_ms, avg(utilization) AS utilization
    FROM (
        SELECT *, ntile({MOST_UTTERANCE_BARS}) OVER (PARTITION BY run ORDER BY utterance) AS bar
        FROM gna WHERE $runs AND utilization IS NOT NULL
    )
    GROUP BY run, bar
    ORDER BY run, bar"""


class Measure(NamedTuple):
    kind: str
    name: str
    metric: str
    unit: str
    n: int | None
    mean: float | None
    min: float | None
    max: float | None


OTHER_MEASURES = """
    SELECT run, kind, name, metric, unit, n, mean, min, max
    FROM measures
    WHERE $runs AND coalesce(mean, min, max) IS NOT NULL
        AND kind NOT IN ('layer', 'delegate', 'shared', 'nested', 'overhead', 'element', 'queue',
            'pad', 'step', 'arena', 'gna', 'cpu', 'thread')
        AND metric NOT IN ('latency', 'first', 'init', 'utilization', 'throughput')
    ORDER BY ALL"""
