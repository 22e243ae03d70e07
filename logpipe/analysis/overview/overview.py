"""All that the overview of a report says, as data. The page and the terminal both show this."""

from dataclasses import dataclass
from itertools import islice

from logpipe.analysis.builds import Build, load_builds
from logpipe.analysis.compare.result import Comparison
from logpipe.analysis.configurations import MeasuredRun, load_runs
from logpipe.analysis.history.check import check_newest
from logpipe.analysis.history.result import Change, History, Trend
from logpipe.analysis.history.search import find_history
from logpipe.analysis.overview import findings, fleet
from logpipe.analysis.overview.findings import Diagnosis, Finding, ProblemRow
from logpipe.analysis.overview.sweeps import Sweep, sweeps
from logpipe.analysis.overview.workloads import Workload, workloads
from logpipe.analysis.results import Result, fetch
from logpipe.errors import LogpipeError
from logpipe.store.database import Database
from logpipe.store.selection import Where, condition, selected

MOST_SWEEPS = 12


@dataclass(frozen=True)
class Overview:
    where: Where
    runs: list[MeasuredRun]
    builds: list[Build]  # oldest first
    workloads: list[Workload]
    findings: Result[Finding]  # the most important first
    diagnoses: list[Diagnosis]
    problems: Result[ProblemRow]  # the worst first
    slots: dict[tuple[str | None, str | None], fleet.Slot]  # by device and build
    sweeps: list[Sweep]
    history: History
    check: Comparison | None  # of the newest build, if it can be compared with earlier ones

    def workload_of(self, result: Change | Trend) -> Workload:
        return next(workload for workload in self.workloads if workload.owns(result))


def load_overview(database: Database, where: Where | None) -> Overview:
    chosen = selected(database, where)
    if not (runs := load_runs(database, condition(where))):
        raise LogpipeError(
            f"{database.path} holds no run. `logpipe problems` says why files were left out."
        )
    builds = load_builds(database, condition(where))
    positions: dict[str | None, int] = {build.name: build.position for build in builds}
    grouped = workloads(runs, positions)
    history = find_history(database, where, runs)
    found = fetch(database, Finding, findings.FINDINGS, chosen)
    return Overview(
        where=where or {},
        runs=runs,
        builds=builds,
        workloads=grouped,
        findings=found,
        diagnoses=findings.diagnoses(found.rows, [run for each in grouped for run in each.current]),
        problems=fetch(database, ProblemRow, findings.PROBLEMS, chosen),
        slots=fleet.slots(grouped, history.changes, positions),
        sweeps=list(islice(sweeps(database, grouped, positions), MOST_SWEEPS)),
        history=history,
        check=check_newest(database, where) if len(builds) > 1 else None,
    )
