"""What a reader is given, and how a format describes itself."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple, TypeVar

from logpipe.formats import limits
from logpipe.formats.options import Option
from logpipe.formats.tally import Tally
from logpipe.model.model_file import ModelFile
from logpipe.model.problems import Code, InputRejected, Problem
from logpipe.model.runs import Run
from logpipe.model.samples import SampleSink

T = TypeVar("T")
R = TypeVar("R")

HEAD_BYTES = 2048
SMALL_BYTES = 256 << 10  # opening such a file again costs more than reading all of it
CHUNK_BYTES = 8 << 20


class File(NamedTuple):
    """Bytes to read. They are already unpacked, and UTF-16 is already UTF-8."""

    path: str  # as messages show it: from the folder given
    name: str  # the last part of that, without a compression suffix
    size: int  # when it was found; what is appended later waits for the next ingest
    content: str  # where the bytes lie; readers use `open` and `read` instead
    head: bytes = b""  # its first HEAD_BYTES, kept only while formats claim their files
    digest: str | None = None  # of a file so small that it was read whole when it was found
    data: bytes | None = None  # all of a small file, while its readers work on it

    def open(self) -> BinaryIO:
        """Open a seekable stream of the file's `size` bytes."""
        return io.BufferedReader(_FirstBytes(self))

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        """Read the bytes from `start` up to `stop`, or to the end."""
        if self.data is not None:
            return self.data[start:stop]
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


@dataclass
class ParseContext:
    """One recording being read: its files go in, its runs come out."""

    files: Sequence[File]
    options: Mapping[str, Any] = field(default_factory=dict)
    sink: SampleSink = field(default_factory=SampleSink)
    mapper: Callable[..., Iterable[Any]] = map
    chunk_bytes: int = CHUNK_BYTES
    companions: Sequence[File] = ()  # the neighbours that `Detect.companion` accepts
    claimed: bool = False  # the files came from `Detect.claim`, not from a search of their text

    runs: list[Run] = field(default_factory=list)
    models: list[ModelFile] = field(default_factory=list)  # a recording may hold these and no run
    problems: list[Problem] = field(default_factory=list)
    # A bulk reader adds each (start, stop) of bytes that held its records and nothing else.
    # They are then not searched for other formats.
    own_ranges: list[tuple[int, int]] = field(default_factory=list)

    def new_run(self, source: str, line: int = 0) -> Run:
        limits.RUNS.check(len(self.runs) + 1)
        self.runs.append(run := Run(source, line))
        return run

    def note(self, problem: Problem) -> None:
        """Record a problem that belongs to no single run."""
        self.problems.append(problem)

    def option(self, name: str) -> Any:
        """Return one of the format's `options`, or None if the user never gave it."""
        return self.options.get(name)

    def map(self, parse: Callable[[T], R], chunks: Iterable[T]) -> Iterator[R]:
        """Parse chunks, side by side if the recording is large. Results keep their order."""
        return iter(self.mapper(parse, chunks))


@dataclass(frozen=True)
class Claim:
    """Files that make one recording."""

    files: Sequence[File]
    whole_folder: bool = False  # name the recording after its folder, not its first file


@dataclass(frozen=True)
class Detect:
    """How a format's files are known. The functions look only at names, sizes and heads."""

    markers: tuple[str, ...] = ()
    """Lower-case literals. The reader gets each unclaimed text file that holds one anywhere, and
    adds no run if that was chance. Several formats can read one file this way."""
    head: Callable[[File], bool] | None = None
    """Like a marker, for text that has no fixed words."""
    exclusive: bool = False
    """Read such a file only if no other format finds a run in it."""

    claim: Callable[[Sequence[File]], Iterable[Claim]] | None = None
    """Picks recordings from the unclaimed files of a folder. No other format reads those."""
    among_text: bool = False
    """Claimed files may hold other logs too, so search them for the other formats' markers."""
    signature: re.Pattern[bytes] | None = None
    """Matches the head of the format's binary files, which are otherwise skipped unread."""
    suffixes: tuple[str, ...] = ()
    """Lower-case ends of names that serve as a signature."""
    sidecars: tuple[str, ...] = ()
    """Suffixes of the neighbours that come along when such a binary file is given by name."""

    companion: Callable[[File], bool] | None = None
    """Picks files that are no recording, but describe those in their folder or the one above."""
    skip_hint: Callable[[File], str | None] | None = None
    """For a file that gave no run: what it seems to be, and how to have it read."""


@dataclass(frozen=True, eq=False)
class Format:
    """A kind of input and its reader."""

    name: str  # stored with each recording, so it never changes
    version: int  # raise it when results change: the next ingest reads its recordings again
    detect: Detect
    read: Callable[[ParseContext], None]
    options: tuple[Option, ...] = ()
    tallies: tuple[Tally, ...] = ()  # quick counts, which are checked before `read` is called
    chunked: bool = False  # `read` hands its heavy work to `ParseContext.map`
    copies_count: bool = False  # the same bytes at another path are a recording of their own
