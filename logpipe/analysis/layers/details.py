"""What `top` says beneath a ranking: the parts of an inference, and the tensors at the peak."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from logpipe.analysis.layers.profiles import MEMBERS
from logpipe.store.database import Database


class Part(NamedTuple):
    """A row of the view `time_breakdown`, as the median over a set of runs."""

    part: str
    steady_ms: float
    share: float | None
    op_types: list[str]


class PeakTensor(NamedTuple):
    """A row of the view `peak_tensors`."""

    name: str
    size_bytes: int
    first_step: int
    last_step: int
    step: int
    peak_bytes: int
    spare_bytes: int
    peak_without_bytes: int
    peak_if_freed_bytes: int | None


_PARTS = f"""
WITH members AS ({MEMBERS})
SELECT number, part, median(steady_ms) AS ms, median(share), arg_min(op_types, run)
FROM _logpipe.time_breakdown JOIN members USING (run)
GROUP BY number, part, runs
HAVING 2 * count(*) >= runs
ORDER BY number, ms DESC"""
_PEAK = f"""
WITH members AS ({MEMBERS})
SELECT
    number, coalesce(name, 'tensor ' || tensor), size_bytes, first_step, last_step, step,
    peak_bytes, arena_bytes - peak_bytes, peak_without_bytes, peak_if_freed_bytes
FROM _logpipe.peak_tensors JOIN members USING (run)
QUALIFY run = first(run) OVER (PARTITION BY number ORDER BY peak_bytes DESC, run)
ORDER BY number, size_bytes DESC, tensor"""


def load_parts(database: Database, sets: Sequence[Sequence[str]]) -> list[list[Part]]:
    """Load the parts of each set of runs, the largest first."""
    parts: list[list[Part]] = [[] for _ in sets]
    for number, *row in database.execute(_PARTS, [json.dumps(sets)]):
        parts[number].append(Part(*row))
    return parts


def unjoined_models(database: Database) -> list[str]:
    """Say of each model file that fits none of its runs why that is."""
    if not database.value("SELECT count(*) FROM _logpipe.models"):
        return []  # which avoids planning the matching rules
    sql = "SELECT path || ': ' || message FROM _logpipe.model_problems ORDER BY path"
    return [note for (note,) in database.execute(sql)]


def incomplete_runs(database: Database, runs: Sequence[str]) -> list[str]:
    """Pick the runs whose logs lack lines, so that their shares may be of an excerpt."""
    sql = """
        SELECT run FROM _logpipe.runs
        WHERE status = 'partial' OR run_id IN (FROM _logpipe.runs_with_gaps)
    """
    incomplete = {run for (run,) in database.execute(sql)}
    return [run for run in runs if run in incomplete]


def load_peaks(database: Database, sets: Sequence[Sequence[str]]) -> list[list[PeakTensor]]:
    """Load the tensors at the highest peak of each set of runs, the largest first."""
    peaks: list[list[PeakTensor]] = [[] for _ in sets]
    for number, *row in database.execute(_PEAK, [json.dumps(sets)]):
        peaks[number].append(PeakTensor(*row))
    return peaks
