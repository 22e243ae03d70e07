"""A run's graph: the elements of a pipeline or the operators of a model, and their links."""

from typing import Literal, NamedTuple

Role = Literal["source", "sink", "queue", "tee", "mux", "element"]


class Node(NamedTuple):
    """An element or an operator. Its series have the same name."""

    name: str
    type: str | None = None
    role: Role | None = None  # an element's part in the pipeline
    provider: str | None = None  # what ran the operator
    shape: str | None = None  # of its first output, such as 1x3x224x224
    dtype: str | None = None
    input_shape: str | None = None  # of its first input
    position: int | None = None  # as in its series; it tells equal names apart


class Link(NamedTuple):
    upstream: str
    downstream: str
    buffers: int | None
    basis: str  # how the link is known
    per_second: float | None = None


class Stage(NamedTuple):
    """How buffers flow through an element. The table `stages` explains each field."""

    name: str
    thread: str
    feeder: str | None
    upstream_threads: list[str]
    buffers_in: int | None
    dropped: int | None
    rate: float | None
    wanted_rate: float | None
    load: float | None
    wait_ms: float | None
    backlog: float | None
    held_ms: float | None
    paced: bool | None
