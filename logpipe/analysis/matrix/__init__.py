"""`matrix`: any number of configurations side by side. It marks the best, and gives no verdict."""

from collections.abc import Sequence

from logpipe.analysis.configurations import MeasuredRun, load_runs, usable
from logpipe.analysis.layers.groups import Grouping, GroupLike
from logpipe.analysis.matrix.columns import arrange, divides_tables, labels_of, split
from logpipe.analysis.matrix.result import GROUP_TIME, Matrix, MatrixColumn, as_rows
from logpipe.analysis.matrix.rows import group_rows, metric_rows
from logpipe.errors import LogpipeError, UsageError
from logpipe.store.database import Database
from logpipe.store.selection import Where, selected
from logpipe.text import counted, listed

__all__ = ["WORKLOAD_LABELS", "Matrix", "as_rows", "matrix", "matrix_of"]

# Each value of these gets a table of its own.
WORKLOAD_LABELS = ("model", "shape", "batch", "test", "signature")


def matrix(
    database: Database,
    by: str | Sequence[str],
    *,
    group: GroupLike = "block",
    where: Where | None = None,
) -> list[Matrix]:
    """Make a column for each value of the labels `by`, and a table for each workload."""
    given = [by] if isinstance(by, str) else by
    keys = list(dict.fromkeys(key.strip() for each in given for key in each.split(",")))
    if not keys or not all(keys) or any("=" in key for key in keys):
        raise UsageError("--by takes names of labels, such as delegate,threads, or source.")
    return matrix_of(database, load_runs(database, selected(database, where)), keys, group)


def matrix_of(
    database: Database,
    everything: Sequence[MeasuredRun],
    keys: Sequence[str],
    group: GroupLike = "block",
) -> list[Matrix]:
    """Do as `matrix` does, for runs that are already loaded."""
    grouping = Grouping.parse(group) or Grouping("block")
    known = sorted({key for run in everything for key in labels_of(run)} | {"source", "run"})
    if unknown := [key for key in keys if key not in known]:
        raise LogpipeError(
            f"none of these runs has the label {unknown[0]}; their keys are {', '.join(known)}."
        )
    labelled = [run for run in everything if labels_of(run).keys() & keys]
    if not (runs := usable(labelled)):
        raise LogpipeError(f"no run with the label {keys[0]} has finished. See `logpipe runs`.")
    caveats = []
    if failed := [run.name for run in labelled if run.status == "failed"]:
        caveats.append(f"Left out, as they failed: {listed(failed, 3)}.")
    if lacking := len(everything) - len(labelled):
        caveats.append(f"Left out, for lack of {' and '.join(keys)}: {counted(lacking, 'run')}.")
    workload = [key for key in WORKLOAD_LABELS if divides_tables(runs, keys, key)]
    fell_back = {
        run for (run,) in database.execute("SELECT run FROM runs WHERE delegation = 'none'")
    }
    return [
        _table(database, labels, own, keys, grouping, fell_back, caveats)
        for labels, own in split(runs, workload)
    ]


def _table(
    database: Database,
    labels: dict[str, str],
    runs: Sequence[MeasuredRun],
    keys: Sequence[str],
    grouping: Grouping,
    fell_back: set[str],
    left_out: Sequence[str],
) -> Matrix:
    columns, caveats = arrange(runs, keys, fell_back)
    rows = [*metric_rows(columns), *group_rows(database, columns, grouping)]
    groups = {row.name for row in rows if row.metric == GROUP_TIME}
    caveats += [*left_out, *filter(None, [grouping.unused_note(groups)])]
    described = [
        MatrixColumn(each.labels, each.runs[0].source, [run.name for run in each.runs])
        for each in columns
    ]
    return Matrix(labels, described, rows, caveats)
