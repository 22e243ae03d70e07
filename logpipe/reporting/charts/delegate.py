"""What a delegate took of a model, and what fell back."""

from collections.abc import Iterator
from itertools import accumulate, groupby

from logpipe import text
from logpipe.analysis.run_details.details import RunDetails
from logpipe.analysis.run_details.time import Layer
from logpipe.rendering import theme
from logpipe.rendering.blocks import Plot
from logpipe.reporting.charts.layers import amount_and_share
from logpipe.reporting.charts.shapes import PERCENT, bar, ranking


def partitions(run: RunDetails) -> Iterator[Plot]:
    """Draw one pass from left to right, on a lane for the delegate and a lane for the rest."""
    rows = [row for row in run.layers.rows if row.kind in ("delegate", "layer")]
    if len({row.kind for row in rows}) < 2 or any(row.position is None for row in rows):
        return
    rows.sort(key=lambda row: row.position or 0)
    # Each partition is a box, and so are the layers between two partitions.
    boxes = [list(box) for _, box in groupby(rows, lambda r: r.kind == "layer" or str(r.position))]
    shares = [sum(row.share for row in box) for box in boxes]
    starts = [0, *accumulate(shares)]
    lanes, traces = [], []
    for lane, (kind, words, noun, colour) in enumerate(
        (
            ("delegate", "in the delegate", "partition", theme.GREEN),
            ("layer", "fell back", "layer", theme.ORANGE),
        )
    ):
        own = [index for index, box in enumerate(boxes) if box[0].kind == kind]
        layers = [row for row in rows if row.kind == kind]
        lanes.append(f"{words}: {text.counted(len(layers), noun)}, {_cost(layers)}")
        boxes_of_lane = bar(
            [lane] * len(own),
            PERCENT.of(shares[index] for index in own),
            colour,
            base=PERCENT.of(starts[index] for index in own),
            marker={"color": colour, "line": {"width": 1}},
            text=[theme.literal(_types(boxes[index]), 40) * lane for index in own],
            textposition="inside",
            textangle=0,
            constraintext="inside",
            insidetextfont={"size": 10, "color": "black"},
            hovertext=[theme.hover(_types(boxes[index]), _cost(boxes[index])) for index in own],
        )
        traces.append(boxes_of_lane)
    axis = theme.axis("one pass, in order (% of layer time)", showgrid=False, zeroline=False)
    hidden = {"mode": "hide", "minsize": 10}
    figure = ranking(lanes, traces, above=True, xaxis=axis, uniformtext=hidden)
    figure["layout"]["height"] += 24
    fallen = sorted((row for row in rows if row.kind == "layer"), key=lambda row: -row.share)
    note = f"Outside the delegate, slowest first: {_types(fallen)}."
    yield Plot("delegate", "What the delegate took", figure, note=note, sql=run.layers.sql)


def _types(layers: list[Layer]) -> str:
    return text.listed(list(dict.fromkeys(row.op_type or row.name for row in layers)), 4)


def _cost(layers: list[Layer]) -> str:
    times = [row.ms for row in layers if row.ms is not None]
    ms = text.milliseconds(sum(times) if times else None)
    return amount_and_share(ms, sum(row.share for row in layers))
