"""What one execution of benchmark_app gives, on the console or in reports, and that as a run."""

from dataclasses import dataclass, field

from logpipe.formats.api import ParseContext
from logpipe.formats.gna.counters import MICROSECONDS_SINCE, Counters, Scale, Version
from logpipe.formats.openvino import layers
from logpipe.formats.openvino.layers import LayerTable
from logpipe.model.problems import Code, Problem
from logpipe.model.runs import Run
from logpipe.model.series import Series


@dataclass
class BenchmarkApp:
    line: int
    path: str | None = None
    version: Version | None = None
    labels: dict[str, str] = field(default_factory=dict)
    # In ms: read, compile, import, first, duration, mean, min, max, and a percentile such as p50.
    # Also iterations and throughput.
    figures: dict[str, float] = field(default_factory=dict)
    tables: list[LayerTable] = field(default_factory=list)
    unfinished: bool = False  # it should end with its throughput, and does not
    error: tuple[int | None, str] | None = None
    problems: list[Problem] = field(default_factory=list)

    def note(self, code: Code, message: str, line: int | None = None) -> None:
        self.problems.append(Problem(code, message, self.path, line))


def label_unlike_tables(benchmarks: list[BenchmarkApp]) -> None:
    """Number pasted tables that differ in layers or kernels, so that they are not repeats."""
    pasted = [each for each in benchmarks if each.tables and not each.labels.get("delegate")]
    kinds = [frozenset((row.name, row.kernel) for row in each.tables[0].rows) for each in pasted]
    numbers = {kind: number for number, kind in enumerate(dict.fromkeys(kinds), 1)}
    if len(numbers) > 1:
        for benchmark, kind in zip(pasted, kinds, strict=True):
            benchmark.labels["table"] = str(numbers[kind])


def add_run(context: ParseContext, source: str, benchmark: BenchmarkApp) -> Run:
    run = context.new_run(source, benchmark.line)
    run.labels = {key: value for key, value in benchmark.labels.items() if value not in ("", "0")}
    run.problems += benchmark.problems
    figures = benchmark.figures
    if benchmark.error and "throughput" not in figures:
        run.fail(benchmark.error[1], line=benchmark.error[0])
    elif benchmark.unfinished:
        message = "benchmark_app's output stops before its throughput. Copy the whole file."
        run.cut_short(message, path=benchmark.path)
    _add_results(run, figures)

    tables = layers.trusted(run, benchmark.tables)
    typical_ms = figures.get("mean") or figures.get("p50")
    layers.add_layers(run, tables, typical_ms)
    if pair := layers.gna_counters(tables):
        scale = _gna_scale(benchmark.version, pair[0], figures.get("max") or typical_ms)
        Counters(context, run, scale, "last inference").add("GNA", 0, *pair, line=None)
    return run


def _add_results(run: Run, figures: dict[str, float]) -> None:
    run.duration_ms = figures.get("duration")
    summary = {each: figures.get(each) for each in ("mean", "min", "max", "p50", "p90", "p99")}
    if "iterations" in figures or any(summary.values()):
        latency = run.add(Series("path", "inference", "latency", "ms"))
        latency.n = int(figures["iterations"]) if "iterations" in figures else None
        for name, value in summary.items():
            setattr(latency, name, value)
    for name, value in figures.items():
        if name.startswith("p") and name not in summary:
            run.add(Series("path", "inference", f"latency_{name}", "ms").once(value))
    if "first" in figures:
        run.add(Series("path", "inference", "first", "ms").once(figures["first"]))
    if "throughput" in figures:
        run.add(Series("model", "inference", "throughput", "1/s", mean=figures["throughput"]))

    steps = {step: figures[step] for step in ("read", "compile", "import") if step in figures}
    for step, value in steps.items():
        run.add(Series("overhead", f"{step} model", "time", "ms").once(value))
    if steps.keys() - {"read"}:
        run.add(Series("path", "inference", "init", "ms").once(sum(steps.values())))


def _gna_scale(version: Version | None, total_ms: float, latency_ms: float | None) -> Scale:
    if version:
        return "time" if version >= MICROSECONDS_SINCE else "cycles"
    if not latency_ms:
        return "unknown"
    # Cycles read as microseconds are 200 or 400 times too large, so they outlast the inference.
    return "cycles" if total_ms > 2 * latency_ms else "time"
