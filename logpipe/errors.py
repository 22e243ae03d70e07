"""The errors that reach a user. Each message names the thing, the cause and the way out."""

import errno

# How systems word a full disk. DuckDB passes on only the words.
DISK_FULL = "No space left|File too large|quota exceeded|not enough space"


class LogpipeError(Exception):
    """A problem that the user can fix. The command line prints the message and exits 1."""


class UsageError(LogpipeError):
    """An argument is malformed. The command line exits 2."""


def is_disk_full(error: BaseException) -> bool:
    """Recognise a full disk, which must not be taken for a fault of the file being read."""
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
