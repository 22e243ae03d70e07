"""The sections of the overview below its first screen."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from statistics import median

from logpipe import text
from logpipe.analysis.overview.fleet import Slot
from logpipe.analysis.overview.overview import MOST_SWEEPS, Overview
from logpipe.analysis.overview.sweeps import Sweep
from logpipe.analysis.overview.workloads import Workload
from logpipe.model.labels import format_labels
from logpipe.model.metrics import MetricKey, metric_named
from logpipe.rendering import labels
from logpipe.rendering.blocks import Block, Cell, Hyperlink, Items, Section, Table
from logpipe.reporting import history as history_words
from logpipe.reporting import wording
from logpipe.reporting.charts import matrix
from logpipe.reporting.charts.fleet import by_device
from logpipe.reporting.charts.history import has_line, over_builds
from logpipe.reporting.report.run_view import problem_item
from logpipe.reporting.wording import Name

Names = Mapping[Workload, Name]
MOST_DEVICES, MOST_BUILDS, MOST_ROWS, MOST_TRENDS, MOST_PLOTS = 100, 32, 200, 24, 6


def history(overview: Overview, names: Names) -> Section:
    """Draw each configuration's first metric, and any other in which a change showed first."""
    found = overview.history
    leads = [cause.lead for cause in found.causes]
    trends = []
    for _, group in groupby(found.trends, lambda trend: (trend.source, trend.labels)):
        for place, trend in enumerate(group):
            first = min((leads.index(c) for c in trend.changes if c in leads), default=len(leads))
            if has_line(trend) and (place == 0 or first < len(leads)):
                trends.append((first, trend))
    trends.sort(key=lambda each: each[0])
    blocks: list[Block] = [
        over_builds(trend, names[overview.workload_of(trend)]) for _, trend in trends[:MOST_TRENDS]
    ]
    note = " ".join([history_words.summary(found), *found.warnings])
    if len(trends) > len(blocks):
        note += f" {len(blocks)} of {len(trends):,} are drawn, those that changed first."
    return Section("history", "History", blocks, note)


def fleet(overview: Overview, names: Names) -> Section:
    blocks: list[Block] = []
    devices = sorted({device for device, _ in overview.slots}, key=text.natural_key)
    if len(devices) > 1 and len(overview.builds) > 1:
        blocks.append(_grid(overview, devices, names))
    flagged = {each.finding.run for each in overview.diagnoses if each.finding.topic == "fleet"}
    for workload in overview.workloads:
        key = next(iter(workload.metrics.values()), None)
        compared = key and len(workload.by_device(key)) > 1
        wanted = len(overview.workloads) <= 2 or any(r.name in flagged for r in workload.current)
        if key and compared and wanted and len(blocks) <= MOST_PLOTS:
            blocks.append(by_device(workload, key, names[workload]))
    return Section("fleet", "Fleet", blocks)


def _grid(overview: Overview, devices: list[str | None], names: Names) -> Table:
    builds = [build.name for build in overview.builds[-MOST_BUILDS:]]
    cells = {
        device: [_slot(overview.slots.get((device, b)), device, b, names) for b in builds]
        for device in devices
    }
    note = "A cell counts a device's runs of a build. Yellow: runs are missing or were cut short. "
    note += "Red: ▲ it got worse at this build, or ✕ a run failed. "
    if len(devices) > MOST_DEVICES:
        devices.sort(key=lambda device: all(cell.tone in ("", "good") for cell in cells[device]))
        note += f"{MOST_DEVICES} of {len(devices):,} devices, those with trouble first. "
    if len(overview.builds) > len(builds):
        note += f"The last {len(builds)} of {len(overview.builds):,} builds."
    rows: list[list[Cell | str]] = [
        [device or "no device", *cells[device]] for device in devices[:MOST_DEVICES]
    ]
    headings = ["device", *(build[:12] for build in builds)]
    title = "Devices and builds"
    return Table("grid", title, headings, rows, note=note, heatmap=True, wide=len(builds) > 12)


def _slot(slot: Slot | None, device: str | None, build: str, names: Names) -> Cell:
    if slot is None:
        return Cell("")
    missing = text.listed([str(names[each]) for each in slot.missing], 3)
    worse = text.listed([str(names[each]) for each in slot.worse], 3)
    facts = (
        text.counted(slot.runs, "run"),
        f"{slot.failed} failed" * bool(slot.failed),
        f"{slot.partial} cut short" * bool(slot.partial),
        f"missing {missing}" * bool(missing),
        f"worse: {worse}" * bool(worse),
    )
    tip = f"{device or 'no device'}, build {build}: {', '.join(filter(None, facts))}"
    if not slot.runs:
        return Cell("", tone="warn", tip=tip)
    link = wording.filter_link(device=device, build=build)
    if slot.failed or worse:
        return Cell("▲" * bool(worse) + "✕" * bool(slot.failed), link=link, tone="bad", tip=tip)
    return Cell(
        str(slot.runs), link=link, tone="warn" if missing or slot.partial else "good", tip=tip
    )


def configurations(overview: Overview, names: Names, db: Path) -> Section:
    columns = {"latency": "latency", "rate": "rate", "memory": "peak memory"}
    measured = [key for key in columns if any(key in each.metrics for each in overview.workloads)]
    rows: list[list[Cell | str]] = []
    for workload in overview.workloads[:MOST_ROWS]:
        name, example = names[workload], workload.example
        about = ", ".join(filter(None, (name.setup or workload.source, where_it_ran(workload))))
        figures = [figure(workload, workload.metrics.get(key)) for key in measured]
        rows.append([Cell(name.model, about, wording.run_link(example.name)), *figures])
    note = "Each device's last build. A device's figure is the median of its runs; "
    note += "a range spans the devices."
    if len(rows) < len(overview.workloads):
        note += f" The first {len(rows)} of {len(overview.workloads):,} configurations."
    headings = ["model", *(columns[key] for key in measured)]
    numbers = range(1, len(headings))
    table = Table(
        "numbers", "Newest numbers", headings, rows, numbers=numbers, note=note, wide=True
    )
    note = wording.naming_db("`logpipe matrix` also compares the other models.", db)
    note *= len(overview.sweeps) == MOST_SWEEPS
    return Section("configurations", "Configurations", [*_matrices(overview), table], note)


def sweep_name(sweep: Sweep) -> str:
    return labels.slug([sweep.model or "", sweep.source, *sweep.matrix.labels.values()])


def _matrices(overview: Overview) -> Iterator[Block]:
    for sweep in overview.sweeps:
        title = f"{sweep.model or sweep.source} {format_labels(sweep.matrix.labels)}".strip()
        title += f", build {sweep.build}" * bool(sweep.build)
        if plot := matrix.sweep(
            sweep.matrix, sweep_name(sweep), f"{title}: the best configuration"
        ):
            yield plot
        yield matrix.table(sweep.matrix, sweep_name(sweep), f"{title}: all figures")


def figure(workload: Workload, key: MetricKey | None) -> Cell:
    """Write a metric of the current runs, and say what it is where its column does not."""
    if not key or not (values := workload.by_device(key)):
        return Cell(text.MISSING)
    metric = metric_named(key.metric)
    note = {"latency_mean": "mean", "layer_time": "sum of layers"}.get(key.metric, "")
    medians = [median(each) for each in values.values()]
    return Cell(wording.spread(medians, metric.unit), key.name if metric.unit == "bytes" else note)


def where_it_ran(workload: Workload) -> str:
    devices = sorted({run.device for run in workload.current if run.device})
    builds = list(dict.fromkeys(run.build for run in workload.current if run.build))
    on = devices[0] if len(devices) == 1 else text.counted(len(devices), "device") * bool(devices)
    at = " to ".join(dict.fromkeys(builds[:1] + builds[-1:]))
    return ", ".join(filter(None, (on, at and f"build {at}")))


def problems(overview: Overview) -> Section:
    """List every warning and error. A mere note that many files share is listed once."""
    alike = defaultdict(list)
    for index, problem in enumerate(overview.problems.rows):
        if problem.run is None or len(overview.runs) > 1:  # a single run's view has its own
            alike[(problem.code, problem.message) if problem.severity == "info" else index].append(
                problem
            )
    items = []
    for first, *others in list(alike.values())[:MOST_ROWS]:
        files = len({each.path for each in others} - {first.path})
        links = [Hyperlink("Open the run", wording.run_link(first.run))] if first.run else []
        items.append(
            problem_item(first, f"and {text.counted(files, 'more file')}" * bool(files), links)
        )
    note = f"The first {len(items)} of {len(alike):,}." * (len(items) < len(alike))
    block = Items(
        "problem-list", "", items, shown=5, note=note, sql=overview.problems.sql, wide=True
    )
    return Section("problems", "Problems", [block] * bool(items))
