"""Node times: only inside finished inferences, and with no moment counted twice."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

from logpipe.model.runs import Run
from logpipe.model.series import Kind, Series

_CPU = "CPUExecutionProvider"
_SIZES = ("output_size", "activation_size", "parameter_size")
_ROUNDING = 2  # microseconds: a start and a duration are each rounded down


class Span(NamedTuple):
    """In microseconds since profiling began."""

    start: float
    end: float
    thread: int

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass(eq=False, slots=True)
class Node:
    name: str
    op_type: str | None
    provider: str | None
    sizes: dict[str, int] = field(default_factory=dict)  # the largest of any call

    def take_sizes(self, args: Mapping[str, Any]) -> None:
        for key in _SIZES:
            text = args.get(key)
            if isinstance(text, str) and text.isascii() and text.isdigit() and len(text) < 16:
                self.sizes[key] = max(int(text), self.sizes.get(key, 0))

    @property
    def kind(self) -> Kind:
        """A compiling provider names its partitions after itself."""
        opaque = self.provider and self.name.startswith(f"{self.provider}_")
        return "delegate" if opaque else "layer"


@dataclass(slots=True)
class Call:
    span: Span
    node: Node
    nested: float = 0  # the time of the calls directly inside it


class _Cover:
    """The moments that some spans cover."""

    def __init__(self, in_order: Sequence[Span]) -> None:
        self._starts = [span.start for span in in_order]
        self._ends = list(accumulate((span.end for span in in_order), max))

    def __contains__(self, moment: float) -> bool:
        begun = bisect_right(self._starts, moment)
        return begun > 0 and moment <= self._ends[begun - 1]


def part_by_inference(
    calls: Sequence[Call], inferences: Sequence[Span], *, cut: bool
) -> tuple[list[Call], list[Call]]:
    """The calls that began inside one of the inferences, which are in order, and the others."""
    by_thread: dict[int, list[Span]] = defaultdict(list)
    for span in inferences:
        by_thread[span.thread].append(span)
    covers = {thread: _Cover(spans) for thread, spans in by_thread.items()}
    any_thread = _Cover(inferences)  # the parallel executor's workers begin no inference
    # In a cut profile, such a thread may instead be in its first inference, which never ended.
    # It then runs nodes that the finished inferences have already run themselves.
    own = Counter(
        call.node for call in calls if cut and call.span.start in covers.get(call.span.thread, ())
    )
    inside: list[Call] = []
    outside: list[Call] = []
    for call in calls:
        cover = covers.get(call.span.thread, any_thread)
        spare = cover is any_thread and own[call.node] >= len(inferences)
        (inside if call.span.start in cover and not spare else outside).append(call)
    return inside, outside


def add_nodes(run: Run, calls: list[Call], inferences: int) -> None:
    # Of two equal spans the outer one ended later, and so was listed later.
    calls = calls[::-1]
    calls.sort(key=lambda call: (call.span.start, -call.span.end))
    _find_nesting(calls)
    by_node: dict[Node, list[Call]] = defaultdict(list)
    for call in calls:
        by_node[call.node].append(call)
    for position, (node, own) in enumerate(by_node.items()):
        times = run.add(_times(node.kind, node, position, own, inferences))
        if any(call.nested for call in own):
            run.add(_times("nested", node, position, own, inferences))
            times.values = [max(0, call.span.duration - call.nested) / 1000 for call in own]
            times.per_pass = times.per_pass and sum(times.values) / inferences
        for metric, size in node.sizes.items():
            series = Series(node.kind, node.name, metric, "bytes", None, node.op_type, position)
            series.max = size
            run.add(series)
    providers = {node.provider for node in by_node if node.provider}
    if providers - {_CPU}:
        run.delegation = "partial" if _CPU in providers else "full"


def _find_nesting(in_order: list[Call]) -> None:
    """A Loop, If or Scan spans the nodes of its body, which are listed too."""
    stacks: dict[int, list[Call]] = defaultdict(list)
    for call in in_order:
        around = stacks[call.span.thread]
        while around and not _holds(around[-1].span, call.span):
            around.pop()
        if around:
            around[-1].nested += call.span.duration
        around.append(call)


def _holds(outer: Span, later: Span) -> bool:
    return later.start < outer.end and later.end <= outer.end + _ROUNDING


def _times(kind: Kind, node: Node, position: int, calls: list[Call], inferences: int) -> Series:
    series = Series(kind, node.name, "time", "ms", None, node.op_type, position)
    series.note, series.additive = node.provider, True
    series.values = [call.span.duration / 1000 for call in calls]
    series.times_ms = [call.span.end / 1000 for call in calls]
    if len(calls) != inferences:
        series.per_pass = sum(series.values) / inferences
    return series
