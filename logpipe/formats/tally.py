"""Refuses a large text file that is past a limit, long before its reader would get there."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from logpipe.formats.limits import Limit

if TYPE_CHECKING:
    from logpipe.formats.api import File

_SAMPLE_BYTES = 1 << 20
_BLOCK_BYTES = 8 << 20
_SUSPECT_FROM = 500  # matches in the sample; real logs name the same few things again and again


class Tally(NamedTuple):
    """A pattern that matches once for each thing that a limit counts."""

    limit: Limit
    pattern: str
    distinct: bool = False  # equal matches are one thing

    def check(self, file: "File") -> None:
        """Count in the whole file, but only if its start suggests that it may be past the limit."""
        if file.size <= _SAMPLE_BYTES:
            return
        sampled = next(self._running_counts([file.read(0, _SAMPLE_BYTES)]))
        if sampled < _SUSPECT_FROM or 2 * sampled * file.size < self.limit.most * _SAMPLE_BYTES:
            return
        starts = range(0, file.size, _BLOCK_BYTES)
        for count in self._running_counts(file.read(at, at + _BLOCK_BYTES) for at in starts):
            self.limit.check(count, file.path)

    def _running_counts(self, blocks: Iterable[bytes]) -> Iterator[int]:
        """Count no more than there are. A line longer than a block is searched in pieces."""
        count, seen, rest = 0, pl.Series(dtype=pl.UInt64), b""
        for block in blocks:
            end = block.rfind(b"\n") + 1 or len(block)
            text, rest = pl.Series([(rest + block[:end]).decode("utf-8", "replace")]), block[end:]
            if self.distinct:
                seen = seen.append(text.str.extract_all(self.pattern)[0].hash()).unique()
                count = len(seen)
            else:
                count += text.str.count_matches(self.pattern)[0]
            yield count
