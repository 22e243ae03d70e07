"""How a line finds the method that reads it, and the syntax that several kinds of line share."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import Struct

from logpipe.formats import limits
from logpipe.formats.common.lines import Line

# Too short for an absurd number, so that its line counts as damaged and no sum overflows.
INT = r"\d{1,12}"
FIXED = r"\d{1,12}(?:\.\d{1,12})?"
DECIMAL = rf"{FIXED}(?:e\+00?\d|e-0?\d\d)?"  # older Windows runtimes print e+006
LIST = r"\[[\d,-]*\]|\(null\)"

_RANGE = re.compile(r"(?<!\d)(\d+)-(\d+)")

Handler = TypeVar("Handler", bound=Callable[..., None])


class NextRun(Exception):
    """The line cannot belong to the run being read, so it begins another."""


class Damaged(Exception):
    """The line has the shape of a record, but cannot be true."""


def rule(pattern: str) -> Callable[[Handler], Handler]:
    """Call this method with each line that matches whole, and with the pattern's groups.

    Runs of blanks are one blank by then, and there are none at either end.
    """

    def mark(method: Handler) -> Handler:
        vars(method)["pattern"] = pattern
        return method

    return mark


class RuleMatch(Struct):
    part: type
    method: Callable[..., None]
    groups: list[Any]


class Grammar:
    """The rules of some classes as one expression, so that a line is matched only once."""

    def __init__(self, *parts: type) -> None:
        self._rules: dict[int, tuple[type, Callable[..., None], range]] = {}
        patterns = []
        end = 0
        for part in parts:
            for method in vars(part).values():
                if pattern := getattr(method, "pattern", None):
                    start = end + 1
                    end = start + re.compile(pattern).groups
                    self._rules[end] = (part, method, range(start, end))
                    patterns.append(f"(?:{pattern})()")  # the empty group tells which matched
        self._expression = re.compile("|".join(patterns), re.ASCII)

    def match(self, text: str) -> RuleMatch | None:
        if found := self._expression.fullmatch(text):
            part, method, groups = self._rules[found.lastindex or 0]
            return RuleMatch(part, method, list(map(found.group, groups)))
        return None


def check_ranges(text: str, line: Line) -> None:
    """Refuse a list such as `[0-4000000000]`. None is ever expanded, but no model has one."""
    if "-" in text:
        spans = (int(last[:18]) - int(first[:18]) for first, last in _RANGE.findall(text))
        items = text.count(",") + 1 + sum(max(span, 0) for span in spans)
        limits.RANGE_ITEMS.check(items, line=line.number)
