"""Gives each call of a node its inference, its node and its own time."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from logpipe.formats.common.span_builder import (
    NO_PARENT,
    categories,
    column,
    find_enclosing,
    integers,
    nest,
)
from logpipe.formats.onnxruntime.events import INFERENCE, EventSource

_ROUNDING_NS = 2_000  # a start and a duration are each rounded down to microseconds
# Their profilers record every kernel, so a node of theirs that has none did no work on the GPU.
_WITH_KERNEL_EVENTS = ("CUDAExecutionProvider", "ROCMExecutionProvider")

is_inference = (pl.col("category") == "Session") & (pl.col("name") == INFERENCE)
is_call = pl.col("category") == "Node"
is_kernel = pl.col("category") == "Kernel"
duration = pl.col("end_ns") - pl.col("start_ns")


@dataclass
class Timeline:
    """A profile's nested spans. Each has the number of its `inference`, or null.

    A call also has its `node`, whether it is `in_body` of another, and `time_ns`: its self time,
    or where it ran `on_gpu` the time of its kernels.
    """

    spans: pl.DataFrame
    calls_left_out: int
    kernels_without_node: int


def build_timeline(spans: pl.DataFrame, sources: Sequence[EventSource], *, cut: bool) -> Timeline:
    """Keep the calls of finished inferences. `cut` says that the profile stops early."""
    spans = spans.with_columns(
        categories([getattr(each, name) for each in sources]).gather(spans["source"]).alias(name)
        for name in ("category", "name", "op_type")
    )
    spans = _with_inference(spans, cut)
    spans, kernels_without_node = _with_kernel_times(spans, sources)
    kept = spans.filter(~is_call | pl.col("inference").is_not_null())
    left_out = len(spans) - len(kept)
    del spans
    # Of two equal spans the outer one ended later, and so was listed later.
    nested = nest(kept.reverse(), _ROUNDING_NS)
    parent = pl.col("parent")
    nested = nested.with_columns(in_body=(parent != NO_PARENT) & is_call.gather(parent))
    nested = nested.with_columns(
        node=_identify_nodes(nested, sources),
        on_gpu=pl.col("gpu_ns").is_not_null(),
        time_ns=pl.coalesce("gpu_ns", "self_ns"),
    )
    return Timeline(nested.drop("event", "parent", "gpu_ns"), left_out, kernels_without_node)


def _with_inference(spans: pl.DataFrame, cut: bool) -> pl.DataFrame:
    """Number the finished inferences in order, and give each call the one that it starts in."""
    inferences = spans.filter(is_inference).sort("start_ns", "end_ns")
    inferences = inferences.unique(["track", "start_ns", "end_ns"], maintain_order=True)
    if cut and spans.filter(~is_kernel)["start_ns"].is_sorted():
        # Here an inference is listed before its nodes, which the cut may have taken.
        inferences = inferences.filter(pl.col("end_ns") <= spans["start_ns"].max())
    others = spans.filter(~is_inference)
    own = find_enclosing(others, inferences, by="track")
    # The parallel executor's worker threads begin no inference, and serve any that is running.
    is_worker = ~pl.col("track").is_in(inferences["track"].unique().implode())
    if others.select((is_call & is_worker).any()).item():
        if cut:
            # Such a thread may instead be in its first inference, which never ended. It then runs
            # nodes that the finished inferences have already run themselves.
            runs = others.select("source", own=own).select(pl.count("own").over("source"))
            is_worker &= pl.lit(runs.to_series() < len(inferences))
        anywhere = find_enclosing(others, inferences)
        own = others.select(pl.when(is_worker).then(anywhere).otherwise(own)).to_series()
    numbered = [
        others.with_columns(inference=pl.when(is_call).then(own).cast(pl.Int32)),
        inferences.with_columns(inference=pl.int_range(pl.len(), dtype=pl.Int32)),
    ]
    return pl.concat(numbered).sort("event")


def _with_kernel_times(
    spans: pl.DataFrame, sources: Sequence[EventSource]
) -> tuple[pl.DataFrame, int]:
    """Add `gpu_ns` to the calls that ran on a GPU, and count the kernels that have no call."""
    if not any(each.category == "Kernel" for each in sources):
        return spans.with_columns(gpu_ns=pl.lit(None, pl.Int64)), 0
    launched_by = categories([each.launched_by for each in sources]).gather(spans["source"])
    calls = spans.filter(is_call).select("name", "start_ns", latest="event").sort("start_ns")
    # A kernel is listed after its node. If the file was reordered, take the node's latest call.
    above = {name: pl.when(~is_kernel).then(name).forward_fill() for name in spans.columns}
    follows = (above["category"] == "Node") & pl.coalesce(
        above["name"] == pl.col("launched_by"), above["op_type"] == pl.col("op_type")
    )
    kernels = (
        spans.with_columns(launched_by=launched_by)
        .with_columns(listed=pl.when(follows).then(above["event"]))
        .filter(is_kernel)
        .sort("start_ns")
        .join_asof(
            calls, on="start_ns", by_left="launched_by", by_right="name", check_sortedness=False
        )
        .select("event", call=pl.coalesce("listed", "latest"), gpu_ns=duration)
        .join(spans.select(call="event", of_call="inference"), on="call", how="left")
    )
    times = kernels.drop_nulls("call").group_by(event="call").agg(pl.sum("gpu_ns"))
    recorded = pl.Series([each.provider in _WITH_KERNEL_EVENTS for each in sources])
    on_gpu = pl.col("gpu_ns").is_not_null().any().over("source")
    if len(times):
        on_gpu |= pl.lit(recorded).gather("source")
    spans = (
        spans.join(times, on="event", how="left", maintain_order="left")
        .join(kernels.select("event", "of_call"), on="event", how="left", maintain_order="left")
        .with_columns(
            gpu_ns=pl.when(on_gpu).then(pl.col("gpu_ns").fill_null(0)),
            inference=pl.coalesce("inference", "of_call"),
        )
    )
    return spans.drop("of_call"), kernels["call"].null_count()


def _identify_nodes(spans: pl.DataFrame, sources: Sequence[EventSource]) -> pl.Series:
    """Tell apart the nodes that have equal sources.

    Names and indices restart in the body of each If, Loop or Scan. Old versions give an unnamed
    node neither, so that only its turn in the inference is left.
    """
    anonymous = pl.Series([not each.name and each.node_index is None for each in sources])
    in_body = pl.col("in_body")
    turn = pl.int_range(pl.len()).over("inference", "source") if anonymous.any() else pl.lit(0)
    unclear = spans.select(
        "row", owner=pl.when(in_body).then("parent").otherwise(-1 - turn)
    ).filter(spans.select(is_call & (in_body | pl.lit(anonymous).gather("source"))).to_series())
    nodes = array("q", integers(spans["source"]).tobytes())
    new: dict[tuple[int, int], int] = {}
    for row, owner in zip(integers(unclear["row"]), integers(unclear["owner"]), strict=True):
        key = nodes[row], nodes[owner] if owner >= 0 else owner
        nodes[row] = new.setdefault(key, len(sources) + len(new))
    return column(nodes).cast(pl.Int32)
