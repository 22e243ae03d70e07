"""The reports in one folder: which files they are, and which of them describe one execution."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from logpipe.formats import limits
from logpipe.formats.api import Claim, File, ParseContext
from logpipe.formats.common.learnt_prefixes import Landmarks
from logpipe.formats.common.lines import Line, read_lines, split_lines
from logpipe.formats.common.spreadsheet import header_delimiter
from logpipe.formats.openvino import report_csv, report_json
from logpipe.formats.openvino.benchmark import BenchmarkApp, add_run
from logpipe.formats.openvino.layers import LayerTable
from logpipe.formats.openvino.summary import ReportSummary
from logpipe.model.problems import Code, InputRejected, Problem

MARKERS = (
    "execstatus",
    "exec status",
    "configuration setup",
    "execution results",
    *report_json.KEYS,
)

_LANDMARKS = Landmarks(
    "Command line parameters|Configuration setup|Execution results|layerName[;,]execStatus",
    lead=r".*[,;\t|\"]$",  # a prefix ends with a blank; anything else is an added column
    others=f"(?i:{'|'.join(MARKERS)})",
)
_HINTS = tuple(each.encode() for each in (*MARKERS, "command line parameters"))
_JSON_KEY = re.compile(rf'"(?:{"|".join(report_json.KEYS)})"\s*:')
_USUAL_NAME = re.compile(r"benchmark|(?:average|detailed|sorted)(?:_counters)?|report|[\W_]")
_SOURCE = "openvino-report"


@dataclass(eq=False)
class _ReportFile:
    file: File
    is_json: bool
    summaries: list[ReportSummary] = field(default_factory=list)
    tables: list[LayerTable] = field(default_factory=list)
    damage: Problem | None = None


def claim(files: Sequence[File]) -> Iterator[Claim]:
    if reports := [file for file in files if _starts_as_report(file.head)]:
        yield Claim(reports, whole_folder=len(reports) > 1)


def _starts_as_report(head: bytes) -> bool:
    lowered = head.lower()
    if not any(hint in lowered for hint in _HINTS) or b"[step " in lowered:
        return False
    lines = list(split_lines(head, landmarks=_LANDMARKS))
    return _is_json(lines) or any(
        header_delimiter(line.text, report_csv.LAYER_COLUMNS)
        or (report_csv.is_section(line.text) and _has_own_keys(lowered))
        for line in lines
    )


def _has_own_keys(lowered: bytes) -> bool:
    """Other programs print `Command line parameters` too, and must be left to their readers."""
    return any(each in lowered for each in (b"report_type", b"target device", b"time (ms)"))


def _is_json(lines: Sequence[Line]) -> bool:
    opens = any(line.text.startswith("{") for line in lines)
    return opens and any(_JSON_KEY.search(line.text) for line in lines)


def read(context: ParseContext) -> None:
    for group in _executions([_read_file(file) for file in context.files]):
        _add_runs(context, group)


def _read_file(file: File) -> _ReportFile:
    limits.WHOLE_FILE_BYTES.check(file.size, file.path)
    lines = list(read_lines(file, _LANDMARKS))
    report = _ReportFile(file, _is_json(lines))
    if not report.is_json:
        report.summaries = report_csv.read_summaries(file.path, lines)
        report.tables = report_csv.read_layer_tables(file.path, lines)
        return report
    try:
        for document in report_json.documents(file.path, lines):
            report.summaries += filter(None, [report_json.read_summary(file.path, document)])
            report.tables += report_json.read_layer_tables(file.path, document)
    except InputRejected as rejected:
        if rejected.problem.code is not Code.DAMAGED:
            raise
        report.damage = rejected.problem
    return report


def _executions(reports: list[_ReportFile]) -> list[list[_ReportFile]]:
    """One execution writes one summary, and CSV or JSON but never both.

    Several summaries mean that someone renamed files, so what they added to the names ties them.
    """
    groups = defaultdict(list)
    for is_json in (False, True):
        alike = [report for report in reports if report.is_json == is_json]
        renamed = sum(len(report.summaries) for report in alike) > 1
        for report in alike:
            tag = _USUAL_NAME.sub("", report.file.name.lower()) if renamed else ""
            groups[is_json, tag].append(report)
    return list(groups.values())


def _add_runs(context: ParseContext, reports: list[_ReportFile]) -> None:
    summaries = [summary for report in reports for summary in report.summaries]
    asked = summaries[0].report_type if len(summaries) == 1 else ""
    # Best first: a sorted report has one request only, and Python's loses whole seconds.
    counters = sorted(
        (report for report in reports if any(table.rows for table in report.tables)),
        key=lambda report: (report.tables[0].by_time, asked not in report.file.name),
    )
    benchmarks = [summary.benchmark for summary in summaries]
    for place, report in enumerate(counters):
        left_over = asked == "no_counters" and not report.tables[0].by_time  # by an earlier run
        if place == 0 and len(summaries) == 1 and not left_over:
            benchmarks[0].tables = report.tables
        elif report.tables[0].by_time and not counters[0].tables[0].by_time:
            message = f"it repeats {counters[0].file.name} in another order, and was passed over."
            context.note(Problem(Code.IGNORED, message, report.file.path))
        else:
            alone = BenchmarkApp(report.tables[0].line or 0, report.file.path, tables=report.tables)
            alone.labels["profiled"] = "true"
            if summaries:
                message = (
                    "it does not belong to one summary in its folder, and is a run of its own. "
                    "Give each run its own -report_folder."
                )
                alone.note(Code.MIXED_RUNS, message)
            benchmarks.append(alone)
    runs = [add_run(context, _SOURCE, benchmark) for benchmark in benchmarks]

    for report in reports:
        if report.damage:
            problem = report.damage
        elif report.tables and report not in counters:
            message = f"its table of layers has no row that can be read. {Code.DAMAGED.remedy}"
            problem = Problem(Code.DAMAGED, message, report.file.path, report.tables[0].line)
        else:
            continue
        if runs:
            runs[0].cut_short(problem.message, path=problem.path, line=problem.line)
        else:
            context.note(problem)
