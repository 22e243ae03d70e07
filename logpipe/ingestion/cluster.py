"""A Dask cluster as an executor. Its workers read the logs, and leave parts, on shared storage."""

import os
import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import xxhash

from logpipe.errors import LogpipeError

T = TypeVar("T")

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 60
_AGAIN = "What was stored is intact. Run the command again to go on."

# What a worker must match and see: the build, the scratch folder, and some logs with their sizes.
# Plain values, so that any logpipe can read them.
Needs = tuple[str, str, tuple[tuple[str, int], ...]]


@contextmanager
def connect(
    address: str, scratch: Path, logs: Sequence[tuple[str, int]]
) -> Iterator[tuple[Executor, int]]:
    """Yield an executor, and how many tasks it runs at once."""
    try:
        from distributed import Client
    except ImportError as error:
        raise LogpipeError(
            '--scheduler needs Dask. In logpipe\'s folder, run: pip install ".[cluster]"'
        ) from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise LogpipeError(
            f"no Dask scheduler answers at {address}. Give the address that `dask scheduler` "
            "prints, such as tcp://HOST:8786, or leave out --scheduler."
        ) from error
    with client:
        cluster = _Cluster(client, address, (_code_version(), str(scratch), tuple(logs)))
        try:
            yield cluster, cluster.check_workers()
        finally:
            cluster.shutdown()


class _Cluster(Executor):
    """Dask's own executor, with workers checked and each failure put into words."""

    def __init__(self, client: Any, address: str, needs: Needs) -> None:
        self._client = client
        self._address = address
        self._needs = needs
        self._dask = client.get_executor(pure=False)  # a file can change under equal arguments
        self._pending: set[Future[Any]] = set()
        self._failure: LogpipeError | None = None
        self._closed = threading.Event()

    def check_workers(self) -> int:
        """Check the workers and count their threads. Later ones are checked by their first task."""
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise self._no_workers() from error
        answers = self._client.run(check_worker, self._needs, on_error="return")
        for worker, answer in answers.items():
            if isinstance(answer, LogpipeError):
                raise answer
            if answer is not None:
                raise LogpipeError(
                    f"the worker {worker} cannot run this logpipe ({answer}). "
                    "Install the same one on every worker."
                )
        threading.Thread(target=self._watch, daemon=True).start()
        return max(1, sum(self._client.nthreads().values()))

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        ours: Future[T] = Future()
        self._pending.add(ours)
        ours.add_done_callback(self._pending.discard)
        try:
            if self._failure:
                raise self._failure
            # Pickled here, so that Dask does not take the arguments for a graph of tasks.
            theirs = self._dask.submit(run_task, self._needs, pickle.dumps((fn, args, kwargs)))
        except Exception as error:
            raise self._failure or self._lost(error) from error
        theirs.add_done_callback(lambda done: self._hand_over(done, ours))
        return ours

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed.set()
        self._fail_all(LogpipeError("the ingest was stopped."))

    def _hand_over(self, theirs: Future[bytes], ours: Future[Any]) -> None:
        try:
            result, raised = pickle.loads(theirs.result())
        except Exception as error:
            result, raised = None, self._lost(error)
        with suppress(InvalidStateError):  # it was cancelled, or has already failed
            ours.set_exception(raised) if raised else ours.set_result(result)

    def _watch(self) -> None:
        """Fail once no worker is left, as Dask itself would wait for ever."""
        last_seen = time.monotonic()
        while not self._closed.wait(1):
            try:
                last_seen = time.monotonic() if self._client.nthreads() else last_seen
            except Exception as error:
                self._fail_all(self._lost(error))
            if time.monotonic() - last_seen > NO_WORKER_SECONDS:
                self._fail_all(self._no_workers())

    def _fail_all(self, failure: LogpipeError) -> None:
        self._failure = self._failure or failure
        for future in self._pending.copy():
            with suppress(InvalidStateError):
                future.set_exception(self._failure)

    def _no_workers(self) -> LogpipeError:
        return LogpipeError(
            f"the scheduler at {self._address} has no workers. "
            f"Start some with `dask worker {self._address}`. {_AGAIN}"
        )

    def _lost(self, error: Exception) -> LogpipeError:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0][:300]
        return LogpipeError(f"the cluster at {self._address} failed ({cause}). {_AGAIN}")


def run_task(needs: Needs, task: bytes) -> bytes:
    """Run a task on a worker, and return its result or exception. Only the cluster raises."""
    try:
        check_worker(needs)
        function, args, kwargs = pickle.loads(task)
        return pickle.dumps((function(*args, **kwargs), None))
    except Exception as error:
        return pickle.dumps((None, error))


@lru_cache(maxsize=4)
def check_worker(needs: Needs) -> None:
    build, scratch, logs = needs
    if build != _code_version():
        raise LogpipeError(
            f"a worker runs logpipe {_code_version()}, and this is {build}. "
            "Install the same one on every worker."
        )
    for path, size in logs:
        if not os.access(path, os.R_OK) or os.path.getsize(path) < size:
            raise LogpipeError(
                f"a worker cannot read {path}. The logs must be on storage that every worker "
                "sees at the same path."
            )
    if not os.access(scratch, os.W_OK):
        raise LogpipeError(
            f"a worker cannot write to {scratch}. Name a --db on storage that every worker sees "
            "at the same path."
        )


@cache
def _code_version() -> str:
    """Return the version and a digest of the code, as two checkouts can share a version."""
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    digest = xxhash.xxh3_64_hexdigest("".join(path.read_text("utf-8") for path in sources).encode())
    return f"{version('logpipe')} (code {digest[:8]})"
