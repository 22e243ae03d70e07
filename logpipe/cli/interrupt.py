"""Ends the command with 130 after Ctrl-C or SIGTERM, whatever became of the KeyboardInterrupt.

It is raised wherever the main thread happens to be. Inside a lock, an import or a finaliser, it
can turn into another exception or be swallowed.
"""

import _thread
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

EXIT_CODE = 130
CLEAN_UP_SECONDS = 60  # a lock that the interrupt left held must not hang the command
_GRACE_SECONDS = 0.4
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_received: list[int] = []


@contextmanager
def exiting_on_signal() -> Iterator[None]:
    """Run the whole command. Signals that come after it are ignored."""
    try:
        try:
            for number in _SIGNALS:
                signal.signal(number, _interrupt)
            yield
        finally:
            for number in _SIGNALS:
                signal.signal(number, signal.SIG_IGN)
    finally:
        if _received:
            # Python notes an interrupt that passed through any `exec`, and then dies by the signal
            # whatever the exit code. Another `exec` clears that note.
            exec("")
            sys.exit(EXIT_CODE)


@contextmanager
def exiting_without_clean_up() -> Iterator[None]:
    """Exit soon after Ctrl-C, even from a join in which DuckDB never looks for one.

    Python runs no signal handler until DuckDB returns, but it does write to the wake-up socket.
    Use it only around work that writes nothing.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    ours, theirs = socket.socketpair()
    theirs.setblocking(False)

    def watch() -> None:
        with ours:
            while received := ours.recv(1):
                if received[0] in _SIGNALS:
                    time.sleep(_GRACE_SECONDS)
                    os._exit(EXIT_CODE)

    threading.Thread(target=watch, daemon=True).start()
    before = signal.set_wakeup_fd(theirs.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(before)
        theirs.close()


def raise_if_interrupted() -> None:
    if _received:
        raise KeyboardInterrupt


def _interrupt(number: int, frame: FrameType | None) -> None:
    if not _received:
        _received.append(number)
        sys.unraisablehook = sys.excepthook = threading.excepthook = _print_no_traceback
        _thread.start_new_thread(_exit_later, ())  # unlike threading's, this takes no lock
    raise KeyboardInterrupt


def _print_no_traceback(*error: object) -> None:
    """Stand in for the hooks that report errors in finalisers, extensions and threads."""


def _exit_later() -> None:
    time.sleep(CLEAN_UP_SECONDS)
    os._exit(EXIT_CODE)
