"""What a reader is given, and how a format describes itself."""

import io
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

import polars as pl

from logpipe.formats import limits
from logpipe.model.problems import Code, InputRejected, Problem
from logpipe.model.runs import Run
from logpipe.model.series import Block

T = TypeVar("T")
R = TypeVar("R")

HEAD_BYTES = 2048
CHUNK_BYTES = 8 << 20
# A polars query costs as much as plain Python spends on a few hundred lines. So bulk readers
# parse files up to this size in plain Python, and only larger ones with polars.
SMALL_BYTES = 256 << 10


class File(NamedTuple):
    """Bytes to read. They are already unpacked, and UTF-16 is already UTF-8."""

    path: str  # as messages show it: from the folder given
    name: str  # the last part of that, without a compression suffix
    size: int  # when it was found; what is appended later waits for the next ingest
    content: str  # where the bytes lie; readers use `open` and `read` instead
    head: bytes = b""  # its first HEAD_BYTES, kept only while formats claim their files
    digest: str | None = None  # of a file so small that it was read whole when it was found

    def open(self) -> BinaryIO:
        """A seekable stream of the file's `size` bytes."""
        return io.BufferedReader(_FirstBytes(self))

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        """The bytes from `start` up to `stop`, or to the end."""
        wanted = max(0, (self.size if stop is None else min(stop, self.size)) - start)
        limits.WHOLE_FILE_BYTES.check(wanted, self.path)
        with open(self.content, "rb", buffering=HEAD_BYTES) as stream:
            stream.seek(start)
            data = stream.read(wanted)
        if len(data) < wanted:
            raise _shrank(self)
        return data


class _FirstBytes(io.RawIOBase):
    """Ends a file where it ended when it was found."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._stream = io.FileIO(file.content)

    def readinto(self, buffer: Any) -> int:
        wanted = memoryview(buffer)[: max(0, self._file.size - self._stream.tell())]
        got = self._stream.readinto(wanted)
        if wanted and not got:
            raise _shrank(self._file)
        return got

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            return self._stream.seek(self._file.size + offset)
        return self._stream.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        if hasattr(self, "_stream"):  # not if opening it failed
            self._stream.close()
        super().close()


def _shrank(file: File) -> InputRejected:
    message = "the file shrank while it was read. Ingest it again once its producer has stopped."
    return InputRejected(Code.UNREADABLE, message, file.path)


@dataclass(frozen=True)
class SampleSink:
    """Where a chunk leaves its samples: in memory, or as a Parquet part in `folder`."""

    folder: Path | None = None

    def put(self, samples: pl.DataFrame) -> Block:
        if self.folder is None:
            return Block(samples)
        # A task that is run again writes another name, so no half-written part is ever loaded.
        part = self.folder / f"{uuid.uuid4().hex}.parquet"
        with part.open("wb") as stream:
            samples.write_parquet(stream, compression="uncompressed", statistics=False)
        return Block(part)


@dataclass
class ParseContext:
    """One recording being read: its files go in, its runs come out."""

    files: Sequence[File]
    options: Mapping[str, Any] = field(default_factory=dict)
    sink: SampleSink = field(default_factory=SampleSink)
    mapper: Callable[..., Iterable[Any]] = map
    chunk_bytes: int = CHUNK_BYTES
    small_bytes: int = SMALL_BYTES

    runs: list[Run] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    options_used: dict[str, Any] = field(default_factory=dict)
    mixed: list[File] = field(default_factory=list)  # claimed files that may hold other logs too

    def new_run(self, source: str, line: int = 0) -> Run:
        limits.RUNS.check(len(self.runs) + 1)
        self.runs.append(run := Run(source, line))
        return run

    def note(self, problem: Problem) -> None:
        """Record a problem that belongs to no single run."""
        self.problems.append(problem)

    def option(self, name: str) -> Any:
        """A reader option, or None. The recording is read again when one it used changes."""
        self.options_used[name] = self.options.get(name)
        return self.options_used[name]

    def map(self, parse: Callable[[T], R], chunks: Iterable[T]) -> Iterator[R]:
        """Parse chunks, side by side if the recording is large. Results keep their order."""
        return iter(self.mapper(parse, chunks))


@dataclass(frozen=True)
class TextFormat:
    """Lines that may lie anywhere in a text file, among other output.

    `read` is called on each file that holds one of the `markers` (lower-case literals), and adds
    no run if that was chance.
    """

    markers: tuple[str, ...]
    read: Callable[[ParseContext], None]


@dataclass(frozen=True)
class Claim:
    """Files that make one recording."""

    files: Sequence[File]
    whole_folder: bool = False  # name the recording after its folder, not its first file


@dataclass(frozen=True)
class FileFormat:
    """Files that are known by their first bytes, or that their producer ties together.

    `claim` is shown the unclaimed files of each folder, and looks only at names, sizes and heads.
    """

    claim: Callable[[Sequence[File]], Iterable[Claim]]
    read: Callable[[ParseContext], None]
    magic: tuple[bytes, ...] = ()  # binary files that start otherwise are skipped unread
    sidecars: tuple[str, ...] = ()  # suffixes of neighbours that come along with such a file
    chunked: bool = False  # `read` hands its heavy work to `ParseContext.map`
    among_text: TextFormat | None = None  # its twin, which must not read `ParseContext.mixed` again
