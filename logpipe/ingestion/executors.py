"""Where the reading happens: in this process, in a pool of local ones, or on a cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from logpipe.ingestion import cluster
from logpipe.ingestion.discovery import Recording

T = TypeVar("T")

# Less work than this is done before a pool of processes would have started.
POOL_FROM_BYTES = 12 << 20
POOL_FROM_RECORDINGS = 300
_LOGS_TO_PROBE = 20


@contextmanager
def choose(
    recordings: Sequence[Recording], jobs: int | None, scheduler: str | None, scratch: Path
) -> Iterator[tuple[Executor, int]]:
    """An executor to suit the work, and how many tasks it runs at once."""
    size = sum(each.size for each in recordings)
    if scheduler:
        spread = [*recordings[:: 1 + len(recordings) // _LOGS_TO_PROBE], recordings[-1]]
        logs = [(each.files[0].content, each.files[0].size) for each in spread]
        with cluster.connect(scheduler, scratch, logs) as found:
            yield found
    elif jobs == 1 or (size < POOL_FROM_BYTES and len(recordings) < POOL_FROM_RECORDINGS):
        yield Inline(), 1
    else:
        with _local_pool(jobs) as found:
            yield found


class Inline(Executor):
    """Does each task at once. For little work, that is quicker than starting a process."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


@contextmanager
def _local_pool(jobs: int | None) -> Iterator[tuple[Executor, int]]:
    """Fresh interpreters: polars deadlocks after a fork, and `spawn` needs a `__main__` guard."""
    from loky import ProcessPoolExecutor, cpu_count

    jobs = jobs or int(cpu_count())  # unlike the standard library's, it knows container quotas
    pool = ProcessPoolExecutor(
        jobs, initializer=_start_worker, initargs=(os.getpid(),), env={"POLARS_MAX_THREADS": "1"}
    )
    try:
        yield pool, jobs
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
