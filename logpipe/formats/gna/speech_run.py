"""What one execution of `speech_sample` printed, and what that means as a run."""

import math
from dataclasses import dataclass, field

from logpipe.formats.api import ParseContext
from logpipe.formats.gna.counters import MICROSECONDS_SINCE, Counters, Scale, Version
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.series import Series

_BATCH_SIZES = range(1, 9)  # all that the sample accepts
_PYTHON_ZERO = (
    "GNA's counters are zero, so its time and utilization are unknown. From 2022.1 the Python "
    "sample prints zeros even on hardware: use the C++ sample or benchmark_app."
)


@dataclass
class Utterance:
    line: int
    index: int | None = None
    name: str | None = None
    # wall, frames, calls, and total and stall, which have one entry for each GNA subgraph
    figures: dict[str, float] = field(default_factory=dict)
    layers: dict[str, float] = field(default_factory=dict)
    errors: dict[tuple[str, str], float] = field(default_factory=dict)  # by output and metric

    def counter(self, name: str) -> list[float]:
        return [value for key, value in self.figures.items() if key.startswith(name)]


@dataclass
class Session:
    line: int
    old_form: bool = False  # the C++ sample up to 2021.4
    is_speech: bool = False
    last_inference_only: bool = False  # the Python sample reads the counters once an utterance
    finished: bool = False
    version: Version | None = None
    model: str | None = None
    device: str | None = None
    batch: int | None = None
    load_ms: float | None = None
    error: tuple[int, str] | None = None
    utterances: list[Utterance] = field(default_factory=list)
    bad_lines: list[int] = field(default_factory=list)


def add_run(context: ParseContext, session: Session) -> None:
    run = context.new_run("gna", session.line)
    labels = {
        "model": session.model,
        "delegate": session.device and session.device.lower(),
        "batch": session.batch,
    }
    run.labels = {key: str(value) for key, value in labels.items() if value}
    utterances = _numbered(session.utterances)
    _note_damage(run, session, utterances)
    _add_wall_times(run, session, utterances)
    _add_counters(context, run, session, utterances)
    _add_delegation(run, session, list(utterances.values()))
    _add_layers(run, session, list(utterances.values()))
    _add_score_errors(run, session.utterances)


def _numbered(printed: list[Utterance]) -> dict[int, Utterance]:
    """List each measurement once, by its number in the run.

    For a model with several outputs, the Python sample prints its list again for each, while the
    old C++ sample, which names no utterance, runs it again.
    """
    numbered: dict[int, Utterance] = {}
    named: dict[tuple[int | None, str], Utterance] = {}
    for each in printed:
        if not each.figures:
            continue
        first = named.setdefault((each.index, each.name), each) if each.name else each
        if first is each or not each.figures.items() <= first.figures.items():
            numbered[max(next(reversed(numbered), -1) + 1, each.index or 0)] = each
    return numbered


def _note_damage(run: Run, session: Session, utterances: dict[int, Utterance]) -> None:
    if not session.finished and session.error:
        run.fail(session.error[1], line=session.error[0])
    elif not session.finished:
        run.cut_short("speech_sample's output stops before its last line. Copy the whole log.")
    for line in session.bad_lines:
        run.note(Code.BAD_LINES, "figures that could not be read were left out.", line=line)
    usual = {figure for each in utterances.values() for figure in each.figures}
    last = next(reversed(utterances), None)
    for number, each in utterances.items():
        if number and number - 1 not in utterances:
            run.note(Code.BAD_LINES, "utterances before this one are missing.", line=each.line)
        if len(each.figures) < len(usual) and (session.finished or number != last):
            run.note(Code.BAD_LINES, "utterances lack some of their figures.", line=each.line)


def _add_wall_times(run: Run, session: Session, utterances: dict[int, Utterance]) -> None:
    all_ms = all_frames = 0.0
    for number, each in utterances.items():
        wall, frames = each.figures.get("wall"), each.figures.get("frames")
        if frames is not None:
            run.add(Series("gna", _name(each), "frames", "count", instance=number).once(frames))
        if wall is not None:
            run.add(Series("gna", _name(each), "wall", "ms", instance=number).once(wall))
        if wall and frames:
            all_ms += wall
            all_frames += frames
    if all_frames:
        latency = run.add(Series("path", "inference", "latency", "ms", note="wall time per frame"))
        latency.n, latency.total, latency.mean = int(all_frames), all_ms, all_ms / all_frames
    if session.load_ms is not None:
        run.add(Series("path", "inference", "init", "ms").once(session.load_ms))


def _add_counters(
    context: ParseContext, run: Run, session: Session, utterances: dict[int, Utterance]
) -> None:
    def outlasts_wall(each: Utterance) -> bool:
        return sum(each.counter("total")) > each.figures.get("wall", math.inf)

    if not session.last_inference_only:
        # On a CPU that it did not know, the old sample divided its cycles by 1.
        may_be_cycles = not session.version or session.version < MICROSECONDS_SINCE
        cycles = may_be_cycles and any(map(outlasts_wall, utterances.values()))
        scale: Scale = "cycles" if cycles else "time"
        counters = Counters(context, run, scale, "utterance")
    elif any(each.name for each in utterances.values()):
        counters = Counters(context, run, "time", "last inference")
    else:
        counters = Counters(context, run, "time", "last inference", _PYTHON_ZERO)

    subgraphs = max((len(each.counter("total")) for each in utterances.values()), default=0)
    for number, each in utterances.items():
        totals, stalls = each.counter("total"), each.counter("stall")
        if not totals or len(totals) < subgraphs:
            continue
        if counters.scale == "time" and outlasts_wall(each):
            message = "GNA's time exceeds the wall time, so its counters were left out."
            run.note(Code.BAD_VALUES, message, line=each.line)
            continue
        stall = sum(stalls) if len(stalls) == len(totals) else None
        counters.add(_name(each), number, sum(totals), stall, each.line)
        if (calls := each.figures.get("calls")) is not None:
            series = Series("gna", _name(each), "hardware_calls", "count", instance=number)
            run.add(series.once(calls))


def _add_delegation(run: Run, session: Session, utterances: list[Utterance]) -> None:
    """The sample sets calls that reached the hardware against frames, and a call is a batch."""
    device = session.device or ""
    counted = [
        (each.figures["calls"], each.figures["frames"])
        for each in utterances
        if each.counter("total") and each.figures.keys() >= {"calls", "frames"}
    ]
    if not counted or "GNA_SW" in device:  # emulation was asked for
        return
    if not any(sum(each.counter("total")) for each in utterances):
        run.delegation = "none"
        if device:
            run.note(Code.FELL_BACK, f"{device} was asked for, and no frame ran on the GNA.")
        return
    run.delegation = "partial" if any(each.layers for each in utterances) else "full"
    if device == "GNA_HW":  # this mode never falls back
        return
    for batch in [session.batch] if session.batch else _BATCH_SIZES:
        needed = [(calls, math.ceil(frames / batch)) for calls, frames in counted]
        known = batch in (session.batch, 1)
        if all(calls >= need if known else calls == need for calls, need in needed):
            if not known:
                message = f"GNA had one call for every {batch} frames: taken as -bs {batch}."
                run.note(Code.ASSUMED, message)
            return
    run.delegation = "partial"
    calls, frames = map(sum, zip(*counted, strict=True))
    message = (
        f"only {calls:,.0f} calls reached the GNA for {frames:,.0f} frames; the rest ran in "
        "software. Hardware time covers those calls alone. Use -d GNA_HW to forbid fallback."
    )
    run.note(Code.FELL_BACK, message)


def _add_layers(run: Run, session: Session, utterances: list[Utterance]) -> None:
    """Add the layers that ran on another device: under HETERO, or with no GNA at all."""
    sums: dict[str, tuple[float, float]] = {}
    for each in utterances:
        if frames := each.figures.get("frames"):
            for name, ms in each.layers.items():
                all_ms, all_frames = sums.get(name, (0.0, 0.0))
                sums[name] = all_ms + ms, all_frames + frames
    trusted = session.version is not None and session.version >= MICROSECONDS_SINCE
    for name, (ms, frames) in sums.items():
        series = run.add(Series("layer", name, "time", "ms"))
        if trusted and ms:
            series.total, series.mean = ms, ms / frames
    if sums and not trusted:
        message = (
            "up to 2022.2 the sample divides layer times by a GNA clock that it does not print, "
            "so they were left out. Use benchmark_app -pc for layers."
        )
        run.note(Code.LOST_AT_SOURCE, message)


def _add_score_errors(run: Run, utterances: list[Utterance]) -> None:
    series: dict[tuple[str, str], Series] = {}
    for each in utterances:
        for (output, metric), value in each.errors.items():
            if (output, metric) not in series:
                series[output, metric] = run.add(Series("model", output, metric, "number"))
            series[output, metric].add(value)


def _name(utterance: Utterance) -> str:
    return utterance.name or "GNA"
