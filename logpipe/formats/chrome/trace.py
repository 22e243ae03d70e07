"""A trace as one run; or, if it is logpipe's own export, as one run for each process."""

from array import array
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from logpipe.formats.api import ParseContext
from logpipe.formats.chrome.events import Id, TraceEvent, TraceEvents
from logpipe.formats.chrome.producers import (
    PYTORCH_PASS,
    Producer,
    find_producer,
    find_roles,
    is_named,
)
from logpipe.formats.chrome.series import add_latency, add_layers, during_passes
from logpipe.formats.common.chrome_events import read_events
from logpipe.formats.common.span_builder import categories, nest, span_rows
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.samples import Samples, SampleSink
from logpipe.model.series import Series
from logpipe.text import listed

SOURCE = "chrome-trace"

_HEAD_BYTES = 1 << 16
_ROUNDING_NS = 1_000  # many producers round a start and a duration to microseconds
_NAMES_SHOWN = 3


def read(context: ParseContext) -> None:
    file, trace = context.files[0], None
    head = file.read(0, _HEAD_BYTES)
    for block in read_events(file, TraceEvent):
        trace = trace or TraceEvents(block.first_line)
        trace.take(block)
        if block.end:
            # The format lets a bare array lack its closing bracket.
            cut = block.end == "cut" or (block.end == "open" and b'"traceEvents"' in head)
            _add_runs(context, trace, head, cut=cut)
            trace = None


def _add_runs(context: ParseContext, trace: TraceEvents, head: bytes, *, cut: bool) -> None:
    spans = trace.take_spans()
    if not (trace.sources or trace.counters or trace.allocated):
        return
    sources = list(trace.sources)
    producer = find_producer(sources, head)
    spans = _with_roles(spans, trace, producer, context.option("latency"))
    if cut and len(spans):  # the pass that the last span belongs to may have had more
        last = pl.last("start_ns")
        is_open = (pl.col("start_ns") <= last) & (last < pl.col("end_ns"))
        listed_earlier = pl.int_range(pl.len()) < pl.len() - 1
        unfinished = is_open & (listed_earlier | pl.col("start_ns").is_sorted())
        spans = spans.with_columns(path=pl.when(~unfinished).then("path"))
    processes: list[list[Id]] = [
        [*{each.process for each in sources}, *dict(trace.counters.keys())]
    ]
    if producer == "logpipe":
        processes = [[each] for each in trace.process_names]
    for own in processes:
        run = context.new_run(SOURCE, trace.first_line)
        is_own = pl.Series([each.process in own for each in sources], dtype=pl.Boolean)
        own_spans = spans.filter(is_own.gather(spans["source"]))
        if len(own_spans):
            _add_spans(run, context, trace, own_spans, producer)
        _add_counters(run, context.sink, trace, own)
        _note_damage(run, trace, cut)


def _with_roles(
    spans: pl.DataFrame, trace: TraceEvents, producer: Producer, latency: str | None
) -> pl.DataFrame:
    """Add each span's `kind`, `name` and `op_type`, and the name of its `path` if it is a pass."""
    sources = list(trace.sources)
    roles = find_roles(producer, sources, trace.process_names)
    paths = [role.name if role.kind == "path" else None for role in roles]
    for name in filter(None, (PYTORCH_PASS, latency)):
        if any(named := [is_named(each, name) for each in sources]):
            paths = [name if each else None for each in named]
    kinds = ["path" if path else role.kind for role, path in zip(roles, paths, strict=True)]
    columns: dict[str, Sequence[str | None]] = {
        "kind": kinds,
        "name": [role.name for role in roles],
        "op_type": [role.op_type for role in roles],
        "path": paths,
    }
    return spans.with_columns(
        categories(texts).gather(spans["source"]).alias(name) for name, texts in columns.items()
    )


def _add_spans(
    run: Run, context: ParseContext, trace: TraceEvents, spans: pl.DataFrame, producer: Producer
) -> None:
    run.duration_ms = spans.select((pl.max("end_ns") - pl.min("start_ns")) / 1e6).item()
    # An async span holds no other: it gets a track of its own while spans are nested.
    is_async = pl.Series([each.is_async for each in trace.tracks]).gather(spans["track"])
    alone = pl.when(is_async).then(-1 - pl.int_range(pl.len())).otherwise("track")
    spans = nest(spans.with_columns(shown="track", track=alone), _ROUNDING_NS)
    texts = spans["name"], spans["kind"], spans["op_type"]
    run.spans = span_rows(spans.with_columns(track="shown"), _track_names(trace, producer), *texts)
    passes = spans.drop_nulls("path").with_columns(pl.col("path").cast(pl.String))
    counted: pl.Series | pl.Expr = pl.lit(True)
    if producer == "tensorflow" and passes.is_empty():  # its timeline is one step
        ends = pl.min("start_ns"), pl.max("end_ns")
        passes = spans.filter(pl.col("op_type").is_not_null()).select(*ends, path=pl.lit("step"))
    elif len(passes) and producer != "logpipe":
        counted = during_passes(spans, passes)
        if left_out := (~counted & (spans["kind"] == "layer")).sum():
            message = "spans that lie in no pass are in spans, and in no layer's time."
            run.note(Code.IGNORED, message, count=int(left_out))
    add_latency(run, context.sink, passes)
    has_one_path = passes["path"].n_unique() == 1
    spans = spans.with_columns(counted=counted)
    add_layers(run, context.sink, spans, len(passes) if has_one_path else None)
    if producer != "logpipe":
        _note_choice_of_pass(run, spans, set(passes["path"]), context.option("latency"))


def _note_choice_of_pass(run: Run, spans: pl.DataFrame, paths: set[str], asked: str | None) -> None:
    if asked in paths or (paths and not asked):
        return
    outermost = (
        spans.group_by(pl.col("name").cast(pl.String).str.replace(r"[#_ ]+\d+$", ""))
        .agg(once=pl.len() == 1, time=-(pl.col("end_ns") - pl.col("start_ns")).sum())
        .sort("once", "time", "name")
    )
    choices = listed([repr(name) for name in outermost["name"]], _NAMES_SHOWN)
    cause = f"no span is named {asked!r}" if asked else "the trace does not mark its passes"
    result = (
        f"a pass is {min(paths)!r}"
        if paths
        else "it has no latency, and a layer's mean is per call"
    )
    message = f"{cause}, so {result}. Name the span of one pass with --latency: {choices}."
    run.note(Code.NO_PASSES if asked and not paths else Code.ASSUMED, message)


def _track_names(trace: TraceEvents, producer: Producer) -> list[str]:
    """Name each thread as the trace does, with its process if several have spans."""
    several = producer != "logpipe" and len({each.process for each in trace.tracks}) > 1
    names = []
    for process, thread, is_async in trace.tracks:
        plain = str(thread) if is_async or isinstance(thread, str) else f"thread {thread}"
        name = trace.thread_names.get((process, thread), plain)
        owner = trace.process_names.get(process, process if isinstance(process, str) else None)
        names.append(f"{owner or f'process {process}'}: {name}" if several else name)
    if producer == "logpipe":
        return names
    counts = Counter(names)  # the workers of a pool often share a name
    return [
        f"{name} ({track.process}/{track.thread})" if counts[name] > 1 else name
        for name, track in zip(names, trace.tracks, strict=True)
    ]


def _add_counters(run: Run, sink: SampleSink, trace: TraceEvents, processes: list[Id]) -> None:
    own = {key: pairs for key, pairs in trace.counters.items() if key[0] in processes}
    counts = Counter(name for _, name in own)
    for (process, name), pairs in own.items():
        owner = trace.process_names.get(process, f"process {process}")
        title = f"{owner}: {name}" if counts[name] > 1 else name
        run.add(Series("counter", title, "value", "number", samples=_samples(sink, pairs)))
    for name, pairs in trace.allocated.items():
        series = run.add(Series("memory", name, "size", "bytes", note="PyTorch's Total Allocated"))
        series.samples = _samples(sink, pairs)


def _samples(sink: SampleSink, pairs: "array[float]") -> Samples:
    times, values = np.asarray(pairs).reshape(-1, 2).T
    order = times.argsort(kind="stable")
    return sink.put(times[order] / 1000, values[order])


def _note_damage(run: Run, trace: TraceEvents, cut: bool) -> None:
    if cut:
        message = "the trace lacks its end, so totals may be too low. Copy the whole file."
        run.cut_short(message, line=trace.last_line)
    if bad := trace.bad_lines:
        message = "an event cannot be read, and was left out."
        run.note(Code.BAD_LINES, message, line=min(bad), count=len(bad))
    if trace.unpaired:
        message = (
            "spans that lack their beginning or their end were left out. "
            "Start and stop the trace between passes."
        )
        run.note(Code.LOST_AT_SOURCE, message, count=trace.unpaired)
    if trace.ignored:
        phases = listed(sorted(trace.ignored), 10)
        message = f"events that take no time (phases {phases}) are not stored."
        run.note(Code.IGNORED, message, count=trace.ignored.total())
