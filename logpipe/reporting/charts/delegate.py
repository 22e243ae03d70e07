"""What a delegate took of a model, and what fell back."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, groupby

from logpipe import text
from logpipe.analysis.run_details.details import RunDetails
from logpipe.analysis.run_details.time import RankedLayer
from logpipe.rendering import theme
from logpipe.rendering.blocks import Plot
from logpipe.reporting.charts.layers import amount_and_share
from logpipe.reporting.charts.shapes import PERCENT, bar, ranking

_TAKEN, _FALLEN, _BETWEEN = "in the delegate", "fell back", "copies and conversions"
_LANE_OF_PART = {"accelerator": _TAKEN, "cpu": _TAKEN, "fallback": _FALLEN}
_COLOURS = {_TAKEN: theme.GREEN, _FALLEN: theme.ORANGE, _BETWEEN: theme.GREY}


def partitions(run: RunDetails) -> Iterator[Plot]:
    """Draw one pass from left to right, with a lane for each place where work was done."""
    lane_of = _lanes_by_type(run)
    rows = sorted(run.layers.rows, key=lambda row: row.position or 0)
    placed = all(row.op_type in lane_of and row.position is not None for row in rows)
    if not placed or not {_TAKEN, _FALLEN} <= set(lane_of.values()):
        return
    boxes = [(lane, list(box)) for lane, box in groupby(rows, lambda row: lane_of[row.op_type])]
    shares = [sum(row.share for row in box) for _, box in boxes]
    starts = [0, *accumulate(shares)]
    names: list[str] = []
    traces = []
    for lane, colour in _COLOURS.items():
        if not (own := {at: box for at, (each, box) in enumerate(boxes) if each == lane}):
            continue
        layers = [row for box in own.values() for row in box]
        trace = bar(
            [len(names)] * len(own),
            PERCENT.of(shares[at] for at in own),
            colour,
            base=PERCENT.of(starts[at] for at in own),
            marker={"color": colour, "line": {"color": colour, "width": 1}},  # none is too thin
            hovertext=[theme.hover(_types(box), _cost(box)) for box in own.values()],
        )
        traces.append(trace)
        names.append(f"{lane}: {_cost(layers)}")
    axis = theme.axis("one pass, in order (% of layer time)", showgrid=False, zeroline=False)
    figure = ranking(names, traces, above=True, xaxis=axis)
    fallen = [row for row in run.layers.rows if lane_of[row.op_type] == _FALLEN]
    note = f"{text.counted(len(fallen), 'layer')} fell back, the slowest first: {_types(fallen)}."
    yield Plot("delegate", "What the delegate took", figure, note=note, sql=run.parts.sql)


def _lanes_by_type(run: RunDetails) -> dict[str | None, str]:
    """Place the operator types. One that ran in two places cannot be placed."""
    lanes = defaultdict(set)
    for part in run.parts.rows:
        for op_type in part.op_types or ():
            lanes[op_type].add(_LANE_OF_PART.get(part.name, _BETWEEN))
    return {op_type: own.pop() for op_type, own in lanes.items() if len(own) == 1}


def _types(layers: list[RankedLayer]) -> str:
    return text.listed(list(dict.fromkeys(row.op_type or row.name for row in layers)), 4)


def _cost(layers: list[RankedLayer]) -> str:
    times = [row.ms for row in layers if row.ms is not None]
    ms = text.milliseconds(sum(times) if times else None)
    return amount_and_share(ms, sum(row.share for row in layers))
