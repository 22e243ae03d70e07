"""Finds which element feeds which. Each link gets a basis: stats, latency, dot or interlatency."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice, product

import numpy as np

from logpipe.formats.gstreamer import dot
from logpipe.formats.gstreamer.elements import Element, Output, Pipeline
from logpipe.model.samples import Floats

_BUFFERS_COMPARED = 256
# On a coarse clock, two unrelated times are equal now and then.
_LEAST_MATCHING_SHARE = 0.02
_MOST_PADS_ORDERED = 500  # each is compared with each
_MOST_PAIRS = 400
_GHOST_PAD_NS = 2e5  # passing into or out of a bin takes less


def find_links(pipeline: Pipeline, dumps: Sequence[dot.GraphDump]) -> None:
    """Link the pipeline's elements, from the surest evidence to the least sure."""
    _link_by_stats(pipeline)
    _link_by_latency(pipeline)
    _link_by_interlatency(pipeline)
    dot.apply(dumps, pipeline)
    _link_by_order(pipeline)


def _link_by_stats(pipeline: Pipeline) -> None:
    """A buffer that is pushed to a bin is passed on by the bin's next push on the same thread."""
    by_bin = defaultdict(list)
    for output, peer in pipeline.pushes.items():
        if output.element.is_bin and output.sizes:
            by_bin[output.element].append((output.sizes.first_time, output, peer))
    for output, peer in pipeline.pushes.items():
        if output.element.is_bin or not output.element.name or not output.sizes:
            continue
        time = output.sizes.first_time
        while peer and peer.is_bin:
            later = [push for push in by_bin[peer] if push[0] > time]
            # A file that is pulled is first read on another thread, to find its type.
            onward = [push for push in later if push[1].thread == output.thread] or [
                push for push in later if abs(len(push[1].sizes or ()) - output.sizes.rows) < 3
            ]
            time, _, peer = onward[0] if onward else (time, None, None)
        if peer:
            output.link(peer, "stats")


def _link_by_latency(pipeline: Pipeline) -> None:
    """The latency tracer stamps a push once: it ends one element's time and starts the next's."""
    leaving: list[tuple[Output, Floats]] = []
    entering: list[tuple[Element, Floats]] = []
    for output in pipeline.outputs():
        if output.through:
            times, durations = output.through.first(_BUFFERS_COMPARED)
            leaving.append((output, times))
            entering.append((output.element, times - durations))
    if not leaving:
        return
    for path in pipeline.paths:
        if path.record == "latency":
            times, durations = path.times.first(_BUFFERS_COMPARED)
            leaving.append((path.source, times - durations))
            entering.append((path.end, times))
    _link_equal(leaving, entering, "latency")


def _link_by_interlatency(pipeline: Pipeline) -> None:
    """A buffer's age on leaving an element, less its proctime, is its age at the pad before."""
    leaving: list[tuple[Output, Floats]] = []
    entering: list[tuple[Element, Floats]] = []
    for path in pipeline.paths:
        if path.record != "interlatency":
            continue
        _, ages = path.times.first(_BUFFERS_COMPARED)
        if path.end.role == "sink":
            entering.append((path.end, ages))
            continue
        leaving += [(path.end.output(path.end_pad), ages), (path.source, np.zeros(1))]
        if path.end.timed and path.end.timed.record == "proctime":
            _, durations = path.end.timed.numbers["time"].first(len(ages))
            entering.append((path.end, ages[: len(durations)] - durations))
    if len({path.source for path in pipeline.paths}) > 1:  # an age of 0 would fit each source
        leaving = [pair for pair in leaving if pair[0].element.role != "source"]
    _link_equal(leaving, entering, "interlatency")
    if 0 < len(pipeline.elements) <= _MOST_PADS_ORDERED and leaving:
        _link_bin_edges(pipeline, leaving, entering)


def _link_bin_edges(
    pipeline: Pipeline,
    leaving: Sequence[tuple[Output, Floats]],
    entering: Sequence[tuple[Element, Floats]],
) -> None:
    """Place each element that feeds a ghost pad and so has no age: its proctime fills a gap."""
    has_age = {output.element for output, _ in leaving}
    for element in pipeline.elements:
        if element in has_age or not element.timed or element.timed.record != "proctime":
            continue
        _, durations = element.timed.numbers["time"].first(_BUFFERS_COMPARED)
        unlinked = [(out, ages) for out, ages in leaving if not out.peer]
        unfed = [(fed, ages) for fed, ages in entering if not fed.inputs]
        fitting = [
            (output, fed)
            for (output, before), (fed, after) in islice(product(unlinked, unfed), _MOST_PAIRS)
            if (rows := min(len(before), len(after), len(durations)))
            and (gaps := after[:rows] - before[:rows] - durations[:rows]).min() >= 0
            and np.median(gaps) < _GHOST_PAD_NS
        ]
        if len(fitting) == 1:
            [(output, fed)] = fitting
            output.link(element, "interlatency")
            next(iter(element.outputs.values())).link(fed, "interlatency")


def _link_equal(
    leaving: Sequence[tuple[Output, Floats]], entering: Sequence[tuple[Element, Floats]], basis: str
) -> None:
    """Link each output to the element whose numbers most often equal its own."""
    owners = {number: output for output, numbers in leaving for number in numbers.tolist()}
    matches = []
    for element, numbers in entering:
        found = Counter(map(owners.get, numbers.tolist()))
        least = _LEAST_MATCHING_SHARE * (len(numbers) - found.pop(None, 0))
        matches += [(count, out, element) for out, count in found.items() if out and count >= least]
    for _, output, element in sorted(matches, key=lambda match: -match[0]):
        if output.element is not element:
            output.link(element, basis)


def _link_by_order(pipeline: Pipeline) -> None:
    """Feed an element from the one unlinked pad that its first buffer had passed, if there is one.

    This places the tees, which have no proctime, and whole chains where the log has none at all.
    """
    ages = [
        (path.times.first_value, path.source, path.end.output(path.end_pad))
        for path in pipeline.paths
        if path.record == "interlatency" and path.end.role != "sink"
    ]
    if not 0 < len(ages) <= _MOST_PADS_ORDERED:
        return
    ages += [(0.0, source, source) for source in {source for _, source, _ in ages}]
    ages.sort(key=lambda each: each[0])
    # A link must not skip an element that has no age and could not be placed.
    if any(
        each.timed and not each.inputs and not any(pad.element is each for _, _, pad in ages)
        for each in pipeline.elements
    ):
        return
    for age, source, output in ages:
        if any(pad in output.element.inputs for _, start, pad in ages if start is source):
            continue
        unlinked = [
            pad
            for earlier, start, pad in ages
            if start is source and earlier < age and not pad.peer
            if pad.element is not output.element
        ]
        if len(unlinked) == 1:
            unlinked[0].link(output.element, "interlatency")
