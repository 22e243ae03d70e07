"""The models that ran in several configurations, each as a matrix."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from logpipe.analysis.configurations import usable
from logpipe.analysis.matrix import WORKLOAD_LABELS, Matrix, matrix_of
from logpipe.analysis.overview.workloads import Workload
from logpipe.store.database import Database


class Sweep(NamedTuple):
    source: str
    model: str | None
    build: str | None
    matrix: Matrix


def sweeps(
    database: Database, workloads: Sequence[Workload], positions: Mapping[str | None, int]
) -> Iterator[Sweep]:
    """Compare a model's configurations in the newest build that ran more than one of them."""
    models = defaultdict(list)
    for workload in workloads:
        models[workload.source, workload.labels.get("model")].append(workload)
    for (source, model), group in models.items():
        ran = defaultdict(set)
        for workload in group:
            for run in usable(workload.runs):
                ran[run.build].add(workload)
        if builds := [build for build, own in ran.items() if len(own) > 1]:
            build = max(builds, key=lambda build: positions.get(build, 0))
            runs = [run for workload in group for run in workload.runs if run.build == build]
            labels = [set(workload.labels.items()) for workload in ran[build]]
            keys = sorted({key for key, _ in set.union(*labels) - set.intersection(*labels)})
            # Another input is other work, and not a rival.
            if rivals := [key for key in keys if key not in WORKLOAD_LABELS]:
                for matrix in matrix_of(database, runs, rivals):
                    if len(matrix.columns) > 1:
                        yield Sweep(source, model, build, matrix)
