"""Finds the passes through the model in a trace, which marks none."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from logpipe.formats.nntrainer.points import Points


class Pass(NamedTuple):
    first: int  # its first and last layer points
    last: int
    training: bool


@dataclass
class Passes:
    heads: set[int]  # the ids of the messages that begin a pass
    whole: list[Pass]
    unfinished: Pass | None  # the last one, if the trace stops inside it
    skips: set[int]  # points whose usual forerunner is missing


def find_passes(points: Points, *, cut: bool) -> Passes:
    """`cut` says that the trace is known to stop early."""
    is_layer = [bool(step.layer) for step in points.steps]
    order = [each for each in points.ids if is_layer[each]]
    heads = _heads(points, order)
    shapes: dict[tuple[int, ...], bool] = {}  # each sequence of steps, and whether it trains
    whole: list[Pass] = []
    unfinished = None
    for first, last, shape, is_final in _stretches(points, is_layer, heads):
        training = shapes.get(shape)
        if training is None:
            training = any(points.steps[each].code != "F" for each in shape)
        if is_final and _stops_early(points, shape, list(shapes), cut):
            unfinished = Pass(first, last, training)
        else:
            whole.append(Pass(first, last, training))
        shapes[shape] = training
    return Passes(heads, whole, unfinished, _skips(points, order))


def _heads(points: Points, order: list[int]) -> set[int]:
    """The first layer of each model. Several models in one process share its trace."""
    if not order:
        return set()
    forward = [step.code == "F" for step in points.steps]
    edges = list(dict.fromkeys(pairwise(order)))
    if not points.has_start:
        # The beginning was lost. A pass begins after a backward step, or after the last line.
        turns = [b for a, b in edges if forward[b] and not forward[a]]
        return set((turns or [b for a, b in edges if a == order[-1]] or order)[:1])
    # Another model begins with a new layer, where the graph so far had ended. An overflow in
    # mixed precision also runs forward again after a backward step, but through known layers.
    heads, known, ends = {order[0]}, {order[0]}, set()
    for a, b in edges:
        if b in heads:
            ends.add(a)
        elif b not in known and forward[b] and (a in ends or not forward[a]):
            heads.add(b)
        known.add(b)
    return heads


def _stretches(
    points: Points, is_layer: list[bool], heads: set[int]
) -> Iterator[tuple[int, int, tuple[int, ...], bool]]:
    """From each head to the next: first and last layer point, the steps, and if it is the last."""
    begins = [index for index, each in enumerate(points.ids) if each in heads]
    for first, end in pairwise([*begins, len(points)]):
        last = end - 1
        while not is_layer[points.ids[last]]:
            last -= 1
        shape = tuple(filter(is_layer.__getitem__, points.ids[first:end]))
        yield first, last, shape, end == len(points)


def _stops_early(
    points: Points, shape: tuple[int, ...], earlier: list[tuple[int, ...]], cut: bool
) -> bool:
    longer = [each for each in earlier if len(each) > len(shape) and each[: len(shape)] == shape]
    if cut:
        return bool(longer) or shape not in earlier
    if shape in earlier or not longer:
        return False
    # The forward half of a training pass is a whole pass too: validation or inference.
    codes = [points.steps[each].code for each in longer[0][: len(shape) + 1]]
    return set(codes[:-1]) != {"F"} or codes[-1] == "F"


def _skips(points: Points, order: list[int]) -> set[int]:
    """Where a line was lost or repeated: A, which usually leads to B and C, leads to C or A."""
    counts = Counter(pairwise(order))
    usual = {a: b for (a, b), _ in reversed(counts.most_common())}
    odd = {
        (a, c)
        for (a, c), count in counts.items()
        if count * 4 <= counts[a, usual[a]] and c in (a, usual.get(usual[a]))
    }
    if not odd:
        return set()
    return {index for index, pair in enumerate(pairwise(points.ids), 1) if pair in odd}
