"""Writes an output file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from logpipe.errors import LogpipeError, is_disk_full


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write, which takes the place of `path` unless the block raises.

    A link at `path` is replaced, not followed. A failed write is an error that names `path`.
    """
    draft = path.with_name(f".logpipe-{os.getpid()}-{path.name[-100:]}.part")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def cannot_write(path: Path, error: OSError) -> LogpipeError:
    way_out = (
        "Free some disk space" if is_disk_full(error) else "Check the path and its permissions"
    )
    return LogpipeError(
        f"cannot write {path}: {error.strerror or error}. {way_out}, and try again."
    )
