"""The public views as a folder of Parquet files."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

import polars as pl

from logpipe.defaults import PathLike
from logpipe.errors import LogpipeError
from logpipe.exporting import destination
from logpipe.files import replacing
from logpipe.store import schema
from logpipe.store.database import Database, open_read_only
from logpipe.store.selection import Where, selected
from logpipe.text import sql_literal

_MARK = "logpipe_view"  # a key in each file's metadata, by which a later export knows it


def export(out: Path, *, db: PathLike | None, where: Where | None) -> dict[str, int]:
    """Write `out/<view>.parquet` for each view, and return how many rows each has."""
    with open_read_only(db) as database, destination.naming_errors(out):
        runs = selected(database, where)
        folder = destination.resolve(out, database)
        if folder.exists() and not folder.is_dir():
            raise LogpipeError(f"{out} is a file, and was left untouched. Give OUT a folder.")
        files = {view: folder / f"{view}.parquet" for view in sorted(schema.public_views())}
        for file in files.values():
            destination.check_replaceable(file, _is_ours)
        is_new = not folder.exists()
        folder.mkdir(exist_ok=True)
        try:
            return _write(database, runs, folder, files)
        except BaseException:
            if is_new:
                with suppress(OSError):
                    folder.rmdir()
            raise


def _write(database: Database, runs: str, folder: Path, files: dict[str, Path]) -> dict[str, int]:
    # The files are replaced only once all are written, so a failure leaves no mix of old and new.
    with destination.spilling_to(folder, database), ExitStack() as stack:
        drafts = {view: stack.enter_context(replacing(file)) for view, file in files.items()}
        return {
            view: database.value(
                f"COPY ({_rows_of(database, view, runs)}) TO {sql_literal(str(draft))} "
                f"(FORMAT parquet, COMPRESSION zstd, KV_METADATA {{{_MARK}: '{view}'}})"
            )
            for view, draft in drafts.items()
        }


def _rows_of(database: Database, view: str, runs: str) -> str:
    """Select the view's rows for some runs."""
    columns = database.connection.table(view).columns
    if "run" not in columns:
        # Its first column is a label of the runs: the build, or the model.
        kept = f" SEMI JOIN (FROM runs WHERE {runs}) USING ({columns[0]})"
        return f"FROM {view}{'' if runs == 'true' else kept}"
    return f"FROM {view} WHERE {runs}"


def _is_ours(stream: BinaryIO) -> bool:
    try:
        return _MARK in pl.read_parquet_metadata(stream)
    except pl.exceptions.PolarsError:
        return False
