"""Every result about a run, gathered with one query per result for a whole batch of runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from logpipe.analysis.frames import Frame
from logpipe.analysis.results import PerRun, Result
from logpipe.analysis.run_details import hardware, memory, pipeline, time, timeline
from logpipe.store.database import Database
from logpipe.store.selection import among

_LISTED_LAYERS = 50_000
_BATCH_SERIES = 500_000  # about how many series have their rows in memory at one time


@dataclass(frozen=True, slots=True)
class RunDetails:
    name: str
    top: int  # the length of a ranking
    slices: int  # into which a long series was cut
    among_first: bool  # early enough in a long list of runs to be worth a line for every layer
    slow_frames: Sequence[Frame]
    layers: Result[time.RankedLayer]
    operators: Result[time.OperatorTime]
    parts: Result[time.WorkPart]
    phases: Result[time.Phase]
    paths: Result[time.PathLatency]
    histogram: Result[time.Bin]
    layer_memory: Result[memory.LayerMemory]
    arena: Result[memory.Arena]
    tensors: Result[memory.TensorLife]
    resources: Result[hardware.Resource]
    utterances: Result[hardware.Utterances]
    other_measures: Result[hardware.Measure]
    lines: Result[timeline.ThinnedSeries]
    links: Result[pipeline.LinkRate]
    drops: Result[pipeline.Drop]
    peak_tensors: Result[memory.TensorAtPeak]


def load_details(database: Database, runs: Sequence[str], top: int) -> Iterator[RunDetails]:
    """Load these runs, in this order. The more there are, the coarser are their timelines."""
    if not runs:
        return
    slices = timeline.slices_for(database, among(runs))
    queries: dict[str, tuple[Callable[..., Any], str]] = {
        "layers": (time.RankedLayer, time.LAYERS),
        "operators": (time.OperatorTime, time.OPERATORS),
        "parts": (time.WorkPart, time.PARTS),
        "phases": (time.Phase, time.PHASES),
        "paths": (time.PathLatency, time.PATHS),
        "histogram": (time.Bin, time.HISTOGRAM),
        "layer_memory": (memory.LayerMemory, memory.LAYERS),
        "arena": (memory.Arena, memory.ARENA),
        "tensors": (memory.TensorLife, memory.TENSORS),
        "resources": (hardware.Resource, hardware.RESOURCES),
        "utterances": (hardware.Utterances, hardware.UTTERANCES),
        "other_measures": (hardware.Measure, hardware.OTHER_MEASURES),
        "links": (pipeline.LinkRate, pipeline.LINKS),
        "drops": (pipeline.Drop, pipeline.DROPS),
        "peak_tensors": (memory.TensorAtPeak, memory.PEAK_TENSORS),
        "lines": (timeline.ThinnedSeries, timeline.lines_sql(slices)),
    }
    series = database.value(f"SELECT count(*) FROM measures WHERE {among(runs)}")
    size = 1 + len(runs) * _BATCH_SERIES // max(series, _BATCH_SERIES)
    layers = 0
    for start in range(0, len(runs), size):
        batch = runs[start : start + size]
        chosen = among(batch)
        found = {field: PerRun(database, *query, chosen) for field, query in queries.items()}
        slow = pipeline.slow_frames(database, chosen)
        for run in batch:
            results = {field: each[run] for field, each in found.items()}
            among_first = layers < _LISTED_LAYERS
            layers += len(results["layers"].rows)
            yield RunDetails(run, top, slices, among_first, slow.get(run, ()), **results)
