"""What `matrix` found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

GROUP_TIME = "group_time"


@dataclass(frozen=True, slots=True)
class MatrixColumn:
    labels: Mapping[str, str]
    """The labels that tell it from the other columns. `source` counts as one."""
    source: str
    runs: Sequence[str]

    @property
    def title(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.labels.items()) or "(no label)"


@dataclass(frozen=True, slots=True)
class MatrixRow:
    metric: str
    """One of the catalogue's, or GROUP_TIME with the group as `name`."""
    name: str
    unit: str
    values: Sequence[float | None]
    """One for each column: the median of its runs, or None where it was not measured."""
    best: int | None = None
    margin: float | None = None
    """How much worse the next best is: 0.06 is 6%."""
    within_noise: bool = False
    """The runs of the best and of the next best overlap."""


@dataclass(frozen=True, slots=True)
class Matrix:
    labels: Mapping[str, str]
    """The workload, such as the model, where there is a table for each of several."""
    columns: Sequence[MatrixColumn]
    rows: Sequence[MatrixRow]
    caveats: Sequence[str]


def as_rows(tables: Sequence[Matrix]) -> list[dict[str, Any]]:
    """Flatten the tables to a row for each measured cell, as `--format json` prints them."""
    return [
        {
            "configuration": column.title,
            "labels": {**table.labels, **column.labels},
            "source": column.source,
            "runs": len(column.runs),
            "metric": row.metric,
            "name": row.name,
            "unit": row.unit,
            "value": value,
            "best": index == row.best,
            "margin": row.margin if index == row.best else None,
            "within_noise": row.within_noise if index == row.best else None,
            "caveats": list(table.caveats),
        }
        for table in tables
        for row in table.rows
        for index, (column, value) in enumerate(zip(table.columns, row.values, strict=True))
        if value is not None
    ]
