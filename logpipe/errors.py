"""The errors that reach a user. Each message names the thing, the cause and the way out."""

import errno

# How systems word a full disk. DuckDB passes on only the words.
DISK_FULL = "No space left|File too large|quota exceeded|not enough space"


class LogpipeError(Exception):
    """Something the user can mend. The command line prints the message and exits 1."""


class UsageError(LogpipeError):
    """An argument is malformed. The command line exits 2."""


def is_disk_full(error: BaseException) -> bool:
    """A full disk ends the command. It must not pass for a fault of the file being read."""
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
