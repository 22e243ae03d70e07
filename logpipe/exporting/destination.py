"""Where an export goes. It never replaces a file that another program wrote."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import duckdb

from logpipe.errors import DISK_FULL, LogpipeError, UsageError
from logpipe.files import cannot_write
from logpipe.store.database import Database
from logpipe.text import sql_literal, storable

MEMORY_LIMIT = "400MB"
_DISK_FULL = re.compile(f"{DISK_FULL}|max_temp_directory_size")


def resolve(out: Path, database: Database) -> Path:
    """Find the real path of OUT, which must be in a folder that exists."""
    if str(out) == "-":
        raise UsageError("export does not write to standard output. Give OUT a name.")
    target = Path(os.path.realpath(out))
    stored = os.path.realpath(database.path)
    if str(target) in (stored, f"{stored}.wal"):
        raise LogpipeError(f"{out} belongs to the database, and was left untouched. Rename OUT.")
    if not target.parent.is_dir():
        raise LogpipeError(
            f"cannot write {out}: there is no folder {target.parent}. Make it first."
        )
    return target


def check_replaceable(path: Path, is_ours: Callable[[BinaryIO], bool]) -> None:
    """Raise unless `path` is absent, an earlier export, or empty, as `mktemp` makes it."""
    if not os.path.lexists(path):
        return
    if path.is_file() and not path.is_symlink():
        with path.open("rb") as stream:
            if not path.stat().st_size or is_ours(stream):
                return
    raise LogpipeError(
        f"{path} was not written by this export, and was left untouched. "
        "Move it away, or give OUT another name."
    )


@contextmanager
def spilling_to(folder: Path, database: Database) -> Iterator[None]:
    """Bound the memory of queries, and let them keep the rest in `folder`."""
    if storable(str(folder)) != str(folder):
        raise LogpipeError(
            f"DuckDB cannot write in {storable(str(folder))}, as the name is not UTF-8. "
            "Choose another folder."
        )
    with tempfile.TemporaryDirectory(
        prefix=".logpipe-export-", dir=folder, ignore_cleanup_errors=True
    ) as scratch:
        database.execute(f"SET memory_limit = '{MEMORY_LIMIT}'")
        database.execute(f"SET temp_directory = {sql_literal(os.path.join(scratch, 'spill'))}")
        yield


@contextmanager
def naming_errors(out: Path) -> Iterator[None]:
    """Report a failed write as OUT's. Left alone, it would be reported as the database's."""
    try:
        yield
    except (OSError, duckdb.Error, LogpipeError) as error:
        if full := _DISK_FULL.search(str(error)):
            raise LogpipeError(
                f"cannot write {out}: it does not fit on the disk ({full[0]}). "
                "Free some space, or export fewer runs with --where."
            ) from error
        if isinstance(error, duckdb.OutOfMemoryException):
            raise LogpipeError(
                f"cannot write {out}: it needs more than an export's {MEMORY_LIMIT} of memory, as "
                "very many long names can. Export fewer runs with --where."
            ) from error
        if isinstance(error, OSError):
            raise cannot_write(out, error) from error
        raise
