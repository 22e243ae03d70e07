"""What can be told from names alone: which element a pad belongs to, and what is a queue."""

import re
from collections.abc import Iterable

from msgspec import Struct

_USUAL_PAD = re.compile(r"(.+)_((?:src|sink)(?:_\d+)?)", re.DOTALL)
_QUEUE = re.compile(r"queue|(?:^|[-_ ])q\d*(?:$|[-_ ])", re.IGNORECASE)


class Pad(Struct, frozen=True):
    element: str
    name: str

    def __str__(self) -> str:
        return f"{self.element}.{self.name}" if self.element else self.name


class PadNames:
    """Undoes the tracers' spellings of a pad: `pre-proc:src`, `pre-proc_src`, `pre_proc_src`."""

    def __init__(self, elements: Iterable[str]) -> None:
        elements = list(elements)
        # Under both spellings; where two elements meet in one, the exact name wins.
        self._elements = {_flat(name): name for name in elements} | {n: n for n in elements}
        self._pads: dict[str, Pad] = {}

    def split(self, spelled: str) -> Pad:
        """Resolve a pad that is spelled `element:pad`. Call this first, as it leaves no doubt."""
        element, _, name = spelled.rpartition(":")
        return self._learn(Pad(element, name))

    def find(self, spelled: str) -> Pad:
        """Resolve a pad that is spelled `element_pad`, perhaps with underscores for dashes."""
        if spelled in self._pads:
            return self._pads[spelled]
        if usual := _USUAL_PAD.fullmatch(spelled):
            element, name = usual.groups()
        else:
            cuts = [at for at, letter in enumerate(spelled[:256]) if letter == "_"]
            after_known = [at for at in cuts if spelled[:at] in self._elements]
            if not cuts:
                return Pad("", spelled)
            at = (after_known or cuts)[-1]
            element, name = spelled[:at], spelled[at + 1 :]
        return self._learn(Pad(self._elements.get(element, element), name))

    def _learn(self, pad: Pad) -> Pad:
        self._elements.setdefault(_flat(pad.element), pad.element)
        joined = f"{pad.element}_{pad.name}"
        self._pads[joined] = pad
        self._pads.setdefault(_flat(joined), pad)
        return pad


def sounds_like_queue(element: str) -> bool:
    return _QUEUE.search(element) is not None


def _flat(name: str) -> str:
    return name.replace("-", "_")
