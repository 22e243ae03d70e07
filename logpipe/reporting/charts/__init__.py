"""Queries on the public views, drawn. A chart with nothing to show yields no plot."""

from collections.abc import Callable, Iterator

from logpipe.rendering.plot import Plot
from logpipe.reporting.charts import arena, latency, layers, resources, timelines
from logpipe.reporting.scope import RunScope

# In the order of the page, each with the code or topic of the findings that link to it.
RUN_CHARTS: tuple[tuple[Callable[[RunScope], Iterator[Plot]], str], ...] = (
    (layers.by_time, "layers"),
    (layers.by_phase, "layers"),
    (layers.by_operator, "dominant_operator"),
    (resources.gna, "gna"),
    (resources.utilization, "utilization"),
    (timelines.latency, "latency"),
    (latency.distribution, "latency"),
    (latency.summary, "latency"),
    (timelines.buffers, "timeline"),
    (timelines.processing, "timeline"),
    (timelines.rate, "timeline"),
    (timelines.queues, "timeline"),
    (timelines.cpu, "cpu"),
    (timelines.memory, "memory"),
    (arena.steps_and_map, "arena"),
    (layers.by_memory, "memory"),
)
