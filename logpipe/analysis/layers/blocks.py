"""Finds a model's blocks in the hierarchy of its layers' names.

Repeats such as `layer.0` to `layer.5` fold into `layer.*`. The largest block is then opened until
the time is spread over a few rows. docs/layers.md describes the result.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from logpipe.analysis.layers import names

OTHER = "other"
MOST_BLOCKS = 9
_TOO_LARGE = 2 / 3  # a block with more of the time than this says little
_NOTABLE, _NOTABLE_WANTED = 0.05, 3  # opening goes on until this many blocks have this share
_SMALLEST_LAYER = 0.02  # a lone layer or operator with less goes to OTHER
_DEEPEST = 24


@dataclass(frozen=True)
class ModelBlock:
    """A scope of the model, with all its repeats."""

    path: tuple[str, ...]
    time: float
    layers: tuple[str, ...]
    children: tuple["ModelBlock", ...] = field(default=(), repr=False)  # largest first

    @property
    def name(self) -> str:
        return "/".join(self.path)


def block_tree(times: Mapping[str, float], *, fold: bool = True) -> ModelBlock:
    """Arrange layers, given as time by name, in a tree. The root has the empty path."""
    scopes = {name: names.scopes(name)[:_DEEPEST] for name in times}

    def build(path: tuple[str, ...], layers: list[str]) -> ModelBlock:
        depth = len(path)
        repeats: dict[str, list[str]] = defaultdict(list)
        for layer in layers:
            if depth < len(scopes[layer]):
                scope = scopes[layer][depth]
                repeats[names.family(scope) if fold else scope].append(layer)
        children = [
            build((*path, _label({scopes[layer][depth] for layer in own})), own)
            for own in repeats.values()
        ]
        children.sort(key=lambda child: (-child.time, child.path))
        return ModelBlock(
            path, sum(times[layer] for layer in layers), tuple(layers), tuple(children)
        )

    return build((), list(times))


def find_blocks(times: Mapping[str, float]) -> dict[str, str]:
    """Assign each layer, given as time by name, to one of a handful of blocks or to OTHER."""
    whole = sum(times.values())
    blocks = _open(block_tree(times))
    if blocks and blocks[0].time > _TOO_LARGE * whole:
        # Repeats that are all alike, as ResNet's stages are, say more when they are kept apart.
        apart = _open(block_tree(times, fold=False))
        if sum(block.time for block in apart[:MOST_BLOCKS]) > 0.9 * whole:
            blocks = apart
    shown = [each for each in blocks if each.children or each.time >= _SMALLEST_LAYER * whole]
    assigned = dict.fromkeys(times, OTHER)
    for block in shown[:MOST_BLOCKS]:
        assigned.update(dict.fromkeys(block.layers, block.name))
    return assigned


def _open(root: ModelBlock) -> list[ModelBlock]:
    """Replace the largest block by its children until the time is spread. Largest come first."""
    blocks = list(root.children)
    while True:
        blocks.sort(key=lambda block: (-block.time, block.path))
        notable = [block for block in blocks if block.time >= _NOTABLE * root.time]
        wanted = notable if len(notable) < _NOTABLE_WANTED else []
        wanted = wanted or [block for block in notable if block.time > _TOO_LARGE * root.time]
        opened = next((block for block in wanted if _sub_blocks(block)), None)
        if not opened:
            return blocks
        blocks = [block for block in blocks if block is not opened] + _sub_blocks(opened)


def _sub_blocks(block: ModelBlock) -> list[ModelBlock]:
    """List a block's parts, looking through scopes that hold only one. A lone part is none."""
    inside = {layer for child in block.children for layer in child.layers}
    own = tuple(layer for layer in block.layers if layer not in inside)
    if len(block.children) == 1 and not own:
        return _sub_blocks(block.children[0])
    if own and block.children:  # layers that are named like the scope itself
        time = block.time - sum(child.time for child in block.children)
        return [*block.children, ModelBlock(block.path, time, own)]
    return list(block.children)


def _label(repeats: set[str]) -> str:
    if len(repeats) == 1:
        return repeats.pop()
    folded = {names.without_indices(scope) for scope in repeats}
    return folded.pop() if len(folded) == 1 else names.family(min(repeats)).rstrip("*") + "*"
