"""The series of a run's nodes: their time with and without the warm-up, and their memory."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from logpipe.formats.common.span_builder import Integers, samples_by
from logpipe.formats.onnxruntime.calls import durations
from logpipe.formats.onnxruntime.events import NONE, CallTensors, EventSource, Spans
from logpipe.formats.onnxruntime.workloads import parse_tensors, precision
from logpipe.model.graph import Node
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.samples import SampleSink
from logpipe.model.series import Kind, Series

_CPU = "CPUExecutionProvider"
_SIZES = ("output_size", "activation_size", "parameter_size")
# These return from a node once its work is queued.
_ASYNCHRONOUS = tuple(f"{name}ExecutionProvider" for name in ("CUDA", "ROCM", "Dml", "WebGpu"))


class _NodeTotals(NamedTuple):
    """What the calls of one node add up to."""

    number: int
    source: int
    on_gpu: bool
    peak_bytes: int
    n: int
    self_ns: int
    whole_ns: int
    total_ns: int
    first_ns: int  # in the first inference
    passes: int
    tensors: set[int]

    @property
    def has_body(self) -> bool:
        return self.self_ns < self.whole_ns


def kind_of(source: EventSource) -> Kind:
    """Tell a partition that a provider compiled, and named after itself, from a single node."""
    prefixes = ("DmlFusedNode_", f"{source.provider}_")
    return "delegate" if source.name.startswith(prefixes) else "layer"


def add_nodes(
    run: Run,
    sink: SampleSink,
    calls: Spans,
    inferences: Sequence[int],
    sources: Sequence[EventSource],
    tensors: Sequence[CallTensors],
) -> None:
    """Add the series and graph nodes of the calls in these inferences, which are in order."""
    nodes = _summarise(calls, inferences[0])
    times = samples_by(sink, calls, "node", calls["time_ns"])
    loops = calls.compress(np.isin(calls["node"], [each.number for each in nodes if each.has_body]))
    with_body = samples_by(sink, loops, "node", durations(loops))
    for position, node in enumerate(nodes):
        source = sources[node.source]
        name = source.name or f"{source.op_type}_{source.node_index or position}"
        series = partial(Series, name=name, op_type=source.op_type, position=position)
        own = partial(series, kind_of(source))
        timed = partial(series, metric="time", unit="ms", note=source.provider, additive=True)
        passes = len(inferences)
        # The mean of the calls is the time per pass only if each pass has one call.
        regular = node.n == node.passes == passes
        per_pass = None if regular else node.total_ns / 1e6 / passes
        run.add(timed(kind_of(source), per_pass=per_pass, samples=times[node.number]))
        if node.has_body:
            per_pass = None if regular else node.whole_ns / 1e6 / passes
            run.add(timed("nested", per_pass=per_pass, samples=with_body[node.number]))
        run.add(own(metric="first", unit="ms").once(node.first_ns / 1e6))
        if passes > 1:
            steady_ms = (node.total_ns - node.first_ns) / 1e6 / (passes - 1)
            run.add(own(metric="steady", unit="ms", n=passes - 1, mean=steady_ms))
        if node.on_gpu:
            run.add(own(metric="launch", unit="ms", n=node.n, mean=node.whole_ns / 1e6 / node.n))
        used = [tensors[each] for each in node.tensors]
        for size in _SIZES:
            if (largest := max(getattr(each, size) for each in used)) != NONE:
                run.add(own(metric=size, unit="bytes", max=largest))
        run.nodes.append(_graph_node(name, position, source, used))
    own_sources = [sources[each.source] for each in nodes]
    _add_providers(run, own_sources, nodes)
    if all(kind_of(each) == "layer" for each in own_sources):  # a partition hides its precision
        found = precision([each.type for each in run.nodes], [each.dtype for each in run.nodes])
        run.labels |= {"precision": found} if found else {}


def _summarise(calls: Spans, first: int) -> list[_NodeTotals]:
    """Add up each node's calls, and list the nodes in the order in which they first ran."""
    order = calls["node"].argsort(kind="stable")
    numbers, starts, counts = np.unique(calls["node"][order], return_index=True, return_counts=True)
    first_rows = order[starts]

    def per_node(operation: np.ufunc, values: Integers) -> Integers:
        return operation.reduceat(values[order], starts)

    def distinct(field: str) -> Iterator[set[int]]:
        values = calls[field][order]
        return (set(values[at : at + n].tolist()) for at, n in zip(starts, counts, strict=True))

    columns = (
        numbers,
        calls["source"][first_rows],
        calls["on_gpu"][first_rows],
        per_node(np.maximum, calls["peak_bytes"]),
        counts,
        per_node(np.add, calls["self_ns"]),
        per_node(np.add, durations(calls)),
        per_node(np.add, calls["time_ns"]),
        per_node(np.add, calls["time_ns"] * (calls["inference"] == first)),
    )
    passes = map(len, distinct("inference"))
    nodes = list(
        map(_NodeTotals, *(each.tolist() for each in columns), passes, distinct("tensors"))
    )
    return [nodes[n] for n in np.lexsort((first_rows, per_node(np.minimum, calls["start_ns"])))]


def _graph_node(
    name: str, position: int, source: EventSource, calls: Sequence[CallTensors]
) -> Node:
    """Describe a node by its first input and output. A shape that varied is left out."""
    inputs = {first for each in calls for first in parse_tensors(each.inputs)[:1]}
    outputs = {first for each in calls for first in parse_tensors(each.outputs)[:1]}
    return Node(
        name,
        source.op_type,
        provider=source.provider,
        shape=min(outputs).shape if len(outputs) == 1 else None,
        dtype=min(outputs).dtype if outputs else None,
        input_shape=min(inputs).shape if len(inputs) == 1 else None,
        position=position,
    )


def _add_providers(run: Run, sources: Sequence[EventSource], nodes: Sequence[_NodeTotals]) -> None:
    """Say how much left the CPU, whether its times can be trusted, and each allocator's peak."""
    providers: dict[str, list[_NodeTotals]] = {}
    for source, node in zip(sources, nodes, strict=True):
        if source.provider is not None:
            providers.setdefault(source.provider, []).append(node)
    if providers.keys() - {_CPU}:
        run.delegation = "partial" if _CPU in providers else "full"
    for provider, own in providers.items():
        short_name = provider.removesuffix("ExecutionProvider")
        if (peak_bytes := max(each.peak_bytes for each in own)) > 0:
            name = "allocator" if provider == _CPU else f"{short_name.lower()}_allocator"
            run.add(Series("memory", name, "size", "bytes", max=peak_bytes, note="mem_in_use_peak"))
        if provider in _ASYNCHRONOUS and not any(each.on_gpu for each in own):
            message = (
                f"the profile has no Kernel events, so the times of {short_name} nodes are those "
                "of launching their work, and a node that waits for the GPU gets the time of "
                "others. The latency is right. For CUDA, use a build with --enable_cuda_profiling."
            )
            run.note(Code.LAUNCH_TIMES, message)
