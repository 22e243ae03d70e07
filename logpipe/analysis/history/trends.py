"""The changes of one configuration, with the names of their builds, devices and layers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from logpipe.analysis.configurations import (
    Configuration,
    MeasuredRun,
    gated_metrics,
)
from logpipe.analysis.history.causes import mark_undone
from logpipe.analysis.history.detector import detect
from logpipe.analysis.history.device_shifts import Detection
from logpipe.analysis.history.grid import Grid, RunLayers, searched_metrics
from logpipe.analysis.history.result import Change, Trend
from logpipe.analysis.layers.names import LayerKey, titles
from logpipe.analysis.titles import UNNAMED_DEVICE
from logpipe.model.metrics import MetricKey, metric_named
from logpipe.text import counted, listed

# A configuration that takes over from another, and differs only in these, continues its history.
DELEGATE_LABELS = ("delegate", "provider", "xnnpack")
_DELEGATION = {"full": "applied", "partial": "partly applied", "none": "not applied"}


@dataclass(frozen=True)
class RunFacts:
    layers: Mapping[str, RunLayers]
    delegation: Mapping[str, str | None]


def search_metrics(configuration: Configuration, grid: Grid, facts: RunFacts) -> Iterator[Trend]:
    """Search each gated metric, the one that stands for a run first."""
    names, times = grid.layer_times(facts.layers)
    gated = gated_metrics(configuration.runs)
    known: list[Detection] = []
    for key in searched_metrics(configuration.runs):
        metric = metric_named(key.metric)
        scores, errors = grid.logarithms(key)
        found = detect(scores, errors, times if metric.unit == "ms" else None)
        if key not in gated:
            found = [each for each in found if _adds_to_latency(each, known)]
            if not found:
                continue
        known += found if metric.unit == "ms" else ()
        changes = [_change(each, configuration, key, grid, names, facts) for each in found]
        yield Trend(
            source=configuration.source,
            labels=configuration.labels,
            metric=key.metric,
            name=key.name,
            unit=metric.unit,
            builds=grid.builds,
            devices=grid.devices,
            values=np.exp(-scores if metric.higher_is_better else scores),
            changes=tuple(mark_undone(changes)),
        )


def _adds_to_latency(found: Detection, known: Sequence[Detection]) -> bool:
    """Keep a settled change that one layer explains, unless a latency shows it or its like."""
    return (
        found.kind != "suspect"
        and found.layer is not None
        and not any(
            each.start <= found.end
            and found.start <= each.end
            and (each.layer is None or each.layer.layer == found.layer.layer)
            for each in known
        )
    )


def _change(
    found: Detection,
    configuration: Configuration,
    key: MetricKey,
    grid: Grid,
    layer_keys: Sequence[LayerKey],
    facts: RunFacts,
) -> Change:
    metric = metric_named(key.metric)
    layer, notes, titled = found.layer, [], titles(layer_keys)
    if found.kind != "drift":
        old, new = grid.around(found.end, found.devices[0])
        added, removed = _only_in(new, old, facts), _only_in(old, new, facts)
        notes = [*_delegate_notes(old, new, facts), *_layer_notes(added, removed, titled)]
        if layer and added and removed and layer_keys[layer.layer] in added + removed:
            layer = None  # it may be an old layer under a new name
    return Change(
        kind="step" if metric.exact and found.kind == "suspect" else found.kind,
        source=configuration.source,
        labels=configuration.labels,
        device=None if found.shared else grid.devices[found.devices[0]] or UNNAMED_DEVICE,
        metric=key.metric,
        name=key.name,
        unit=metric.unit,
        build=grid.builds[found.end],
        previous_build=grid.builds[found.start],
        before=metric.value(found.before),
        after=metric.value(found.before + found.size),
        change=metric.change(found.size),
        low=metric.change(found.size - found.margin),
        high=metric.change(found.size + found.margin),
        layer=titled[layer_keys[layer.layer]] if layer else None,
        layer_before_ms=layer.before if layer else None,
        layer_delta_ms=layer.delta if layer else None,
        note="; ".join(notes) or None,
        undone_by=None,
        undoes=None,
    )


def _only_in(one: MeasuredRun, other: MeasuredRun, facts: RunFacts) -> list[LayerKey]:
    if one.name not in facts.layers or other.name not in facts.layers:
        return []
    return sorted(set(facts.layers[one.name].names) - set(facts.layers[other.name].names))


def _layer_notes(
    added: Sequence[LayerKey], removed: Sequence[LayerKey], titled: Mapping[LayerKey, str]
) -> Iterator[str]:
    for verb, keys in (("added", added), ("removed", removed)):
        if names := [titled[key] for key in keys]:
            yield f"{counted(len(names), 'layer')} {verb} ({listed(names, 2)})"


def _delegate_notes(old: MeasuredRun, new: MeasuredRun, facts: RunFacts) -> Iterator[str]:
    for key in DELEGATE_LABELS:
        before, after = (run.labels.get(key, "none") for run in (old, new))
        if before != after:
            yield f"{key} changed from {before} to {after}"
            return
    before, after = (facts.delegation[run.name] or "not named" for run in (old, new))
    if before != after:
        before, after = (_DELEGATION.get(each, each) for each in (before, after))
        yield f"delegate went from {before} to {after}"
