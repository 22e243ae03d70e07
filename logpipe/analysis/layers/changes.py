"""Explains a change of time by layer or by group, given the profiles from before and after."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from logpipe.analysis.layers.groups import Grouping, LayerGroup
from logpipe.analysis.layers.profiles import Layer, Profile
from logpipe.analysis.layers.renames import Named, match_layers

Work = Literal["more", "same", "less"]
_SAME_WORK = 0.01  # MACs that differ by less are the same work


class Change(NamedTuple):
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


def layer_changes(old: Profile, new: Profile, grouping: Grouping | None = None) -> list[Change]:
    """List what changed, largest first. The changes add up to that of the profiles' total."""
    old, new = ([each for each in side if each.steady_ms is not None] for side in (old, new))
    changes = _by_group(old, new, grouping) if grouping else _by_layer(old, new)
    return sorted(changes, key=lambda change: (-abs(change.delta_ms), change.layer))


def _by_group(old: Profile, new: Profile, grouping: Grouping) -> Iterator[Change]:
    before, after = (
        {each.name: each.layers for each in side} for side in grouping.apply([old, new])
    )
    for name in before | after:
        yield _change(name, before.get(name, ()), after.get(name, ()))


def _by_layer(old: Profile, new: Profile) -> Iterator[Change]:
    repeated = {name for side in (old, new) for name, n in Counter(_names(side)).items() if n > 1}

    def title(layer: Layer) -> str:
        return f"{layer.name} #{layer.nth}" if layer.name in repeated else layer.name

    named = ([Named(each.name, each.op_type, each.model_layer) for each in s] for s in (old, new))
    for match in match_layers(*named):
        before, after = [old[index] for index in match.old], [new[index] for index in match.new]
        change = _change(title((after or before)[0]), before, after)
        if match.inferred:
            change = change._replace(inferred=match.inferred, was=tuple(map(title, before)))
        elif before and after and "kernel order" in (before[0].basis, after[0].basis):
            change = change._replace(inferred="kernel order")
        yield change


def _change(name: str, before: Sequence[Layer], after: Sequence[Layer]) -> Change:
    old, new = LayerGroup(name, tuple(before)), LayerGroup(name, tuple(after))
    return Change(name, old.steady_ms, new.steady_ms, None, (), old.macs, new.macs)


def _names(profile: Profile) -> Iterator[str]:
    return (layer.name for layer in profile)
