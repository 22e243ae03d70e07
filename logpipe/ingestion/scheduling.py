"""Spreads recordings over the workers, and brings the results back in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from logpipe.formats import registry
from logpipe.formats.api import CHUNK_BYTES
from logpipe.ingestion.executors import INLINE, POOL_FROM_BYTES, POOL_FROM_FILES, WorkerPool
from logpipe.ingestion.identity import Candidate
from logpipe.ingestion.tasks import Outcome, Request, read_batch
from logpipe.model.problems import InputRejected
from logpipe.store.batch import Batch

T = TypeVar("T")

BATCH_RECORDINGS = 400
_Read = tuple[list[Outcome], Batch]


def read_all(
    candidates: Sequence[Candidate], scratch: Path, pool: WorkerPool, samples: Path | None
) -> Iterator[tuple[list[Candidate], list[Outcome], Batch]]:
    """Read small recordings in batches, and large ones chunk by chunk.

    Only a few batches are under way at once, so memory stays flat if the writer falls behind.
    """
    chunked = set(filter(_is_chunked, candidates))
    sizes = [each.recording.size for each in candidates if each not in chunked]
    # One large file alone would keep only one process busy.
    if len(sizes) >= POOL_FROM_FILES or sum(sizes) - max(sizes, default=0) >= POOL_FROM_BYTES:
        pool.start_processes()
    files = pool.for_files
    if pool.scheduler and len(chunked) >= files.width:
        chunked.clear()  # a whole recording for each worker leaves this machine the least to do
    most = min(BATCH_RECORDINGS, -(-len(candidates) // files.width))
    batches = list(groups(candidates, lambda each: each.recording.size, CHUNK_BYTES, most))
    under_way: deque[tuple[list[Candidate], Future[_Read]]] = deque()
    for batch in batches:
        requests = [Request(each.recording, each.options) for each in batch]
        if batch[0] in chunked:
            chunks = pool.for_chunks
            assembler = INLINE.executor if 1 in (len(batches), chunks.width) else pool.assemblers
            future = assembler.submit(read_batch, requests, scratch, samples, chunks.map)
        else:
            future = files.executor.submit(read_batch, requests, scratch, samples)
        under_way.append((batch, future))
        while under_way and (len(under_way) > 2 * files.width or under_way[0][1].done()):
            batch, future = under_way.popleft()
            yield batch, *future.result()
    while under_way:
        batch, future = under_way.popleft()
        yield batch, *future.result()


def groups(
    items: Iterable[T], size_of: Callable[[T], int], most_size: int, most_items: int | None = None
) -> Iterator[list[T]]:
    """Cut items into groups in order. An item past `most_size` is a group of its own."""
    group: list[T] = []
    size = 0
    for item in items:
        own = size_of(item)
        if group and (len(group) == most_items or size + own > most_size):
            yield group
            group, size = [], 0
        group.append(item)
        size += own
    if group:
        yield group


def _is_chunked(candidate: Candidate) -> bool:
    recording = candidate.recording
    try:
        return recording.size > CHUNK_BYTES and registry.is_chunked(
            recording.owner, recording.files[0]
        )
    except (OSError, InputRejected):
        return False  # reading it will say why
