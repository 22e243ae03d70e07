"""The errors that reach a user. Each message names the thing, the cause and the way out."""


class LogpipeError(Exception):
    """Something the user can mend. The command line prints the message and exits 1."""


class UsageError(LogpipeError):
    """An argument is malformed. The command line exits 2."""
