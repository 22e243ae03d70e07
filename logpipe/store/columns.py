"""Python values as polars columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import polars as pl

Types = Mapping[str, pl.DataType | type[pl.DataType]]


def from_columns(columns: Mapping[str, Sequence[Any]], types: Types) -> pl.DataFrame:
    """Build a frame, several times quicker than from rows. Other columns' types are inferred."""
    return pl.DataFrame([_column(name, cells, types.get(name)) for name, cells in columns.items()])


def _column(
    name: str, cells: Sequence[Any], dtype: pl.DataType | type[pl.DataType] | None
) -> pl.Series:
    if isinstance(dtype, pl.DataType) and dtype.is_nested():  # twenty times quicker as JSON
        texts = [msgspec.json.encode(cell).decode() for cell in cells]
        return pl.Series(name, texts).str.json_decode(dtype)
    return pl.Series(name, cells, dtype, strict=False)
