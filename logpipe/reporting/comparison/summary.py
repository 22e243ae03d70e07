"""What to tell a reader, in order of importance. The terminal, Markdown and the page lay it out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from logpipe.analysis.compare.inference import MOST_RUNS
from logpipe.analysis.compare.result import SEVERITY, Check, Comparison, MetricChange
from logpipe.model.labels import format_labels
from logpipe.model.metrics import SLOWEST_PAD
from logpipe.rendering.tables import Column
from logpipe.reporting import percentages
from logpipe.reporting.comparison import where
from logpipe.reporting.comparison.arranging import (
    Names,
    badness,
    failing_alone,
    group_of,
    group_order,
    sides_of,
    with_devices,
)
from logpipe.text import counted, listed, quantity

_DEVICES, _LINES = 10, 8  # how many are named before "and N more"
_NAMED = 4  # devices in the line under the verdict
_SHORT_TITLE = 10


@dataclass(frozen=True)
class Summary:
    verdict: str
    sides: str
    reason: str
    coverage: list[str]
    columns: Sequence[Column]
    rows: Sequence[dict[str, str]]  # each has its `group` too
    rows_left_out: str | None
    layer_columns: Sequence[Column]
    layer_rows: Sequence[dict[str, str]]  # the table "Where"; each has its `group` too
    sections: dict[str, list[str]]  # lines under a title


def summarise(comparison: Comparison, most_rows: int) -> Summary:
    names = Names(comparison)
    fleet = _shown_rows(comparison)
    shown = set(map(id, sorted(fleet, key=lambda row: -SEVERITY[row.verdict])[:most_rows]))
    rest = len(fleet) - len(shown)
    sections = {
        "Checks": _checks(comparison.checks, names),
        "Worst devices": list(_devices(comparison, names)),
        "To settle it": list(_advice(comparison, names)),
    }
    sections = {title: _first(lines, _LINES) for title, lines in sections.items()}
    sections["Warnings"] = _first(list(comparison.warnings), most_rows)
    return Summary(
        verdict=comparison.verdict.upper(),
        sides=sides_of(comparison),
        reason=_reason(comparison, names),
        coverage=list(_coverage(comparison)),
        columns=_columns(comparison, fleet),
        layer_columns=[
            Column("layer", "layer"),
            *_side_columns(comparison),
            Column("change", "change", str),
        ],
        layer_rows=where.rows(comparison, names),
        rows=[_cells(row, names) for row in fleet if id(row) in shown],
        rows_left_out=f"{counted(rest, 'more row')} in --format json or csv." if rest else None,
        sections={title: lines for title, lines in sections.items() if lines},
    )


def _shown_rows(comparison: Comparison) -> list[MetricChange]:
    """Order the rows, worst group first. Where only single devices fail, theirs come before it."""
    order, pad = group_order(comparison), SLOWEST_PAD.name
    worst = failing_alone(comparison)
    devices = list(dict.fromkeys((group_of(row), row.device) for row in worst))[:_DEVICES]
    own = [row for row in comparison.metrics if (group_of(row), row.device) in devices]
    own.sort(key=lambda row: devices.index((group_of(row), row.device)))
    fleet = [row for row in comparison.metrics if row.device is None]
    # The slowest pad is worth a row only where it says more than the sinks' own rows.
    sinks = {(group_of(r), r.verdict) for r in fleet if r.metric == "throughput" and r.name != pad}
    rows = [r for r in (*own, *fleet) if r.name != pad or (group_of(r), r.verdict) not in sinks]
    return sorted(rows, key=lambda row: order[group_of(row)])


def _reason(comparison: Comparison, names: Names) -> str:
    verdict = comparison.verdict
    checks = [check for check in comparison.checks if check.verdict == verdict]
    rows = [row for row in comparison.metrics if row.verdict == verdict]
    # Lead with the devices where the fleet's mean only reflects a few of them.
    alone = {(group_of(row), row.metric, row.name) for row in failing_alone(comparison)}
    fleet = [r for r in rows if not r.device and (group_of(r), r.metric, r.name) not in alone]
    if checks and not fleet:
        first = checks[0]
        what = names.group(group_of(first)) if names.several else first.labels.get("model")
        alike = [each for each in checks if replace(each, device=first.device) == first]
        return _placed(first.message, what, [each.device for each in alike if each.device])
    if clear := [row for row in fleet if row.improved and row.change < -row.threshold]:
        row = min(clear, key=lambda row: (row.unit != "ms", row.change))
        return f"{_improvement(row)}, {names.full(row)} {percentages.change(row)}"
    if verdict == "pass":  # the row that came nearest to its limit
        row = max(fleet, key=lambda row: (row.high or 0) - row.threshold)
    else:
        row = max(fleet or [row for row in rows if row.device] or rows, key=badness)
    on = f" on {row.device}" if row.device else ""
    lead = "at worst " if verdict == "pass" and len(fleet) > 1 else ""
    cause = f", because of {row.cause}" if row.cause else ""
    figures = f"{percentages.change(row)}, limit {percentages.limit(row)}"
    return f"{lead}{names.full(row)}{on} {figures}{cause}"


def _improvement(row: MetricChange) -> str:
    return "faster" if row.unit in ("ms", "1/s") else "lower"


def _coverage(comparison: Comparison) -> Iterator[str]:
    found = comparison.coverage
    if comparison.where:
        yield f"only {format_labels(comparison.where)}"
    if devices := {*found.paired_devices, *found.lack_baseline, *found.lack_candidate}:
        paired = f"{len(found.paired_devices):,} of {counted(len(devices), 'device')} paired"
        yield (
            f"{paired}: {listed(found.paired_devices, _NAMED)}" if found.paired_devices else paired
        )
    for lacking, side in (
        (found.lack_candidate, comparison.candidate),
        (found.lack_baseline, comparison.baseline),
    ):
        if lacking:
            verb = "lacks" if len(lacking) == 1 else "lack"
            yield f"{len(lacking):,} {verb} {side}: {listed(lacking, _NAMED)}"
    yield f"{counted(found.candidate_runs, 'run')} against {found.baseline_runs:,}"
    for runs, fate in (
        (found.partial_runs, "cut short"),
        (found.failed_runs, "failed"),
        (found.unpaired_runs, "unpaired"),
    ):
        if runs:
            yield f"{counted(len(runs), 'run')} {fate}"


def _side_columns(comparison: Comparison) -> list[Column]:
    old, new = (side.rpartition("=")[2] for side in (comparison.baseline, comparison.candidate))
    if old == new or max(len(old), len(new)) > _SHORT_TITLE:
        old, new = "baseline", "candidate"
    return [Column("baseline", old, str), Column("candidate", new, str)]


def _columns(comparison: Comparison, fleet: Sequence[MetricChange]) -> list[Column]:
    limits = [Column("limit", "limit", str)] if len({row.threshold for row in fleet}) > 1 else []
    return [
        Column("metric", "metric"),
        *_side_columns(comparison),
        Column("change", "change [95%]", str),
        *limits,
        Column("verdict", "verdict"),
    ]


def _cells(row: MetricChange, names: Names) -> dict[str, str]:
    return {
        "group": names.group(group_of(row)) + (f" on {row.device}" if row.device else ""),
        "metric": names.metric(row),
        "baseline": quantity(row.baseline, row.unit),
        "candidate": quantity(row.candidate, row.unit),
        "change": percentages.change(row),
        "limit": percentages.limit(row),
        "verdict": _improvement(row) if row.improved else row.verdict or "undecided",
    }


def _checks(checks: Sequence[Check], names: Names) -> list[str]:
    """Write a line for each fault, with all the devices that have it."""
    devices: dict[tuple[str, str], list[str]] = defaultdict(list)
    for check in sorted(checks, key=lambda check: -SEVERITY[check.verdict]):
        message = check.message + (": met" if check.verdict == "pass" else "")
        devices[names.group(group_of(check)), message] += filter(None, [check.device])
    return [_placed(message, group, where) for (group, message), where in devices.items()]


def _placed(message: str, group: str | None, devices: Sequence[str]) -> str:
    place = " on ".join(filter(None, (group, listed(devices, _DEVICES))))
    return f"{place}: {message}" if place else message


def _devices(comparison: Comparison, names: Names) -> Iterator[str]:
    """Name the devices that decide the verdict, or else those that changed most."""
    causes = {
        (group_of(check), check.device): check.message
        for check in comparison.checks
        if check.kind == "delegate"
    }
    lines = []
    for fleet, rows in with_devices(comparison):
        rows.sort(key=badness, reverse=True)
        named = [row for row in rows if SEVERITY[row.verdict]]
        if not named and SEVERITY[fleet.verdict]:
            named = [row for row in rows[:3] if row.change > row.threshold]
        parts = []
        for row in named:
            cause = causes.get((group_of(row), row.device))
            rerun = "rerun it" if row.method == "nights" else "one run: rerun it"
            note = cause or (rerun if row.verdict == "inconclusive" else None)
            shown = f"{row.device} {percentages.signed(row.metric, row.change)}"
            parts.append(f"{shown} ({note})" if note else shown)
        if parts:
            lines.append((badness(named[0]), f"{names.full(fleet)}: {listed(parts, _DEVICES)}"))
    return (line for _, line in sorted(lines, reverse=True))


def _advice(comparison: Comparison, names: Names) -> Iterator[str]:
    if comparison.verdict != "inconclusive":
        return
    rows = [row for row in comparison.metrics if row.verdict == "inconclusive"]
    each = " on each device" if len(comparison.coverage.paired_devices) > 1 else ""
    if any(row.method == "single" and row.device is None for row in rows):
        yield "One run a side cannot tell a change from noise. Record three or more of each."
    if devices := sorted({row.device for row in rows if row.device}):
        yield f"Rerun {listed(devices, _DEVICES)}, three times a side."
    for row in sorted(rows, key=badness, reverse=True):
        if row.method == "single":
            continue
        if row.method == "nights":
            advice = "builds vary too much to tell; run it again, or see the next build"
        elif row.more_runs:
            advice = f"about {counted(row.more_runs, 'more run')} a side{each}"
        else:
            advice = f"too close to the limit to settle with {MOST_RUNS} more runs"
        if row.low is not None and row.low > row.threshold:
            advice += " (among this many metrics, it could be chance)"
        yield f"{names.full(row)}: {advice}"


def _first(lines: list[str], most: int) -> list[str]:
    more = [f"... and {len(lines) - most:,} more in --format json."] if len(lines) > most else []
    return lines[:most] + more
