"""The forms of llama-bench's output, each read into records with the field names of its JSON."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from logpipe.formats.common.lines import Line
from logpipe.formats.common.spreadsheet import Numbers, header_delimiter, read_tables, split_rows

_OBJECT = re.compile(r'\{(?=[^{}]*"(?:build_commit|avg_ns)")')
_RATE = re.compile(r"(\d{1,9}[.,]\d+)[^\d.,]{1,8}(\d{1,9}[.,]\d+)")  # code pages spoil the ±
_BUILD = re.compile(r"build: ([0-9a-f]{7,40}) \(")
_COLUMNS = {"model": "model_type", "backend": "backends", "threads": "n_threads"}
_COLUMNS |= {"ngl": "n_gpu_layers", "fa": "flash_attn", "mmap": "use_mmap", "sm": "split_mode"}
_REQUIRED = ("avgts", "stddevts", "ngen")
_NUMBERS = ("avg_ns", "stddev_ns", "avg_ts", "stddev_ts")


class BenchRecord(NamedTuple):
    line: int
    fields: dict[str, Any] | None  # None where a test's record could not be read


def from_json(lines: Sequence[Line]) -> Iterator[BenchRecord]:
    """Read JSON and JSON lines. Each object is decoded alone, so a cut file keeps the others."""
    # With -oe md, a row of the table can follow on the same line.
    texts = [
        each.text.partition("|")[0] if each.text.endswith("|") else each.text for each in lines
    ]
    text = "\n".join(texts)
    ends = list(accumulate(len(each) + 1 for each in texts))
    for start in _OBJECT.finditer(text):
        number = lines[bisect_right(ends, start.start())].number
        try:
            yield BenchRecord(number, json.JSONDecoder().raw_decode(text, start.start())[0])
        except (ValueError, RecursionError):
            yield BenchRecord(number, None)


def from_csv(lines: Sequence[Line], path: str) -> Iterator[BenchRecord]:
    lines = [line for line in lines if not line.text.startswith(("|", "{"))]
    headers = [line for line in lines if header_delimiter(line.text, _REQUIRED)]
    for header, table in zip(headers, read_tables(lines, _REQUIRED), strict=True):
        names = [name.lower() for name in next(split_rows([header], table.delimiter)).cells]
        rows = [(row, dict(zip(names, row.cells, strict=False))) for row in table.rows]
        rows = [(row, cells) for row, cells in rows if len(cells) > len(names) // 4]
        cells_of_numbers = (
            (row.line, cells.get(key, "")) for row, cells in rows for key in _NUMBERS
        )
        numbers = Numbers(path, cells_of_numbers)
        for row, cells in rows:
            fits = len(row.cells) == len(names) and (row.whole or names[-1] == "stddev_ts")
            read = {key: numbers.read(cells.get(key, ""), row.line) for key in _NUMBERS}
            yield BenchRecord(row.line, cells | read if fits else None)


def from_markdown(lines: Sequence[Line]) -> list[BenchRecord]:
    records: list[BenchRecord] = []
    names: list[str] = []
    first = 0
    for line in lines:
        cells = [cell.strip() for cell in line.text.removesuffix("|").split("|")[1:]]
        if "t/s" in cells and "test" in cells:
            names, first = [_COLUMNS.get(cell, cell) for cell in cells], len(records)
        elif build := _BUILD.match(line.text):
            for record in records[first:]:
                (record.fields or {})["build_commit"] = build[1]
            names = []
        elif names and len(cells) > 1 and cells[0].strip("-: "):
            fields: dict[str, Any] = dict(zip(names, cells, strict=False))
            if len(cells) == len(names) and (rate := _RATE.fullmatch(fields.pop("t/s"))):
                mean, deviation = (float(each.replace(",", ".")) for each in rate.groups())
                records.append(
                    BenchRecord(line.number, fields | {"avg_ts": mean, "stddev_ts": deviation})
                )
            else:
                records.append(BenchRecord(line.number, None))
    return records
