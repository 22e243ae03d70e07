"""The keys and values of `benchmark_report`, which its CSV and JSON forms share."""

import re
from pathlib import PureWindowsPath
from typing import Literal, NamedTuple

from logpipe.formats.common.spreadsheet import Numbers, boolean, is_formula_error, key
from logpipe.formats.openvino.benchmark import BenchmarkApp
from logpipe.formats.openvino.console import UNNAMED
from logpipe.formats.openvino.workload import precision_label, shape_label
from logpipe.model.problems import Code

Section = Literal["options", "setup", "results"]

# Each figure under its names in Python, in C++'s CSV and in C++'s JSON, without a last "ms".
_FIGURES = {
    "read": ("readmodeltime", "readnetworktime"),
    "compile": ("compilemodeltime", "loadnetworktime", "loadmodeltime"),
    "import": ("importmodeltime", "importnetworktime"),
    "first": ("firstinferencetime",),
    "duration": ("totalexecutiontime", "executiontime"),
    "iterations": ("totalnumberofiterations", "iterationsnum"),
    "p50": ("latency", "medianlatency", "latencymedian"),
    "percentile": ("percentileboundary",),
    "mean": ("avglatency", "averagelatency", "latencyavg"),
    "min": ("minlatency", "latencymin"),
    "max": ("maxlatency", "latencymax"),
    "throughput": ("throughput",),
}
_FIGURE_OF = {name: figure for figure, names in _FIGURES.items() for name in names}
_PERCENTILE = re.compile(r"latency([0-9]{1,3})percentile")
_MODEL_FILE = re.compile(r".+\.(?:xml|onnx|blob|pb|tflite|pdmodel)", re.IGNORECASE)
_REPORT_TYPE = re.compile(r"(?:no|average|detailed)_counters")
_PROFILING = ("pc", "pcsort", "perfcounts")


class SummaryEntry(NamedTuple):
    section: Section
    name: str
    value: str
    line: int


class ReportSummary(NamedTuple):
    benchmark: BenchmarkApp
    report_type: str  # which counter report was written with it


def summarise(path: str, line: int, entries: list[SummaryEntry]) -> ReportSummary | None:
    """Read the summary, or return None if only the headings were benchmark_app's."""
    benchmark = BenchmarkApp(line, path)
    sections: dict[Section, dict[str, str]] = {"options": {}, "setup": {}, "results": {}}
    results = []
    for entry in entries:
        name = key(entry.name)
        if is_formula_error(entry.name):
            name = _lost_option(entry.value)
            message = (
                f"a spreadsheet wrote {entry.name[:20]} in place of options such as -nthreads, so "
                "labels may be missing. Ingest the report as benchmark_app wrote it."
            )
            benchmark.note(Code.BAD_VALUES, message, entry.line or None)
        sections[entry.section].setdefault(name, entry.value)
        if entry.section == "results" and name == "error":
            benchmark.error = entry.line or None, entry.value
        elif entry.section == "results" and (figure := _figure(name.removesuffix("ms"))):
            results.append((figure, entry))

    numbers = Numbers(path, ((entry.line, entry.value) for _, entry in results))
    figures = benchmark.figures
    for figure, entry in results:
        if (value := numbers.read(entry.value, entry.line)) is not None and value >= 0:
            figures.setdefault(figure, value)
        else:
            message = f"{entry.name} is {entry.value[:40]!r}, not a number, and was left out."
            benchmark.note(Code.BAD_VALUES, message, entry.line or None)
    # C++'s JSON calls it the median whichever percentile it is.
    percentile = figures.pop("percentile", 50)
    if "p50" in figures:
        figures[f"p{percentile:.0f}"] = figures.pop("p50")

    if any(entry.name == "group" and not entry.line for entry in entries):  # JSON has no lines
        for figure in ("mean", "min", "max"):
            figures.pop(figure, None)
        message = (
            "with -pcseq, the JSON report overwrites the average, minimum and maximum with the "
            "last shape group's, so they were left out. Record without -json_stats."
        )
        benchmark.note(Code.LOST_AT_SOURCE, message)

    compiled_only = _first(sections["options"], "niter", "numberiterations") == "0"
    benchmark.unfinished = not (compiled_only or "throughput" in sections["results"])
    benchmark.labels = _labels(sections["options"], sections["setup"])
    if not (benchmark.labels["model"] or figures.keys() & {"read", "duration", "iterations"}):
        return None
    return ReportSummary(benchmark, sections["options"].get("reporttype", ""))


def _lost_option(value: str) -> str:
    """Name the option that a value belongs to, where the value alone shows that."""
    if _MODEL_FILE.fullmatch(value):
        return "m"
    if _REPORT_TYPE.fullmatch(value):
        return "reporttype"
    return "shape" if shape_label(value) else "lost"


def _first(section: dict[str, str], *names: str) -> str:
    return next((section[name] for name in names if name in section), "").removesuffix(".0")


def _figure(name: str) -> str | None:
    percentile = _PERCENTILE.fullmatch(name)
    return f"p{int(percentile[1])}" if percentile else _FIGURE_OF.get(name)


def _labels(options: dict[str, str], setup: dict[str, str]) -> dict[str, str]:
    topology = _first(setup, "topology")
    labels = {
        "model": PureWindowsPath(_first(options, "m", "pathtomodel")).stem
        or ("" if UNNAMED.fullmatch(topology) else topology),
        "delegate": (_first(options, "d") or _first(setup, "targetdevice")).lower(),
        "threads": _first(options, "nthreads", "numberthreads"),
        "batch": _first(setup, "batchsize"),
        "shape": shape_label(_first(options, "datashape", "shape")),
        "precision": precision_label(_first(options, "inferprecision")),
        "api": _first(setup, "api").lower(),
    }
    if labels["api"] == "async":
        labels["requests"] = _first(setup, "numberofparallelinferrequests", "nireq")
    if options and setup:
        asked = any(boolean(options.get(flag, "false")) is not False for flag in _PROFILING)
        counted = options.get("reporttype", "no_counters") != "no_counters"
        if asked or counted or "lost" not in options:
            labels["profiled"] = "true" if asked or counted else "false"
    return labels
