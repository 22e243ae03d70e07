"""Reader options. Each becomes a flag of `logpipe ingest` and an argument of `logpipe.ingest`.

They are declared apart from their readers so that `--help` need not load polars.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from logpipe.errors import UsageError


@dataclass(frozen=True)
class Option:
    """A fact that a log leaves out and its user knows. It is stored with the recording."""

    name: str  # as a Python argument
    type: type[str] | type[float]
    metavar: str
    help: str
    accepts: Callable[[Any], bool] = bool
    expected: str = "a name"  # what `accepts` wants, for the error message

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


NNTRAINER_POINTS = Option(
    "nntrainer_points",
    str,
    "before|after",
    "Whether trace points precede or follow their work. [default: after]",
    accepts=lambda value: value in ("before", "after"),
    expected="before or after",
)
GNA_CLOCK_MHZ = Option(
    "gna_clock_mhz",
    float,
    "MHZ",
    "Turns GNA cycles into time: 400 on Core, 200 on Atom.",
    accepts=lambda value: isinstance(value, int | float) and 0 < value < math.inf,
    expected="a number above 0: 400 for Core, 200 for Atom",
)
LATENCY = Option(
    "latency", str, "NAME", "For your own CSV or trace: the column or span that is one whole pass."
)

OPTIONS = {each.name: each for each in list(globals().values()) if isinstance(each, Option)}


def checked_options(values: Mapping[str, Any], *, as_flags: bool = False) -> dict[str, Any]:
    """Return the options that were given. A bad one raises, named as its user wrote it."""
    given = {name: value for name, value in values.items() if value is not None}
    if unknown := values.keys() - OPTIONS.keys():
        raise TypeError(f"ingest() got an unexpected keyword argument {min(unknown)!r}")
    for name, value in given.items():
        if not (option := OPTIONS[name]).accepts(value):
            raise UsageError(f"{option.flag if as_flags else name} takes {option.expected}.")
    return given
