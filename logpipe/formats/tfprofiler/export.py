"""`model_report.csv`, or several of them joined into one file."""

from logpipe.formats.api import ParseContext
from logpipe.formats.common.learnt_prefixes import Landmarks
from logpipe.formats.common.lines import read_lines
from logpipe.formats.common.spreadsheet import CsvRow, CsvTable, Numbers, boolean, key, read_tables
from logpipe.formats.tfprofiler.results import DELEGATES, Figures, add_run, whole_number
from logpipe.model.problems import Code, InputRejected, Problem

MARKERS = ("model init time",)
# A prefix ends with a blank; anything else before the heading is a column that was moved.
_LANDMARKS = Landmarks("Model type", lead=r".*[,;\t|\"]$", others="(?i:model init time)")

_FIGURES = (  # in the order of `Figures`
    "FPS",
    "Max memory",
    "Min memory",
    "Model Init time (ms)",
    "Mean time (ms)",
    "Std time (ms)",
    "99th Percentile",
    "Min time",
    "Max time",
    "Total runs",
    "Warmup runs",
)
_NUMBERS = {key(heading): heading for heading in ("Threads", *_FIGURES)}
_TEXTS = {key(each): each for each in ("Model type", "Input size", "Type", "Device", "XNNPACK")}
_COLUMNS = _TEXTS | _NUMBERS  # every row fills these; only `Exception` may be empty


def read(context: ParseContext) -> None:
    file = context.files[0]
    tables = read_tables(read_lines(file, _LANDMARKS), ("modelinittimems", "meantimems"))
    reports = [_usable_rows(context, table) for table in tables]
    rows = [row for report in reports for row in report]
    numbers = Numbers(file.path, ((line, row[each]) for line, row in rows for each in _NUMBERS))
    for place, report in enumerate(reports, 1):
        for line, row in report:
            _add_row(context, line, row, numbers, place if len(reports) > 1 else None)


def _usable_rows(context: ParseContext, table: CsvTable) -> list[tuple[int, dict[str, str]]]:
    if not table.rows:
        message = "a TFProfiler header with no row below it. Export the report again."
        context.note(Problem(Code.EMPTY_TRACE, message, line=table.line))
        return []
    if missing := [heading for column, heading in _COLUMNS.items() if column not in table.columns]:
        message = f"a TFProfiler report without {', '.join(missing)}. {Code.DAMAGED.remedy}"
        raise InputRejected(Code.DAMAGED, message, line=table.line)
    width = max(map(table.columns.index, _COLUMNS)) + 1
    usable = []
    for row in table.rows:
        cells = table.named(row)
        if not row.whole and len(row.cells) <= width:
            message = "the report stops within this row, which was left out. Copy the whole file."
            context.note(Problem(Code.CUT_SHORT, message, line=row.line))
        elif _fits(row, table, width) and key(cells["device"]) in DELEGATES:
            usable.append((row.line, cells))
            if not row.whole and "\n" in row.cells[-1]:
                message = "the report stops within this row's message. Copy the whole file."
                context.note(Problem(Code.CUT_SHORT, message, line=row.line))
        elif any(row.cells[1:]):
            message = "rows that do not fit TFProfiler's header were left out."
            context.note(Problem(Code.BAD_LINES, message, line=row.line))
        else:
            message = "text among TFProfiler's rows was passed over."
            context.note(Problem(Code.IGNORED, message, line=row.line))
    return usable


def _fits(row: CsvRow, table: CsvTable, width: int) -> bool:
    """A lost or an added delimiter would put numbers under the wrong headings."""
    return len(row.cells) >= width and not any(row.cells[len(table.columns) :])


def _add_row(
    context: ParseContext, line: int, row: dict[str, str], numbers: Numbers, report: int | None
) -> None:
    values = {column: numbers.read(row[column], line) for column in _NUMBERS}
    threads, *figures = values.values()
    model, size = row["modeltype"].lower(), row["inputsize"].lower()
    xnnpack = boolean(row["xnnpack"])
    labels = {
        "model": model,
        "delegate": key(row["device"]),
        "threads": whole_number(threads),
        "xnnpack": None if xnnpack is None else str(xnnpack).lower(),
        "input_size": None if size.startswith("-") else size,
        "precision": key(row["type"]),
        # Every user model is called custom, so joined exports must not pass for repeats.
        "report": str(report) if report and model.startswith("custom") else None,
    }
    run = add_run(context, line, labels, Figures(*figures), row.get("exception", ""))
    if xnnpack is None:
        message = f"XNNPACK is {row['xnnpack'][:40]!r}, not true or false, so it gave no label."
        run.note(Code.BAD_VALUES, message, line=line)
    for column, value in values.items():
        if value is None and row[column].lower() != "nan":
            message = f"{_NUMBERS[column]} is {row[column][:40]!r}, not a number, and was left out."
            run.note(Code.BAD_VALUES, message, line=line)
