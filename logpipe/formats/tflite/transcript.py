"""All that one run printed, and the run that it makes."""

from dataclasses import dataclass, field

from logpipe.formats.api import ParseContext
from logpipe.formats.tflite import arenas
from logpipe.formats.tflite.benchmark import Benchmark
from logpipe.formats.tflite.delegates import Delegates
from logpipe.formats.tflite.operators import add_profile, main_section
from logpipe.formats.tflite.printouts import Printouts
from logpipe.formats.tflite.profile_tables import OperatorProfile
from logpipe.formats.tflite.results import add_results
from logpipe.formats.tflite.rows import KERNEL
from logpipe.model.problems import Code, Problem

SOURCE = "tflite"


@dataclass
class Transcript:
    logcat: bool
    first_line: int = 0
    last_line: int = 0
    benchmark: Benchmark = field(default_factory=Benchmark)
    delegates: Delegates = field(default_factory=Delegates)
    profile: OperatorProfile = field(default_factory=OperatorProfile)
    printouts: Printouts = field(default_factory=Printouts)
    damaged: list[int] = field(default_factory=list)
    cut_at: int | None = None  # the file ends inside this line

    @property
    def recognised(self) -> bool:
        """Other programs print a few of the same lines, and those alone make no run."""
        has_tables = any(section.listed for section in self.profile.sections)
        printed = self.benchmark.recognised or has_tables or bool(self.printouts.subgraphs)
        return printed and not self.benchmark.desktop

    def damage(self) -> Problem:
        message = "lines that look like TFLite's could not be read, and were left out."
        return Problem(Code.BAD_LINES, message, line=self.damaged[0], count=len(self.damaged))

    def add_runs(self, context: ParseContext) -> None:
        if not (reason := self._why_profile_is_foreign()):
            self._add_run(context)
            return
        line = self.profile.sections[0].line
        alone = Transcript(self.logcat, line, self.last_line, profile=self.profile)
        self.profile = OperatorProfile()
        self._add_run(context)
        alone._add_run(context)
        message = f"this profile is a run of its own, because {reason}."
        context.runs[-1].note(Code.ASSUMED, message, line=line)

    def _why_profile_is_foreign(self) -> str | None:
        """Say why the profile cannot be that of the benchmark above it, if it cannot."""
        benchmark = self.benchmark
        latency, asked = benchmark.steady.mean, benchmark.parameters.get("enable op profiling")
        main = main_section(self.profile, benchmark.parameters.get("signature to run"))
        if not (latency and main and main.listed):
            return None
        if main.is_litert:
            return None if benchmark.is_litert else "the benchmark above it is not LiteRT 2's"
        if asked == "0":
            return "the benchmark above it ran without the profiler"
        if not main.total_ms or abs(main.total_ms / latency - 1) < 0.1:
            return None
        passes = benchmark.loops[-1].n if benchmark.loops else None
        # A delegate's kernels may be timed on another clock, or leave out its transfers.
        plain = asked is None and not any(row.name.startswith(KERNEL) for row in main.listed)
        too_short = latency > 1 and main.total_ms < latency / 2
        if (passes and main.passes != passes) or (
            plain and (too_short or main.total_ms > 1.25 * latency)
        ):
            return f"its layers take {main.total_ms:g} ms, and the run above it {latency:g} ms"
        return None

    def _add_run(self, context: ParseContext) -> None:
        benchmark, delegates = self.benchmark, self.delegates
        run = context.new_run(SOURCE, self.first_line)
        if delegates.failure:
            benchmark.stop(delegates.failure, delegates.failure.text)
        add_results(run, benchmark, self.last_line)
        delegates.coverage += arenas.coverage(self.printouts)
        delegates.finish(run, benchmark)
        arenas.add_arenas(run, self.printouts, self.last_line)
        if self.profile.sections:
            run.labels["profiled"] = "true"
        if run.status != "failed":
            path = context.files[0].path
            timed = add_profile(run, self.profile, benchmark, path, logcat=self.logcat)
            promised = benchmark.profiles_to_console or (
                self.profile.sections and not benchmark.recognised
            )
            if promised and not timed and run.status == "ok":
                run.cut_short("the log stops before the operators' times.", line=self.last_line)
        if self.damaged:
            run.problems.append(self.damage())
        if self.cut_at:
            message = "the last line has no line end and may be cut, so its end was left out."
            run.cut_short(message, line=self.cut_at)
