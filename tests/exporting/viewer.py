"""Loads a trace by the rules of Perfetto's importer, as seen in its version 52.

Perfetto breaks none of them loudly: it drops the event, and counts it in its table `stats`.
"""

import json
import re
from collections import defaultdict
from typing import NamedTuple


class Slice(NamedTuple):
    process: str
    thread: str | None  # None for an async slice
    name: str
    start_ns: int
    duration_ns: int


class Viewed(NamedTuple):
    processes: list
    slices: list
    counters: dict  # from process and name to pairs of ns and value


def load(path):
    text = path.read_text("utf-8")
    # An escaped surrogate pair makes it refuse the whole file.
    assert not re.search(r"(?<!\\)(\\\\)*\\u[dD][89abAB]", text)
    events = json.loads(text, parse_constant=_refuse)["traceEvents"]
    processes, threads = {}, {}
    by_thread, counters = defaultdict(list), defaultdict(list)
    begun, overlapping = {}, []
    for event in events:
        if event["ph"] == "M":
            number = event.get("tid", event["pid"])
            # 0 is the idle task, and a thread with its process's number is the main one.
            assert number > 0
            assert number not in processes
            assert number not in threads
            (threads if "tid" in event else processes)[number] = event["args"]["name"]
            continue
        process, start = processes[event["pid"]], _nanoseconds(event["ts"])
        if event["ph"] == "X":
            by_thread[event["tid"]].append(
                Slice(
                    process, threads[event["tid"]], event["name"], start, _nanoseconds(event["dur"])
                )
            )
        elif event["ph"] in "be":
            key = event["pid"], event["cat"], event["name"], event["id2"]["local"]
            if event["ph"] == "b":
                assert key not in begun
                begun[key] = start
            else:
                first = begun.pop(key)
                overlapping.append(Slice(process, None, event["name"], first, start - first))
        else:
            [(key, value)] = event["args"].items()
            counters[process, f"{event['name']} {key}"].append((start, value))
    for of_thread in by_thread.values():
        # A slice that ends one nanosecond after the one around it is lost.
        ends = []
        for each in sorted(of_thread, key=lambda each: (each.start_ns, -each.duration_ns)):
            ends = [end for end in ends if end > each.start_ns]
            assert all(each.start_ns + each.duration_ns <= end for end in ends)
            ends.append(each.start_ns + each.duration_ns)
    assert not begun
    slices = [each for of_thread in by_thread.values() for each in of_thread] + overlapping
    return Viewed(list(processes.values()), slices, dict(counters))


def _nanoseconds(microseconds):
    """Negative times are dropped, and very large ones are rounded into overlaps."""
    assert 0 <= microseconds * 1000 < 2**52
    return round(microseconds * 1000)


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")
