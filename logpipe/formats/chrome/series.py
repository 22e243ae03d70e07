"""The series of a trace's spans: a latency for each pass, and the self time of each name."""

from collections.abc import Sequence

import polars as pl

from logpipe.formats.chrome.events import NO_LINK
from logpipe.formats.chrome.producers import RANKED
from logpipe.formats.common.span_builder import NO_ROW, find_enclosing, samples_by
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.samples import SampleSink
from logpipe.model.series import Series
from logpipe.text import milliseconds

_kind = pl.col("kind")


def add_latency(run: Run, sink: SampleSink, passes: pl.DataFrame) -> None:
    """Add a path for each `path` name among the passes."""
    names = passes["path"].unique(maintain_order=True)
    numbered = passes.with_columns(number=pl.col("path").cast(pl.Enum(names)).to_physical())
    durations = passes["end_ns"] - passes["start_ns"]
    for number, samples in samples_by(sink, numbered, "number", durations).items():
        run.add(Series("path", names[number], "latency", "ms", samples=samples))


def during_passes(spans: pl.DataFrame, passes: pl.DataFrame) -> pl.Series:
    """Mark the spans that are work of the passes.

    On a thread that runs passes, those are the spans inside one. Other threads may work between
    passes, so all their spans count from the start of the first pass to the end of the last.
    """
    own = pl.Series(find_enclosing(spans, passes, by="track")).replace(NO_ROW, None)
    inside = pl.col("depth") > passes["depth"].gather(own)
    meanwhile = pl.col("start_ns").is_between(passes["start_ns"].min(), passes["end_ns"].max())
    runs_passes = pl.col("track").is_in(passes["track"].unique().implode())
    chosen = pl.when(runs_passes).then(inside).otherwise(meanwhile)
    return spans.select(chosen.fill_null(False)).to_series()


def add_layers(run: Run, sink: SampleSink, spans: pl.DataFrame, passes: int | None) -> None:
    """Add the time of the spans that are `counted`. With no `passes`, a mean is of calls."""
    work = spans.filter("counted", _kind.is_in(RANKED)).with_columns(time_ns="self_ns")
    kernels = _kernels(spans)
    if len(kernels) and (kernels["link"] != NO_LINK).any():
        _add_times(run, sink, work, passes, "cpu_time")
        cpu_ms = milliseconds(int(work["time_ns"].sum()) / 1e6)
        message = (
            "layers are ranked by the time of their GPU kernels. On the CPU, operators took "
            f"{cpu_ms} in all, which is the metric cpu_time in measures."
        )
        run.note(Code.ASSUMED, message)
        work = work.clear()
    columns = ["kind", "name", "op_type", "start_ns", "end_ns", "time_ns"]
    _add_times(run, sink, pl.concat([work[columns], kernels[columns]]), passes, "time")


def _kernels(spans: pl.DataFrame) -> pl.DataFrame:
    """List the GPU's work, each under the operator that launched it if the trace shows one."""
    kernels = spans.filter(_kind == "kernel")
    launches = spans.filter(_kind == "launch", pl.col("link") != NO_LINK).unique("link")
    operators = spans.filter(_kind == "layer").select(parent="row", operator="name")
    launches = launches.join(operators, on="parent", how="left")
    return (
        kernels.join(
            launches.select("link", "operator", launch_counted="counted"), on="link", how="left"
        )
        .filter(pl.coalesce("launch_counted", "counted"))
        .with_columns(
            kind=pl.lit("layer", pl.Categorical),
            name=pl.coalesce("operator", "name"),
            op_type="operator",
            time_ns="self_ns",
        )
    )


def _add_times(
    run: Run, sink: SampleSink, work: pl.DataFrame, passes: int | None, metric: str
) -> None:
    identity: Sequence[str] = ("kind", "name", "op_type")
    layers = (
        work.group_by(identity)
        .agg(begins=pl.min("start_ns"), n=pl.len(), total_ms=pl.sum("time_ns") / 1e6)
        .sort("begins", *identity)
        .with_row_index("position")
    )
    numbered = work.join(layers, on=identity, nulls_equal=True)
    samples = samples_by(sink, numbered, "position", numbered["time_ns"])
    for position, kind, name, op_type, _, n, total_ms in layers.iter_rows():
        series = run.add(Series(kind, name, metric, "ms", None, op_type, position, additive=True))
        series.samples = samples[position]
        if passes and n != passes and kind != "element":  # whose pass is one buffer
            series.per_pass = total_ms / passes
