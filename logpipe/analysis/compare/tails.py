"""What causes a worse 99th percentile. Medians of layers cannot show it, but slow frames do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from logpipe.analysis.compare.pairing import Group
from logpipe.analysis.compare.result import SEVERITY, MetricChange
from logpipe.analysis.configurations import usable
from logpipe.store.selection import among
from logpipe.text import sql_literal

# The cause that adds most to the frames beyond the baseline's tail, if it adds over half. Time in
# a queue is left out: frames wait there behind the one that was slow.
_CAUSE = """
    SELECT cause FROM (
        SELECT
            cause, sum(cause_ms - cause_usual_ms) AS excess, excess / sum(excess) OVER () AS share
        FROM _logpipe.frames
        ANTI JOIN (SELECT run_id, name AS cause FROM _logpipe.nodes WHERE role = 'queue')
            USING (run_id, cause)
        WHERE {runs} AND name = {path} AND latency_ms > {beyond_ms} AND cause IS NOT NULL
        GROUP BY cause
    )
    WHERE share > 0.5"""


def with_causes(rows: Sequence[MetricChange], groups: Sequence[Group]) -> Iterator[MetricChange]:
    """Name the layer or element behind each tail that does not pass."""
    for row in rows:
        if row.metric != "latency_p99" or not SEVERITY[row.verdict]:
            yield row
            continue
        runs = [
            run
            for group in groups
            if (group.source, group.labels) == (row.source, row.labels)
            for cell in group.paired
            if row.device in (None, cell.device)
            for run in usable(cell.candidate)
        ]
        chosen = among(run.name for run in runs)
        query = _CAUSE.format(runs=chosen, path=sql_literal(row.name), beyond_ms=row.baseline)
        found = runs[0].side.database.execute(query) if runs else []
        yield replace(row, cause=found[0][0] if found else None)
