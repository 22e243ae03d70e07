"""A run's graph: the elements of a pipeline or the operators of a model, and their links."""

from typing import NamedTuple


class Node(NamedTuple):
    """An element or an operator. Its series have the same name."""

    name: str
    type: str | None = None
    role: str | None = None  # an element's part in the pipeline, such as source, queue or sink
    provider: str | None = None  # what ran the operator
    shape: str | None = None  # of its first output, such as 1x3x224x224
    dtype: str | None = None


class Link(NamedTuple):
    upstream: str
    downstream: str
    buffers: int | None
    basis: str  # how the link is known
