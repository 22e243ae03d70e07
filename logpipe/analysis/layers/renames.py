"""Finds which layers of two profiles are the same, through renames and fusions.

The rules run from the surest to the least sure, each on what the earlier ones left.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from logpipe.analysis.layers import names

Inference = Literal["renamed", "fused", "split"]
_OLD, _NEW = _SIDES = (0, 1)


class Named(NamedTuple):
    name: str
    op_type: str | None
    model_layer: str | None = None


@dataclass(eq=False)
class Match:
    """Indices of layers that do the same job. One side is empty for an added or removed layer."""

    old: list[int]
    new: list[int]
    inferred: Inference | None = None


def match_layers(old: Sequence[Named], new: Sequence[Named]) -> list[Match]:
    """Put each layer into exactly one match. Both sides must be in the order in which they ran."""
    matcher = _Matcher(old, new)
    matcher.pair_by(lambda layer: None if names.is_number(layer.name) else layer.name, None)
    matcher.pair_numbered()
    matcher.pair_by(lambda layer: layer.model_layer, "renamed")
    matcher.pair_by(lambda layer: (names.stem(layer.name), layer.op_type), "renamed")
    matcher.pair_by(lambda layer: names.stem(layer.name), "renamed")
    for side in _SIDES:
        matcher.absorb_listed(side)
    matcher.pair_by(_scope_and_type, "renamed")
    matcher.pair_by_place()
    for side in _SIDES:
        matcher.absorb_neighbours(side)
    return matcher.matches()


class _Matcher:
    def __init__(self, old: Sequence[Named], new: Sequence[Named]) -> None:
        self._layers = (old, new)
        self._found: tuple[dict[int, Match], dict[int, Match]] = ({}, {})

    def pair_by(self, key: Callable[[Named], Hashable], inferred: Inference | None) -> None:
        """Pair layers with equal keys, in order. An inference needs as many on both sides."""
        old, new = (self._unmatched_by(side, lambda _, layer: key(layer)) for side in _SIDES)
        for shared, indices in old.items():
            others = new.get(shared, [])
            if shared is not None and (not inferred or len(indices) == len(others)):
                for pair in zip(indices, others, strict=False):
                    self._pair(*pair, inferred)

    def pair_numbered(self) -> None:
        """Pair layers that have only a number, which shifts when one is inserted before them."""
        old, new = (
            self._unmatched_by(side, lambda _, layer: names.is_number(layer.name))[True]
            for side in _SIDES
        )
        for step in (1, -1):  # from both ends, for as long as the types agree
            for a, b in zip(old[::step], new[::step], strict=False):
                before, after = self._layers[_OLD][a], self._layers[_NEW][b]
                taken = a in self._found[_OLD] or b in self._found[_NEW]
                if taken or before.op_type != after.op_type:
                    break
                self._pair(a, b, None if before.name == after.name else "renamed")

    def pair_by_place(self) -> None:
        """Pair stretches of like operators that follow the same matched layer."""
        old, new = map(self._stretches, _SIDES)
        for after, indices in old.items():
            pairs = list(zip(indices, new.get(after, ()), strict=False))
            if len(indices) == len(new.get(after, ())) and all(
                _alike(self._layers[_OLD][a].op_type, self._layers[_NEW][b].op_type)
                for a, b in pairs
            ):
                for pair in pairs:
                    self._pair(*pair, "renamed")

    def absorb_listed(self, side: int) -> None:
        """Join layers of `side` to the layer of the other side whose name lists them."""
        waiting = self._unmatched_by(side, lambda _, layer: layer.name)
        for index, layer in enumerate(self._layers[1 - side]):
            for part in names.parts(layer.name):
                if len(waiting.get(part, ())) == 1 and part != layer.name:
                    if index not in self._found[1 - side]:
                        self._add(1 - side, index, Match([], []))
                    self._absorb(side, waiting.pop(part)[0], self._found[1 - side][index])

    def absorb_neighbours(self, side: int) -> None:
        """Join layers of `side` to a neighbour that changed, as fusing a bias changes a product."""
        layers = self._layers[side]
        for step in (1, -1):
            for index in range(len(layers))[::step]:
                neighbour = self._found[side].get(index - step)
                if index in self._found[side] or not neighbour:
                    continue
                own, other = (self._first(each, neighbour) for each in (side, 1 - side))
                layer = layers[index]
                took_its_type = layer.op_type == other.op_type != own.op_type
                shares_scope = _scope(layer) and _scope(layer) == _scope(other)
                if took_its_type or (shares_scope and own.op_type != other.op_type):
                    self._absorb(side, index, neighbour)

    def matches(self) -> list[Match]:
        for side in _SIDES:
            for index in self._unmatched_by(side, lambda *_: None).get(None, ()):
                self._add(side, index, Match([], []))
        return list(dict.fromkeys(match for found in self._found for match in found.values()))

    def _unmatched_by(
        self, side: int, key: Callable[[int, Named], Hashable]
    ) -> dict[Hashable, list[int]]:
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for index, layer in enumerate(self._layers[side]):
            if index not in self._found[side]:
                groups[key(index, layer)].append(index)
        return groups

    def _stretches(self, side: int) -> dict[Match | None, list[int]]:
        """Group unmatched layers by the last matched one before them."""
        stretches: dict[Match | None, list[int]] = defaultdict(list)
        last = None
        for index in range(len(self._layers[side])):
            if index in self._found[side]:
                last = self._found[side][index]
            else:
                stretches[last].append(index)
        return stretches

    def _first(self, side: int, match: Match) -> Named:
        return self._layers[side][(match.old, match.new)[side][0]]

    def _pair(self, old: int, new: int, inferred: Inference | None) -> None:
        match = Match([], [], inferred)
        self._add(_OLD, old, match)
        self._add(_NEW, new, match)

    def _absorb(self, side: int, index: int, match: Match) -> None:
        self._add(side, index, match)
        more_before = len(match.old) - len(match.new)
        match.inferred = "fused" if more_before > 0 else "split" if more_before else "renamed"

    def _add(self, side: int, index: int, match: Match) -> None:
        (match.old, match.new)[side].append(index)
        self._found[side][index] = match


def _scope(layer: Named) -> tuple[str, ...]:
    return names.scopes(layer.name)[:-1]


def _scope_and_type(layer: Named) -> Hashable:
    return (_scope(layer), layer.op_type) if _scope(layer) and layer.op_type else None


def _alike(old_type: str | None, new_type: str | None) -> bool:
    """Tell whether one type is a variant of the other, as BiasGelu is of Gelu."""
    if not old_type or not new_type:
        return False
    shorter, longer = sorted((old_type, new_type), key=len)
    return longer.startswith(shorter) or longer.endswith(shorter)
