"""A benchmark's results as series."""

from logpipe.formats.tflite.benchmark import Benchmark, LogStage, agree
from logpipe.formats.tflite.labels import settings_labels
from logpipe.formats.tflite.stats import Stats
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.series import Series


def add_results(run: Run, benchmark: Benchmark, last_line: int) -> None:
    run.labels |= settings_labels(benchmark)
    if benchmark.file_bytes is not None:
        run.add(Series("model", "inference", "file_size", "bytes").once(benchmark.file_bytes))
    if benchmark.init_ms is not None:
        run.add(Series("path", "inference", "init", "ms").once(benchmark.init_ms))
    if failed_at := benchmark.failed_at or (
        benchmark.stage < LogStage.ENDED and benchmark.stopped_at
    ):
        # Any times are those of inferences that gave up.
        reason = " ".join(benchmark.reasons) or "the log gives no reason."
        run.fail(f"the benchmark failed: {reason}", line=failed_at)
        return
    warm_up, steady = _both_loops(benchmark, run, last_line)
    if steady.mean is not None:
        steady.add_as_latency(run)
    if warm_up.mean is not None:
        run.add(warm_up.series("warmup"))
    if first := warm_up.first or benchmark.warm_up.first:
        run.add(Series("path", "inference", "first", "ms").once(first))
    for (name, metric), size in benchmark.memory.items():
        run.add(Series("memory", name, metric, "bytes").once(size))
    finished = benchmark.closing or (benchmark.in_block and steady.n is not None)
    if not finished and (benchmark.recognised or benchmark.started):
        lost = "closing line" if steady.mean else "result, so the run has no latency"
        run.cut_short(f"the benchmark's output stops before its {lost}.", line=last_line)


def _both_loops(benchmark: Benchmark, run: Run, last_line: int) -> tuple[Stats, Stats]:
    """Return the warm-up and the measured loop, each from the line that says most about it."""
    warm_up, steady = benchmark.warm_up, benchmark.steady
    if len(benchmark.loops) == 2:
        if steady.mean is None or _repeats(benchmark, steady, benchmark.loops[1]):
            return benchmark.loops[0], benchmark.loops[1]
    elif len(benchmark.loops) == 1:
        [loop] = benchmark.loops
        if _repeats(benchmark, steady, loop):
            return warm_up, loop
        follows_init = (
            benchmark.stage < LogStage.ENDED and benchmark.init_ms and benchmark.announced == 1
        )
        if follows_init or _repeats(benchmark, warm_up, loop):
            return loop, steady
    if any(loop.n for loop in benchmark.loops):
        message = (
            "lines of statistics were left out, because no closing line confirms them. "
            "Lines may be missing, or two runs mixed."
        )
        run.note(Code.BAD_VALUES, message, line=last_line)
    return warm_up, steady


def _repeats(benchmark: Benchmark, closing: Stats, loop: Stats) -> bool:
    if closing.mean is None or loop.mean is None:
        return False
    return agree(closing.mean, loop.mean, benchmark.in_block) and closing.n in (None, loop.n)
