"""Gives each element its role and its streaming thread, and puts them in the order of flow."""

import heapq
import math

import numpy as np

from logpipe.formats.gstreamer.elements import Element, Pipeline, thread_of
from logpipe.formats.gstreamer.names import sounds_like_queue
from logpipe.model.graph import Role

_QUEUE_TYPES = ("GstQueue", "GstQueue2", "GstMultiQueue", "GstDownloadBuffer")
_BUFFERS_COMPARED = 256
# A queue passes some buffer on as fast as a thread wakes. A worker with a thread never does.
_WAKING_NS = 2e6


def arrange(pipeline: Pipeline) -> tuple[list[Element], list[Element]]:
    """List the elements, upstream first, and those that only their name makes a queue."""
    elements = _in_flow_order([each for each in pipeline.elements if _takes_part(each)])
    pipeline.number_namesakes(set(elements))
    guessed = []
    for element in elements:
        switches = _switches_thread(element)
        if element.role == "element":
            element.role = _role(element, switches)
            if element.role == "queue" and not (switches or element.type or element.levels):
                guessed.append(element)
        element.has_thread = bool(switches) or element.role in ("source", "queue")
    _name_threads(elements)
    return elements, guessed


def _takes_part(element: Element) -> bool:
    """Leave out bins, and elements that were made and never used."""
    if element.is_bin or not element.name:
        return False
    return bool(
        element.outputs
        or element.inputs
        or element.timed
        or element.levels
        or element.has_sink_pad
        or element.role != "element"
    )


def _in_flow_order(elements: list[Element]) -> list[Element]:
    """Sort by the time of the first output, but never put an element before one that feeds it."""

    def entry(element: Element) -> tuple[float, str, int]:
        times = [out.through.first_time for out in element.outputs.values() if out.through]
        first = element.timed.first_time if element.timed else min(times, default=math.inf)
        untimed = -math.inf if element.outputs else math.inf
        return first if first < math.inf else untimed, element.name, numbers[element]

    numbers = {element: number for number, element in enumerate(elements)}
    missing = {each: sum(out.element in numbers for out in each.inputs) for each in elements}
    ready = sorted(entry(element) for element in elements if not missing[element])
    ordered = []
    while ready:
        ordered.append(elements[heapq.heappop(ready)[2]])
        for output in ordered[-1].linked:
            if output.peer and output.peer in missing:
                missing[output.peer] -= 1
                if not missing[output.peer]:
                    heapq.heappush(ready, entry(output.peer))
    return ordered


def _role(element: Element, switches: bool | None) -> Role:
    if element.levels or element.type in _QUEUE_TYPES:
        return "queue"
    if element.has_sink_pad is False and element.outputs:
        return "source"
    if element.has_sink_pad and not element.outputs and "Sink" in (element.type or ""):
        return "sink"
    if element.has_sink_pad and not element.outputs and element.inputs and not element.timed:
        return "sink" if "demux" not in (element.type or "").lower() else "element"
    if element.type is None and switches is not False:
        if sounds_like_queue(element.name):
            return "queue"
        if switches and len(element.inputs) < 2 and _shortest_stay(element) < _WAKING_NS:
            return "queue"
    if len(element.inputs) > 1:
        return "mux"
    return "tee" if len(element.outputs) > 1 else "element"


def _shortest_stay(element: Element) -> float:
    stays = (out.through for out in element.outputs.values() if out.through)
    return min((each.first(_BUFFERS_COMPARED)[1].min() for each in stays), default=math.inf)


def _switches_thread(element: Element) -> bool | None:
    """Tell whether buffers leave on another thread than they came on. None if the log cannot."""
    before = {output.thread for output in element.inputs}
    after = {output.thread for output in element.outputs.values()} - {None}
    if before and after and None not in before:
        return before.isdisjoint(after)
    for output in element.linked:
        onward = next(iter(output.peer.outputs.values()), None) if output.peer else None
        if output.through and onward and onward.through:
            # On one thread, no buffer can enter while the one before is still on its way out.
            left, stays = output.through.first(_BUFFERS_COMPARED)
            done = left[:-1]
            if output.thread and output.thread == onward.thread:
                ends, durations = onward.through.first(_BUFFERS_COMPARED)
                if np.array_equal(ends - durations, left):
                    done = ends[:-1]
            if ((left - stays)[1:] < done).any():
                return True
    return None


def _name_threads(elements: list[Element]) -> None:
    """Name a thread after the element that starts it, or else the first that is known on it."""
    by_address: dict[float | None, str] = {}
    for element in elements:
        addresses = [output.thread for output in element.outputs.values()]
        address = thread_of(element.timed) if element.timed else next(iter(addresses), None)
        if element.has_thread:
            element.thread = element.name
        elif element.inputs:
            feeder = element.inputs[0]
            # Each output of a multiqueue has a thread.
            own = feeder.element.role == "queue" and len(feeder.element.outputs) > 1
            element.thread = str(feeder) if own else feeder.element.thread or element.name
        else:
            element.thread = by_address.get(address, element.name)
        if address:
            by_address.setdefault(address, element.thread)
