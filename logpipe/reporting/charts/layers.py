"""Where a run's time and memory go, by layer."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from logpipe import text
from logpipe.analysis.layers.names import is_number, titles
from logpipe.analysis.run_details.details import RunDetails
from logpipe.analysis.run_details.time import OperatorTime, RankedLayer, WorkPart
from logpipe.rendering import theme
from logpipe.rendering.blocks import Plot
from logpipe.reporting.charts.shapes import PERCENT, bar, ranking, unit_for

_KINDS = {
    "layer": ("layer", theme.BLUE),
    "element": ("element", theme.BLUE),
    "delegate": ("delegate partition", theme.GREEN),
    "shared": ("no single layer", theme.GREY),
}
_PHASES = ("forward", "gradient", "derivative", "update")  # each keeps its colour in every run
_PARTS = {
    "cpu": "CPU",
    "fallback": "CPU fallback",
    "copy": "copies",
    "layout": "layout changes",
    "conversion": "type conversions",
    "outside": "outside the layers",
    "unrecorded": "not in the log",
}
_NOTABLE = 0.05  # an inference that is one kind of work but for this share needs no picture
_ROOM = 96  # for "12.3 ms · 45.6%"


def by_time(run: RunDetails) -> Iterator[Plot]:
    if not (rows := run.layers.rows[: run.top]):
        return
    kinds = {row.kind for row in rows}
    traces = []
    for kind, (word, colour) in _KINDS.items():
        if own := {place: row for place, row in enumerate(rows) if row.kind == kind}:
            bars = _share_bars(own, [(row.name, row.op_type) for row in own.values()], colour)
            traces.append(bars | ({"name": word} if kinds - {"layer", "element"} else {}))
    noun = "element" if kinds == {"element"} else "layer"
    if rows[0].ms is None:
        note = "The log counts cycles or ticks, so only shares are known. "
    else:
        note = f"Times are per {'buffer' if noun == 'element' else 'pass'}. "
    titled = _titles(run.layers.rows)
    names = [_with_type(row._replace(name=titled[row.name, row.position])) for row in rows]
    figure = ranking(names, traces, room=_ROOM, xaxis=theme.axis(f"share of {noun} time (%)"))
    note += _rest(rows, len(run.layers.rows))
    yield Plot("time", f"Slowest {noun}s", figure, note=note, sql=run.layers.sql)


def by_operator(run: RunDetails) -> Iterator[Plot]:
    rows = run.operators.rows[: run.top]
    if (
        not 1 < len(run.operators.rows) < len(run.layers.rows)
        or run.layers.rows[0].kind == "element"
    ):
        return
    bars = _share_bars(dict(enumerate(rows)), [(row.op_type,) for row in rows], theme.BLUE)
    axis = theme.axis("share of layer time (%)")
    figure = ranking([row.op_type for row in rows], [bars], room=_ROOM, xaxis=axis)
    note = "All layers of a type together. " + _rest(rows, len(run.operators.rows))
    yield Plot("operators", "Time by operator type", figure, note=note, sql=run.operators.sql)


def by_kind_of_work(run: RunDetails) -> Iterator[Plot]:
    rows = run.parts.rows
    fallen = [name for row in rows if row.name == "fallback" for name in row.op_types or ()]
    if sum(row.share for row in rows[1:]) < _NOTABLE and not fallen:
        return
    names = [_PARTS.get(row.name, row.name) for row in rows]
    tips = [(text.listed(row.op_types or (), 4),) for row in rows]
    bars = _share_bars(dict(enumerate(rows)), tips, theme.BLUE)
    bars["marker"] = {"color": [theme.ORANGE if r.name == "fallback" else theme.BLUE for r in rows]}
    figure = ranking(names, [bars], room=_ROOM, xaxis=theme.axis("share of an inference (%)"))
    note = f"What fell back, the slowest first: {text.listed(fallen, 4)}." * bool(fallen)
    yield Plot("breakdown", "Time by kind of work", figure, note=note, sql=run.parts.sql)


def by_phase(run: RunDetails) -> Iterator[Plot]:
    layers = [(row.name, row.position) for row in run.layers.rows[: run.top]]
    rows = [row for row in run.phases.rows if (row.layer, row.position) in layers]
    if len(found := {row.phase for row in rows}) < 2:
        return
    unit = unit_for("ms", max(row.ms for row in rows))
    traces = []
    for index, phase in enumerate([*_PHASES, *sorted(found.difference(_PHASES))]):
        if own := [row for row in rows if row.phase == phase]:
            bars = bar(
                [layers.index((row.layer, row.position)) for row in own],
                unit.of(row.ms for row in own),
                theme.colour(index),
                name=theme.literal(phase, 30),
                hovertext=[theme.hover(row.layer, phase, text.milliseconds(row.ms)) for row in own],
            )
            traces.append(bars)
    axis = theme.axis(unit.title("time per pass"))
    titled = _titles(run.layers.rows)
    figure = ranking([titled[each] for each in layers], traces, xaxis=axis, barmode="stack")
    yield Plot("phases", "Slowest layers by phase", figure, sql=run.phases.sql)


def by_memory(run: RunDetails) -> Iterator[Plot]:
    if not (rows := [row for row in run.layer_memory.rows[: run.top] if row.bytes > 0]):
        return
    unit = unit_for("bytes", rows[0].bytes)
    bars = bar(
        range(len(rows)),
        unit.of(row.bytes for row in rows),
        theme.GREEN,
        text=[amount_and_share(text.size(row.bytes), row.share) for row in rows],
        hovertext=[theme.hover(row.name, row.op_type, text.size(row.bytes)) for row in rows],
    )
    if rows[0].step is None:
        what, note = "memory", "The memory that the log credits to each layer, and its share."
    else:
        what, note = "live tensors", "Bytes live at the layer's step, and their share of the arena."
    uses = Counter(row.name for row in rows if row.step is not None)
    names = [f"{row.name} (step {row.step})" if uses[row.name] > 1 else row.name for row in rows]
    figure = ranking(names, [bars], room=_ROOM + 8, xaxis=theme.axis(unit.title(what)))
    title = "Largest layers by memory"
    yield Plot("layer-memory", title, figure, note=note, sql=run.layer_memory.sql)


def amount_and_share(amount: str, share: float | None) -> str:
    """Join the two, leaving out the one that was not measured."""
    return " · ".join(part for part in (amount, text.percent(share)) if part != text.MISSING)


def _share_bars(
    rows: Mapping[int, RankedLayer | OperatorTime | WorkPart],
    names: Sequence[tuple[str | None, ...]],
    colour: str,
) -> theme.Trace:
    values = [amount_and_share(text.milliseconds(row.ms), row.share) for row in rows.values()]
    tips = [theme.hover(*name, value) for name, value in zip(names, values, strict=True)]
    shares = PERCENT.of(row.share for row in rows.values())
    return bar(rows, shares, colour, text=values, hovertext=tips)


def _with_type(layer: RankedLayer) -> str:
    """Add its operator to a name that is only a number, such as `node 16`."""
    unnamed = is_number(layer.name) and layer.op_type and layer.op_type not in layer.name
    return f"{layer.name} ({layer.op_type})" if unnamed else layer.name


def _titles(layers: Sequence[RankedLayer]) -> dict[tuple[str, int | None], str]:
    """Number the layers that share a name in the order of the graph, by name and position."""
    seen: Counter[str] = Counter()
    keys = {}
    for layer in sorted(layers, key=lambda layer: layer.position or 0):
        seen[layer.name] += 1
        keys[layer.name, layer.position] = layer.name, seen[layer.name]
    titled = titles(keys.values())
    return {place: titled[key] for place, key in keys.items()}


def _rest(shown: Sequence[RankedLayer | OperatorTime], count: int) -> str:
    if len(shown) == count:
        return ""
    return f"These {len(shown)} of {count:,} take {text.percent(sum(r.share for r in shown))}."
