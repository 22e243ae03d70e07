"""Where an export goes: written aside and moved in whole, and never over a stranger's file."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import duckdb

from logpipe.errors import DISK_FULL, LogpipeError, UsageError
from logpipe.store.database import Database
from logpipe.store.selection import literal
from logpipe.text import storable

MEMORY_LIMIT = "400MB"
_DISK_FULL = re.compile(f"{DISK_FULL}|max_temp_directory_size")


def located(out: Path, database: Database) -> Path:
    """The real path of OUT, in a folder that exists."""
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
    """Only an earlier export may be replaced, or an empty file, as `mktemp` makes."""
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
def drafts(folder: Path, database: Database) -> Iterator[Path]:
    """A folder inside `folder` for unfinished files, and for what does not fit in memory."""
    if storable(str(folder)) != str(folder):
        raise LogpipeError(
            f"DuckDB cannot write in {storable(str(folder))}, as the name is not UTF-8. "
            "Choose another folder."
        )
    with tempfile.TemporaryDirectory(
        prefix=".logpipe-export-", dir=folder, ignore_cleanup_errors=True
    ) as scratch:
        database.execute(f"SET memory_limit = '{MEMORY_LIMIT}'")
        database.execute(f"SET temp_directory = {literal(os.path.join(scratch, 'spill'))}")
        yield Path(scratch)


@contextmanager
def explained(out: Path) -> Iterator[None]:
    """Blame a failed write on OUT. Left alone, it would be reported as the database's."""
    try:
        yield
    except (OSError, duckdb.Error) as error:
        if full := _DISK_FULL.search(str(error)):
            cause = f"it does not fit on the disk ({full[0]})"
            advice = "Free some space, or export fewer runs with --where."
        elif isinstance(error, OSError):
            cause, advice = error.strerror or str(error), "Check the path and its permissions."
        else:
            raise
        raise LogpipeError(f"cannot write {out}: {cause}. {advice}") from error
