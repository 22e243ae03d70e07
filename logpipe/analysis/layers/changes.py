"""Explains a change of time by layer or by group, given the profiles from before and after."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Literal, NamedTuple

from logpipe.analysis.layers.groups import Grouping, LayerGroup
from logpipe.analysis.layers.names import titles
from logpipe.analysis.layers.profiles import Layer, Profile
from logpipe.analysis.layers.renames import Match, Named, match_layers

Work = Literal["more", "same", "less"]
Groups = Mapping[str, Sequence[Layer]]
_SAME_WORK = 0.01  # MACs that differ by less are the same work


class TimeChange(NamedTuple):
    """A layer or group on both sides. Its time is None on a side that lacks it."""

    layer: str
    before_ms: float | None
    after_ms: float | None
    inferred: str | None = None
    """How the two sides were matched if not by name: renamed, fused, split or kernel order."""
    was: tuple[str, ...] = ()
    """The names that it had before, if those differ."""
    before_macs: int | None = None
    after_macs: int | None = None

    @property
    def delta_ms(self) -> float:
        return (self.after_ms or 0) - (self.before_ms or 0)

    @property
    def work(self) -> Work | None:
        if not self.before_macs or not self.after_macs:
            return None
        growth = self.after_macs / self.before_macs - 1
        return "same" if abs(growth) < _SAME_WORK else "more" if growth > 0 else "less"


def layer_changes(old: Profile, new: Profile, grouping: Grouping | None = None) -> list[TimeChange]:
    """List what changed, largest first. The changes add up to that of the profiles' total."""
    old, new = ([each for each in side if each.steady_ms is not None] for side in (old, new))
    changes = _by_group(old, new, grouping) if grouping else _by_layer(old, new)
    return sorted(changes, key=lambda change: (-abs(change.delta_ms), change.layer))


def _by_group(old: Profile, new: Profile, grouping: Grouping) -> Iterator[TimeChange]:
    before, after = (dict(groups) for groups in grouping.apply([old, new]))
    if grouping.by == "block":
        for gone, successor in _renamed_blocks(old, new, before, after).items():
            change = _change(successor, before.pop(gone), after.pop(successor))
            yield change._replace(inferred="renamed", was=(gone,))
    for name in before | after:
        yield _change(name, before.get(name, ()), after.get(name, ()))


def _renamed_blocks(old: Profile, new: Profile, before: Groups, after: Groups) -> dict[str, str]:
    """Pair blocks that only one side has, if their matched layers are each other's alone."""
    old_block, new_block = (
        {(layer.name, layer.nth): name for name, own in groups.items() for layer in own}
        for groups in (before, after)
    )
    links = {
        (old_block[old[a].name, old[a].nth], new_block[new[b].name, new[b].nth])
        for match in _matches(old, new)
        for a, b in product(match.old, match.new)
    }
    from_old, from_new = Counter(a for a, _ in links), Counter(b for _, b in links)
    return {
        a: b
        for a, b in links
        if a not in after and b not in before and from_old[a] == from_new[b] == 1
    }


def _matches(old: Profile, new: Profile) -> list[Match]:
    def named(profile: Profile) -> list[Named]:
        return [Named(layer.name, layer.op_type, layer.model_layer) for layer in profile]

    return match_layers(named(old), named(new))


def _by_layer(old: Profile, new: Profile) -> Iterator[TimeChange]:
    titled = titles([(layer.name, layer.nth) for layer in (*old, *new)])

    def title(layer: Layer) -> str:
        return titled[layer.name, layer.nth]

    for match in _matches(old, new):
        before, after = [old[index] for index in match.old], [new[index] for index in match.new]
        change = _change(title((after or before)[0]), before, after)
        if match.inferred:
            change = change._replace(inferred=match.inferred, was=tuple(map(title, before)))
        elif before and after and "kernel order" in (before[0].basis, after[0].basis):
            change = change._replace(inferred="kernel order")
        yield change


def _change(name: str, before: Sequence[Layer], after: Sequence[Layer]) -> TimeChange:
    old, new = LayerGroup(name, tuple(before)), LayerGroup(name, tuple(after))
    return TimeChange(name, old.steady_ms, new.steady_ms, None, (), old.macs, new.macs)
