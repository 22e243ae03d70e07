"""Samples as the rows that are stored: `series`, `sample_index`, `time_ms` and `value`."""

import io
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from logpipe.model.samples import Floats, Samples

ROWS_AT_ONCE = 500_000


class SampleRange(NamedTuple):
    """Some adjacent samples of one series."""

    series: int  # its place in the batch
    first_index: int
    samples: Samples


class ParquetFile(NamedTuple):
    """A row of the table `sample_files`."""

    folder: str
    file: str
    first_key: int
    last_key: int


Piece = list[SampleRange]  # about ROWS_AT_ONCE samples that wait in scratch files


def cut_into_pieces(series: Iterable[tuple[int, Samples]]) -> Iterator[Piece]:
    """Cut long series and gather short ones. The samples of each stay adjacent and in order."""
    piece: Piece = []
    rows = 0
    for number, samples in series:
        index = 0
        for chunk in samples.chunks():
            piece.append(SampleRange(number, index, chunk))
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


def write_parquet(samples: pl.DataFrame | Piece, folder: Path, first_key: int) -> ParquetFile:
    """Write rows that are in order of series to a new file, each series under a key of its own."""
    rows = samples if isinstance(samples, pl.DataFrame) else read_piece(samples)
    rows = rows.select(pl.exclude("series"), parquet_key=pl.col("series") + first_key)
    rows.write_parquet(content := io.BytesIO(), compression_level=1)
    path = folder / f"{uuid.uuid4().hex}.parquet"
    with path.open("wb") as file:
        file.write(content.getbuffer())
        file.flush()
        os.fsync(file.fileno())  # as the database is about to rely on it
    return ParquetFile(folder.name, path.name, rows["parquet_key"][0], rows["parquet_key"][-1])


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
