"""The table "Where": the layers behind a change of time, before and after."""

from collections.abc import Iterator, Sequence

from logpipe import text
from logpipe.analysis.compare import wording
from logpipe.analysis.compare.result import Comparison, LayerChange
from logpipe.reporting.comparison.arranging import Names, failing_alone, group_of, layers_by_group

_GROUPS = 6
_LAYERS = 4  # in each direction


def rows(comparison: Comparison, names: Names) -> list[dict[str, str]]:
    """List each group's layers. Devices that stand out take the place of the fleet's mean."""
    own: dict[tuple[str, str | None], list[LayerChange]] = {}
    for row in comparison.device_layers:
        own.setdefault((group_of(row), row.device), []).append(row)
    alone = {(group_of(row), row.device) for row in failing_alone(comparison)}
    places = {place: layers for place, layers in own.items() if place in alone}
    for title, layers in layers_by_group(comparison).items():
        if not any(group == title for group, _ in places):
            places[title, None] = layers
    return [
        {"group": names.group(title) + (f" on {device}" if device else ""), **cells}
        for (title, device), layers in list(places.items())[:_GROUPS]
        for cells in _cells(layers)
    ]


def _cells(layers: Sequence[LayerChange]) -> Iterator[dict[str, str]]:
    """Name what got slower, then what got faster, then add up the rest."""
    *rows, unexplained = layers
    noticeable = max(abs(row.delta_ms) for row in layers) / 100
    slower = [row for row in rows if row.delta_ms > noticeable][:_LAYERS]
    faster = [row for row in rows if row.delta_ms < -noticeable][:_LAYERS]
    for row in (*slower, *faster):
        name = row.layer if row.status == "matched" else f"{row.layer} ({row.status})"
        yield _row(name, row.baseline_ms, row.candidate_ms, row.delta_ms)
    others = [row for row in rows if row not in slower and row not in faster]
    if abs(rest := sum(row.delta_ms for row in others)) > noticeable / 10:
        before = sum(row.baseline_ms or 0 for row in others)
        yield _row(text.counted(len(others), "other layer"), before, before + rest, rest)
    if abs(unexplained.delta_ms) > noticeable / 10:
        yield _row(unexplained.layer, None, None, unexplained.delta_ms)


def _row(name: str, before: float | None, after: float | None, delta: float) -> dict[str, str]:
    return {
        "layer": name,
        "baseline": text.milliseconds(before),
        "candidate": text.milliseconds(after),
        "change": wording.signed_ms(delta),
    }
