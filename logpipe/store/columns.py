"""Python values as polars columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import polars as pl

Type = pl.DataType | type[pl.DataType]


def from_columns(
    columns: Mapping[str, Sequence[Any]], types: Mapping[str, Type], *, strict: bool = False
) -> pl.DataFrame:
    """Build a frame, several times quicker than from rows. Other columns' types are inferred.

    With `strict`, a value that does not fit its type is an error, and not null.
    """

    def column(name: str, cells: Sequence[Any]) -> pl.Series:
        dtype = types.get(name)
        if isinstance(dtype, pl.DataType) and dtype.is_nested():  # twenty times quicker as JSON
            texts = [msgspec.json.encode(cell).decode() for cell in cells]
            return pl.Series(name, texts).str.json_decode(dtype)
        return pl.Series(name, cells, dtype, strict=strict)

    return pl.DataFrame([column(name, cells) for name, cells in columns.items()])
