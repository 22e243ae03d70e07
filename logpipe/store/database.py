"""Opening the file: only if it is ours, only when it is free, and read-only unless asked."""

import os
import re
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from logpipe.defaults import WAIT_SECONDS, PathLike, database_path
from logpipe.errors import DISK_FULL, LogpipeError
from logpipe.store import overlay, sample_files, schema, template

READER_WAIT_SECONDS = 5

_UNREADABLE = (duckdb.IOException, duckdb.SerializationException)
_LOCKED = re.compile(r"Could not set lock|already open in|used by another process")
_HOLDER = re.compile(r"(?:held|open) in\s+(.*?) \(PID (\d+)\)")


class _OpenInThisProcess(LogpipeError):
    """The caller of a Python function has a connection of their own to the file."""


class Rows(list[dict[str, Any]]):
    """Rows that know their columns even when there are none of them, for a CSV header."""

    def __init__(self, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        super().__init__(dict(zip(columns, row, strict=True)) for row in rows)
        self.columns = list(columns)


class Database:
    """An open database."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, path: Path) -> None:
        self.connection = connection
        self.path = path

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        # Binding a parameter makes DuckDB look for numpy and pandas, which slows every start.
        return self.connection.execute(sql, parameters or None).fetchall()

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> Rows:
        found = self.execute(sql, parameters)
        return Rows([column[0] for column in self.connection.description], found)

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        return self.execute(sql, parameters)[0][0]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.connection.begin()
        try:
            yield
        except BaseException:
            with suppress(duckdb.Error):  # after a failed write there may be nothing to undo
                self.connection.rollback()
            raise
        self.connection.commit()


@contextmanager
def open_read_only(db: PathLike | None, *, user_names_first: bool = False) -> Iterator[Database]:
    """Open for queries. The file is never created, copied or changed."""
    path = database_path(db)
    _must_exist(path)
    with _explained(path):
        # DuckDB refuses a second connection with other settings than the caller's own.
        try:
            direct = _connect(path, read_only=True, wait=READER_WAIT_SECONDS)
        except _OpenInThisProcess:
            pass
        else:
            with direct:
                if schema.is_current(direct, _version(direct, path)):
                    yield Database(direct, path)
                    return
        with (
            tempfile.TemporaryDirectory(prefix="logpipe-") as spill,
            duckdb.connect(config=schema.CONFIG | {"temp_directory": spill}) as connection,
        ):
            _configure(connection)
            try:
                name = overlay.attach(connection, path)
            except duckdb.ResourceInUseException as error:
                raise LogpipeError(
                    f"{path} is open for writing in this Python process. "
                    "Close that connection, or open it with read_only=True."
                ) from error
            version = _version(connection, path, name)
            overlay.define(connection, name, version, user_names_first=user_names_first)
            yield Database(connection, path)


@contextmanager
def open_for_writing(
    db: PathLike | None,
    *,
    create: bool = False,
    wait: float = WAIT_SECONDS,
    on_wait: Callable[[str], None] | None = None,
) -> Iterator[Database]:
    """Open as the one writer, upgrading an older format. On exit all is in the file itself."""
    path = database_path(db)
    with _explained(path), _room_for_log(path):
        if create and not os.path.lexists(path):
            _create(path)
        else:
            _must_exist(path)
            # Opening for writing can change a file, so first see that it is ours.
            with _connect(path, read_only=True, wait=wait, on_wait=on_wait) as connection:
                _version(connection, path)
        with _connect(path, read_only=False, wait=wait, on_wait=on_wait) as connection:
            with suppress(OSError):  # left by `_create`. Only the writer may remove it
                scratch_folder(path).rmdir()
            if not schema.is_current(connection, version := _version(connection, path)):
                schema.upgrade(connection, version)
            yield Database(connection, path)
            sample_files.delete_unlisted(connection, path)
            connection.execute("CHECKPOINT")


def scratch_folder(path: Path) -> Path:
    """Name the folder in which the database's writer keeps its temporary files."""
    return Path(f"{path}.scratch")


@contextmanager
def _room_for_log(path: Path) -> Iterator[None]:
    """Make the folder of the write-ahead log, for a path with a `?` in the name of a folder.

    DuckDB takes such a path for a URL, and puts `.wal` before the `?`.
    """
    folder = Path(os.path.realpath(path.parent))
    log_folder = Path(str(folder).replace("?", ".wal?", 1)) if os.name == "posix" else folder
    if log_folder == folder:
        yield
        return
    log_folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for each in (log_folder, *log_folder.parents):
                if ".wal?" in str(each):
                    each.rmdir()


def _must_exist(path: Path) -> None:
    if not path.exists():
        raise LogpipeError(
            f"{path} does not exist. Make it with `logpipe ingest DIR`, or name another with --db."
        )


def _create(path: Path) -> None:
    """Write the file aside and move it in whole, so that a kill leaves no half-made database."""
    draft = scratch_folder(path) / f"{uuid.uuid4().hex}.duckdb"
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(template.empty_database())
            file.flush()
            os.fsync(file.fileno())
        try:
            os.link(draft, path)  # unlike a rename, fails if another ingest was quicker
        except OSError:
            if not path.exists():  # a file system without hard links
                draft.rename(path)
    except OSError:
        if not path.exists():  # else that other ingest has swept the draft away
            raise
    finally:
        with suppress(OSError):
            draft.unlink()
        if not path.exists():
            with suppress(OSError):
                draft.parent.rmdir()


def _connect(
    path: Path, *, read_only: bool, wait: float = 0, on_wait: Callable[[str], None] | None = None
) -> duckdb.DuckDBPyConnection:
    deadline = time.monotonic() + wait
    _check_magic(path)
    while True:
        try:
            connection = duckdb.connect(path.absolute(), read_only=read_only, config=schema.CONFIG)
        except duckdb.ConnectionException as error:
            raise _OpenInThisProcess(
                f"{path} is already open in this Python process. Close that connection first."
            ) from error
        except duckdb.IOException as error:
            if not _LOCKED.search(str(error)):
                raise
            found = _HOLDER.search(str(error))
            holder = f"{found[1]} (PID {found[2]})" if found else "another process"
            if found and Path(found[1]).stem == "duckdb":
                way_out = "Close it." if not read_only else "Close it, or use `duckdb -readonly`."
                raise LogpipeError(f"{path} is open in the shell {holder}. {way_out}") from error
            if time.monotonic() >= deadline:
                raise LogpipeError(
                    f"{path} is still in use by {holder} after {wait:g} s. "
                    "Let it finish or close it, then try again."
                ) from error
            if on_wait:
                on_wait(f"{path} is in use by {holder}. Waiting up to {wait:g} s.")
                on_wait = None
            time.sleep(0.1)
        else:
            _configure(connection)
            return connection


def _configure(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute("SET enable_progress_bar = false")
    # This pass takes a third of the time to plan `findings`. A later DuckDB may not have it.
    with suppress(duckdb.Error):
        connection.execute("SET disabled_optimizers = 'projection_pullup'")


def _check_magic(path: Path) -> None:
    """Refuse other files. DuckDB would open a CSV file, and seek an extension for SQLite."""
    if path.is_file():
        with suppress(PermissionError), path.open("rb") as stream:  # connecting says why
            if stream.read(12)[8:] != b"DUCK":
                raise _not_ours(path)
    else:
        raise _not_ours(path)


def _version(connection: duckdb.DuckDBPyConnection, path: Path, catalog: str | None = None) -> int:
    version = schema.stored_version(connection, catalog)
    if version is None:
        raise _not_ours(path)
    if version > schema.current_version():
        raise LogpipeError(
            f"{path} has format {version}, from a newer logpipe; this one reads up to "
            f"{schema.current_version()}. It was left untouched. Upgrade logpipe."
        )
    return version


def _not_ours(path: Path) -> LogpipeError:
    return LogpipeError(
        f"{path} is not a logpipe database. It was left untouched. Name another file with --db."
    )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Put what DuckDB and the disk say into words that name the file and the way out."""
    try:
        yield
    except (duckdb.InterruptException, RuntimeError) as error:
        if "interrupted" in str(error).lower():  # how DuckDB reports Ctrl-C
            raise KeyboardInterrupt from error
        raise
    except (duckdb.Error, OSError) as error:
        if isinstance(error, BrokenPipeError):
            raise
        if about_samples := sample_files.explain(error):
            raise about_samples from error
        cause = str(error).partition("\n")[0]
        if re.search(DISK_FULL, cause):
            advice = "Free some disk space and run the command again. What was stored is intact."
        elif re.search("Out of Memory|failed to allocate", cause):
            advice = "Free some memory and run the command again. What was stored is intact."
        elif re.search("Permission denied|Read-only file system|Not a directory", cause):
            advice = "Check the path and its permissions."
        elif "Corrupt" in cause or isinstance(error, _UNREADABLE):
            advice = "If the file is damaged, restore it from a backup, or ingest into a new --db."
        else:
            raise
        raise LogpipeError(f"{path}: {cause.rstrip('.')}. {advice}") from error
