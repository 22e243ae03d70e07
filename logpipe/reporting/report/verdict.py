"""Whether the newest build can ship, for the top of the page and of the terminal summary."""

from collections import Counter
from pathlib import Path

from logpipe import text
from logpipe.analysis.builds import order_note
from logpipe.analysis.overview.overview import Overview
from logpipe.model.labels import format_labels
from logpipe.rendering.blocks import Headline, Hyperlink, Stat
from logpipe.reporting import wording
from logpipe.reporting.comparison import headline
from logpipe.reporting.comparison.arranging import group_of
from logpipe.reporting.comparison.summary import summarise

_ANSWERS = {
    "regression": "should not ship",
    "inconclusive": "is not cleared yet",
    "pass": "can ship",
}
_MOST_LINES = 2  # of each kind of remark; `check` prints them all


def verdict(overview: Overview, db: Path) -> Headline:
    links = [Hyperlink(*each) for each in what_is_missing(overview).items()]
    if not (checked := overview.check):
        way = (
            "A verdict needs runs of two builds. Label them at ingest, as with --layout '{build}'."
        )
        return Headline("verdict", what_was_read(overview), note=way, links=links)
    summary = summarise(checked, _MOST_LINES)
    found = headline.culprit(checked)
    lines = [f"{summary.reason}."] * headline.needs_reason(checked, found)
    lines += summary.sections.get("To settle it", [])[:1]
    stats = [*headline.stats(checked, found), *_since(overview, found)] if found else []
    others = {group_of(row) for row in checked.metrics if row.verdict == "regression"}
    others |= {group_of(row) for row in checked.checks if row.verdict == "regression"}
    if len(others) > 1:
        lines.append(f"{len(others):,} configurations got worse. This is the worst.")
    if checked.verdict == "pass" and (standing := overview.history.standing_regressions):
        lines.append(f"It still has {text.counted(standing, 'earlier regression')}.")
    if guessed := order_note(overview.builds):
        lines.append(wording.naming_db(guessed, db))
    build = overview.builds[-1].name
    if found:
        device = found.devices[0] if len(found.devices) == 1 else None
        runs = wording.filter_link(build=build, device=device, model=found.row.labels.get("model"))
        links.insert(0, Hyperlink("Show its runs", runs))
    return Headline(
        "verdict",
        f"Build {build} {_ANSWERS[checked.verdict]}",
        tag=summary.verdict,
        tone=headline.TONES[checked.verdict],
        lines=lines,
        stats=stats,
        note=f"Against {checked.baseline}. {what_was_read(overview)}.",
        links=links,
        command=wording.command(db, "check", where=overview.where.items()),
    )


def what_was_read(overview: Overview) -> str:
    """Describe the runs, as in `32 runs of 6 models on 5 devices, 2 builds`."""
    words = text.counted(len(overview.runs), "run")
    for joint, label in ((" of ", "model"), (" on ", "device"), (", ", "build")):
        values = Counter(run.labels[label] for run in overview.runs if label in run.labels)
        if len(values) == 1 and values.total() == len(overview.runs):
            words += joint + ("build " if label == "build" else "") + next(iter(values))
        elif values:
            words += joint + text.counted(len(values), label)
    return words + (f" (only {format_labels(overview.where)})" if overview.where else "")


def what_is_missing(overview: Overview) -> dict[str, str]:
    """List short facts, worst first, each with a link to more about it."""
    statuses = Counter(run.status for run in overview.runs)
    severities = Counter(problem.severity for problem in overview.problems.rows)
    gaps = {device for (device, _), slot in overview.slots.items() if slot.missing}
    facts = (
        (severities["error"], "file", "not read", "#problems"),
        (statuses["failed"], "run", "failed", wording.filter_link(status="failed")),
        (statuses["partial"], "run", "cut short", wording.filter_link(status="partial")),
        (len(gaps), "device", "missing a build", "#fleet"),
        (severities["warning"], "warning", "about the logs", "#problems"),
    )
    return {f"{text.counted(n, noun)} {fact}": link for n, noun, fact, link in facts if n}


def _since(overview: Overview, found: headline.Culprit) -> list[Stat]:
    """Name the build of the last step in that metric, if the history has one."""
    row, order = found.row, [build.name for build in overview.builds]
    builds = [
        change.build
        for change in overview.history.changes
        if (change.source, change.labels) == (row.source, row.labels)
        and (change.metric, change.name) == (row.metric, row.name)
        and change.device in (None, *found.devices)
        and change.kind != "drift"
        and change.standing
        and change.change > row.change / 2
    ]
    return [Stat("since", f"build {max(builds, key=order.index)}")] if builds else []
