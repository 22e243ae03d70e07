"""One row of a report as a run, whether it came from the CSV or from the database."""

from collections.abc import Mapping
from typing import NamedTuple

from logpipe.formats.api import ParseContext
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.series import Series

DELEGATES = ("cpu", "nnapi", "gpu", "hexagon")  # in the order of the database's codes


class Figures(NamedTuple):
    """A row's numbers as the app wrote them, markers included. Times are ms, memory is bytes."""

    fps: float | None
    max_memory: float | None
    min_memory: float | None
    init: float | None
    mean: float | None
    std: float | None
    p99: float | None
    min: float | None
    max: float | None
    total_runs: float | None
    warmup_runs: float | None


def add_run(
    context: ParseContext,
    line: int | None,
    labels: Mapping[str, str | None],
    figures: Figures,
    exception: str,
) -> Run:
    run = context.new_run("tfprofiler", line or 0)
    run.labels = {key: value for key, value in labels.items() if value}
    if exception or (figures.mean, figures.max) == (0, -1):
        # Its zeros are placeholders, and its init time is how long it took to fail.
        run.fail(" ".join(exception.split()) or "the report gives no reason.", line=line)
        return run

    # The app writes -1 for what it never measured.
    timed = figures.max != -1 and figures.total_runs != 0
    figures = Figures(*(None if each is None or each < 0 else each for each in figures))
    if figures.init is not None:
        run.add(Series("path", "inference", "init", "ms").once(figures.init))
    if not timed:
        message = (
            "no inference was timed: warm-up took them all, or the configuration never ran. "
            "Profile with more inputs than warm-up runs."
        )
        run.note(Code.NOT_MEASURED, message, line=line)
        return run

    _add_latency(run, figures, line)
    if figures.fps:
        note = "pace of the whole loop, input decoding included"
        run.add(Series("model", "inference", "throughput", "1/s", mean=figures.fps, note=note))
    if figures.max_memory:
        least = figures.min_memory or None
        run.add(Series("memory", "app", "size", "bytes", min=least, max=figures.max_memory))
    for metric, count in (("total_runs", figures.total_runs), ("warmup_runs", figures.warmup_runs)):
        if count is not None:
            run.add(Series("model", "inference", metric, "count").once(count))
    return run


def whole_number(value: float | None) -> str | None:
    """Write a count as a label."""
    return str(int(value)) if value is not None and value > 0 and value % 1 == 0 else None


def _add_latency(run: Run, figures: Figures, line: int | None) -> None:
    if not figures.mean:
        too_quick = "its runs took under 1 ms, which the app's clock cannot see."
        message = too_quick if figures.mean == 0 else "it has no mean time."
        run.note(Code.NOT_MEASURED, message, line=line)
        return
    camera = figures.warmup_runs == 0 and not figures.min_memory  # its minimums stick at 0
    least = None if camera and not figures.min else figures.min
    if not (least or 0) <= figures.mean <= (figures.mean if figures.max is None else figures.max):
        message = "the mean time lies outside the minimum and maximum, so all three were left out."
        run.note(Code.BAD_VALUES, message, line=line)
        return
    latency = run.add(Series("path", "inference", "latency", "ms"))
    latency.note = "timed in whole ms, with the app's input and output handling"
    latency.mean, latency.p99 = figures.mean, figures.p99
    latency.min, latency.max = least, figures.max
    if figures.std is not None:
        run.add(Series("path", "inference", "latency_std", "ms").once(figures.std))
