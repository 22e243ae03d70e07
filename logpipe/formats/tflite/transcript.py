"""All that one run printed, and the run that it makes."""

from dataclasses import dataclass, field

from logpipe.formats.api import ParseContext
from logpipe.formats.tflite import arenas
from logpipe.formats.tflite.benchmark import Benchmark
from logpipe.formats.tflite.delegates import Delegates
from logpipe.formats.tflite.operators import add_profile
from logpipe.formats.tflite.printouts import Printouts
from logpipe.formats.tflite.profile_tables import Profile
from logpipe.model.problems import Code, Problem

SOURCE = "tflite"


@dataclass
class Transcript:
    logcat: bool
    first_line: int = 0
    last_line: int = 0
    benchmark: Benchmark = field(default_factory=Benchmark)
    delegates: Delegates = field(default_factory=Delegates)
    profile: Profile = field(default_factory=Profile)
    printouts: Printouts = field(default_factory=Printouts)
    damaged: list[int] = field(default_factory=list)
    cut_at: int | None = None  # the file ends inside this line

    @property
    def recognised(self) -> bool:
        """Other programs print a few of the same lines, and those alone make no run."""
        has_tables = any(section.rows or section.top_rows for section in self.profile.sections)
        printed = self.benchmark.recognised or has_tables or bool(self.printouts.subgraphs)
        return printed and not self.benchmark.desktop

    def damage(self) -> Problem:
        message = "lines that look like TFLite's could not be read, and were left out."
        return Problem(Code.BAD_LINES, message, line=self.damaged[0], count=len(self.damaged))

    def add_run(self, context: ParseContext) -> None:
        benchmark, delegates = self.benchmark, self.delegates
        run = context.new_run(SOURCE, self.first_line)
        if delegates.failure:
            benchmark.stop(delegates.failure, delegates.failure.text)
        benchmark.finish(run, self.last_line)
        delegates.coverage += arenas.coverage(self.printouts)
        delegates.finish(run, benchmark)
        arenas.add_arenas(run, self.printouts, self.last_line)
        if self.profile.sections:
            run.labels["profiled"] = "true"
        if run.status != "failed":
            dsp_counters = benchmark.parameters.get("hexagon profiling") == "1"
            path = context.files[0].path
            timed = add_profile(
                run, self.profile, path, logcat=self.logcat, dsp_counters=dsp_counters
            )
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
