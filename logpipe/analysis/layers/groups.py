"""`--group`: adds layers up by operator type, by block, or by the user's patterns."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from logpipe.analysis.layers import names
from logpipe.analysis.layers.blocks import OTHER, find_blocks
from logpipe.analysis.layers.profiles import Layer, Profile
from logpipe.errors import UsageError
from logpipe.model.labels import matches
from logpipe.text import storable

GroupLike = str | Sequence[str] | None
_MULTIPLIES = re.compile("(?i)conv(?!ert)|matmul|gemm|fully.?connected|^attention|einsum|lstm")
_USAGE = "--group takes op, block or NAME=PATTERN[,PATTERN], such as 'attention=*/attention/*'"


class LayerGroup(NamedTuple):
    name: str
    layers: tuple[Layer, ...]

    @property
    def steady_ms(self) -> float | None:
        return _total([layer.steady_ms for layer in self.layers])

    @property
    def mean_ms(self) -> float | None:
        return _total([layer.mean_ms for layer in self.layers])

    @property
    def macs(self) -> int | None:
        """The sum of its layers' MACs, unless a convolution or product among them has no count."""
        counts = [
            layer.macs
            for layer in self.layers
            if layer.macs is not None or _MULTIPLIES.search(layer.op_type or "")
        ]
        return None if not counts or None in counts else sum(filter(None, counts))


@dataclass(frozen=True)
class Grouping:
    by: Literal["op", "block", "patterns"]
    patterns: tuple[tuple[str, str], ...] = ()  # each a group's name and one of its patterns

    @classmethod
    def parse(cls, group: GroupLike) -> Self | None:
        """Read the values of `--group`. None means that layers are not grouped."""
        given = [group] if isinstance(group, str) else list(group or ())
        if not given:
            return None
        if given in (["op"], ["block"]):
            return cls("op" if given == ["op"] else "block")
        patterns = []
        for each in given:
            name, _, listed = storable(each).partition("=")
            own = [pattern.strip() for pattern in listed.split(",")]
            if each in ("op", "block"):
                raise UsageError(f"--group {each} cannot be given with another --group.")
            if not name or not all(own):
                raise UsageError(f"{_USAGE}, not {each!r}.")
            patterns += [(name, pattern) for pattern in own]
        return cls("patterns", tuple(patterns))

    def apply(self, profiles: Sequence[Profile]) -> list[list[LayerGroup]]:
        """Put every layer into one group. All the profiles get the same blocks."""
        group_of = self._classifier(profiles)
        grouped = []
        for profile in profiles:
            members: dict[str, list[Layer]] = defaultdict(list)
            for layer in profile:
                members[group_of(layer)].append(layer)
            grouped.append([LayerGroup(name, tuple(own)) for name, own in members.items()])
        return grouped

    def unused_note(self, found: set[str]) -> str | None:
        """Say which of the user's groups got no layer, given the names of those that did."""
        unused = [name for name in dict(self.patterns) if name not in found]
        if not unused:
            return None
        return (
            f"No layer fell into {', '.join(unused)}. A pattern must match a name from its start, "
            "so write '*word*' to find a word anywhere; and the first group that matches wins."
        )

    def _classifier(self, profiles: Sequence[Profile]) -> Callable[[Layer], str]:
        if self.by == "op":
            return lambda layer: layer.op_type or OTHER
        if self.by == "patterns":
            return self._first_match
        shares: dict[str, float] = defaultdict(float)
        for layer in (layer for profile in profiles for layer in profile):
            shares[_scoped_name(layer)] += layer.share or 0
        blocks = find_blocks(shares)
        return lambda layer: blocks[_scoped_name(layer)]

    def _first_match(self, layer: Layer) -> str:
        known_as = {layer.name, layer.model_layer or layer.name}
        matching = (
            group
            for group, pattern in self.patterns
            if any(_is_within(name, pattern) for name in known_as)
        )
        return next(matching, OTHER)


def _scoped_name(layer: Layer) -> str:
    """Choose the name that says most about the layer's place in the model."""
    if names.is_number(layer.name) and layer.op_type:
        return layer.op_type
    return layer.model_layer or layer.name


def _is_within(name: str, pattern: str) -> bool:
    """Match a name or a scope above it, with or without its first slash. Only `*` is special."""
    scope = pattern.removesuffix("/")
    return any(
        matches(scope, form) or matches(f"{scope}/*", form)
        for form in (name, name.removeprefix("/"))
    )


def _total(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None
