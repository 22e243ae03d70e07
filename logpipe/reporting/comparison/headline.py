"""A verdict at a glance, for the top of a page: how much worse, on which device, in which layer."""

from collections.abc import Iterator
from typing import NamedTuple

from logpipe import text
from logpipe.analysis.compare.result import SEVERITY, Comparison, LayerChange, MetricChange
from logpipe.rendering.blocks import Stat, Tone
from logpipe.reporting import percentages
from logpipe.reporting.comparison.arranging import Names, badness, group_of

TONES: dict[str, Tone] = {
    "regression": "bad",
    "inconclusive": "warn",
    "pass": "good",
    "faster": "good",
    "lower": "good",
}
_DEVICES = 3
_EXPLAINS = 0.3  # of all that got slower; a layer with less is not named


class Culprit(NamedTuple):
    """The worst metric that does not pass."""

    row: MetricChange
    devices: list[str]  # none if the fleet as a whole got worse
    layer: LayerChange | None


def culprit(comparison: Comparison) -> Culprit | None:
    failing = [row for row in comparison.metrics if row.verdict == comparison.verdict != "pass"]
    if not failing:
        return None
    row = max([each for each in failing if each.device is None] or failing, key=badness)
    on_devices = [
        each
        for each in comparison.metrics
        if each.device and (each.metric, each.name) == (row.metric, row.name)
        if group_of(each) == group_of(row)
    ]
    worse = [each for each in on_devices if SEVERITY[each.verdict]]
    if 2 * len(worse) > len(on_devices) and len(worse) > _DEVICES:
        worse = []
    elif len(worse) == 1:  # its own figure, which a mean over the fleet would dilute
        [row] = worse
    worse.sort(key=badness, reverse=True)
    devices = [each.device or "" for each in worse] or [*filter(None, [row.only_device])]
    return Culprit(row, devices, _layer(comparison, row) if row.unit in ("ms", "1/s") else None)


def needs_reason(comparison: Comparison, found: Culprit | None) -> bool:
    """Tell whether the verdict has a reason that the culprit's figures do not give."""
    return not found or any(check.verdict == comparison.verdict for check in comparison.checks)


def stats(comparison: Comparison, found: Culprit) -> Iterator[Stat]:
    row = found.row
    levels = " to ".join(text.quantity(each, row.unit) for each in (row.baseline, row.candidate))
    change, _, certainty = percentages.change(row).partition(" ")
    note = f"{certainty} {levels}, limit {percentages.limit(row)}"
    yield Stat(Names(comparison).full(row), change, note)
    if found.devices:
        yield Stat("on device", text.listed(found.devices, _DEVICES))
    elif len(comparison.coverage.paired_devices) > 1:
        yield Stat("on", "the fleet as a whole")
    if found.layer:
        yield Stat("in", found.layer.layer, text.signed_ms(found.layer.delta_ms))
    elif row.cause:
        yield Stat("in", row.cause)


def _layer(comparison: Comparison, row: MetricChange) -> LayerChange | None:
    own = [each for each in comparison.device_layers if each.device == row.device]
    slower = [
        each
        for each in (own if row.device else comparison.layers)
        if group_of(each) == group_of(row) and each.delta_ms > 0
    ]
    worst = max(slower, key=lambda each: each.delta_ms, default=None)
    if row.cause or not worst or worst.status == "unexplained":
        return None
    return worst if worst.delta_ms >= _EXPLAINS * sum(each.delta_ms for each in slower) else None
