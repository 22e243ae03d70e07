"""A series: one metric of one thing. `docs/architecture.md` says which series feed which view."""

from typing import Literal, Self

from msgspec import Struct, field

from logpipe.model.samples import Samples

Unit = Literal[
    "ms", "bytes", "share", "1/s", "bit/s", "count", "cycles", "number", "W", "°C", "MHz"
]
Kind = Literal[
    # Their `time` is ranked, so together they must count no moment twice.
    "layer",
    "element",
    "delegate",
    "shared",
    # Their `time` is kept, and stays out of rankings.
    "nested",  # inside, or a sum of, rows that are ranked
    "overhead",  # start-up, tracing, or the application's own work
    "queue",
    # Everything else that is measured.
    "path",
    "model",
    "pad",
    "sink",
    "memory",
    "arena",
    "step",
    "cpu",
    "thread",
    "process",
    "gna",
    "gpu",
    "bus",
    "sensor",
    "counter",  # a trace's own
]


class Series(Struct, gc=False):
    """One metric of one thing.

    The store summarises the samples. A reader sets a summary field only where the log has no
    samples or they would mislead, and what it sets is kept. None means not measured.
    """

    kind: Kind
    name: str
    metric: str
    unit: Unit
    phase: str | None = None
    op_type: str | None = None
    position: int | None = None  # place in the graph, from 0; it tells equal names apart
    instance: int | None = None  # the number of the dump or utterance
    subgraph: int | None = None
    per_pass: float | None = None  # time per pass, where that is not the mean per call
    note: str | None = None  # how it was obtained
    track: str | None = None  # if set, each sample is a span on this thread, ending at its time
    additive: bool = False  # the samples are all there and their sum means something

    n: int | None = None
    total: float | None = None
    mean: float | None = None
    min: float | None = None
    max: float | None = None
    p50: float | None = None
    p90: float | None = None
    p99: float | None = None

    # A few samples go in the two lists. Many go in `samples`, and follow those in the lists.
    times_ms: list[float | None] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    samples: Samples = field(default_factory=Samples)

    def add(self, value: float, time_ms: float | None = None) -> None:
        """Append a sample."""
        self.values.append(value)
        self.times_ms.append(time_ms)

    def once(self, value: float) -> Self:
        """Make this a figure that was measured one time, such as a start-up time or a size."""
        self.n = 1
        self.mean = self.min = self.max = value
        return self
