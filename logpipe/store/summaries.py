"""Exact summaries of newly stored samples, in bounded memory.

DuckDB's quantiles hold every value and cannot spill to disk. So series are summarised a few at a
time, and one that is too long even alone is ranked by a sort, which can.
"""

from collections.abc import Iterator, Sequence

from logpipe.store.database import Database

VALUES_AT_ONCE = 5_000_000

_PLAIN = "count(*) AS n, fsum(value) AS total, min(value) AS min, max(value) AS max"
_TOGETHER = f"""
    SELECT series_id, {_PLAIN}, quantile_cont(value, [0.5, 0.9, 0.99]) AS quantiles
    FROM _logpipe.samples WHERE series_id BETWEEN {{first}} AND {{last}}
    GROUP BY series_id"""
_ALONE = f"""
    WITH ranked AS (
        SELECT value, count(*) AS ties, sum(count(*)) OVER (ORDER BY value) AS through
        FROM _logpipe.samples WHERE series_id = {{first}}
        GROUP BY value
    ),
    neighbours AS (
        SELECT place, min(value) AS below, max(value) AS above
        FROM (SELECT unnest([0.5, 0.9, 0.99])::DOUBLE * ({{count}} - 1) AS place)
        JOIN ranked ON through > floor(place) AND through - ties <= ceil(place)
        GROUP BY place
    )
    SELECT series_id, {_PLAIN}, (
        SELECT list(below + (above - below) * (place - floor(place)) ORDER BY place) FROM neighbours
    )
    FROM _logpipe.samples WHERE series_id = {{first}}
    GROUP BY series_id"""


def summarise(database: Database, first_id: int, counts: Sequence[int]) -> None:
    """Fill the temporary table `summaries` for the series from `first_id` on, of these lengths."""
    database.execute(
        "CREATE OR REPLACE TEMP TABLE summaries (series_id BIGINT, n BIGINT, "
        "total DOUBLE, min DOUBLE, max DOUBLE, quantiles DOUBLE[])"
    )
    for first, last, count in _groups(counts):
        template = _ALONE if count > VALUES_AT_ONCE else _TOGETHER
        select = template.format(first=first_id + first, last=first_id + last, count=count)
        database.execute(f"INSERT INTO temp.summaries {select}")


def _groups(counts: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """First index, last index and size of each stretch of series that fits in memory."""
    first = size = 0
    for index, count in enumerate(counts):
        if size and size + count > VALUES_AT_ONCE:
            yield first, index - 1, size
            size = 0
        if not size:
            first = index
        size += count
    if size:
        yield first, len(counts) - 1, size
