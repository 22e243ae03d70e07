"""Gives each call of a node its inference, its node and its own time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from logpipe.formats.common.span_builder import (
    NO_ROW,
    Integers,
    categories,
    find_enclosing,
    find_nesting,
)
from logpipe.formats.onnxruntime.events import CALL, KERNEL, SESSION_RUN, EventSource, Spans

_ROUNDING_NS = 2_000  # a start and a duration are each rounded down to microseconds
# Their profilers record every kernel, so a node of theirs that has none did no work on the GPU.
_WITH_KERNEL_EVENTS = ("CUDAExecutionProvider", "ROCMExecutionProvider")


@dataclass
class Timeline:
    """A profile's spans, sorted by track and start, with all their fields filled in."""

    spans: Spans
    calls_left_out: int
    kernels_without_node: int


def with_role(spans: Spans, role: int) -> Spans:
    return spans.compress(spans["role"] == role)


def durations(spans: Spans) -> Integers:
    return np.asarray(spans["end_ns"] - spans["start_ns"])


def build_timeline(spans: Spans, sources: Sequence[EventSource], *, cut: bool) -> Timeline:
    """Keep the calls of finished inferences. `cut` says that the profile stops early."""
    _number_inferences(spans, cut)
    spans = spans.compress((spans["role"] != SESSION_RUN) | (spans["inference"] != NO_ROW))
    has_kernels = any(each.role == KERNEL for each in sources)
    kernels_without_node = _add_kernel_times(spans, sources) if has_kernels else 0
    left_out = (spans["role"] == CALL) & (spans["inference"] == NO_ROW)
    # Of two equal spans the outer one ended later, and so was listed later.
    spans = spans.take(np.flatnonzero(~left_out)[::-1])
    order, parents, depths, self_ns = find_nesting(spans, _ROUNDING_NS)
    spans = spans.take(order)
    spans["depth"], spans["self_ns"] = depths, self_ns
    spans["in_body"] = (parents != NO_ROW) & (spans["role"][parents] == CALL)
    spans["node"] = _identify_nodes(spans, parents, sources)
    spans["time_ns"] = np.where(spans["on_gpu"], spans["time_ns"], self_ns)
    return Timeline(spans, int(left_out.sum()), kernels_without_node)


def _number_inferences(spans: Spans, cut: bool) -> None:
    """Number the finished inferences in order, and give each call the one that it starts in."""
    rows = _finished_inferences(spans, cut)
    inferences, is_call = spans.take(rows), spans["role"] == CALL
    own = find_enclosing(spans, inferences, by="track")
    # The parallel executor's worker threads begin no inference, and serve any that is running.
    is_worker = is_call & ~np.isin(spans["track"], inferences["track"])
    if is_worker.any():
        if cut:
            # Such a thread may instead be in its first inference, which never ended. It then runs
            # nodes that the finished inferences have already run themselves.
            runs = np.bincount(spans["source"], weights=own != NO_ROW)
            is_worker &= runs[spans["source"]] < len(inferences)
        own = np.where(is_worker, find_enclosing(spans, inferences), own)
    spans["inference"] = np.where(is_call, own, NO_ROW)
    spans["inference"][rows] = np.arange(len(rows))


def _finished_inferences(spans: Spans, cut: bool) -> Integers:
    """Find the rows of the finished inferences, in order. One that is listed twice counts once."""
    starts, ends = spans["start_ns"], spans["end_ns"]
    rows = np.flatnonzero(spans["role"] == SESSION_RUN)
    keys = np.array([spans["track"][rows], ends[rows], starts[rows]])
    order = np.lexsort(keys)
    rows = np.delete(rows[order], 1 + np.flatnonzero(~np.diff(keys[:, order]).any(axis=0)))
    if cut and len(rows) and (np.diff(starts[spans["role"] != KERNEL]) >= 0).all():
        # Here an inference is listed before its nodes, which the cut may have taken.
        rows = rows[ends[rows] <= starts.max()]
    return rows


def _add_kernel_times(spans: Spans, sources: Sequence[EventSource]) -> int:
    """Time the GPU calls by their kernels, and count the kernels that have no call."""
    kernels = _match_kernels(spans, sources)
    matched = kernels.drop_nulls("call")
    rows, calls = matched["event"].to_numpy(), matched["call"].to_numpy()
    if len(matched):
        on_gpu = np.array([each.provider in _WITH_KERNEL_EVENTS for each in sources])
        on_gpu[spans["source"][calls]] = True
        spans["on_gpu"] = on_gpu[spans["source"]]
        np.add.at(spans["time_ns"], calls, durations(spans)[rows])
        spans["inference"][rows] = spans["inference"][calls]
    return len(kernels) - len(matched)


def _match_kernels(spans: Spans, sources: Sequence[EventSource]) -> pl.DataFrame:
    """List the row of each kernel as `event`, with the row of its `call` or null."""
    texts = {
        name: categories([getattr(each, name) for each in sources])[spans["source"]]
        for name in ("name", "op_type", "launched_by")
    }
    events = pl.DataFrame({"role": spans["role"], "start_ns": spans["start_ns"], **texts})
    events = events.with_row_index("event")
    is_kernel = pl.col("role") == KERNEL
    calls = events.filter(role=CALL).select("name", "start_ns", latest="event").sort("start_ns")
    # A kernel is listed after its node. If the file was reordered, take the node's latest call.
    above = {name: pl.when(~is_kernel).then(name).forward_fill() for name in events.columns}
    follows = (above["role"] == CALL) & pl.coalesce(
        above["name"] == pl.col("launched_by"), above["op_type"] == pl.col("op_type")
    )
    return (
        events.with_columns(listed=pl.when(follows).then(above["event"]))
        .filter(is_kernel)
        .sort("start_ns")
        .join_asof(
            calls, on="start_ns", by_left="launched_by", by_right="name", check_sortedness=False
        )
        .select("event", call=pl.coalesce("listed", "latest"))
    )


def _identify_nodes(spans: Spans, parents: Integers, sources: Sequence[EventSource]) -> Integers:
    """Tell apart the nodes that have equal sources.

    Names and indices restart in the body of each If, Loop or Scan. Old versions give an unnamed
    node neither, so that only its turn in the inference is left.
    """
    anonymous = np.array([not each.name and each.node_index is None for each in sources])
    numbers = spans["source"].astype(np.int64)
    rows = np.flatnonzero((spans["role"] == CALL) & (spans["in_body"] | anonymous[numbers]))
    turns = _count_earlier(spans["inference"][rows].astype(np.int64) * len(sources) + numbers[rows])
    owners = np.where(spans["in_body"][rows], parents[rows], -1 - turns)
    nodes = numbers.data  # Python reads and writes these views quickly
    new: dict[tuple[int, int], int] = {}
    for row, owner in zip(rows.data, owners.data, strict=True):
        key = nodes[row], nodes[owner] if owner >= 0 else owner
        nodes[row] = new.setdefault(key, len(sources) + len(new))
    return numbers


def _count_earlier(keys: Integers) -> Integers:
    """Count, for each key, the equal ones before it."""
    order = keys.argsort(kind="stable")
    counts = np.empty_like(keys)
    counts[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return counts
