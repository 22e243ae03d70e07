"""The summary that closes benchmark_model_performance_options, one line per configuration."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from logpipe.formats.api import ParseContext
from logpipe.formats.common.lines import Line
from logpipe.formats.tflite.grammar import rule
from logpipe.formats.tflite.stats import STATS, Stats, parse_stats

_CPU = re.compile(r"cpu w/ (\d+) threads( \(xnnpack)?")
_ACCELERATOR = re.compile(r"gpu|nnapi|hexagon|coreml")
_GPU_PRECISIONS = {"gpu-fp16": "fp16", "gpu-default": "fp32"}


class SweepEntry(NamedTuple):
    line: int
    option: str
    stats: Stats | None  # None if it failed


@dataclass
class SweepSummary:
    entries: list[SweepEntry] = field(default_factory=list)

    @rule(
        r"(cpu w/ \d{1,4} threads(?: \(xnnpack[\w-]*\))?|gpu-\w+|nnapi\(.{0,80}\)|dsp w/ hexagon"
        rf"|coreml) ?: (?:failed!|({STATS}))"
    )
    def _entry(self, line: Line, option: str, stats: str | None) -> None:
        self.entries.append(SweepEntry(line.number, option, parse_stats(stats) if stats else None))

    def add_missing_runs(self, context: ParseContext, source: str) -> None:
        """The summary repeats the runs above it, but is often all that was kept."""
        if not self.entries:
            return
        runs = [run for run in context.runs if run.source == source]
        known = {
            (series.n, series.mean)
            for run in runs
            for series in run.series
            if series.metric == "latency"
        }
        failed = {run.labels.get("delegate") for run in runs if run.status != "ok"}
        for line, option, stats in self.entries:
            labels = _labels(option)
            if stats is None:
                if labels["delegate"] not in failed:
                    run = context.new_run(source, line)
                    run.labels = labels
                    run.fail(f"the sweep's summary says that {option} failed.", line=line)
            elif stats.n and (stats.n, stats.mean) not in known:
                known.add((stats.n, stats.mean))
                run = context.new_run(source, line)
                run.labels = labels
                stats.add_as_latency(run)


def _labels(option: str) -> dict[str, str]:
    if cpu := _CPU.match(option):
        if cpu[2]:
            return {"delegate": "xnnpack", "threads": cpu[1], "xnnpack": "true"}
        return {"delegate": "cpu", "threads": cpu[1], "xnnpack": "false"}
    if option in _GPU_PRECISIONS:
        return {"delegate": "gpu", "precision": _GPU_PRECISIONS[option]}
    return {"delegate": _ACCELERATOR.findall(option)[0]}
