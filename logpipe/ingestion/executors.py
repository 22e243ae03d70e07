"""Where the work happens: in this process and its threads, in local processes, or on a cluster."""

import gc
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from logpipe.defaults import GC_THRESHOLD
from logpipe.ingestion.walk import Entry

T = TypeVar("T")

# Less work than this is done before a pool of processes would have started.
POOL_FROM_BYTES = 12 << 20
POOL_FROM_FILES = 300
_MOST_THREADS = 8  # more gain little, as parts of each chunk's work hold the interpreter's lock
_LOGS_TO_PROBE = 20


class Workers(NamedTuple):
    """An executor, and how many tasks it runs at once."""

    executor: Executor
    width: int

    def map(self, function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        """Map in order, with only a few results waiting, so that memory stays flat."""
        under_way: deque[Future[T]] = deque()
        for item in items:
            under_way.append(self.executor.submit(function, item))
            if len(under_way) >= 2 * self.width:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()


class Inline(Executor):
    """Does each task at once. For little work, that is quicker than starting a process."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


INLINE = Workers(Inline(), 1)


class WorkerPool(ExitStack):
    """Starts workers to suit the work, and stops them on exit.

    Small files are parsed in plain Python, which needs processes. Chunks of large ones are parsed
    by libraries that release the interpreter's lock, so threads do, with nothing to hand over.
    """

    def __init__(self, jobs: int | None, scheduler: str | None) -> None:
        super().__init__()
        self._jobs = jobs
        self.scheduler = scheduler
        self.for_files = INLINE
        self._for_chunks: Workers | None = None
        # A thread here puts a large recording together. It ends only once its chunks' workers do.
        self.assemblers = ThreadPoolExecutor(16 if scheduler else 2)
        self.callback(self.assemblers.shutdown, cancel_futures=True)

    def start_processes(self) -> None:
        if self._jobs != 1 and not self.scheduler and self.for_files is INLINE:
            self.for_files = self.enter_context(_local_pool(self._jobs))

    def connect(self, entries: Sequence[Entry], scratch: Path) -> None:
        """Use the cluster for everything, once its workers have shown that they see the files."""
        from logpipe.ingestion import cluster

        spread = [*entries[:: 1 + len(entries) // _LOGS_TO_PROBE], *entries[-1:]]
        logs = [(each.path, each.size) for each in spread if os.access(each.path, os.R_OK)]
        connected = self.enter_context(cluster.connect(str(self.scheduler), scratch, logs))
        self.for_files = self._for_chunks = Workers(*connected)

    @property
    def for_chunks(self) -> Workers:
        if self._for_chunks is None:
            import polars as pl

            count = min(self._jobs or pl.thread_pool_size(), _MOST_THREADS)
            threads = ThreadPoolExecutor(count)
            self.callback(threads.shutdown, cancel_futures=True)
            self._for_chunks = Workers(threads, count) if count > 1 else INLINE
        return self._for_chunks


@contextmanager
def _local_pool(jobs: int | None) -> Iterator[Workers]:
    """Start new interpreters: polars deadlocks after a fork, and `spawn` needs a main guard."""
    with ExitStack() as stack:
        with _signals_held():
            from loky import ProcessPoolExecutor, cpu_count

            jobs = jobs or int(cpu_count())  # unlike the standard library's, it knows quotas
            one_thread = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            pool = ProcessPoolExecutor(
                jobs, initializer=_start_worker, initargs=(os.getpid(),), env=one_thread
            )
            stack.callback(pool.shutdown, wait=True, kill_workers=True)
            pool.submit(int)  # the workers start with the first task
        yield Workers(pool, jobs)


@contextmanager
def _signals_held() -> Iterator[None]:
    """Put off Ctrl-C while workers start. One that is left half started prints a traceback."""
    arrived: list[int] = []
    with ExitStack() as stack:
        stack.callback(lambda: signal.raise_signal(arrived[0]) if arrived else None)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                before = signal.signal(number, lambda number, frame: arrived.append(number))
                stack.callback(signal.signal, number, before or signal.SIG_DFL)
        if sys.platform != "win32":  # the workers inherit the mask, which covers their imports
            from multiprocessing import resource_tracker

            resource_tracker.ensure_running()  # starting it later would unblock the signal
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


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
