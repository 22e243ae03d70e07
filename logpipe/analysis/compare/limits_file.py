"""`--limits`: thresholds per metric and label, and absolute budgets, from a TOML file."""

import math
import os
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from logpipe.analysis.compare.evidence import ComparedRun
from logpipe.analysis.compare.pairing import DeviceRuns
from logpipe.defaults import PathLike
from logpipe.errors import LogpipeError
from logpipe.model.labels import BUILT_IN, format_labels, matches
from logpipe.model.metrics import METRICS, MetricKey
from logpipe.model.units import UNITS, parse_quantity

TAIL_THRESHOLD_PCT = 25  # a 99th percentile is noisier than the rest

LimitsLike = PathLike | Sequence[Mapping[str, Any]]

_BOUNDS = ("threshold_pct", "max", "min")


@dataclass(frozen=True, eq=False)
class LimitEntry:
    place: str  # the file and the entry, for messages
    metric: str
    where: Mapping[str, str]
    threshold_pct: float | None = None
    max: float | None = None
    min: float | None = None
    name: str | None = None  # a pattern for the path, sink or element
    deadline: float | None = None  # in ms, for missed_deadline

    def is_about(self, key: MetricKey) -> bool:
        return key.metric == self.metric and matches(self.name or "*", key.name)

    def covers(self, run: ComparedRun) -> bool:
        known = {**run.labels, "run": run.name, "source": run.source}
        return all(key in known and matches(value, known[key]) for key, value in self.where.items())

    def __str__(self) -> str:
        about = filter(None, (self.metric, self.name, format_labels(self.where)))
        return f"{self.place} ({' '.join(about)})"


@dataclass
class Thresholds:
    """The threshold of a row, as a share. The limit with most labels wins, then the last one."""

    default_pct: float
    limits: Sequence[LimitEntry]
    matched: set[LimitEntry] = field(default_factory=set)

    @property
    def metrics(self) -> set[str]:
        """The metrics that are compared only if a limit gives them a threshold."""
        stated = {limit.metric for limit in self.limits if limit.threshold_pct is not None}
        return stated & {"latency_p99", "first", "init"}

    def __call__(self, key: MetricKey, cells: Sequence[DeviceRuns]) -> float:
        percent, labels = self.default_pct, 0
        if key.metric == "latency_p99":
            percent = max(percent, TAIL_THRESHOLD_PCT)
        for limit in self.limits:
            if not limit.is_about(key) or limit.threshold_pct is None:
                continue
            if all(limit.covers(run) for cell in cells for run in cell.candidate):
                self.matched.add(limit)
                if (own := len(limit.where) + bool(limit.name)) >= labels:
                    percent, labels = limit.threshold_pct, own
        return percent / 100

    def unused(self) -> list[LimitEntry]:
        stated = [limit for limit in self.limits if limit.threshold_pct is not None]
        return [limit for limit in stated if limit not in self.matched]


def read(limits: LimitsLike | None) -> list[LimitEntry]:
    """Read limits from a TOML file, or from a list of dicts with the same keys."""
    if limits is None:
        return []
    if not isinstance(limits, str | os.PathLike):
        if not all(isinstance(entry, Mapping) for entry in limits):
            raise LogpipeError("limits takes a file, or a list of dicts with one limit each.")
        return [_limit(entry, f"limit {n}") for n, entry in enumerate(limits, 1)]
    path = Path(limits)
    try:
        content = path.read_bytes()
        wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # as PowerShell's > writes it
        document = tomllib.loads(content.decode("utf-16" if wide else "utf-8-sig"))
    except OSError as error:
        raise LogpipeError(f"{path}: {error.strerror}. Check the path of --limits.") from error
    except (ValueError, RecursionError) as error:
        raise LogpipeError(f"{path} is not valid TOML: {error}.") from error
    _refuse_unknown(document, ["limit"], str(path), "key")
    entries = document.get("limit")
    if not (entries and isinstance(entries, list) and all(isinstance(e, dict) for e in entries)):
        raise LogpipeError(f"{path} sets no limit. Begin each one with a line [[limit]].")
    return [_limit(entry, f"{path.name}, limit {n}") for n, entry in enumerate(entries, 1)]


def check_labels(limits: Sequence[LimitEntry], known: Collection[str]) -> None:
    for limit in limits:
        _refuse_unknown(limit.where, sorted({*known, *BUILT_IN}), limit.place, "label")


def _limit(entry: Mapping[str, Any], place: str) -> LimitEntry:
    _refuse_unknown(entry, ["metric", "name", "where", "deadline", *_BOUNDS], place, "key")
    metric, where = entry.get("metric"), entry.get("where", {})
    if not isinstance(metric, str):
        raise LogpipeError(f'{place} needs a metric, such as metric = "latency_p50".')
    _refuse_unknown([metric], list(METRICS), place, "metric")
    if not isinstance(where, dict) or not all(isinstance(v, str | int) for v in where.values()):
        raise LogpipeError(f'{place}: write labels as where = {{ model = "detector" }}.')
    bounds = {
        key: _number(entry[key], key, place, {} if "pct" in key else UNITS[METRICS[metric].unit])
        for key in _BOUNDS
        if key in entry
    }
    if not bounds:
        raise LogpipeError(f"{place} limits nothing. Give it threshold_pct, max or min.")
    if bounds.get("min", 0) > bounds.get("max", math.inf):
        raise LogpipeError(f"{place}: min is above max, so nothing could pass. Swap them.")
    labels = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in where.items()}
    if not isinstance(name := entry.get("name"), str | None):
        raise LogpipeError(f'{place}: write a path or a sink as name = "cam -> display".')
    if METRICS[metric].unit == "share" and not (bounds.keys() == {"max"} and bounds["max"] < 1):
        raise LogpipeError(f'{place}: {metric} takes a share of the frames, as max = "1%".')
    deadline = _number(entry.get("deadline", 0), "deadline", place, UNITS["ms"])
    if bool(deadline) != (metric == "missed_deadline"):
        raise LogpipeError(f'{place}: missed_deadline, and it alone, needs deadline = "33 ms".')
    return LimitEntry(place, metric, labels, name=name, deadline=deadline or None, **bounds)


def _number(given: object, key: str, place: str, units: Mapping[str, float]) -> float:
    if isinstance(given, str) and (parsed := parse_quantity(given, units)) is not None:
        given = parsed
    if isinstance(given, int | float) and not isinstance(given, bool) and 0 <= given < 1e30:
        return float(given)
    with_unit = f", or a string with one of the units {', '.join(units)}" if units else ""
    raise LogpipeError(f"{place}: {key} takes a number from 0 up{with_unit}, not {given!r}.")


def _refuse_unknown(given: Collection[str], known: Sequence[str], place: str, what: str) -> None:
    for word in given:
        if word not in known:
            guess = "".join(f" Did you mean {each}?" for each in get_close_matches(word, known, 1))
            raise LogpipeError(
                f"{place}: there is no {what} {word}.{guess} The {what}s are {', '.join(known)}."
            )
