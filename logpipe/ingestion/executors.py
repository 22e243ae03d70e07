"""Where the reading happens: in this process, in a pool of local ones, or on a cluster."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from itertools import accumulate, islice
from multiprocessing import resource_tracker
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from logpipe.defaults import GC_THRESHOLD

if TYPE_CHECKING:
    from logpipe.ingestion.discovery import Recording

T = TypeVar("T")

# Less work than this is done before a pool of processes would have started.
POOL_FROM_BYTES = 12 << 20
POOL_FROM_FILES = 300
_LOGS_TO_PROBE = 20


class WorkerPool(ExitStack):
    """Gives an executor to suit the work, and stops it on exit."""

    def __init__(self, jobs: int | None, scheduler: str | None) -> None:
        super().__init__()
        self._jobs = jobs
        self._scheduler = scheduler
        self._started: tuple[Executor, int] | None = None

    def expect(self, paths: Iterable[str]) -> None:
        """If these look like work for a pool, let it start while they are being searched."""
        if not self._scheduler:
            self._start_pool_for(_file_sizes(paths))

    def executor(self, recordings: Sequence["Recording"], scratch: Path) -> tuple[Executor, int]:
        """The executor, and how many tasks it runs at once."""
        if self._scheduler and not self._started:
            from logpipe.ingestion import cluster

            spread = [*recordings[:: 1 + len(recordings) // _LOGS_TO_PROBE], recordings[-1]]
            logs = [(each.files[0].content, each.files[0].size) for each in spread]
            self._started = self.enter_context(cluster.connect(self._scheduler, scratch, logs))
        self._start_pool_for(each.size for each in recordings)
        return self._started or (Inline(), 1)

    def _start_pool_for(self, sizes: Iterable[int]) -> None:
        totals = enumerate(accumulate(islice(sizes, POOL_FROM_FILES)), 1)
        large = (count == POOL_FROM_FILES or total >= POOL_FROM_BYTES for count, total in totals)
        if self._jobs != 1 and not self._started and any(large):
            self._started = self.enter_context(_local_pool(self._jobs))


def _file_sizes(paths: Iterable[str]) -> Iterator[int]:
    for path in paths:
        inside = (os.path.join(top, name) for top, _, names in os.walk(path) for name in names)
        for file in inside if os.path.isdir(path) else [path]:
            with suppress(OSError):
                yield os.path.getsize(file)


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
        with _ctrl_c_held():
            pool.submit(int)  # the workers start with the first task
        yield pool, jobs
    finally:
        pool.shutdown(wait=True, kill_workers=True)


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Workers inherit this. Otherwise a Ctrl-C while they load would print their tracebacks."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # as starting it lets the signal through again
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
    gc.set_threshold(GC_THRESHOLD)
    import_module("logpipe.ingestion.tasks")
