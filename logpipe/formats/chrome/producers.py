"""What a span means, which depends on who wrote the trace."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from logpipe.formats.chrome.events import Id, SpanSource

Producer = Literal["pytorch", "tensorflow", "logpipe", "other"]

PYTORCH_PASS = "ProfilerStep"
RANKED = ("layer", "delegate", "element", "shared")

# PyTorch's categories, as it writes them now and did before 1.10.
_OPERATORS = ("cpu_op", "Operator")
_ON_GPU = ("kernel", "gpu_memcpy", "gpu_memset", "Kernel", "Memcpy", "Memset")
_LAUNCHES = ("cuda_runtime", "cuda_driver", "Runtime")
_EXPORTED_KINDS = (*RANKED, "path", "nested", "overhead", "queue", "kernel", "launch", "async")


class SpanRole(NamedTuple):
    kind: str  # as in the view `spans`
    name: str
    op_type: str | None = None


def find_producer(sources: Sequence[SpanSource], head: bytes) -> Producer:
    categories = {each.category for each in sources}
    if re.search(rb'"exporter"\s*:\s*"logpipe"', head):
        return "logpipe"
    if categories.intersection((*_OPERATORS, "cuda_runtime")):
        return "pytorch"
    is_tensorflow = any(each.category == "Op" and each.op_type for each in sources)
    return "tensorflow" if is_tensorflow else "other"


def find_roles(
    producer: Producer, sources: Sequence[SpanSource], process_names: Mapping[Id, str]
) -> list[SpanRole]:
    """Give each source its role, before any is chosen to be the pass."""
    rules: dict[Producer, Callable[[SpanSource], SpanRole]] = {
        "pytorch": _pytorch_role,
        "tensorflow": _tensorflow_rule(process_names),
        "logpipe": _exported_role,
        "other": _plain_rule(sources),
    }
    return [rules[producer](each) for each in sources]


def is_named(source: SpanSource, name: str) -> bool:
    """Tell whether the span has this name, or the name and a number, as `frame#12` has."""
    is_copy = source.category == "gpu_user_annotation"
    return not is_copy and bool(re.fullmatch(rf"{re.escape(name)}(?:[#_ ]+\d+)?", source.name))


def _pytorch_role(source: SpanSource) -> SpanRole:
    if source.category in _OPERATORS and not is_named(source, PYTORCH_PASS):
        return SpanRole("layer", source.name, source.name)
    if source.category in _ON_GPU:
        return SpanRole("kernel", source.name)
    if source.category in _LAUNCHES:
        return SpanRole("launch", source.name)
    return SpanRole("async" if source.is_async else "nested", source.name)


def _tensorflow_rule(process_names: Mapping[Id, str]) -> Callable[[SpanSource], SpanRole]:
    """With GPU streams in the trace, a GPU device only launches, and `stream:all` repeats them."""
    streams = [name for name in process_names.values() if "/stream:" in name]
    has_single_streams = any("/stream:all" not in name for name in streams)

    def role(source: SpanSource) -> SpanRole:
        process = process_names.get(source.process, "").lower()
        kind = "layer"
        if not source.op_type or ("/stream:all" in process and has_single_streams):
            kind = "nested"
        elif streams and process.startswith("/job:") and "gpu:" in process:
            kind = "launch"
        return SpanRole(kind, source.name, source.op_type)

    return role


def _exported_role(source: SpanSource) -> SpanRole:
    kind = source.category if source.category in _EXPORTED_KINDS else "nested"
    return SpanRole(kind, source.name, source.op_type)


def _plain_rule(sources: Sequence[SpanSource]) -> Callable[[SpanSource], SpanRole]:
    """Async spans overlap the work on threads, so they are ranked only if there is no other."""
    has_threads = not all(each.is_async for each in sources)
    return lambda each: SpanRole("async" if each.is_async and has_threads else "layer", each.name)
