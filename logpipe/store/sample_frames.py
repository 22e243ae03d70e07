"""Samples as the rows that are stored: `series`, `sample_index`, `time_ms` and `value`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from logpipe.model.samples import Floats, Samples

ROWS_AT_ONCE = 500_000


class Stretch(NamedTuple):
    """Some adjacent samples of one series."""

    series: int  # its place in the batch
    first_index: int
    samples: Samples


Piece = list[Stretch]  # about ROWS_AT_ONCE samples that wait in scratch files


def cut_into_pieces(series: Iterable[tuple[int, Samples]]) -> Iterator[Piece]:
    """Cut long series and gather short ones. The samples of each stay adjacent and in order."""
    piece: Piece = []
    rows = 0
    for number, samples in series:
        index = 0
        for chunk in samples.chunks():
            piece.append(Stretch(number, index, chunk))
            index += chunk.rows
            rows += chunk.rows
            if rows >= ROWS_AT_ONCE:
                yield piece
                piece, rows = [], 0
    if piece:
        yield piece


def read_piece(piece: Piece) -> pl.DataFrame:
    series, first_indexes, samples = zip(*piece, strict=True)
    times, values = zip(*(each.arrays() for each in samples), strict=True)
    counts = list(map(len, values))
    return frame(series, first_indexes, counts, np.concatenate(times), np.concatenate(values))


def frame(
    series: Sequence[int],
    first_indexes: Sequence[int],
    counts: Sequence[int],
    times: Floats,
    values: Floats,
) -> pl.DataFrame:
    """Make the rows of stretches that follow each other in `times` and `values`."""
    lengths = np.array(counts, np.int64)
    indexes = np.repeat(np.array(first_indexes, np.int64) - lengths.cumsum() + lengths, lengths)
    indexes += np.arange(len(values))
    return pl.DataFrame(
        [
            pl.Series("series", np.repeat(np.array(series, np.int64), lengths)),
            pl.Series("sample_index", indexes),
            pl.Series("time_ms", times, nan_to_null=True),
            pl.Series("value", values),
        ]
    )
