"""A report put together: its sections, its runs' views, and which plots also become PNGs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from logpipe.analysis.overview.findings import Finding, ProblemRow
from logpipe.analysis.overview.overview import Overview, load_overview
from logpipe.analysis.run_details.details import load_details
from logpipe.rendering import labels, page
from logpipe.rendering.blocks import Block, Plot, Section, plots_in
from logpipe.reporting import wording
from logpipe.reporting.report import first_screen, sections, verdict
from logpipe.reporting.report.run_list import run_list
from logpipe.reporting.report.run_view import evidence, run_view
from logpipe.store.database import Database
from logpipe.store.selection import Where

MOST_RANKED = 500  # a longer ranking is no longer a picture
PNG_CONFIGURATIONS, PNG_FINDINGS = 30, 10
# The page has these too, but a PNG of them is made only as the evidence for a finding.
_NO_PNG = ("operators", "phases", "breakdown", "latency", "samples", "arena-map")


class Report:
    """The overview and the featured runs are loaded at once, the other runs for the page only."""

    def __init__(self, database: Database, where: Where | None, top: int) -> None:
        self._database, self._top = database, min(top, MOST_RANKED)
        self.overview = overview = _naming_db(load_overview(database, where), database.path)
        self.names = wording.name_workloads(overview.workloads)
        self._runs = {run.name: (run, each) for each in overview.workloads for run in each.runs}
        self._findings: dict[str, list[Finding]] = defaultdict(list)
        for finding in overview.findings.rows:
            self._findings[finding.run].append(finding)
        self._problems: dict[str | None, list[ProblemRow]] = defaultdict(list)
        for problem in overview.problems.rows:
            self._problems[problem.run].append(problem)

        diagnosed = [each.finding.run for each in overview.diagnoses[: first_screen.MOST_FINDINGS]]
        most_run = sorted(overview.workloads, key=lambda each: -len(each.runs))
        self._examples = [each.example.name for each in most_run[:PNG_CONFIGURATIONS]]
        self.featured = dict(self._views(list(dict.fromkeys(diagnosed + self._examples))))
        self.sections = self._sections()

    def page(self) -> tuple[str, dict[str, str]]:
        """Render the page, and the scripts that hold the runs for which it has no room."""
        rest = [name for name in self._newest_first() if name not in self.featured]
        runs = run_list(self.overview, self.names, chain(self.featured.items(), self._views(rest)))
        html = page.render(
            f"logpipe: {verdict.what_was_read(self.overview)}",
            self.sections,
            template="report.html",
            runs=runs.data,
            sql_command=wording.command(self._database.path, "sql", "-"),
        )
        return html, runs.scripts

    def plots(self, *, every: bool = False) -> list[Plot]:
        """Choose the overview's plots, those of a run of each configuration, and the findings'.

        `every` adds the plots of those runs that usually get no PNG.
        """
        chosen = {plot.id: plot for plot in plots_in(self.sections) if len(self._runs) > 1}
        for run in self._examples:
            for block in self.featured[run]:
                if isinstance(block, Plot) and (every or block.id not in _NO_PNG):
                    name = f"{self.names[self._runs[run][1]].file}-{block.id}"
                    chosen[name] = replace(block, id=name, subject=run)
        for finding, _ in self.overview.diagnoses[:PNG_FINDINGS]:
            if isinstance(plot := evidence(finding, self.featured[finding.run]), Plot):
                workload = self.names[self._runs[finding.run][1]].file
                name = f"finding-{labels.slug([finding.code])}-{workload}"
                note = f"{finding.message} {plot.note}"
                chosen.setdefault(name, replace(plot, id=name, subject=finding.run, note=note))
        return list(chosen.values())

    def _sections(self) -> list[Section]:
        overview, db = self.overview, self._database.path
        if len(self._runs) == 1:
            [blocks] = self.featured.values()
            return [Section("overview", "", blocks), sections.problems(overview)]
        rest = [
            sections.history(overview, self.names),
            sections.fleet(overview, self.names),
            sections.configurations(overview, self.names, db),
            sections.problems(overview),
        ]
        return [first_screen.section(overview, self.names, self.featured, rest, db), *rest]

    def _views(self, runs: Sequence[str]) -> Iterator[tuple[str, list[Block]]]:
        db, alone = self._database.path, len(self._runs) == 1
        for details in load_details(self._database, runs, self._top):
            run, workload = self._runs[details.name]
            findings, problems = self._findings[run.name], self._problems[run.name]
            yield run.name, run_view(run, workload, details, findings, problems, db, alone=alone)

    def _newest_first(self) -> list[str]:
        """Order the runs by how likely they are to be opened: damaged ones, then by build."""
        positions = {build.name: build.position for build in self.overview.builds}
        runs = [run for run, _ in self._runs.values()]
        runs.sort(key=lambda run: (run.status == "ok", -positions.get(run.build or "", 0)))
        return [run.name for run in runs]


def _naming_db(overview: Overview, db: Path) -> Overview:
    """Add `--db` to the commands that findings and warnings suggest."""

    def named(finding: Finding) -> Finding:
        return finding._replace(message=wording.naming_db(finding.message, db))

    warnings = tuple(wording.naming_db(each, db) for each in overview.history.warnings)
    return replace(
        overview,
        findings=replace(overview.findings, rows=list(map(named, overview.findings.rows))),
        diagnoses=[each._replace(finding=named(each.finding)) for each in overview.diagnoses],
        history=replace(overview.history, warnings=warnings),
    )
