"""NNShark's `log_metadata`: which element or pad each index stands for, and when logging began."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from logpipe.formats.api import File
from logpipe.formats.common.lines import read_lines
from logpipe.formats.gstreamer.names import Pad

_ENTRY = re.compile(r"([0-9]{1,9})\s(.+)")
_START = re.compile(r"([0-9]{1,11})\.([0-9]{1,3})")


@dataclass
class Index:
    names: dict[int, str] = field(default_factory=dict)
    start_ms: int | None = None  # Unix time

    def pads(
        self, used_as_element: Collection[int], used_as_pad: Collection[int]
    ) -> dict[int, Pad]:
        """The entries that are pads. A dash does not tell: `pre-proc` is an element."""
        pads = {}
        element = None
        for index, name in self.names.items():
            leads = self.names.get(index + 1, "").startswith(f"{name}-")
            follows = element is not None and name.startswith(f"{element}-")
            if (
                element
                and follows
                and index not in used_as_element
                and (index in used_as_pad or not leads)
            ):
                pads[index] = Pad(element, name.removeprefix(f"{element}-"))
            elif index in used_as_pad:  # its element's line was lost
                pads[index] = pad_of(name)
            else:
                element = name
        return pads


def pad_of(spelled: str) -> Pad:
    element, _, name = spelled.rpartition("-")
    return Pad(element, name)


def read(file: File) -> Index:
    index = Index()
    for line in read_lines(file):
        if entry := _ENTRY.fullmatch(line.text):
            if line.whole:
                index.names[int(entry[1])] = entry[2]
        elif (start := _START.fullmatch(line.text)) and (line.whole or len(start[2]) == 3):
            # The milliseconds are not padded: .77 is 77 ms.
            index.start_ms = int(start[1]) * 1000 + int(start[2])
    return index
