"""Splits a file's lines by process and then by run, and hands each to the rule that reads it."""

import re

from logpipe.formats import limits
from logpipe.formats.api import ParseContext
from logpipe.formats.common.learnt_prefixes import Landmarks
from logpipe.formats.common.lines import Line, read_lines
from logpipe.formats.common.prefixes import Stream
from logpipe.formats.tflite.benchmark import Benchmark, LogStage
from logpipe.formats.tflite.delegates import Delegates
from logpipe.formats.tflite.grammar import Damaged, Grammar, NextRun, RuleMatch
from logpipe.formats.tflite.printouts import Printouts
from logpipe.formats.tflite.profile_tables import OperatorProfile
from logpipe.formats.tflite.sweep import SweepSummary
from logpipe.formats.tflite.transcript import SOURCE, Transcript

_GRAMMAR = Grammar(Printouts, OperatorProfile, Benchmark, Delegates, SweepSummary)

_LEVELS = r"(?:(?:INFO|WARN|WARNING|(ERROR)|VERBOSE|FATAL):(?: |$))*(?:\[[^\s\]]{1,200}:\d+\] ?)?"
_LEVEL = re.compile(_LEVELS)
_LANDMARKS = Landmarks(
    r"=== Beginning of kTfLite|Interpreter has \d|-----------Subgraph-|Log parameter values"
    r"|Min num runs: \[|Num runs: \[|Graph: \[|Initialized session in |Running benchmark for "
    r"|Average inference timings in|Inference timings in us|Model initialization: |STARTING!"
    r"|Profiling Info for Benchmark|Operator-wise Profiling|=={29} Run Order|=={13}Summary of All"
    r"|Number of nodes executed: |INFO benchmark_litert_model: |Loading model from: "
    r"|--{13}Memory Arena Status",
    lead=rf"{_LEVELS}(?:[-=]{{3,}}+$)?",  # a heading's rule can be longer than its landmark's
    others=r"kTfLiteArenaRw|Arena \(Normal|life_span: |times called|Warmup \(first\)"
    r"|count=\d+ (?:first|curr)=",
    long=(
        # A profile's row and headers, then a benchmark's lines, then a dump's and a state's.
        r"[^%a-zA-Z]*+[a-zA-Z][^%]*\d%[ \t]+[\d.]+%[ \t]+[-\d.]+[ \t]+\d+"
        r"(?:[ \t]+[^\s%][^%]*(?:\]|[:/](?:\d+|ld)))?"
        r"|[^%]*\[[Nn]ode type\][^=]*\[(?:Name|times called)\]"
        r"|[^=]*count=\d+(?: \w+=[\d.e+]+){5,9}"
        r"|[^=]*(?:Running benchmark for [a-z\d .]*seconds\."
        r"|timings in us: [^=]*Inference \(avg\): [\d.e+]+"
        r"|\(MB\): init=[\d.]+ overall=[\d.]+)"
        r"|[^%]*Node \d+: [^%]*%, \d+ live tensors: \[[\d,-]*\]"
        r"|Tensor +\d+ [^/]*(?:/[^ ][^/]*)* / [^)]*(?:\(null\)[^)]*)?, -?\d+\)"
    ),
)
_LOOKS_LIKE_A_RECORD = re.compile(
    r"life_span: |utilization rate: |Total size is \S+ bytes \(| curr=|nference timings in"
    r"|Memory footprint delta|Initialized session in|Inference \(avg\)|This memory arena"
    r"|cdf ?%|T(?<!.T)ensor \d+ (?!has|->|\d).* kTfLite"
)
_LAST_NUMBER = re.compile(r"(?<=[ =])\d[\d.e+-]{0,40}$")
# Averages and footprints are printed with six digits at most, so these cannot have been cut.
_FULL_NUMBER = re.compile(r"(?=.{7}$)\d{2,5}\.\d+|.*e[+-]0?(?!00)\d\d")
_FOOTPRINT = re.compile(r"\d{1,6}\.\d{1,9}", re.ASCII)


def read(context: ParseContext) -> None:
    sweep = SweepSummary()
    processes: dict[Stream, ProcessParser] = {}
    for line in read_lines(context.files[0], _LANDMARKS):
        if line.stream not in processes:
            unnamed = processes.setdefault(Stream(line.stream.origin), ProcessParser(sweep, None))
            processes.setdefault(line.stream, ProcessParser(sweep, unnamed))
        processes[line.stream].read(line)
    for process in processes.values():
        process.add_runs(context)
    sweep.add_missing_runs(context, SOURCE)


class ProcessParser:
    """The lines of one process, or all the lines of a log that names none."""

    def __init__(self, sweep: SweepSummary, unnamed: "ProcessParser | None") -> None:
        """`unnamed` reads the lines that name no process, and is None for that one itself."""
        self._sweep = sweep
        self._unnamed = unnamed
        self._done: list[Transcript] = []
        self._now = Transcript(logcat=unnamed is not None)
        # The runtime writes to stderr, which can come before or after the rest of its run.
        self._stderr_leads = False
        self._between_runs: list[tuple[Line, RuleMatch]] = []
        self._last_text = ""

    def read(self, line: Line) -> None:
        text = " ".join(line.text.split())
        level = _LEVEL.match(text)
        text = text[level.end() :] if level else text
        shortened = text if line.whole else _without_open_number(text, self._now.benchmark)
        try:
            if self._take(line, shortened):
                damaged = shortened != text
            else:
                self._now.benchmark.keep_error_line(line, text, bool(level and level[1]))
                damaged = bool(_LOOKS_LIKE_A_RECORD.search(text[:1000]))
        except Damaged:
            damaged = True
        self._last_text = text
        if damaged and line.whole:
            self._now.damaged.append(line.number)
        elif damaged:
            self._now.cut_at = line.number

    def add_runs(self, context: ParseContext) -> None:
        self._settle_stderr()
        for transcript in (*self._done, self._now):
            # A start with nothing after it is a run cut short, if the log has shown what it is.
            if transcript.recognised or (transcript.benchmark.only_started and context.runs):
                transcript.add_runs(context)
            elif transcript.damaged and (self._done or not self._unnamed):
                context.note(transcript.damage())

    def _take(self, line: Line, text: str) -> bool:
        is_row = text.count("% ") > 1 and "cdf" not in text  # most lines are, so skip the search
        match = None if is_row else _GRAMMAR.match(text)
        if not match and self._now.profile.take_row(line, text):
            return True
        if not match and "times called" in text and "avg_ms" in text and "first" in text:
            match = RuleMatch(OperatorProfile, OperatorProfile.header, [])  # its columns were moved
        if not match and text.endswith((",", ";", '"')):  # a spreadsheet padded or quoted it
            match = _GRAMMAR.match(text.strip(',;" ').replace('"', "").replace(";", ", "))
        if not match:
            return False
        if text == self._last_text:  # printed twice, as when a log has two handlers
            return True
        if match.part is Delegates:
            stage = self._now.benchmark.stage
            if not stage and self._unnamed and self._unnamed._now.benchmark.is_preparing:
                return self._unnamed._take(line, text)  # on iOS only the runtime names its process
            if stage == LogStage.ENDED:
                self._between_runs.append((line, match))
                return True
        try:
            self._apply(line, match)
        except NextRun:
            self._next_run(line, match)
        return True

    def _apply(self, line: Line, match: RuleMatch) -> None:
        now = self._now
        part: object
        if match.part is Printouts:
            part = now.printouts
        elif match.part is OperatorProfile:
            part = now.profile
        elif match.part is Benchmark:
            part = now.benchmark
        elif match.part is Delegates:
            part = now.delegates
            self._stderr_leads |= not (self._done or now.benchmark.stage)
        else:
            part = self._sweep
        match.method(part, line, *match.groups)
        now.first_line, now.last_line = now.first_line or line.number, line.number
        if now.benchmark.stage < LogStage.LOADED and (
            now.printouts.subgraphs or now.profile.sections
        ):
            now.benchmark.stage = LogStage.LOADED  # so that a benchmark below begins its own run

    def _next_run(self, line: Line, match: RuleMatch) -> None:
        before, self._now = self._now, Transcript(self._now.logcat)
        self._apply(line, match)
        has_own_start = LogStage.STARTED <= self._now.benchmark.stage <= LogStage.PARAMETERS
        self._settle_stderr(before if has_own_start and not self._stderr_leads else None)
        if before.recognised or before.damaged:
            self._done.append(before)
            limits.RUNS.check(len(self._done))

    def _settle_stderr(self, owner: Transcript | None = None) -> None:
        for line, match in self._between_runs:
            match.method((owner or self._now).delegates, line, *match.groups)
        self._between_runs.clear()


def _without_open_number(text: str, benchmark: Benchmark) -> str:
    """A last line with no line end may be cut inside its last number."""
    number = _LAST_NUMBER.search(text[-60:])
    if not number or _FULL_NUMBER.fullmatch(number[0]):
        return text
    if "footprint" in text and _is_full_footprint(number[0]):
        return text
    # The closing line ends with the average that the last line of statistics gave.
    average = benchmark.loops[-1].mean if benchmark.loops else None
    if "timings in us" in text and average and number[0] == f"{average * 1000:g}":
        return text
    return text.removesuffix(number[0]).rstrip()


def _is_full_footprint(mib: str) -> bool:
    """A footprint is a whole number of KiB. It is uncut if no other is printed with this start."""
    if not _FOOTPRINT.fullmatch(mib):
        return False
    if len(mib) == len("1.23456") and mib[0] != "0":  # all six digits
        return True
    kib = round(float(mib) * 1024)
    return f"{kib / 1024:g}" == mib and not f"{(kib + 1) / 1024:g}".startswith(mib)
