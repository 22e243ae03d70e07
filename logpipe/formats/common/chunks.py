"""Cuts a bulk text file into chunks of whole lines, which can be parsed side by side."""

from collections.abc import Iterator
from typing import NamedTuple

from logpipe.formats import limits
from logpipe.formats.api import File


class Chunk(NamedTuple):
    file: File
    start: int
    stop: int

    def read(self) -> bytes:
        return self.file.read(self.start, self.stop)

    def blocks(self, size: int) -> Iterator["Chunk"]:
        """Cut it further, into whole lines of about `size` bytes."""
        file, start, stop = self
        if stop - start > size:
            with file.open() as stream:
                while stop - start > size:
                    stream.seek(start + size - 1)
                    # A file that was emptied while its writer held it open starts with NULs.
                    if stream.read(1) not in b"\n\0":
                        rest = stream.readline(limits.LINE_BYTES.most + 1)
                        limits.LINE_BYTES.check(len(rest), file.path)
                    yield Chunk(file, start, start := min(stop, stream.tell()))
        if start < stop:
            yield Chunk(file, start, stop)


def line_chunks(file: File, size: int) -> Iterator[Chunk]:
    """Cut the file into chunks of about `size` bytes."""
    return Chunk(file, 0, file.size).blocks(size)
