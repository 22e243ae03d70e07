"""The series of a run's nodes: their time with and without the warm-up, and their memory."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from logpipe.formats.common.span_builder import samples_by
from logpipe.formats.onnxruntime.calls import duration
from logpipe.formats.onnxruntime.events import NONE, CallTensors, EventSource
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


def kind_of(source: EventSource) -> Kind:
    """Tell a partition that a provider compiled, and named after itself, from a single node."""
    prefixes = ("DmlFusedNode_", f"{source.provider}_")
    return "delegate" if source.name.startswith(prefixes) else "layer"


def add_nodes(
    run: Run,
    sink: SampleSink,
    calls: pl.DataFrame,
    inferences: pl.Series,
    sources: Sequence[EventSource],
    tensors: Sequence[CallTensors],
) -> None:
    """Add the series and graph nodes of the calls in these inferences, which are in order."""
    nodes = _summarise(calls, inferences[0], tensors)
    times = samples_by(sink, calls, "node", pl.col("time_ns"))
    loops = pl.col("node").is_in(nodes.filter("has_body")["node"].implode())
    with_body = samples_by(sink, calls.filter(loops), "node", duration)
    for position, node in enumerate(nodes.iter_rows(named=True)):
        source = sources[node["source"]]
        name = source.name or f"{source.op_type}_{source.node_index or position}"
        series = partial(Series, name=name, op_type=source.op_type, position=position)
        own = partial(series, kind_of(source))
        timed = partial(series, metric="time", unit="ms", note=source.provider, additive=True)
        passes = len(inferences)
        # The mean of the calls is the time per pass only if each pass has one call.
        regular = node["n"] == node["passes"] == passes
        per_pass = None if regular else node["total_ns"] / 1e6 / passes
        run.add(timed(kind_of(source), per_pass=per_pass, samples=times[node["node"]]))
        if node["has_body"]:
            per_pass = None if regular else node["whole_ns"] / 1e6 / passes
            run.add(timed("nested", per_pass=per_pass, samples=with_body[node["node"]]))
        run.add(own(metric="first", unit="ms").once(node["first_ns"] / 1e6))
        if passes > 1:
            steady_ms = node["later_ns"] / 1e6 / (passes - 1)
            run.add(own(metric="steady", unit="ms", n=passes - 1, mean=steady_ms))
        if node["on_gpu"]:
            run.add(
                own(
                    metric="launch", unit="ms", n=node["n"], mean=node["whole_ns"] / 1e6 / node["n"]
                )
            )
        run.series += [own(metric=s, unit="bytes", max=node[s]) for s in _SIZES if node[s] != NONE]
        run.nodes.append(_graph_node(name, position, source, [tensors[n] for n in node["tensors"]]))
    own_sources = [sources[each] for each in nodes["source"]]
    _add_providers(run, own_sources, nodes)
    if all(kind_of(each) == "layer" for each in own_sources):  # a partition hides its precision
        found = precision([each.type for each in run.nodes], [each.dtype for each in run.nodes])
        run.labels |= {"precision": found} if found else {}


def _summarise(calls: pl.DataFrame, first: int, tensors: Sequence[CallTensors]) -> pl.DataFrame:
    """Add up each node's calls, and list the nodes in the order in which they first ran."""
    time, is_first = pl.col("time_ns"), pl.col("inference") == first
    sizes = {name: pl.Series([getattr(each, name) for each in tensors]) for name in _SIZES}
    used = calls.select("node", "tensors").unique()
    largest = (
        used.with_columns(**{name: size.gather(used["tensors"]) for name, size in sizes.items()})
        .group_by("node")
        .agg(pl.col(*_SIZES).max(), "tensors")
    )
    return (
        calls.group_by("node")
        .agg(
            pl.col("source", "on_gpu").first(),
            pl.max("peak_bytes"),
            begins=pl.min("start_ns"),
            row=pl.min("row"),
            n=pl.len(),
            passes=pl.n_unique("inference"),
            has_body=(pl.sum("self_ns") < duration.sum()),
            total_ns=time.sum(),
            whole_ns=duration.sum(),
            first_ns=(time * is_first).sum(),
            later_ns=(time * ~is_first).sum(),
        )
        .join(largest, on="node")
        .sort("begins", "row")
    )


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


def _add_providers(run: Run, sources: Sequence[EventSource], nodes: pl.DataFrame) -> None:
    """Say how much left the CPU, whether its times can be trusted, and each allocator's peak."""
    providers = (
        nodes.with_columns(provider=pl.Series([each.provider for each in sources], dtype=pl.String))
        .drop_nulls("provider")
        .group_by("provider", maintain_order=True)
        .agg(pl.any("on_gpu"), pl.max("peak_bytes"))
    )
    if (providers["provider"] != _CPU).any():
        run.delegation = "partial" if _CPU in providers["provider"] else "full"
    for provider, has_kernels, peak_bytes in providers.iter_rows():
        short_name = provider.removesuffix("ExecutionProvider")
        if peak_bytes > 0:
            name = "allocator" if provider == _CPU else f"{short_name.lower()}_allocator"
            run.add(Series("memory", name, "size", "bytes", max=peak_bytes, note="mem_in_use_peak"))
        if provider in _ASYNCHRONOUS and not has_kernels:
            message = (
                f"the profile has no Kernel events, so the times of {short_name} nodes are those "
                "of launching their work, and a node that waits for the GPU gets the time of "
                "others. The latency is right. For CUDA, use a build with --enable_cuda_profiling."
            )
            run.note(Code.LAUNCH_TIMES, message)
