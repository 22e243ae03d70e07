"""Where the reading happens: in this process, or in a pool of local ones."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


class Inline(Executor):
    """Does each task at once. For little work, that is quicker than starting a process."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


def cores() -> int:
    from loky import cpu_count  # knows about container quotas, unlike the standard library

    return int(cpu_count())


@contextmanager
def local_pool(jobs: int) -> Iterator[Executor]:
    """Fresh interpreters: polars deadlocks after a fork, and `spawn` needs a `__main__` guard."""
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        jobs, initializer=_start_worker, initargs=(os.getpid(),), env={"POLARS_MAX_THREADS": "1"}
    )
    try:
        yield pool
    finally:
        pool.shutdown(wait=True, kill_workers=True)


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
