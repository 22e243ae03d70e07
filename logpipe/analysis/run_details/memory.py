"""What takes a run's memory. Of several arena dumps, the one with the highest peak counts."""

from typing import NamedTuple

MOST_TENSORS = 300

_PEAK = """
    WITH peak AS (
        SELECT run, dump, step AS peak_step, max(step) OVER (PARTITION BY run, dump) AS steps_end
        FROM layer_memory
        WHERE $runs AND step IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY run ORDER BY bytes DESC, dump, step) = 1
    )"""


class LayerMemory(NamedTuple):
    name: str
    step: int | None  # None unless the bytes are those live in an arena
    op_type: str | None
    bytes: int
    share: float | None


LAYERS = """
    SELECT run, layer, step, op_type, bytes, share
    FROM top_memory(1000000)
    WHERE $runs
    ORDER BY run, rank"""


class Arena(NamedTuple):
    name: str
    dump: int
    dumps: int
    size_bytes: int | None


ARENA = f"""{_PEAK}
    SELECT run, arena, dump, dumps, size_bytes
    FROM (SELECT *, count(*) OVER (PARTITION BY run) AS dumps FROM arenas WHERE $runs)
    JOIN peak USING (run, dump)"""


class TensorLife(NamedTuple):
    id: int
    name: str | None
    first_step: int
    last_step: int
    size_bytes: int
    at_peak: bool
    of: int  # how many there are, of which only MOST_TENSORS are fetched


TENSORS = f"""{_PEAK}
    SELECT run, tensor, name, first_step, least(last_step, steps_end) AS last_step, size_bytes,
        peak_step BETWEEN first_step AND last_step AS at_peak,
        count(*) OVER (PARTITION BY run) AS tensors
    FROM tensors JOIN peak USING (run, dump)
    WHERE size_bytes > 0 AND first_step <= last_step AND first_step <= steps_end
    QUALIFY {MOST_TENSORS} >= row_number() OVER (
        PARTITION BY run ORDER BY at_peak DESC, size_bytes DESC, tensor
    )
    ORDER BY run, at_peak DESC, size_bytes DESC, tensor"""


class TensorAtPeak(NamedTuple):
    id: int
    name: str | None
    size_bytes: int
    first_step: int
    last_step: int
    peak_without_bytes: int


PEAK_TENSORS = """
    SELECT run, tensor, name, size_bytes, first_step, last_step, peak_without_bytes
    FROM peak_tensors
    WHERE $runs
    ORDER BY run, size_bytes DESC, tensor"""
