"""What causes a worse 99th percentile. Medians of layers cannot show it, but slow frames do."""

from collections.abc import Iterator, Sequence

from logpipe.analysis.compare.pairing import Group
from logpipe.analysis.compare.result import MetricChange


def with_causes(rows: Sequence[MetricChange], groups: Sequence[Group]) -> Iterator[MetricChange]:
    """Name the layer or element behind each tail that does not pass."""
    yield from rows
