"""The decoder and the span builder that the readers of traces share."""

import json

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logpipe.formats.api import File
from logpipe.formats.common import chrome_events
from logpipe.formats.common.span_builder import NO_ROW, find_enclosing, nest, to_nanoseconds


class Event(msgspec.Struct):
    name: str
    ts: chrome_events.Timestamp


# Their arguments hold text that looks like the place between two events.
EVENTS = [
    {"name": f'é{n}}},{{"ts":', "ph": "i", "ts": n, "args": {"a": [{"name": "x"}, {"name": "y"}]}}
    for n in range(60)
]
LAYOUTS = {
    "one line": json.dumps(EVENTS, ensure_ascii=False),
    "indented": json.dumps(EVENTS, indent=2),
    "with a header": json.dumps(
        {"name": "t", "devices": [{"id": 0}], "traceEvents": EVENTS, "samples": [{"ts": 1}]}
    ),
    "in a CI log": "".join(
        f"2025-01-02T03:04:05Z {line}\n" for line in json.dumps(EVENTS, indent=1).splitlines()
    ),
}


@pytest.fixture
def decode(tmp_path, monkeypatch):
    monkeypatch.setattr(chrome_events, "_LOOK_AHEAD", 300)
    monkeypatch.setattr(chrome_events, "_LINES_AT_ONCE", 37)

    def decoded(text, block_bytes=500):
        monkeypatch.setattr(chrome_events, "BLOCK_BYTES", block_bytes)
        size = (tmp_path / "t").write_bytes(text.encode())
        blocks = list(chrome_events.read_events(File("t", "t", size, str(tmp_path / "t")), Event))
        return (
            [event.ts for block in blocks for event in block.events],
            [line for block in blocks for line in block.bad_lines],
            [block.end for block in blocks if block.end],
        )

    return decoded


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_every_event_wherever_blocks_end(decode, layout):
    for block_bytes in (*range(400, 520, 7), 1 << 20):
        assert decode(LAYOUTS[layout], block_bytes) == (list(range(60)), [], ["closed"])


def test_a_cut_anywhere_keeps_the_events_before_it(decode):
    text = LAYOUTS["one line"]
    for size in range(3000, 3200):
        whole = text[:size].count("]}}")
        end = "open" if text[:size].rstrip(", ").endswith("]}}") else "cut"
        assert decode(text[:size]) == (list(range(whole)), [], [end])


@pytest.mark.parametrize("damage", ['"ts": 1e99', '"ts": 3 0', '"ts": "30', "]]"])
def test_damage_costs_one_event_and_names_its_line(decode, damage):
    text = "[\n" + ",\n".join(map(json.dumps, EVENTS)) + "\n]\n"
    found = decode(text.replace('"ts": 30', damage))
    assert found == ([n for n in range(60) if n != 30], [32], ["closed"])


def spans(*rows):
    return pl.DataFrame(rows, ["track", "start_ns", "end_ns"], orient="row")


def test_nesting_and_self_time():
    given = spans((0, 20, 30), (0, 0, 100), (1, 25, 28), (0, 22, 31), (0, 100, 110), (0, 105, 200))
    assert nest(given, slack_ns=1).select("start_ns", "depth", "self_ns").rows() == [
        (0, 0, 90),
        (20, 1, 1),
        (22, 2, 9),  # ends within the slack
        (100, 0, 10),  # only touches the first
        (105, 0, 95),  # only overlaps its neighbour
        (25, 0, 3),
    ]


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 30), st.integers(0, 20)), min_size=1))
def test_parents_are_those_of_a_plain_walk(rows):
    nested = nest(spans(*[(track, start, start + n) for track, start, n in rows]), slack_ns=1)
    around = []
    for span in nested.iter_rows(named=True):
        while around and not (
            around[-1]["track"] == span["track"]
            and span["start_ns"] < around[-1]["end_ns"] >= span["end_ns"] - 1
        ):
            around.pop()
        assert span["parent"] == (around[-1]["row"] if around else NO_ROW)
        assert span["depth"] == len(around)
        around.append(span)


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 15)), min_size=1, max_size=8))
def test_the_enclosing_span_holds_the_start_whenever_one_does(outer):
    outer = [(0, start, start + length) for start, length in outer]
    found = find_enclosing(spans(*[(0, at, at) for at in range(60)]), spans(*outer), by="track")
    for at, row in enumerate(found):
        holders = [n for n, (_, start, end) in enumerate(outer) if start <= at <= end]
        assert row in (holders or [NO_ROW])


def test_times_since_1970_keep_their_microseconds():
    times = to_nanoseconds(np.array([1_767_225_600_000_001.0, 5.001, -0.5]))
    assert times.tolist() == [1_767_225_600_000_001_000, 5001, -500]
