"""Values that a user writes with a unit, such as `33ms` or `2 MiB`."""

import re
from collections.abc import Mapping

# For each unit of the metrics, the units that a user may write, and their size in it.
UNITS: Mapping[str, Mapping[str, float]] = {
    "ms": {"us": 1e-3, "ms": 1, "s": 1e3},
    "bytes": {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30},
    "1/s": {"/s": 1, "fps": 1},
    "share": {"%": 0.01},
    "W": {"mW": 1e-3, "W": 1},
    "mJ": {"mJ": 1, "J": 1e3},
}
_QUANTITY = re.compile(r"([0-9]{0,20}\.?[0-9]{1,20})\s*([^0-9.\s]*)")


def parse_quantity(given: str, units: Mapping[str, float]) -> float | None:
    """Convert a number that is followed by one of `units`. Anything else gives None."""
    found = _QUANTITY.fullmatch(given.strip())
    return float(found[1]) * units[found[2]] if found and found[2] in units else None
