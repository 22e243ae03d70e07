"""The app's SQLite database, which holds the reports that its user saved."""

import itertools
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path, PureWindowsPath
from typing import Any

from logpipe.formats import limits
from logpipe.formats.api import Claim, File, ParseContext
from logpipe.formats.tfprofiler.results import DELEGATES, Figures, add_run, whole_number
from logpipe.model.problems import Code, InputRejected, Problem

WAL = "-wal"
_SQLITE = b"SQLite format 3\0"
_WAL_MAGIC = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
MAGIC = (_SQLITE, *_WAL_MAGIC)

_WAL_HEADER, _FRAME_HEADER = 32, 24
_SCHEMA_WITHIN = 8 << 20  # bytes; the app makes its tables first
_MOST_STEPS = 200_000_000  # of SQLite's virtual machine: far more than the most runs need
_FIGURES = (  # in the order of `Figures`
    "fps",
    "memory_usage_max",
    "memory_usage_min",
    "model_init_time",
    "mean_time",
    "std_time",
    "percentile_time",
    "min_time",
    "max_time",
    "interference_runs",
    "warmup_runs",
)
_TABLES = {  # the columns that each must have, its key first
    "models": ("id_model", "title", "model_type", "input_width", "input_height"),
    "model_reports": ("id_model_report", "model_id", "created_at"),
    "delegate_reports": (
        *("id_report_delegate", "model_report_id", "exception", "device", "threads", "xnnpack"),
        *_FIGURES,
    ),
}
# Named as in the CSV. The other codes are the user's own models.
_BUILT_IN_MODELS = {
    0: "blazeface",
    1: "mobilenetv1",
    2: "mobilenetv2",
    3: "landmarks468",
    4: "yolov4",
    7: "text_classify",
}

_Row = dict[str, Any]


def claim(files: Sequence[File]) -> Iterator[Claim]:
    """Claim each SQLite file with its write-ahead log. Only reading tells whose it is."""
    logs = {file.name: file for file in files if file.name.endswith(WAL)}
    for file in files:
        if file.head.startswith(_SQLITE) and file.name not in logs:
            log = logs.pop(file.name + WAL, None)
            yield Claim([file, log] if log else [file])
    yield from (Claim([log]) for log in logs.values() if log.head.startswith(_WAL_MAGIC))


def read(context: ParseContext) -> None:
    main = context.files[0]
    named = "tfprofiler" in main.name.lower()
    if not named and not any(
        b"interference_runs" in file.read(0, _SCHEMA_WITHIN) for file in context.files
    ):
        return
    if main.name.endswith(WAL):
        message = f"a write-ahead log alone. Give {main.name.removesuffix(WAL)} with it."
        context.note(Problem(Code.MISSING_FILE, message))
        return
    try:
        tables = _read_copy(context)
    except (sqlite3.Error, UnicodeDecodeError) as error:  # the second: in SQLite's own message
        message = f"SQLite cannot read it ({error}). {Code.DAMAGED.remedy}"
        raise InputRejected(Code.DAMAGED, message) from None
    if tables:
        for row in tables["delegate_reports"].values():
            report = tables["model_reports"].get(row["model_report_id"], {})
            _add_row(context, row, report, tables["models"].get(report.get("model_id"), {}))
        if not tables["delegate_reports"]:
            message = "TFProfiler's database holds no report. It keeps only those that were saved."
            context.note(Problem(Code.EMPTY_TRACE, message))


def _read_copy(context: ParseContext) -> dict[str, dict[Any, _Row]] | None:
    """Read the tables of a copy, by key, because opening a database can rewrite it."""
    with tempfile.TemporaryDirectory(prefix="logpipe-") as folder:
        for file, name in zip(context.files, ("copy", "copy" + WAL), strict=False):
            limits.WHOLE_FILE_BYTES.check(file.size, file.path)
            with file.open() as source, Path(folder, name).open("wb") as copy:
                shutil.copyfileobj(source, copy)
        with closing(sqlite3.connect(Path(folder, "copy"))) as database:
            _restrain(database)
            _check_log(context, database)
            schema = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
            if "delegate_reports" not in schema:
                return None
            tables = {name: _table(database, name) for name in _TABLES}
            [verdict] = database.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(verdict.splitlines()[-1])
            return tables


def _restrain(database: sqlite3.Connection) -> None:
    """A file's schema is code that SQLite runs, so bound what it can do."""
    rounds = itertools.count()
    database.set_progress_handler(lambda: next(rounds) * 10_000 > _MOST_STEPS, 10_000)
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1 << 20)
    database.text_factory = lambda data: data.decode("utf-8", "replace")
    database.execute("PRAGMA trusted_schema = OFF")
    database.execute("PRAGMA synchronous = OFF")


def _check_log(context: ParseContext, database: sqlite3.Connection) -> None:
    """SQLite says nothing when a write-ahead log is absent or spoilt: reports just vanish."""
    main, *logs = context.files
    _, frames, _ = database.execute("PRAGMA wal_checkpoint").fetchone()
    if not logs and frames >= 0:  # it is -1 for a database that uses no such log
        message = f"{main.name}{WAL} is not beside it, so the latest reports may be missing."
        context.note(Problem(Code.MISSING_FILE, f"{message} Copy both files from the phone."))
    elif logs and logs[0].size:
        [page] = database.execute("PRAGMA page_size").fetchone()
        start = _WAL_HEADER + max(frames, 0) * (_FRAME_HEADER + page)
        header, unused = logs[0].read(0, _WAL_HEADER), logs[0].read(start, start + _FRAME_HEADER)
        # Frames left over from before the last checkpoint carry another salt, and are no loss.
        stale = frames > 0 and len(unused) == _FRAME_HEADER and unused[8:16] != header[16:24]
        if logs[0].size != start and not stale:
            message = "it is cut or spoilt, so the latest reports may be missing. Copy it again."
            context.note(Problem(Code.CUT_SHORT, message, logs[0].path))


def _table(database: sqlite3.Connection, name: str) -> dict[Any, _Row]:
    # Views and virtual tables have no pages of their own; computed columns count as hidden.
    stored = "SELECT 1 FROM sqlite_master WHERE name = ? AND type = 'table' AND rootpage > 0"
    columns = []
    if database.execute(stored, (name,)).fetchone():
        plain = "SELECT name FROM pragma_table_xinfo(?) WHERE NOT hidden"
        columns = [column for (column,) in database.execute(plain, (name,))]
    if missing := [column for column in _TABLES[name] if column not in columns]:
        message = (
            f"it has no table {name} with a column {missing[0]}, as TFProfiler has from 0.92 on. "
            "Use the app's Export CSV instead."
        )
        raise InputRejected(Code.DAMAGED, message)
    optional = {"model_format", "quantized", "imageBatchCount"}.intersection(columns)
    wanted = [*_TABLES[name], *optional]
    cursor = database.execute(f"SELECT {', '.join(wanted)} FROM {name} ORDER BY 1")
    rows = cursor.fetchmany(limits.RUNS.most + 1)
    limits.RUNS.check(len(rows))
    return {row[0]: dict(zip(wanted, row, strict=True)) for row in rows}


def _add_row(context: ParseContext, row: _Row, report: _Row, model: _Row) -> None:
    """`report` and `model` are empty if the user has deleted them."""
    if not (delegate := dict(enumerate(DELEGATES)).get(row["device"])):
        context.note(Problem(Code.BAD_LINES, "rows with an unknown device code were left out."))
        return
    name = _BUILT_IN_MODELS.get(model.get("model_type", -1))
    name = name or PureWindowsPath(str(model.get("title") or "")).stem
    size = [whole_number(_number(model.get(side))) for side in ("input_width", "input_height")]
    precision: Any = model.get("model_format", model.get("quantized"))
    labels = {
        "model": name,
        "delegate": delegate,
        "threads": whole_number(_number(row["threads"])),
        "xnnpack": "true" if row["xnnpack"] else "false",
        "input_size": "{}x{}".format(*size) if all(size) else None,
        "precision": {0: "floating", 1: "quantized"}.get(precision),
        "batch": whole_number(_number(row.get("imageBatchCount"))),
        "report": None if name else str(row["model_report_id"]),  # keeps unknown models apart
    }
    figures = Figures(*(_number(row[column]) for column in _FIGURES))
    run = add_run(context, None, labels, figures, str(row["exception"] or ""))
    if None in figures:
        run.note(Code.BAD_VALUES, f"{_FIGURES[figures.index(None)]} is not a number.")
    if (created := _number(report.get("created_at"))) and 0 < created < 1e14:
        run.recorded_at = datetime(1970, 1, 1) + timedelta(milliseconds=created)


def _number(value: object) -> float | None:
    """SQLite lets any column hold anything."""
    return float(value) if isinstance(value, int | float) and abs(value) < 1e15 else None
