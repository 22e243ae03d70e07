"""Phrases that the page and the terminal share."""

from collections.abc import Callable

from logpipe import text
from logpipe.reporting.content import Content
from logpipe.reporting.scope import Row


def what_was_read(content: Content) -> str:
    """As in `32 runs of 6 models on 5 devices, 2 builds`."""
    words = text.counted(len(content.runs.rows), "run")
    for joint, label in ((" of ", "model"), (" on ", "device"), (", ", "build")):
        values = content.tally(label)
        if len(values) == 1 and values.total() == len(content.runs.rows):
            words += joint + ("build " if label == "build" else "") + next(iter(values))
        elif values:
            words += joint + text.counted(len(values), label)
    return words


def sources(content: Content) -> str:
    return ", ".join(f"{runs:,} {source}" for source, runs in content.tally("source").most_common())


def what_is_missing(content: Content) -> list[str]:
    """Short facts, worst first. Empty if all is well."""
    statuses = content.tally("status")
    errors = sum(row["severity"] == "error" for row in content.damage)
    gaps = content.coverage.gaps if content.coverage else 0
    facts = (
        (errors, "file", "not read"),
        (statuses["failed"], "run", "failed"),
        (statuses["partial"], "run", "cut short"),
        (gaps, "device", "missing a build"),
        (len(content.damage) - errors, "warning", "about the logs"),
    )
    return [f"{text.counted(amount, noun)} {fact}" for amount, noun, fact in facts if amount]


def latency_range(model: Row) -> str:
    return _range(model["low_ms"], model["high_ms"], text.milliseconds)


def rate_range(model: Row) -> str:
    if model["low_rate"] is None:
        return ""
    ends = dict.fromkeys(text.figure(model[key]) for key in ("low_rate", "high_rate"))
    return " to ".join(ends) + "/s"


def memory_range(model: Row) -> str:
    return _range(model["low_bytes"], model["high_bytes"], text.size)


def quantity(value: float | None, unit: str) -> str:
    if value is None:
        return text.MISSING
    if show := {"ms": text.milliseconds, "bytes": text.size, "share": text.percent}.get(unit):
        return show(value)
    return text.figure(value) + ("" if unit in ("count", "number") else f" {unit}")


def where_found(finding: Row) -> str:
    alike = finding.get("alike")
    return (finding["run"] or "all runs") + (f" and {alike:,} more" if alike else "")


def _range(low: float | None, high: float | None, show: Callable[[float | None], str]) -> str:
    start, end = show(low), show(high)
    if start == end:
        return end
    number, _, unit = start.partition(" ")
    return f"{number if end.endswith(f' {unit}') else start} to {end}"
