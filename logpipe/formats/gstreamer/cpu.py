"""CPU load: of each core from GstShark and NNShark, and of each thread from rusage."""

from collections.abc import Mapping

from logpipe.formats.gstreamer.records import NS_PER_MS, Trace
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.samples import Floats, Samples, SampleSink
from logpipe.model.series import Kind, Series

# rusage reports only when a thread works, so one that woke just once would read as fully busy.
_SHORTEST_SPAN_NS = 20e6


def add_core(run: Run, sink: SampleSink, core: str, times_ms: Floats, percents: Floats) -> None:
    """The first sample is the machine's average since it booted, so it is kept apart."""
    possible = (percents >= 0) & (percents <= 100)
    if possible[0]:
        run.add(Series("cpu", core, "load_since_boot", "share").once(percents.item(0) / 100))
    load = run.add(Series("cpu", core, "utilization", "share"))
    rows = possible[1:].nonzero()[0] + 1
    load.samples = sink.put(times_ms[rows], percents[rows] / 100)
    load.note = (
        "sampled load of the whole machine, without the since-boot sample"
        if load.samples
        else "not measured: no usable sample after the since-boot one"
    )
    if impossible := len(percents) - int(possible.sum()):
        message = (
            "CPU loads outside 0 to 100% were left out. NNShark, and GstShark before 0.8, "
            "have room for only 8 cores."
        )
        run.note(Code.BAD_VALUES, message, count=impossible)


def add_trace(run: Run, sink: SampleSink, trace: Trace) -> None:
    """Add GstShark's load of each core, and the rusage tracer's of each thread and process."""
    for stream in trace.streams("cpuusage"):
        if loads := stream.numbers.get("load"):
            add_core(run, sink, stream.key["number"], *loads.scaled(per_ms=NS_PER_MS).arrays())
    for stream in trace.streams("thread-rusage"):
        _add_rusage(run, "thread", stream.key["thread-id"], stream.numbers)
    for stream in trace.streams("proc-rusage"):
        _add_rusage(run, "process", stream.key["process-id"], stream.numbers)


def _add_rusage(run: Run, kind: Kind, name: str, numbers: Mapping[str, Samples]) -> None:
    if counter := numbers.get("time"):
        samples = counter.scaled(NS_PER_MS, NS_PER_MS)
        run.add(Series(kind, name, "cpu_time", "ms", note="cumulative", samples=samples))
        used = counter.last_value - counter.first_value
        share = run.add(Series(kind, name, "utilization", "share"))
        if counter.span >= _SHORTEST_SPAN_NS and used >= 0:
            share.mean = used / counter.span
            share.note = "CPU time over wall time while it was seen; 1 is one whole core"
        else:
            share.note = "not measured: it was seen for too short a time"
    if loads := numbers.get("current-cpuload"):
        run.add(Series(kind, name, "load", "share", samples=loads.scaled(1000, NS_PER_MS)))
