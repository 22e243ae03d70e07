"""A comparison for programs: all of it as JSON, or its metrics as CSV. Nothing is rounded."""

from dataclasses import asdict, fields

from logpipe import tables
from logpipe.comparison.result import Comparison, MetricChange


def as_json(comparison: Comparison) -> str:
    return tables.as_json(asdict(comparison))


def as_csv(comparison: Comparison) -> str:
    keys = [field.name for field in fields(MetricChange)]
    return tables.as_csv([asdict(row) for row in comparison.metrics], keys)
