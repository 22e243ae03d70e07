"""What benchmark_model and LiteRT's benchmarks say about one run: settings, times and memory."""

import math
import re
from dataclasses import dataclass, field
from enum import IntEnum

from logpipe.formats.common.lines import Line
from logpipe.formats.tflite.grammar import DECIMAL, FIXED, INT, NextRun, rule
from logpipe.formats.tflite.stats import ROUNDING, STATS, Stats, parse_stats

VERBOSE = "log parameter values verbosely"
_PARAMETERS = (
    r"Log parameter values verbosely|(?:Min n|N)um runs|Graph|Num threads"
    r"|#threads used for CPU inference|Use [\w ]{1,30}?|External delegate path"
    r"|Enable op profiling|Hexagon Profiling|Run w/o invoking kernels"
    r"|Op profiling output (?:mode|file)\.?|CSV File to export profiling data to"
    r"|Signature to run|Input shapes|Allow (?:fp16(?: in NNAPI)?|lower precision in gpu)"
    r"|xnnpack_force_fp16"
)
_TIME = rf"{DECIMAL}|-?nan"  # the average of no runs is NaN
_BLOCK_ROUNDING_MS = 0.0051  # LiteRT's block has two decimals
_BLOCK_MEMORY = {
    "Init footprint": ("footprint", "size_after_init"),
    "Overall footprint": ("footprint", "size"),
    "Peak memory": ("rss", "size"),
}
_MIB = 1 << 20
_TROUBLE = re.compile(r"error|fail|could not|unresolved")
_PYTHON_ERROR = re.compile(r"\w+Error: |ERROR benchmark_litert_model: ")
_REASONS = 5


class LogStage(IntEnum):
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
    stage: LogStage = LogStage.NOTHING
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
    is_litert: bool = False  # LiteRT 2, whose tools list few of their settings
    desktop: bool = False  # TensorFlow's own benchmark, which shares some of these lines

    def _reach(self, stage: LogStage) -> None:
        if stage < self.stage:
            raise NextRun
        self.stage = stage

    @rule(r"STARTING!|Running TensorFlow Lite benchmark with args:.*")
    def _start(self, line: Line) -> None:
        self._reach(LogStage.STARTED)
        self.started = True

    @rule(rf"({_PARAMETERS}) ?: \[(.*)\]")
    def _parameter(self, line: Line, label: str, value: str) -> None:
        self._reach(LogStage.PARAMETERS)
        self.parameters[label.lower().rstrip(".")] = value

    @rule(r"INFO benchmark_litert_model: (Model|Accelerators|Num threads|Using signature): (.+)")
    def _python_setting(self, line: Line, label: str, value: str) -> None:
        if label == "Model" and self.stage:
            raise NextRun
        self._reach(LogStage.PARAMETERS)
        self.started = self.is_litert = True
        names = {"Model": "graph", "Using signature": "signature to run"}
        if line.whole:
            self.parameters[names.get(label, label.lower())] = value

    @rule(r"Signature name: (.+)")
    def _signature(self, line: Line, name: str) -> None:
        if self.in_block:
            raise NextRun
        self.parameters["signature to run"] = name

    @rule(r"(Loaded model|Loading model from:) (.+)")
    def _loaded(self, line: Line, wording: str, path: str) -> None:
        self._reach(LogStage.LOADED)
        self.is_litert |= wording != "Loaded model"
        self.model_path = path if line.whole else None

    @rule(rf"The input model file size \(MB\): ({DECIMAL})")
    def _file_size(self, line: Line, megabytes: str) -> None:
        self._reach(LogStage.LOADED)
        self.file_bytes = round(float(megabytes) * 1e6)

    @rule(rf"Initialized session in ({DECIMAL}) ?ms\.?")
    def _initialised(self, line: Line, ms: str) -> None:
        self._reach(LogStage.INITIALISED)
        self.init_ms = float(ms)

    @rule(r"Running benchmark for (?:at least )?\d+ iterations.*")
    def _announcement(self, line: Line) -> None:
        if len(self.loops) == 2:
            raise NextRun
        self._reach(LogStage.TIMING)
        self.announced += 1

    @rule(rf"(?=count=(?:0|\d+ first=|\d+ curr=))({STATS})")
    def _loop(self, line: Line, text: str) -> None:
        stats = parse_stats(text)
        if self.loops[-1:] == [stats] and self.announced <= len(self.loops):
            return  # the same line twice
        if len(self.loops) == 2:
            raise NextRun
        self._reach(LogStage.TIMING)
        self.loops.append(stats)

    @rule(
        rf"Inference timings in us: Init: ({DECIMAL}), First inference: ({DECIMAL}), "
        rf"Warmup \(avg\): ({_TIME}), Inference \(avg\):(?: ({_TIME}))?"
    )
    def _timings(
        self, line: Line, init: str, first: str | None, warm_up: str, steady: str | None
    ) -> None:
        if self.stage == LogStage.ENDED and self.closing != line.text:
            raise NextRun
        self.stage, self.closing = LogStage.ENDED, line.text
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
        if self.stage == LogStage.ENDED:
            raise NextRun
        self.stage, self.desktop = LogStage.ENDED, True

    @rule(rf"Model initialization: ({FIXED}) ms")
    def _block(self, line: Line, ms: str) -> None:
        other_init = self.init_ms is not None and not agree(self.init_ms, float(ms), True)
        has_results = self.in_block and (self.closing or self.steady != Stats())
        if has_results or other_init or self.failed_at:
            raise NextRun
        self.stage, self.in_block = LogStage.ENDED, True
        self.init_ms = self.init_ms or float(ms)
        self.is_litert |= not self.closing

    @rule(
        rf"(Warmup|Inference) \((first|avg|min|max|median|std|p5|p95)\): ({FIXED})"
        rf"(?: ms)?(?: \(({INT}) runs\))?"
    )
    def _block_row(self, line: Line, loop: str, figure: str, ms: str, runs: str | None) -> None:
        if self.closing:
            return  # it has the same figures with more digits
        self.stage, self.in_block = LogStage.ENDED, True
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
        self.stage, self.failed_at = LogStage.ENDED, line.number

    @rule(r"(Failed to (?:(?:load|mmap) model|allocate tensors|(?:construct|init\w*) |invoke).*)")
    def stop(self, line: Line, reason: str) -> None:
        self.stopped_at = line.number
        self.reasons = [*self.reasons[1 - _REASONS :], reason]

    def keep_error_line(self, line: Line, text: str, is_error: bool) -> None:
        """Keep the last few lines that may explain a failure. Logcat's level is gone by now."""
        if self.is_litert and _PYTHON_ERROR.match(text):
            self.stopped_at, is_error = line.number, True
        if self.stage and not self.failed_at and (is_error or _TROUBLE.search(text.lower())):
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
        return self.started and self.stage <= LogStage.PARAMETERS

    @property
    def is_preparing(self) -> bool:
        return self.has_header and self.stage < LogStage.TIMING

    @property
    def profiles_to_console(self) -> bool:
        given = self.parameters.get
        return given("enable op profiling") == "1" and not (
            given("op profiling output file")
            or given("csv file to export profiling data to")
            or given("op profiling output mode") == "proto"
            or given("run w/o invoking kernels") == "1"
        )

    @property
    def passes(self) -> int | None:
        """The number of inferences, with those of the warm-up."""
        return self.steady.n and self.steady.n + (self.warm_up.n or 0)


def agree(one: float, other: float, in_block: bool) -> bool:
    slack = _BLOCK_ROUNDING_MS if in_block else 0
    return math.isclose(one, other, rel_tol=ROUNDING, abs_tol=slack)


def _measured(text: str | None, per_unit: int = 1) -> float | None:
    """Zero is what a dry run prints for times, and a child of a large process for memory."""
    return float(text) / per_unit if text and float(text) > 0 else None
