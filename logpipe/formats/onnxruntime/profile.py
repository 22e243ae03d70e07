"""A profile as one run for each input shape: a latency per inference, and each node's time."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np
import polars as pl

from logpipe.formats.api import Claim, File, ParseContext
from logpipe.formats.common.chrome_events import is_only_json, read_events
from logpipe.formats.common.span_builder import categories, span_rows
from logpipe.formats.onnxruntime.calls import Timeline, build_timeline, durations, with_role
from logpipe.formats.onnxruntime.events import (
    CALL,
    SESSION_RUN,
    SESSION_START,
    START_UP,
    EventSource,
    ProfileEvent,
    ProfileEvents,
    Spans,
)
from logpipe.formats.onnxruntime.nodes import add_nodes, kind_of
from logpipe.formats.onnxruntime.workloads import input_shapes
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.series import Series
from logpipe.text import listed

SOURCE = "onnxruntime"
MARKERS = ('"model_loading_', '"session_initialization"', '"model_run"', '_kernel_time"')

_MOST_EVENTS = 1_000_000  # the profiler records no more
_MOST_SHAPES = 8  # with more, the shapes vary freely, as in text generation
_DATE_IN_NAME = re.compile(r"(\d{4})-(\d\d)-(\d\d)_(\d\d)-(\d\d)-(\d\d)(?:_(\d{1,3})(?!\d))?")


def claim_empty(files: Sequence[File]) -> Iterator[Claim]:
    """Claim profiles with nothing in them, which can be known only by their default name."""
    for file in files:
        if file.name.startswith("onnxruntime_profile") and not file.head.strip(b"[] \r\n"):
            yield Claim([file])


def read(context: ParseContext) -> None:
    file = context.files[0]
    if context.claimed:
        message = (
            "the profile is empty. ONNX Runtime writes it only when profiling ends, "
            "so this process probably crashed or was killed."
        )
        _new_run(context, 0).cut_short(message, code=Code.EMPTY_TRACE)
        return
    profile = None
    for block in read_events(file, ProfileEvent):
        profile = profile or ProfileEvents(block.first_line)
        profile.take(block)
        if block.end:
            _add_runs(context, profile, closed=block.end == "closed")
            profile = None
    if context.runs and is_only_json(file):
        context.own_ranges.append((0, file.size))


def _new_run(context: ParseContext, line: int) -> Run:
    run = context.new_run(SOURCE, line)
    if found := _DATE_IN_NAME.search(context.files[0].name):
        year, month, day, hour, minute, second, ms = map(int, found.groups("0"))
        with suppress(ValueError):
            run.recorded_at = datetime(year, month, day, hour, minute, second, ms * 1000)
    return run


def _add_runs(context: ParseContext, profile: ProfileEvents, *, closed: bool) -> None:
    sources, tensors = profile.sources(), profile.tensors()
    if all(each.category == "Kernel" for each in sources):
        return
    cut = not closed or profile.events >= _MOST_EVENTS
    timeline = build_timeline(profile.take_spans(), sources, cut=cut)
    spans = timeline.spans
    shapes = input_shapes(spans, tensors)
    inferences = sorted(with_role(spans, SESSION_RUN)["inference"].tolist())
    groups = _group_by_shape(inferences, shapes, damaged=bool(profile.bad_lines))
    for shape, own in groups.items():
        run = _new_run(context, profile.first_line)
        if shape:
            run.labels["shape"] = shape
        if len(groups) > 1:
            # Start-up is the session's, so it belongs to the runs of all shapes.
            is_own = np.isin(timeline.spans["inference"], own)
            spans = timeline.spans.compress(is_own | (timeline.spans["role"] == SESSION_START))
        if len(spans):
            run.duration_ms = int(spans["end_ns"].max() - spans["start_ns"].min()) / 1e6
        _add_latency(run, spans, sources)
        if len(calls := with_role(spans, CALL)):
            add_nodes(run, context.sink, calls, own, sources, tensors)
            _add_time_outside_nodes(run, with_role(spans, SESSION_RUN), calls)
        run.spans = _span_rows(spans, sources, profile.track_names)
        _note_shapes(run, Counter(shapes.values()), len(groups))
        _note_damage(run, profile, timeline, closed)


def _group_by_shape(
    inferences: list[int], shapes: dict[int, str], *, damaged: bool
) -> dict[str | None, list[int]]:
    """Group the inferences by input shape, unless too few of them share one."""
    counts = Counter(shapes.values())
    if damaged:  # the output of a node whose event was lost passes for an input
        counts = Counter({shape: count for shape, count in counts.items() if count > 1})
    if not counts or len(counts) > max(1, min(_MOST_SHAPES, len(inferences) // 2)):
        return {None: inferences}
    [(usual, _)] = counts.most_common(1)
    groups: dict[str | None, list[int]] = {}
    for each in inferences:
        groups.setdefault(shapes[each] if shapes.get(each) in counts else usual, []).append(each)
    return groups


def _note_shapes(run: Run, counts: Counter[str], runs: int) -> None:
    shapes = listed([shape for shape, _ in counts.most_common()], 3, "; ")
    if runs > 1:
        message = f"the inputs have several shapes ({shapes}), so each has a run, labelled shape."
        run.note(Code.ASSUMED, message)
    elif len(counts) > 1 and "shape" not in run.labels:
        message = (
            f"the inputs have {len(counts):,} shapes ({shapes}), so the latency and the layer "
            "times mix unlike work. To compare builds, profile one shape at a time."
        )
        run.note(Code.MIXED_RUNS, message)


def _add_latency(run: Run, spans: Spans, sources: Sequence[EventSource]) -> None:
    sessions = spans.compress((spans["role"] == SESSION_START) | (spans["role"] == SESSION_RUN))
    sessions = sessions.take(np.lexsort((sessions["inference"], sessions["start_ns"])))
    start_up, inferences = {}, []
    for source, start, end in sessions[["source", "start_ns", "end_ns"]].tolist():
        name = sources[source].name
        sample = (end - start) / 1e6, end / 1e6
        if name in START_UP:
            start_up[name] = sample
        else:
            inferences.append(sample)
    for name, sample in start_up.items():
        run.add(Series("overhead", name, "time", "ms", additive=True)).add(*sample)
    if "session_initialization" in start_up:
        init_ms = sum(ms for ms, _ in start_up.values())
        run.add(Series("path", "inference", "init", "ms").once(init_ms))
    for metric, samples in (("first", inferences[:1]), ("latency", inferences[1:])):
        if samples:
            series = run.add(Series("path", "inference", metric, "ms"))
            for sample in samples:
                series.add(*sample)


def _add_time_outside_nodes(run: Run, inferences: Spans, calls: Spans) -> None:
    """Add what is left of each inference, unless its nodes ran side by side."""
    inferences = inferences.take(inferences["inference"].argsort())
    own = inferences["inference"].searchsorted(calls["inference"])
    rest = durations(inferences)
    np.subtract.at(rest, own, calls["time_ns"])
    on_one_track = (calls["track"] == inferences["track"][own]).all()
    if not on_one_track or len(np.unique(own)) < len(inferences) or (rest < 0).any():
        return
    series = run.add(Series("overhead", "outside nodes", "time", "ms", additive=True))
    for end, ns in zip(inferences["end_ns"].tolist(), rest.tolist(), strict=True):
        series.add(ns / 1e6, end / 1e6)
    first, *later = series.values
    run.add(Series("overhead", "outside nodes", "first", "ms").once(first))
    if later:
        steady = run.add(Series("overhead", "outside nodes", "steady", "ms"))
        steady.n, steady.mean = len(later), sum(later) / len(later)


def _span_rows(spans: Spans, sources: Sequence[EventSource], tracks: Sequence[str]) -> pl.DataFrame:
    source = pl.Series(spans["source"].astype(np.uint32))
    kinds = categories([*map(_span_kind, sources), "launch"])
    return span_rows(
        spans,
        tracks,
        name=categories([each.name for each in sources])[source],
        kind=kinds[np.where(spans["on_gpu"], len(sources), spans["source"])],
        op_type=categories([each.op_type for each in sources])[source],
    )


def _span_kind(source: EventSource) -> str:
    if source.category == "Session":
        return "overhead" if source.name in START_UP else "path"
    return "kernel" if source.category == "Kernel" else kind_of(source)


def _note_damage(run: Run, profile: ProfileEvents, timeline: Timeline, closed: bool) -> None:
    if not closed:
        message = (
            "the profile lacks its end, as after a crash or a full disk. "
            "Only the inferences that finished before the cut were stored."
        )
        run.cut_short(message, line=profile.last_line)
    elif profile.events >= _MOST_EVENTS:
        message = (
            f"ONNX Runtime stopped recording at {_MOST_EVENTS:,} events, so later "
            "inferences are missing. Profile fewer of them."
        )
        run.cut_short(message, code=Code.LOST_AT_SOURCE)
    elif timeline.calls_left_out:
        message = "node events that lie in no finished inference were left out."
        run.cut_short(message, code=Code.LOST_AT_SOURCE)
        run.problems[-1].count = timeline.calls_left_out
    if bad := profile.bad_lines:
        message = "an event cannot be read, and was left out."
        run.note(Code.BAD_LINES, message, line=min(bad), count=len(bad))
    if timeline.kernels_without_node:
        message = "Kernel events that name no node are in spans, and in no node's time."
        run.note(Code.IGNORED, message, count=timeline.kernels_without_node)
    for category, count in profile.ignored.items():
        run.note(Code.IGNORED, f"{category} events are not added to node times.", count=count)
