"""Cuts a bulk text file into chunks of whole lines, which can be parsed side by side."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from logpipe.formats import limits
from logpipe.formats.api import File


class Chunk(NamedTuple):
    file: File
    start: int
    stop: int

    def read(self) -> bytes:
        return self.file.read(self.start, self.stop)

    def lines(self) -> pl.DataFrame:
        """Its lines as `line`, counting from 1 within the chunk, and `text`."""
        # polars guesses at compression from the first bytes, so those must be a line end.
        data = self.file.read(self.start - 1, self.stop) if self.start else b"\n" + self.read()
        if not data.isascii():
            data = data.decode("utf-8", "replace").encode()
        return pl.read_lines(data, name="text", row_index_name="line").slice(1)


def line_chunks(file: File, size: int) -> Iterator[Chunk]:
    """The file in chunks of about `size` bytes."""
    size = min(size, limits.LINE_BYTES.most)
    if 0 < file.size <= size:
        yield Chunk(file, 0, file.size)
        return
    start = 0
    with file.open() as stream:
        while start < file.size:
            stream.seek(min(start + size, file.size) - 1)
            limits.LINE_BYTES.check(len(stream.readline(limits.LINE_BYTES.most + 1)), file.path)
            yield Chunk(file, start, stream.tell())
            start = stream.tell()
