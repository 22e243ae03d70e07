"""What a report opens with: the newest build's verdict, the standing changes, and what to try."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from logpipe.analysis.history.result import Cause
from logpipe.analysis.overview.findings import Diagnosis, Finding
from logpipe.analysis.overview.overview import Overview
from logpipe.analysis.overview.workloads import Workload
from logpipe.rendering.blocks import Block, Hyperlink, Item, Items, Section, Tone
from logpipe.reporting import history, wording
from logpipe.reporting.charts.history import plot_id
from logpipe.reporting.report.run_view import TONES, evidence
from logpipe.reporting.report.sections import sweep_name
from logpipe.reporting.report.verdict import verdict
from logpipe.reporting.wording import Name

MOST_FINDINGS, MOST_CHANGES = 40, 40
SHOWN = 3  # of each; the rest are folded away


def section(
    overview: Overview,
    names: Mapping[Workload, Name],
    views: Mapping[str, Sequence[Block]],
    below: Sequence[Section],
    db: Path,
) -> Section:
    """Build it, with links into the `views` of runs and the sections `below`."""
    anchors = {block.id for each in below for block in each.blocks}
    blocks: list[Block] = [verdict(overview, db)]
    if causes := overview.history.causes:
        items = [_change(cause, overview, names, anchors) for cause in causes[:MOST_CHANGES]]
        note = _cut(items, causes, f"`{wording.command(db, 'history')}`")
        blocks.append(Items("changes", "Changes over the builds", items, shown=SHOWN, note=note))
    if found := overview.diagnoses:
        items = [
            _finding(each, _evidence(each.finding, overview, names, views, anchors))
            for each in found[:MOST_FINDINGS]
        ]
        note = _cut(items, found, "The view `findings`")
        blocks.append(Items("findings", "Worth trying", items, shown=SHOWN, note=note))
    return Section("overview", "", blocks)


def where_found(diagnosis: Diagnosis) -> str:
    others = diagnosis.runs - 1
    return diagnosis.finding.run + f" and {others:,} more" * bool(others)


def _change(
    cause: Cause, overview: Overview, names: Mapping[Workload, Name], anchors: set[str]
) -> Item:
    lead = cause.lead
    name = names[overview.workload_of(lead)]
    trend = next(trend for trend in overview.history.trends if lead in trend.changes)
    links = [Hyperlink("Show", f"#{anchor}") for anchor in {plot_id(trend, name)} & anchors]
    tone: Tone = "info" if not lead.standing else "good" if lead.change < 0 else "bad"
    tone = "warn" if tone == "bad" and lead.kind == "suspect" else tone
    return Item(lead.kind, tone, history.sentence(cause), name.setup, links)


def _evidence(
    finding: Finding,
    overview: Overview,
    names: Mapping[Workload, Name],
    views: Mapping[str, Sequence[Block]],
    anchors: set[str],
) -> str:
    """Link to the plot that shows a finding: among its peers, or in its run's view."""
    workload = next(w for w in overview.workloads if any(r.name == finding.run for r in w.current))
    swept = (
        f"matrix-{sweep_name(sweep)}"
        for sweep in overview.sweeps
        if any(finding.run in column.runs for column in sweep.matrix.columns)
    )
    among_peers = {"fleet": f"devices-{names[workload].file}", "sweep": next(swept, "")}
    if (anchor := among_peers.get(finding.topic)) in anchors:
        return f"#{anchor}"
    block = evidence(finding, views[finding.run])
    return wording.run_link(finding.run, block.id if block else "")


def _finding(diagnosis: Diagnosis, target: str) -> Item:
    finding = diagnosis.finding
    return Item(
        finding.severity,
        TONES[finding.severity],
        finding.message,
        where_found(diagnosis),
        [Hyperlink("Show", target)],
        finding.query,
    )


def _cut(shown: Sequence[object], everything: Sequence[object], where: str) -> str:
    if len(shown) == len(everything):
        return ""
    return f"The first {len(shown)} of {len(everything):,}. {where} has them all."
