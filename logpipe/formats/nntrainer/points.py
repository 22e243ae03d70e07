"""The points of one trace: a number and a message each. Long traces wait in scratch files."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from logpipe.formats import limits
from logpipe.formats.api import File
from logpipe.formats.nntrainer.scratch_array import Integers, ScratchArray
from logpipe.model.problems import Code, Problem

Quantity = Literal["time", "memory"]

START = "start"
STEP = r"([a-z0-9][-_./a-z0-9]*):[ \t]+(F|CG|CD|AG)"
FILE_NAME = re.compile(r"(time|memory)_trace_([0-9]+)", re.IGNORECASE)

_PAGE_KB = 4


class Step(NamedTuple):
    """A message that the library wrote. The application's own have no layer and no code."""

    message: str
    layer: str = ""
    code: str = ""  # F, CG, CD or AG


@lru_cache(maxsize=4096)
def step_of(message: str) -> Step:
    found = re.fullmatch(STEP, message)
    return Step(message, found[1], found[2]) if found else Step(message)


def in_pages(values: Integers) -> bool:
    """Tell whether these could all be sizes of RSS."""
    return bool(((values > 0) & (values % _PAGE_KB == 0)).all())


class Points:
    def __init__(self, file: File, scratch: Path | None) -> None:
        self.file, self.scratch = file, scratch
        self.values = ScratchArray(scratch)
        self.ids = ScratchArray(scratch)  # places in `steps`
        self.lines = ScratchArray(scratch)
        self.steps: list[Step] = []
        self.holes: set[int] = set()  # points that follow something lost
        self.cut_at: int | None = None  # the line that stops in the middle
        self.problems: list[Problem] = []
        self.id_of: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.values)

    def extend(
        self, values: ArrayLike, messages: Sequence[str], which: ArrayLike, lines: ArrayLike
    ) -> None:
        """Add points. `which` gives each one's place in `messages`, which are in order of use."""
        for message in messages:
            if message not in self.id_of:
                self.id_of[message] = len(self.steps)
                self.steps.append(step_of(message))
        limits.NAMES.check(len(self.steps), self.file.path)
        ids = np.array([self.id_of[message] for message in messages], np.int64)
        self.values.extend(values)
        self.ids.extend(ids[np.asarray(which, np.int64)])
        self.lines.extend(lines)

    def step(self, index: int) -> Step:
        return self.steps[self.ids[index]]

    @property
    def has_start(self) -> bool:
        return bool(self.steps) and self.steps[0].message == START

    # The rest may be asked only once all points are there.

    @cached_property
    def is_layer(self) -> NDArray[np.bool_]:
        """For each step, whether it is a layer's."""
        return np.array([bool(step.layer) for step in self.steps], bool)

    @cached_property
    def layer_points(self) -> int:
        return sum(int(self.is_layer[ids].sum()) for _, ids in self.ids.windows())

    @cached_property
    def last_layer_step(self) -> Step | None:
        steps = map(self.step, reversed(range(len(self) if self.layer_points else 0)))
        return next((step for step in steps if step.layer), None)

    @cached_property
    def quantity(self) -> Quantity:
        """Time starts at 0. Without a start, the name tells, or that memory comes in pages."""
        if self.has_start:
            return "memory" if self.values[0] else "time"
        if named := FILE_NAME.search(self.file.name):
            return "time" if named[1].lower() == "time" else "memory"
        return "memory" if in_pages(self.values.read(0, 40)) else "time"

    def note(self, code: Code, message: str, line: int, count: int = 1) -> None:
        if self.problems and self.problems[-1].message == message:
            self.problems[-1].count += count
        else:
            self.problems.append(Problem(code, message, self.file.path, line, count))
