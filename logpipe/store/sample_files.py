"""Keeps track of the Parquet files in which `ingest --samples` leaves samples.

A file is written whole before the transaction that lists it, and deleted after the one that stops
listing it. The views read only listed files, so a kill can leave spare files but no wrong rows.
"""

import glob
import os
import re
import uuid
from contextlib import suppress
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection

from logpipe.errors import LogpipeError
from logpipe.text import sql_literal

_FOLDER_PREFIX = "logpipe-samples-"
_FILE_IN_ERROR = re.compile(rf"""["'](.*?{_FOLDER_PREFIX}\w+.\w+\.parquet)""")
_ESCAPED = re.compile(r"\[([*?[])\]")  # as `glob.escape` writes it


def new_folder(connection: Connection, database: Path, parent: Path) -> Path:
    """Make this ingest's folder in `parent`. Earlier ones that were moved there are found again."""
    parent = parent.resolve()
    folder = parent / f"{_FOLDER_PREFIX}{uuid.uuid4().hex[:16]}"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        # Listed before it is made, so that the next writer can clear it up after a kill.
        row = [folder.name, str(parent), str(database.resolve())]
        connection.execute("INSERT INTO _logpipe.sample_folders VALUES (?, ?, ?)", row)
        folder.mkdir()
        present = os.listdir(parent)
    except OSError as error:
        raise LogpipeError(
            f"{parent}: cannot keep samples there ({error.strerror}). Name another folder."
        ) from error
    connection.begin()
    connection.execute(
        "UPDATE _logpipe.sample_folders SET parent = ? WHERE folder IN (SELECT unnest(?))",
        [str(parent), [name for name in present if name.startswith(_FOLDER_PREFIX)]],
    )
    show_in_views(connection)
    connection.commit()
    return folder


def show_in_views(connection: Connection) -> None:
    """Make the views read the listed files.

    They do so through a macro with a parameter, as DuckDB opens no file to define such a one. So
    views can be defined, and those without samples queried, while the files are out of reach.
    """
    listed = connection.execute(
        "SELECT parent, folder, file FROM _logpipe.sample_files "
        "JOIN _logpipe.sample_folders USING (folder) ORDER BY ALL"
    ).fetchall()
    paths = ", ".join(sql_literal(glob.escape(os.path.join(*parts))) for parts in listed)
    columns = "SELECT series_id, sample_index, time_ms, value"
    in_files = (
        f"UNION ALL {columns} FROM read_parquet([{paths}], hive_partitioning = hive) "
        "JOIN _logpipe.series USING (parquet_key)"
    )
    connection.execute(
        "CREATE OR REPLACE MACRO _logpipe.stored_samples(hive) AS TABLE "
        f"{columns} FROM _logpipe.samples {in_files if listed else ''}"
    )


def unlist_unused(connection: Connection) -> None:
    """Stop listing the files whose series have all been deleted."""
    [(count,)] = connection.execute(
        "DELETE FROM _logpipe.sample_files WHERE NOT EXISTS "
        "(FROM _logpipe.series WHERE parquet_key BETWEEN first_key AND last_key)"
    ).fetchall()
    if count:
        show_in_views(connection)


def delete_unlisted(connection: Connection, database: Path) -> None:
    """Delete the files that the database has no use for, and the folders that this empties."""
    for parent, name, owner, listed in connection.execute(
        "SELECT parent, folder, owner, list(file) FROM _logpipe.sample_folders "
        "LEFT JOIN _logpipe.sample_files USING (folder) GROUP BY ALL"
    ).fetchall():
        if owner != str(database.resolve()) and os.path.exists(owner):
            continue
        folder = Path(parent, name)
        with suppress(OSError):  # a folder that is out of reach is tried again next time
            for file in set(os.listdir(folder)).difference(listed):
                (folder / file).unlink()
            if not any(listed):
                folder.rmdir()
                connection.execute("DELETE FROM _logpipe.sample_folders WHERE folder = ?", [name])


def explain(error: Exception) -> LogpipeError | None:
    """Put an error into our words, if it is about one of these files."""
    if not (found := _FILE_IN_ERROR.search(str(error).partition("\n")[0])):
        return None
    path = _ESCAPED.sub(r"\1", found[1])
    return LogpipeError(
        f"this needs samples that `ingest --samples` left in {path}, which is missing or "
        "damaged. Put the folder back, or ingest again with --samples and its new place, or read "
        "the logs again with --force. Summaries, such as `top` shows, are intact."
    )
