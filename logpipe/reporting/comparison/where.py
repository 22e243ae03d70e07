"""The table "Where": the layers behind a change of time, before and after."""

from collections.abc import Iterator, Sequence

from logpipe import text
from logpipe.analysis.compare.result import Comparison, LayerChange
from logpipe.reporting.comparison.arranging import Names, failing_alone, group_of, layers_by_group

_GROUPS = 6
_LAYERS = 4  # in each direction
_FEW = 10  # so few layers or blocks are all listed
_SLOWER_RATE = 1.2  # time that grew this much more than the work did is worth a mention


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
    """List what got slower, then what got faster, so that neither hides in the other's sum."""
    *rows, unexplained = layers
    noticeable = sum(abs(row.delta_ms) for row in layers) / 200
    most = len(rows) if len(rows) <= _FEW else _LAYERS
    for direction, sign in (("slower", 1), ("faster", -1)):
        moved = [row for row in rows if sign * row.delta_ms > 0]
        named = [row for row in moved[:most] if abs(row.delta_ms) > noticeable]
        for row in named:
            yield _row(_described(row), row.baseline_ms, row.candidate_ms, row.delta_ms)
        others = moved[len(named) :]
        if abs(rest := sum(row.delta_ms for row in others)) > noticeable:
            before = sum(row.baseline_ms or 0 for row in others)
            name = f"{text.counted(len(others), 'other')} that got {direction}"
            yield _row(name, before, before + rest, rest)
    if abs(unexplained.delta_ms) > noticeable / 5:
        yield _row(unexplained.layer, None, None, unexplained.delta_ms)


def _described(row: LayerChange) -> str:
    """Add to a layer's name how it was matched, and whether its work changed."""
    notes = [] if row.status == "matched" else [str(row.status)]
    if row.inferred:
        notes.append(f"inferred: {row.inferred}")
    if row.work == "same":
        notes.append(f"same work, {'slower' if row.delta_ms > 0 else 'faster'}")
    elif row.baseline_macs and row.candidate_macs:
        growth = row.candidate_macs / row.baseline_macs
        notes.append(f"{row.work} work: {growth:.3g}x the MACs")
        if (row.candidate_ms or 0) > _SLOWER_RATE * growth * (row.baseline_ms or 0):
            notes.append("at a lower rate")
    return f"{row.layer} ({'; '.join(notes)})" if notes else row.layer


def _row(name: str, before: float | None, after: float | None, delta: float) -> dict[str, str]:
    return {
        "layer": name,
        "baseline": text.milliseconds(before),
        "candidate": text.milliseconds(after),
        "change": text.signed_ms(delta),
    }
