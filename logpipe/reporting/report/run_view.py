"""The view of one run: its numbers, its diagnosis, and each chart that it has data for."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from logpipe import text
from logpipe.analysis.configurations import MeasuredRun
from logpipe.analysis.overview.findings import Finding, ProblemRow
from logpipe.analysis.overview.workloads import Workload
from logpipe.analysis.run_details.details import RunDetails
from logpipe.model.labels import format_labels
from logpipe.model.metrics import metric_named
from logpipe.rendering.blocks import Block, Headline, Hyperlink, Item, Items, Stat, Tone
from logpipe.reporting import wording
from logpipe.reporting.charts import (
    arena,
    block_tree,
    delegate,
    hardware,
    latency,
    layers,
    pipeline,
    timeline,
)

TONES: dict[str, Tone] = {
    "error": "bad",
    "failed": "bad",
    "warning": "warn",
    "partial": "warn",
    "info": "info",
}
_CHARTS: tuple[Callable[[RunDetails], Iterator[Block]], ...] = (
    layers.by_time,
    block_tree.tree,
    pipeline.graph,
    layers.by_phase,
    layers.by_operator,
    layers.by_kind_of_work,
    delegate.partitions,
    hardware.gna,
    timeline.timelines,
    latency.paths,
    latency.slow_frames,
    latency.distribution,
    hardware.utilization,
    arena.steps,
    arena.tensors_at_peak,
    arena.tensor_map,
    layers.by_memory,
    hardware.other_measures,
)
# By a finding's code or topic, the blocks that show it, best first. A topic may also name a block.
_EVIDENCE = {
    "dominant_operator": ("operators",),
    "dominant_update": ("phases",),
    "delegate_partial": ("delegate", "breakdown"),
    "cold_start": ("paths",),
    "data_movement": ("breakdown", "operators"),
    "time_outside_layers": ("breakdown",),
    "arena_peak": ("tensors",),
    "pipeline_bottleneck": ("utilization",),
    "layers": ("time",),
    "pipeline": ("pipeline", "utilization", "timeline", "time"),
    "cpu": ("timeline", "utilization"),
    "latency": ("timeline", "samples", "paths"),
    "memory": ("timeline", "layer-memory"),
    "sensors": ("timeline", "samples", "measures"),
}
_MOST_ITEMS = 50


def run_view(
    run: MeasuredRun,
    workload: Workload,
    details: RunDetails,
    findings: Sequence[Finding],
    problems: Sequence[ProblemRow],
    db: Path,
    *,
    alone: bool,
) -> list[Block]:
    """Build the view. A run that is `alone` in its report is the page itself."""
    charts = [block for chart in _CHARTS for block in chart(details)]
    items = [problem_item(each) for each in problems if each.severity != "info"]
    for each in findings:
        links = []
        if block := evidence(each, charts):
            target = f"#{block.id}" if alone else wording.run_link(run.name, block.id)
            links.append(Hyperlink("Show", target))
        items.append(Item(each.severity, TONES[each.severity], each.message, "", links, each.query))
    items += [problem_item(each) for each in problems if each.severity == "info"]
    note = f"The first {_MOST_ITEMS} of {len(items):,}." * (len(items) > _MOST_ITEMS)
    diagnosis = Items("diagnosis", "", items[:_MOST_ITEMS], shown=5, note=note, wide=True)
    return [_headline(run, workload, details, db), *[diagnosis] * bool(items), *charts]


def evidence(finding: Finding, blocks: Sequence[Block]) -> Block | None:
    """Find the block of a run's view that shows a finding."""
    wanted = (*_EVIDENCE.get(finding.code, ()), *_EVIDENCE.get(finding.topic, ()), finding.topic)
    return next((block for name in wanted for block in blocks if block.id == name), None)


def problem_item(problem: ProblemRow, more: str = "", links: Sequence[Hyperlink] = ()) -> Item:
    place = problem.path + (f":{problem.line}" if problem.line else "")
    times = text.counted(problem.times, "time") * (problem.times > 1)
    about = ", ".join(filter(None, (more, problem.code, times)))
    tag = "note" if problem.severity == "info" else problem.severity
    return Item(tag, TONES[problem.severity], f"{place}: {problem.message}", about, links)


def _headline(run: MeasuredRun, workload: Workload, details: RunDetails, db: Path) -> Headline:
    stats = []
    for key in workload.metrics.values():
        if key in run.values and run.status != "failed":
            metric = metric_named(key.metric)
            value = text.quantity(run.values[key], metric.unit)
            stats.append(Stat(metric.title, value, key.name * (metric.unit != "bytes")))
    this = [("run", run.name)]
    commands = []
    if details.layers.rows:
        commands.append(wording.command(db, "top", "-k", "50", where=this))
    if any(line.clocked for line in details.lines.rows):
        commands.append(wording.command(db, "export", "perfetto", "trace.json", where=this))
    return Headline(
        "summary",
        run.name,
        tag="" if run.status == "ok" else run.status,
        tone=TONES.get(run.status, ""),
        stats=stats,
        note=f"{run.source} {format_labels(run.labels)}",
        command="\n".join(commands),
    )
