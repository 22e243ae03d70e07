"""Finds the passes through the model in a trace, which marks none."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logpipe.formats.nntrainer.points import Points
from logpipe.formats.nntrainer.scratch_array import Integers

Ending = Literal["whole", "unfinished", "unknown"]
Id = TypeVar("Id", int, Integers)


class PassWindow(NamedTuple):
    """Some consecutive passes."""

    steps: Integers  # of their layer points
    begins: Integers  # where in `steps` each pass begins
    first: Integers  # each one's first and last layer point, as places in the trace
    last: Integers
    training: NDArray[np.bool_]


class Passes:
    """The passes of a trace. `cut` says that the trace is known to stop early."""

    def __init__(self, points: Points, *, cut: bool) -> None:
        self._points = points
        self._forward = np.array([step.code == "F" for step in points.steps], bool)
        edges = _count_edges(points)
        self.heads = self._find_heads(list(edges))  # the ids of the steps that begin a pass
        self.skips = self._find_skips(edges)  # points whose usual forerunner is missing
        self.ending: Ending = "whole"  # of the last pass
        self.whole = 0  # how many are known to be whole
        self.begin, self.end = 0, len(points)  # of the points in those
        final = None
        for window in self._windows():
            self.begin = self.begin if self.whole else int(window.first[0])
            self.whole += len(window.first)
            final = window
        if final:
            self.ending = self._judge_ending(final.steps, cut)
            if self.ending != "whole":
                self.whole, self.end = self.whole - 1, int(final.first[0])

    def whole_passes(self) -> Iterator[PassWindow]:
        return (window for window in self._windows() if window.first[0] < self.end)

    def _windows(self) -> Iterator[PassWindow]:
        """Yield all passes, a window at a time. The last pass has a window to itself."""
        heads = list(self.heads)
        steps = places = np.empty(0, np.int64)
        for offset, ids in self._points.ids.windows():
            layers = np.flatnonzero(self._points.is_layer[ids])
            steps, places = np.append(steps, ids[layers]), np.append(places, layers + offset)
            begins = np.flatnonzero(np.isin(steps, heads))
            if len(begins) > 1:
                yield self._window(steps[: begins[-1]], places, begins[:-1])
            kept = begins[-1] if len(begins) else len(steps)
            steps, places = steps[kept:], places[kept:]
        if len(steps):
            yield self._window(steps, places, np.zeros(1, np.int64))

    def _window(self, steps: Integers, places: Integers, begins: Integers) -> PassWindow:
        ends = np.append(begins[1:], len(steps))
        training = np.logical_or.reduceat(~self._forward[steps], begins)
        return PassWindow(steps, begins, places[begins], places[ends - 1], training)

    def _find_heads(self, edges: list[tuple[int, int]]) -> set[int]:
        """Find the first layer of each model. Several models in one process share its trace."""
        points, forward = self._points, self._forward
        if not points.last_layer_step:
            return set()
        first = int(points.is_layer.argmax())
        if not points.has_start:
            # The beginning was lost. A pass begins after a backward step, or after the last line.
            last = points.id_of[points.last_layer_step.message]
            turns = [b for a, b in edges if forward[b] and not forward[a]]
            return set((turns or [b for a, b in edges if a == last] or [first])[:1])
        # Another model begins with a new layer, where the graph so far had ended. An overflow in
        # mixed precision also runs forward again after a backward step, but through known layers.
        heads, known, ends = {first}, {first}, set()
        for a, b in edges:
            if b in heads:
                ends.add(a)
            elif b not in known and forward[b] and (a in ends or not forward[a]):
                heads.add(b)
            known.add(b)
        return heads

    def _find_skips(self, edges: Counter[tuple[int, int]]) -> set[int]:
        """Find lost or repeated lines: A, which usually leads to B and C, leads to C or A."""
        usual = {a: b for (a, b), _ in reversed(edges.most_common())}
        odd = [
            pair_code(a, c)
            for (a, c), count in edges.items()
            if count * 4 <= edges[a, usual[a]] and c in (a, usual.get(usual[a]))
        ]
        skips: set[int] = set()
        for offset, ids in self._points.ids.windows(overlap=1) if odd else ():
            found = np.flatnonzero(np.isin(pair_code(ids[:-1], ids[1:]), odd))
            skips.update((found + offset + 1).tolist())
        return skips

    def _judge_ending(self, final: Integers, cut: bool) -> Ending:
        """Tell whether the last pass is whole, by the earlier passes that begin as it does."""
        seen, goes_on_with = False, None
        for window, _ in pairwise(self._windows()):  # all but the last
            lengths = np.diff(window.begins, append=len(window.steps))
            long_enough = lengths >= len(final)
            begins, lengths = window.begins[long_enough], lengths[long_enough]
            alike = (window.steps[begins[:, None] + np.arange(len(final))] == final).all(axis=1)
            seen |= bool((alike & (lengths == len(final))).any())
            longer = begins[alike & (lengths > len(final))]
            if goes_on_with is None and len(longer):
                goes_on_with = int(window.steps[longer[0] + len(final)])
        if cut:
            return "whole" if seen and goes_on_with is None else "unfinished"
        if seen:
            return "whole"
        if goes_on_with is not None:
            # The forward half of a training pass is a whole pass too: validation or inference.
            is_half = self._forward[final].all() and not self._forward[goes_on_with]
            return "whole" if is_half else "unfinished"
        # With no pass to compare, only training shows its end: the first layer that has weights
        # needs no derivative, so its update follows its gradient at once.
        codes = [self._points.steps[each].code for each in final[-2:]]
        return "whole" if codes == ["CG", "AG"] else "unknown"


def pair_code(opener: Id, closer: Id) -> Id:
    """Pack the ids of two steps into one number."""
    return (opener << 32) + closer


def _count_edges(points: Points) -> Counter[tuple[int, int]]:
    """Count how often each layer step follows another, in the order in which they first do."""
    edges: Counter[tuple[int, int]] = Counter()
    steps = np.empty(0, np.int64)
    for _, ids in points.ids.windows():
        steps = np.append(steps[-1:], ids[points.is_layer[ids]])
        pairs = pl.Series(pair_code(steps[:-1], steps[1:]))
        for code, count in zip(
            pairs.unique(maintain_order=True), pairs.unique_counts(), strict=True
        ):
            edges[divmod(code, 1 << 32)] += count
    return edges
