"""GstShark's binary trace: `datastream`, and the `metadata` that a killed run lacks."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from logpipe.formats.api import File, ParseContext
from logpipe.formats.common.chunks import Chunk
from logpipe.formats.common.lines import decode
from logpipe.formats.gstreamer import ctf_framing, ctf_layouts, series
from logpipe.formats.gstreamer.ctf_chunk import (
    LEAP_US,
    WRAP_US,
    CtfDecoder,
    Decoded,
    count_leaps,
    headers,
)
from logpipe.formats.gstreamer.ctf_layouts import CPU_ID, USUAL
from logpipe.model.problems import Code
from logpipe.model.runs import Run

MAGIC = bytes.fromhex("c11ffcc1 d18e637435a1cd428e70a9cffa712793")
FIRST_EVENT = 54  # after the packet's header and the init event, which measures nothing
_MOST_CORES = 512
_WINDOW_BYTES = 64 << 10
_KILLED = "Stop the pipeline with EOS (gst-launch-1.0 -e), or set GST_SHARK_FILE_BUFFERING=0."


def read(context: ParseContext, stream: File, metadata: File | None) -> Run | None:
    """Read a run, unless the trace holds no event."""
    declared, complete = ctf_layouts.declared(decode(metadata.read()) if metadata else "")
    layouts = tuple({layout.id: layout for layout in (*USUAL, *declared)}.values())
    decoder = CtfDecoder(layouts, context.sink)
    whole = _decode(context, stream, decoder)
    if whole.blocked_by == CPU_ID and all(layout.id != CPU_ID for layout in layouts):
        window = stream.read(whole.stop, whole.stop + _WINDOW_BYTES)
        whole = _decode(context, stream, _with_cores(decoder, window))
    if not whole.trace and stream.size <= FIRST_EVENT:
        return None

    run = context.new_run("gstshark-ctf")
    series.fill_run(run, whole.trace, context.sink, context.companions)
    lost = stream.size - whole.stop
    if whole.blocked_by is not None:
        run.cut_short(
            f"cannot be decoded from byte {whole.stop:,}, and CTF has no marker to resume at, so "
            f"the last {lost:,} bytes were left out. Copy the file again if it is damaged.",
            path=stream.path,
        )
    elif lost:
        message = f"ends inside an event, so the run was probably killed. {_KILLED}"
        run.cut_short(message, path=stream.path)
    if metadata is None:
        message = "has no metadata beside it, so GstShark 0.8's layout was assumed."
        run.note(Code.MISSING_FILE, message, path=stream.path)
    elif not complete or not whole.ids <= {layout.id for layout in declared}:
        message = (
            f"is {'cut' if metadata.size else 'empty'}, so the run was probably killed. "
            "Its events were recovered by GstShark 0.8's layout."
        )
        run.cut_short(message, path=metadata.path)
    if whole.leaps:
        message = (
            "the clock leaps by over ten minutes. Unless the pipeline was idle that long, "
            "the file is damaged, and its duration, rates and busy shares are wrong."
        )
        run.note(Code.BAD_VALUES, message, path=stream.path, count=whole.leaps)
    return run


def note_empty(run: Run, stream: File) -> None:
    message = f"is empty. GstShark buffers it, so this run was probably killed. {_KILLED}"
    run.cut_short(message, code=Code.EMPTY_TRACE, path=stream.path)


def _decode(context: ParseContext, stream: File, decoder: CtfDecoder) -> Decoded:
    whole = Decoded(min(FIRST_EVENT, stream.size))
    chunks = [
        Chunk(stream, start, stop)
        for start, stop in pairwise(_borders(stream, decoder, context.chunk_bytes))
    ]
    for chunk, part in zip(chunks, context.map(decoder, chunks), strict=True):
        if chunk.start != whole.stop:  # the guessed border lay inside an event
            part = decoder(chunk._replace(start=whole.stop))
        if whole.trace and part.trace:
            gap = (part.trace.start - whole.trace.end) % (WRAP_US * 1000)
            shift = whole.trace.end + gap - part.trace.start
            whole.leaps += gap > LEAP_US * 1000
            whole.trace.extend(part.trace, shift)
        whole.trace = whole.trace or part.trace
        whole.ids |= part.ids
        whole.leaps += part.leaps
        whole.stop, whole.blocked_by = part.stop, part.blocked_by
        if whole.blocked_by is not None:
            break
    return whole


def _borders(stream: File, decoder: CtfDecoder, chunk_bytes: int) -> Iterator[int]:
    at = FIRST_EVENT
    while at < stream.size:
        yield at
        at += chunk_bytes
        if at < stream.size:
            at += (
                ctf_framing.guess_border(stream.read(at, at + _WINDOW_BYTES), decoder.layouts) or 0
            )
    yield stream.size


def _with_cores(decoder: CtfDecoder, window: bytes) -> CtfDecoder:
    """Only `metadata` gives the number of cores. Take the fewest that let the bytes decode.

    More can fit too, by swallowing the event that follows.
    """
    best, most_decoded = decoder, 0
    for cores in range(1, _MOST_CORES + 1):
        trial = replace(decoder, layouts=(*decoder.layouts, ctf_layouts.cpu_layout(cores)))
        bounds = ctf_framing.walk(window, trial.layouts)
        events = len(bounds) - 1
        if events and count_leaps(headers(window, bounds)[1]):
            continue
        if ctf_framing.obstacle(window[bounds[-1] :], trial.layouts) is None:
            return trial
        if events > max(most_decoded, 8):  # the window holds damage further on
            best, most_decoded = trial, events
    return best
