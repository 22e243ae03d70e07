"""Everything that a report says, as data. The page and the terminal both show this."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from logpipe.errors import LogpipeError
from logpipe.model.labels import format_labels
from logpipe.rendering.plot import Plot
from logpipe.reporting import tables
from logpipe.reporting.charts import RUN_CHARTS, fleet, sweeps
from logpipe.reporting.coverage import Coverage, coverage
from logpipe.reporting.scope import Row, Rows, Selection, run_scope
from logpipe.reporting.tables import Table
from logpipe.store.database import Database
from logpipe.store.selection import Where, selected

DETAILED_RUNS = 20
TOP_FINDINGS = 5
# Slices of time in all the sections together, and in one timeline. They bound the page's size.
_ALL_BUCKETS, _MOST_BUCKETS = 2400, 400


@dataclass
class Section:
    """One run in detail."""

    anchor: str
    run: Row
    findings: Rows
    problems: Rows
    plots: list[Plot] = field(default_factory=list)
    measures: Table | None = None  # stands in where there is nothing to plot


@dataclass(frozen=True)
class Content:
    filter: str
    runs: Table
    models: Table
    findings: Table  # every row has a `link`: the anchor of its plot, or None
    diagnoses: Rows  # the findings without their repeats, which each counts in `alike`
    problems: Table
    coverage: Coverage | None
    fleet_plots: list[Plot]
    sections: list[Section]

    @property
    def plots(self) -> list[Plot]:
        return self.fleet_plots + [plot for section in self.sections for plot in section.plots]

    @property
    def damage(self) -> Rows:
        return [row for row in self.problems.rows if row["severity"] != "info"]

    @property
    def skipped(self) -> int:
        return sum(row["code"] == "skipped" for row in self.problems.rows)

    def tally(self, column: str) -> Counter[str]:
        """How many runs have each value of this column."""
        return Counter(row[column] for row in self.runs.rows if row[column] is not None)


def gather(database: Database, where: Where | None, top: int) -> Content:
    chosen = selected(database, where)
    runs = tables.runs(database, chosen)
    if not runs.rows:
        raise LogpipeError(
            f"{database.path} holds no run. `logpipe problems` says why files were left out."
        )
    by_name = {row["run"]: row for row in runs.rows}
    findings = tables.findings(database, chosen)
    problems = tables.problems(database, chosen)
    diagnoses = _without_repeats(findings.rows, by_name)

    links: dict[tuple[str, str], str] = {}  # from a run and a code or topic to an anchor
    selection = Selection(database, chosen, findings.rows)
    fleet_plots = []
    for topic, charts in (("fleet", fleet), ("sweep", sweeps)):
        for plot, names in charts.plots(selection) if len(by_name) > 1 else ():
            fleet_plots.append(plot)
            for name in names:
                links.setdefault((name, topic), plot.id)

    detailed = _worth_detail(by_name, findings.rows, diagnoses)
    buckets = min(_MOST_BUCKETS, _ALL_BUCKETS // len(detailed))
    findings_of, problems_of = _by_run(findings.rows), _by_run(problems.rows)
    sections = []
    for number, name in enumerate(detailed, 1):
        section = Section(f"run-{number:02}", by_name[name], findings_of[name], problems_of[name])
        scope = run_scope(database, name, section.anchor, top, buckets)
        for chart, topic in RUN_CHARTS:
            for plot in chart(scope):
                section.plots.append(plot)
                links.setdefault((name, topic), plot.id)
        if not section.plots:
            section.measures = tables.measures(database, name)
        sections.append(section)

    anchors = {section.run["run"]: section.anchor for section in sections}
    for finding in findings.rows:
        name = finding["run"]
        plot_id = links.get((name, finding["code"])) or links.get((name, finding["topic"]))
        finding["link"] = plot_id or anchors.get(name)
    return Content(
        filter=format_labels(where or {}),
        runs=runs,
        models=tables.models(database, chosen),
        findings=findings,
        diagnoses=diagnoses,
        problems=problems,
        coverage=coverage(tables.coverage(database, chosen)),
        fleet_plots=fleet_plots,
        sections=sections,
    )


def _without_repeats(findings: Rows, runs: Mapping[str, Row]) -> Rows:
    """Thirty devices with one slow element are one diagnosis. The weightiest speaks for all."""
    first: dict[tuple[object, ...], Row] = {}
    others: dict[tuple[object, ...], set[str]] = defaultdict(set)
    for finding in findings:
        run = runs.get(finding["run"], {})
        key = (
            *map(finding.get, ("severity", "code", "subject")),
            *map(run.get, ("source", "model")),
        )
        first.setdefault(key, finding)
        others[key].add(finding["run"])
    for key, finding in first.items():
        finding["alike"] = len(others[key]) - 1
    return list(first.values())


def _worth_detail(runs: Mapping[str, Row], findings: Rows, diagnoses: Rows) -> list[str]:
    """All of a few runs. Of many, those with the top findings, and then as varied as can be."""
    if len(runs) <= DETAILED_RUNS:
        return list(runs)
    sound_first = sorted(runs, key=lambda name: runs[name]["status"] != "ok")
    order = [name for row in findings if (name := row["run"]) in runs] + sound_first

    def one_per(*columns: str) -> Iterable[str]:
        first: dict[tuple[object, ...], str] = {}
        for name in order:
            first.setdefault(tuple(runs[name][column] for column in columns), name)
        return first.values()

    diagnosed = [name for row in diagnoses if (name := row["run"]) in runs]
    wanted = (
        *diagnosed[:TOP_FINDINGS],
        *one_per("source"),
        *diagnosed,
        *one_per("source", "model"),
        *one_per("source", "model", "device", "build"),
    )
    return sorted(list(dict.fromkeys(wanted))[:DETAILED_RUNS])


def _by_run(rows: Rows) -> dict[str, Rows]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["run"]].append(row)
    return grouped
