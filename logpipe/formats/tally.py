"""Refuses a large text file that is past a limit, long before its reader would get there."""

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
        sampled = self._count(self._matches(file.read(0, _SAMPLE_BYTES)))
        if sampled < _SUSPECT_FROM or 2 * sampled * file.size < self.limit.most * _SAMPLE_BYTES:
            return
        found, rest = pl.Series(dtype=pl.UInt64), b""
        for start in range(0, file.size, _BLOCK_BYTES):
            lines, _, rest = (rest + file.read(start, start + _BLOCK_BYTES)).rpartition(b"\n")
            found = pl.concat([found, self._matches(lines)])
            found = found.unique() if self.distinct else found
            self.limit.check(len(found), file.path)
            if len(rest) > _BLOCK_BYTES:  # the reader refuses such a line, or splits it
                return

    def _matches(self, data: bytes) -> pl.Series:
        text = pl.Series([data.decode("utf-8", "replace")])
        matches: pl.Series = text.str.extract_all(self.pattern)[0]
        return matches.hash()

    def _count(self, matches: pl.Series) -> int:
        return matches.n_unique() if self.distinct else len(matches)
