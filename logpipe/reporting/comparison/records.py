"""A comparison for programs: all of it as JSON, or its metrics as CSV. Nothing is rounded."""

from dataclasses import fields
from typing import Any

from logpipe.analysis.compare.result import Comparison, MetricChange
from logpipe.rendering import tables


def as_json(comparison: Comparison) -> str:
    tabular = {
        name: list(map(_record, getattr(comparison, name)))
        for name in ("metrics", "checks", "layers", "device_layers")
    }
    coverage = _record(comparison.coverage)
    return tables.as_json({**_record(comparison), **tabular, "coverage": coverage})


def as_csv(comparison: Comparison) -> str:
    keys = [field.name for field in fields(MetricChange)]
    return tables.as_csv(list(map(_record, comparison.metrics)), keys)


def _record(row: Any) -> dict[str, Any]:
    """Convert without the deep copy of `asdict`, which on a large fleet is most of the time."""
    return {name: getattr(row, name) for name in row.__dataclass_fields__}
