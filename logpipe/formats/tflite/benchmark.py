"""What benchmark_model and LiteRT's benchmarks say about one run: settings, times and memory."""

import math
import re
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import PureWindowsPath

from logpipe.formats.common.lines import Line
from logpipe.formats.tflite.grammar import DECIMAL, FIXED, INT, NextRun, rule
from logpipe.formats.tflite.stats import ROUNDING, STATS, Stats, parse_stats
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.series import Series

VERBOSE = "log parameter values verbosely"
_PARAMETERS = (
    r"Log parameter values verbosely|(?:Min n|N)um runs|Graph|Num threads"
    r"|#threads used for CPU inference|Use [\w ]{1,30}?|External delegate path"
    r"|Enable op profiling|Hexagon Profiling|Run w/o invoking kernels"
    r"|Op profiling output (?:mode|file)\.?|CSV File to export profiling data to"
)
_TIME = rf"{DECIMAL}|-?nan"  # the average of no runs is NaN
_BLOCK_ROUNDING_MS = 0.0051  # LiteRT's block has two decimals
_BLOCK_MEMORY = {
    "Init footprint": ("footprint", "size_after_init"),
    "Overall footprint": ("footprint", "size"),
    "Peak memory": ("rss", "size"),
}
_MIB = 1 << 20
_TROUBLE = re.compile(r"error|fail|could not|unresolved", re.IGNORECASE)
_REASONS = 5


class Stage(IntEnum):
    """The order of a run's lines. Not every tool marks a run's start, but going back shows it."""

    NOTHING = 0
    STARTED = 1
    PARAMETERS = 2
    LOADED = 3
    INITIALISED = 4
    TIMING = 5
    ENDED = 6


@dataclass
class Benchmark:
    stage: Stage = Stage.NOTHING
    started: bool = False
    parameters: dict[str, str] = field(default_factory=dict)
    model_path: str | None = None
    file_bytes: float | None = None
    init_ms: float | None = None
    announced: int = 0  # loops that the log said it would run: the warm-up, then the measured one
    loops: list[Stats] = field(default_factory=list)
    # The closing line or block repeats both loops in less detail, and says which is which.
    warm_up: Stats = field(default_factory=Stats)
    steady: Stats = field(default_factory=Stats)
    closing: str | None = None
    in_block: bool = False
    memory: dict[tuple[str, str], float] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)
    failed_at: int | None = None
    stopped_at: int | None = None  # an error that ends the run, unless results follow
    desktop: bool = False  # TensorFlow's own benchmark, which shares some of these lines

    def _reach(self, stage: Stage) -> None:
        if stage < self.stage:
            raise NextRun
        self.stage = stage

    @rule(r"STARTING!|Running TensorFlow Lite benchmark with args:.*")
    def _start(self, line: Line) -> None:
        self._reach(Stage.STARTED)
        self.started = True

    @rule(rf"({_PARAMETERS}) ?: \[(.*)\]")
    def _parameter(self, line: Line, label: str, value: str) -> None:
        self._reach(Stage.PARAMETERS)
        self.parameters[label.lower().rstrip(".")] = value

    @rule(r"Loaded model (.+)")
    def _loaded(self, line: Line, path: str) -> None:
        self._reach(Stage.LOADED)
        self.model_path = path if line.whole else None

    @rule(rf"The input model file size \(MB\): ({DECIMAL})")
    def _file_size(self, line: Line, megabytes: str) -> None:
        self._reach(Stage.LOADED)
        self.file_bytes = round(float(megabytes) * 1e6)

    @rule(rf"Initialized session in ({DECIMAL}) ?ms\.?")
    def _initialised(self, line: Line, ms: str) -> None:
        self._reach(Stage.INITIALISED)
        self.init_ms = float(ms)

    @rule(r"Running benchmark for (?:at least )?\d+ iterations.*")
    def _announcement(self, line: Line) -> None:
        if len(self.loops) == 2:
            raise NextRun
        self._reach(Stage.TIMING)
        self.announced += 1

    @rule(rf"(?=count=(?:0|\d+ first=|\d+ curr=))({STATS})")
    def _loop(self, line: Line, text: str) -> None:
        stats = parse_stats(text)
        if self.loops[-1:] == [stats] and self.announced <= len(self.loops):
            return  # the same line twice
        if len(self.loops) == 2:
            raise NextRun
        self._reach(Stage.TIMING)
        self.loops.append(stats)

    @rule(
        rf"Inference timings in us: Init: ({DECIMAL}), First inference: ({DECIMAL}), "
        rf"Warmup \(avg\): ({_TIME}), Inference \(avg\):(?: ({_TIME}))?"
    )
    def _timings(
        self, line: Line, init: str, first: str | None, warm_up: str, steady: str | None
    ) -> None:
        if self.stage == Stage.ENDED and self.closing != line.text:
            raise NextRun
        self.stage, self.closing = Stage.ENDED, line.text
        self.init_ms = float(init) / 1000
        self.warm_up = Stats(mean=_measured(warm_up, 1000), first=_measured(first, 1000))
        self.steady = Stats(mean=_measured(steady, 1000))

    @rule(
        rf"Average inference timings in us: Warmup: ({_TIME}), Init: ({DECIMAL}), "
        rf"(?:Inference|no stats):(?: ({_TIME}))?"
    )
    def _older_timings(self, line: Line, warm_up: str, init: str, steady: str | None) -> None:
        self._timings(line, init, None, warm_up, steady)

    @rule(r"Average inference timings in us: Warmup: \S+ no stats: \S+ with stats:.*")
    def _desktop_timings(self, line: Line) -> None:
        if self.stage == Stage.ENDED:
            raise NextRun
        self.stage, self.desktop = Stage.ENDED, True

    @rule(rf"Model initialization: ({FIXED}) ms")
    def _block(self, line: Line, ms: str) -> None:
        other_init = self.init_ms is not None and not _agree(self.init_ms, float(ms), True)
        has_results = self.in_block and (self.closing or self.steady != Stats())
        if has_results or other_init or self.failed_at:
            raise NextRun
        self.stage, self.in_block = Stage.ENDED, True
        self.init_ms = self.init_ms or float(ms)

    @rule(
        rf"(Warmup|Inference) \((first|avg|min|max|median|std|p5|p95)\): ({FIXED})"
        rf"(?: ms)?(?: \(({INT}) runs\))?"
    )
    def _block_row(self, line: Line, loop: str, figure: str, ms: str, runs: str | None) -> None:
        if self.closing:
            return  # it has the same figures with more digits
        self.stage, self.in_block = Stage.ENDED, True
        stats = self.warm_up if loop == "Warmup" else self.steady
        value = float(ms) if figure == "std" else _measured(ms)
        setattr(stats, "mean" if figure == "avg" else figure, value)
        stats.n = int(runs) if runs else stats.n

    @rule(
        r"(?:Memory footprint delta from the start of the tool|Peak memory footprint) \(MB\): "
        rf"init=(-?{FIXED}) overall=(-?{FIXED})?"
    )
    def _footprint(self, line: Line, init: str, overall: str | None) -> None:
        self._memory("footprint", "size_after_init", init)
        self._memory("footprint", "size", overall)

    @rule(rf"({'|'.join(_BLOCK_MEMORY)}): (-?{FIXED}) MB")
    def _block_memory(self, line: Line, label: str, mib: str) -> None:
        if self.in_block:
            self._memory(*_BLOCK_MEMORY[label], mib)

    @rule(rf"Overall peak memory footprint \(MB\) via periodic monitoring: (-?{FIXED})")
    def _peak(self, line: Line, mib: str) -> None:
        self._memory("rss", "size", mib)

    def _memory(self, name: str, metric: str, mib: str | None) -> None:
        if size := _measured(mib):
            self.memory.setdefault((name, metric), round(size * _MIB))

    @rule(r"Benchmarking failed\.?")
    def _failed(self, line: Line) -> None:
        self.stage, self.failed_at = Stage.ENDED, line.number

    @rule(r"(Failed to (?:(?:load|mmap) model|allocate tensors|(?:construct|init\w*) |invoke).*)")
    def stop(self, line: Line, reason: str) -> None:
        self.stopped_at = line.number
        self.reasons = [*self.reasons[1 - _REASONS :], reason]

    def keep_error_line(self, text: str, is_error: bool) -> None:
        """Keep the last few lines that may explain a failure. Logcat's level is gone by now."""
        if self.stage and not self.failed_at and (is_error or _TROUBLE.search(text)):
            self.reasons = [*self.reasons[1 - _REASONS :], text[:200]]

    @property
    def has_header(self) -> bool:
        """Whether the log lists the parameters, so that one it lacks was not set."""
        return not self.parameters.keys().isdisjoint((VERBOSE, "graph", "min num runs", "num runs"))

    @property
    def recognised(self) -> bool:
        """Whether it has a line that no other program prints."""
        timed = self.init_ms is not None or self.steady.mean is not None
        listed = VERBOSE in self.parameters or self.started or len(self.parameters) > 1
        named = self.parameters.get("graph", "").endswith("lite")
        return (self.has_header and listed) or named or timed or bool(self.announced and self.loops)

    @property
    def only_started(self) -> bool:
        return self.started and self.stage <= Stage.PARAMETERS

    @property
    def is_preparing(self) -> bool:
        return self.has_header and self.stage < Stage.TIMING

    @property
    def profiles_to_console(self) -> bool:
        given = self.parameters.get
        return given("enable op profiling") == "1" and not (
            given("op profiling output file")
            or given("csv file to export profiling data to")
            or given("op profiling output mode") == "proto"
            or given("run w/o invoking kernels") == "1"
        )

    def finish(self, run: Run, last_line: int) -> None:
        self._label(run)
        if self.file_bytes is not None:
            run.add(Series("model", "inference", "file_size", "bytes").once(self.file_bytes))
        if self.init_ms is not None:
            run.add(Series("path", "inference", "init", "ms").once(self.init_ms))
        if failed_at := self.failed_at or (self.stage < Stage.ENDED and self.stopped_at):
            # Any times are those of inferences that gave up.
            reason = " ".join(self.reasons) or "the log gives no reason."
            run.fail(f"the benchmark failed: {reason}", line=failed_at)
            return
        warm_up, steady = self._both_loops(run, last_line)
        if steady.mean is not None:
            steady.add_as_latency(run)
        if warm_up.mean is not None:
            run.add(warm_up.series("warmup"))
        if first := warm_up.first or self.warm_up.first:
            run.add(Series("path", "inference", "first", "ms").once(first))
        for (name, metric), size in self.memory.items():
            run.add(Series("memory", name, metric, "bytes").once(size))
        finished = self.closing or (self.in_block and steady.n is not None)
        if not finished and (self.recognised or self.started):
            lost = "closing line" if steady.mean else "result, so the run has no latency"
            run.cut_short(f"the benchmark's output stops before its {lost}.", line=last_line)

    def _label(self, run: Run) -> None:
        given = self.parameters.get
        if model := PureWindowsPath(given("graph") or self.model_path or "").stem:
            run.labels["model"] = model
        threads = given("num threads") or given("#threads used for cpu inference") or ""
        if re.fullmatch(INT, threads, re.ASCII):  # -1 leaves it to the runtime
            run.labels["threads"] = threads
        if self.has_header:
            run.labels["profiled"] = "true" if given("enable op profiling") == "1" else "false"

    def _both_loops(self, run: Run, last_line: int) -> tuple[Stats, Stats]:
        """The warm-up and the measured loop, each from the line that says most about it."""
        warm_up, steady = self.warm_up, self.steady
        if len(self.loops) == 2:
            if steady.mean is None or self._repeats(steady, self.loops[1]):
                return self.loops[0], self.loops[1]
        elif len(self.loops) == 1:
            [loop] = self.loops
            if self._repeats(steady, loop):
                return warm_up, loop
            follows_init = self.stage < Stage.ENDED and self.init_ms and self.announced == 1
            if follows_init or self._repeats(warm_up, loop):
                return loop, steady
        if any(loop.n for loop in self.loops):
            message = (
                "lines of statistics were left out, because no closing line confirms them. "
                "Lines may be missing, or two runs mixed."
            )
            run.note(Code.BAD_VALUES, message, line=last_line)
        return warm_up, steady

    def _repeats(self, closing: Stats, loop: Stats) -> bool:
        if closing.mean is None or loop.mean is None:
            return False
        return _agree(closing.mean, loop.mean, self.in_block) and closing.n in (None, loop.n)


def _agree(one: float, other: float, in_block: bool) -> bool:
    slack = _BLOCK_ROUNDING_MS if in_block else 0
    return math.isclose(one, other, rel_tol=ROUNDING, abs_tol=slack)


def _measured(text: str | None, per_unit: int = 1) -> float | None:
    """Zero is what a dry run prints for times, and a child of a large process for memory."""
    return float(text) / per_unit if text and float(text) > 0 else None
