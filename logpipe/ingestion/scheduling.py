"""Spreads recordings over an executor, and brings the results back in order."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from logpipe.errors import LogpipeError
from logpipe.formats import registry
from logpipe.formats.api import CHUNK_BYTES
from logpipe.ingestion.executors import Inline
from logpipe.ingestion.identity import Candidate
from logpipe.ingestion.tasks import Outcome, read_batch
from logpipe.model.problems import InputRejected
from logpipe.store.batch import Batch

BATCH_RECORDINGS = 400
_Read = tuple[list[Outcome], Batch]


def read_all(
    candidates: Sequence[Candidate],
    options: Mapping[str, Any],
    scratch: Path,
    executor: Executor,
    jobs: int,
) -> Iterator[tuple[list[Candidate], list[Outcome], Batch]]:
    """Small recordings go to the workers in batches, and large ones chunk by chunk.

    Only a few batches are under way at once, so memory stays flat if the writer falls behind.
    """
    # A large recording is put together in this process, while the workers parse its chunks.
    assemblers = executor if isinstance(executor, Inline) else ThreadPoolExecutor(2)
    under_way: deque[tuple[list[Candidate], Future[_Read]]] = deque()

    def oldest() -> tuple[list[Candidate], list[Outcome], Batch]:
        outcomes, batch = under_way[0][1].result()
        return under_way.popleft()[0], outcomes, batch

    try:
        for group in _groups(candidates, jobs):
            task = ([each.recording for each in group], options, scratch)
            if _is_spread(group):
                under_way.append((group, assemblers.submit(read_batch, *task, executor.map)))
            else:
                under_way.append((group, executor.submit(read_batch, *task)))
            if len(under_way) > 2 * jobs:
                yield oldest()
        while under_way:
            yield oldest()
    except BrokenExecutor as error:
        near = (under_way[0][0] if under_way else candidates)[0].recording.path
        raise LogpipeError(
            f"a worker process died at or after {near}, perhaps for lack of memory. What was "
            "stored is intact. Run the command again to go on; --jobs 1 needs the least memory."
        ) from error
    finally:
        if assemblers is not executor:
            assemblers.shutdown(wait=False, cancel_futures=True)


def _groups(candidates: Sequence[Candidate], jobs: int) -> Iterator[list[Candidate]]:
    most = min(BATCH_RECORDINGS, -(-len(candidates) // jobs))
    group: list[Candidate] = []
    size = 0
    for candidate in candidates:
        if group and (len(group) >= most or size + candidate.recording.size > CHUNK_BYTES):
            yield group
            group, size = [], 0
        group.append(candidate)
        size += candidate.recording.size
    if group:
        yield group


def _is_spread(group: Sequence[Candidate]) -> bool:
    first = group[0].recording
    try:
        return first.size > CHUNK_BYTES and registry.is_chunked(first.owner, first.files[0])
    except (OSError, InputRejected):
        return False  # reading it will say why
