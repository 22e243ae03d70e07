"""`--limits`: thresholds per metric and label, and absolute budgets, from a TOML file."""

import math
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from logpipe.analysis.compare.evidence import Run
from logpipe.analysis.compare.metrics import METRICS
from logpipe.analysis.compare.pairing import Cell
from logpipe.defaults import PathLike
from logpipe.errors import LogpipeError
from logpipe.model.labels import BUILT_IN, format_labels

_BOUNDS = ("threshold_pct", "max", "min")
_UNITS: Mapping[str, Mapping[str, float]] = {
    "ms": {"us": 1e-3, "ms": 1, "s": 1e3},
    "bytes": {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30},
    "1/s": {"/s": 1},
}
_QUANTITY = re.compile(r"([0-9]+(?:\.[0-9]+)?) *([^0-9. ]+)")


@dataclass(frozen=True, eq=False)
class Limit:
    place: str  # the file and the entry, for messages
    metric: str
    where: Mapping[str, str]
    threshold_pct: float | None = None
    max: float | None = None
    min: float | None = None

    def covers(self, run: Run) -> bool:
        known = {**run.labels, "run": run.stored_as, "source": run.source}
        return all(
            key in known and _pattern(value).fullmatch(known[key])
            for key, value in self.where.items()
        )

    def __str__(self) -> str:
        return f"{self.place} ({' '.join(filter(None, (self.metric, format_labels(self.where))))})"


@dataclass
class Thresholds:
    """The threshold of a row, as a share. The limit with most labels wins, then the last one."""

    default_pct: float
    limits: Sequence[Limit]
    matched: set[Limit] = field(default_factory=set)

    def __call__(self, metric: str, cells: Sequence[Cell]) -> float:
        percent, labels = self.default_pct, 0
        for limit in self.limits:
            if limit.metric != metric or limit.threshold_pct is None:
                continue
            if all(limit.covers(run) for cell in cells for run in cell.candidate):
                self.matched.add(limit)
                if len(limit.where) >= labels:
                    percent, labels = limit.threshold_pct, len(limit.where)
        return percent / 100

    def unused(self) -> list[Limit]:
        stated = [limit for limit in self.limits if limit.threshold_pct is not None]
        return [limit for limit in stated if limit not in self.matched]


def read(file: PathLike) -> list[Limit]:
    path = Path(file)
    try:
        content = path.read_bytes()
        wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # as PowerShell's > writes it
        document = tomllib.loads(content.decode("utf-16" if wide else "utf-8-sig"))
    except OSError as error:
        raise LogpipeError(f"{path}: {error.strerror}. Check the path of --limits.") from error
    except (ValueError, RecursionError) as error:
        raise LogpipeError(f"{path} is not valid TOML: {error}.") from error
    _only(document, ["limit"], str(path), "key")
    entries = document.get("limit")
    if not (entries and isinstance(entries, list) and all(isinstance(e, dict) for e in entries)):
        raise LogpipeError(f"{path} sets no limit. Begin each one with a line [[limit]].")
    return [_limit(entry, f"{path.name}, limit {n}") for n, entry in enumerate(entries, 1)]


def check_labels(limits: Sequence[Limit], known: Collection[str]) -> None:
    for limit in limits:
        _only(limit.where, sorted({*known, *BUILT_IN}), limit.place, "label")


def _limit(entry: dict[str, Any], place: str) -> Limit:
    _only(entry, ["metric", "where", *_BOUNDS], place, "key")
    metric, where = entry.get("metric"), entry.get("where", {})
    if not isinstance(metric, str):
        raise LogpipeError(f'{place} needs a metric, such as metric = "latency_p50".')
    _only([metric], list(METRICS), place, "metric")
    if not isinstance(where, dict) or not all(isinstance(v, str | int) for v in where.values()):
        raise LogpipeError(f'{place}: write labels as where = {{ model = "detector" }}.')
    bounds = {
        key: _number(entry[key], key, place, {} if "pct" in key else _UNITS[METRICS[metric].unit])
        for key in _BOUNDS
        if key in entry
    }
    if not bounds:
        raise LogpipeError(f"{place} limits nothing. Give it threshold_pct, max or min.")
    if bounds.get("min", 0) > bounds.get("max", math.inf):
        raise LogpipeError(f"{place}: min is above max, so nothing could pass. Swap them.")
    labels = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in where.items()}
    return Limit(place, metric, labels, **bounds)


def _number(given: object, key: str, place: str, units: Mapping[str, float]) -> float:
    if isinstance(given, str) and (found := _QUANTITY.fullmatch(given)) and found[2] in units:
        given = float(found[1]) * units[found[2]]
    if isinstance(given, int | float) and not isinstance(given, bool) and 0 <= given < 1e30:
        return float(given)
    with_unit = f", or a string with one of the units {', '.join(units)}" if units else ""
    raise LogpipeError(f"{place}: {key} takes a number from 0 up{with_unit}, not {given!r}.")


def _only(given: Collection[str], known: Sequence[str], place: str, what: str) -> None:
    for word in given:
        if word not in known:
            guess = "".join(f" Did you mean {each}?" for each in get_close_matches(word, known, 1))
            raise LogpipeError(
                f"{place}: there is no {what} {word}.{guess} The {what}s are {', '.join(known)}."
            )


@cache
def _pattern(value: str) -> re.Pattern[str]:
    """As in --where, `*` is the only wildcard."""
    return re.compile(".*".join(map(re.escape, re.split(r"\*+", value))), re.DOTALL)
