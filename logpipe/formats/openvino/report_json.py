"""The JSON reports of `-json_stats`. Python writes their numbers as strings, C++ as numbers."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from logpipe.formats import limits
from logpipe.formats.common.lines import Line
from logpipe.formats.common.spreadsheet import Numbers
from logpipe.formats.openvino.layers import STATUSES, CounterRow, LayerTable
from logpipe.formats.openvino.summary import ReportSummary, Section, SummaryEntry, summarise
from logpipe.model.problems import Code, InputRejected
from logpipe.text import storable

_SECTIONS: dict[str, Section] = {
    "cmd_options": "options",
    "configuration_setup": "setup",
    "execution_results": "results",
}
KEYS = ("cmd_options", "configuration_setup", "avg_performance", "detailed_performance")
_FIRST_LAYER_ONLY = (
    "Python's average JSON report holds only the first layer, so no layer time was stored. "
    "Record with -report_type detailed_counters, or without -json_stats."
)


def documents(path: str, lines: Sequence[Line]) -> Iterator[dict[str, Any]]:
    """Yield each object that starts a line, skipping any other text."""
    text = "\n" + "\n".join(line.text for line in lines)
    # Floats have no limit on digits, where integers have.
    decoder = json.JSONDecoder(parse_int=float, strict=False)
    start = text.find("\n{")
    while start >= 0:
        try:
            document, end = decoder.raw_decode(text, start + 1)
        except json.JSONDecodeError as error:
            message = f"its JSON is cut or damaged ({error.msg}). {Code.DAMAGED.remedy}"
            raise InputRejected(
                Code.DAMAGED, message, path, lines[error.lineno - 2].number
            ) from None
        except RecursionError:
            limits.JSON_DEPTH.check(limits.JSON_DEPTH.most + 1, path)
            raise
        limits.JSON_DEPTH.check(_depth(document), path)
        yield document
        start = text.find("\n{", end)


def read_summary(path: str, document: dict[str, Any]) -> ReportSummary | None:
    entries = [
        SummaryEntry(section, storable(name), _text(value), 0)
        for heading, section in _SECTIONS.items()
        for name, value in _object(document.get(heading)).items()
    ]
    return summarise(path, 0, entries)


def read_layer_tables(path: str, document: dict[str, Any]) -> list[LayerTable]:
    average = document.get("avg_performance")
    found = _array(document.get("detailed_performance", average)) or [average]
    tables = [_table(path, each) for each in found if isinstance(each, dict)]
    for table in tables:
        table.by_time |= "sort" in _text(document.get("report_type"))
        if average and table.python and len(table.rows) == 1:
            table.ruined = _FIRST_LAYER_ONLY
    return tables


def _table(path: str, found: dict[str, Any]) -> LayerTable:
    numbers = Numbers(path, [(0, "0.5")])  # JSON never has a decimal comma

    def milliseconds(value: object) -> float | None:
        number = numbers.read(_text(value), 0)
        return number if number is not None and number >= 0 else None

    total = found.get("total_real_time")
    table = LayerTable(path, None, closed=total is not None, total_ms=milliseconds(total))
    for node in map(_object, _array(found.get("nodes"))):
        table.python |= isinstance(node.get("real_time"), str)
        table.by_time |= "%" in node
        name, status, op_type, kernel = (
            _text(node.get(field)) for field in ("name", "status", "node_type", "exec_type")
        )
        status = status.removeprefix("Status.")
        real_ms, cpu_ms = milliseconds(node.get("real_time")), milliseconds(node.get("cpu_time"))
        if status in STATUSES and real_ms is not None:
            table.rows.append(CounterRow(name, status, op_type, kernel, real_ms, cpu_ms))
        else:
            table.bad_lines.append(None)
    return table


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [inner for each in level for inner in _array(each) or _object(each).values()]
    return depth


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _array(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _text(value: object) -> str:
    return "" if value is None else storable(str(value)).strip()
