"""Tracer logs as they come from devices, containers and excerpts."""

import shutil
from unittest.mock import patch

import numpy as np
import pytest

from logpipe.formats import limits
from logpipe.formats.gstreamer import tracer_line
from logpipe.model.problems import Code
from tests.formats import direct
from tests.support import DATA, trace

CORE = (
    "element-latency, element-id=(string)0x55d0a1, element=(string)enc0, src=(string)src, "
    "time=(guint64){}, ts=(guint64){};\n"
)


def read(tmp_path, text, **how):
    (log := tmp_path / "gst.log").write_bytes(text.encode())
    return direct.read(log, **how)


def traces(tmp_path, text):
    """What the parser hands on, for each run."""
    with patch("logpipe.formats.gstreamer.series.fill_run") as fill_run:
        read(tmp_path, text)
    return [call.args[1] for call in fill_run.call_args_list]


def times(run, element="infer"):
    return [value for _, value in direct.samples(run)[element, "time"]]


@pytest.mark.parametrize("chunk_bytes", [50, 10**6])
@pytest.mark.parametrize(
    "prefix",
    [
        "cam-{who}  | ",
        "[pod/cam-{who}/app] 2025-03-0{n}T10:00:0{n}.123Z ",
        "Mar  {n} 10:00:0{n} board{who} app[7]: ",
        "03-0{n} 10:00:0{n}.123   40{who}   41{n} I GStreamer: ",
    ],
)
def test_writers_with_one_pid_are_told_apart_by_their_prefix(tmp_path, prefix, chunk_bytes):
    pairs = zip(trace(10, 11, 12).splitlines(), trace(30, 31, 32).splitlines(), strict=True)
    text = "".join(
        f"{prefix.format(who=who, n=n)}{line}\n"
        for n, pair in enumerate(pairs, 1)
        for who, line in enumerate(pair, 1)
    )
    runs, problems = read(tmp_path, text, chunk_bytes=chunk_bytes)
    assert [times(run) for run in runs] == [[10, 11, 12], [30, 31, 32]]
    assert problems == []


@pytest.mark.parametrize("prefix", ["", "cam-1  | "])
def test_output_that_lacks_a_line_end_is_no_other_writer(tmp_path, prefix):
    first, second, third = trace(1, 2, 3).splitlines(True)
    lines = [first, f"Loading model: {second}", f"Buffering (4 %)\r{third}"]
    [run], _ = read(tmp_path, "".join(prefix + line for line in lines))
    assert times(run) == [1, 2, 3]


def test_a_prefix_is_read_once_for_a_writer_and_not_for_each_line(tmp_path):
    lines = trace(*[5] * 59).splitlines(True)
    text = "".join(f"2025-03-01T10:00:00.{n:07}Z {line}" for n, line in enumerate(lines))
    with patch.object(tracer_line, "stream_of", wraps=tracer_line.stream_of) as stream_of:
        [run], _ = read(tmp_path, text)
    assert len(times(run)) == 59
    assert stream_of.call_count < 20


def test_records_without_a_header_are_timed_by_their_own_ts(tmp_path):
    text = "".join("GST_TRACER :0:: " + CORE.format(n * 10**6, n * 10**8) for n in (1, 2, 3))
    [run], _ = read(tmp_path, text)
    assert direct.samples(run)["enc0", "time"] == [(100, 1), (200, 2), (300, 3)]
    assert (run.status, run.duration_ms) == ("ok", 200)


def test_records_with_no_clock_at_all_give_times_but_no_rate(tmp_path):
    text = "".join(line[line.index("GST_TRACER") :] for line in trace(4, 6).splitlines(True))
    [run], _ = read(tmp_path, text)
    assert direct.samples(run)["infer", "time"] == [(None, 4), (None, 6)]
    assert run.duration_ms is None
    assert not [s for s in run.series if s.metric in ("throughput", "utilization") and s.mean]


def test_a_record_that_lost_its_header_among_whole_ones_is_left_out(tmp_path):
    first, second, third = trace(1, 2, 3).splitlines(True)
    [run], _ = read(tmp_path, first + second[15:] + third)
    assert times(run) == [1, 3]
    assert [(p.line, p.count) for p in run.problems if p.code is Code.BAD_LINES] == [(2, 1)]


def test_a_log_that_starts_with_a_hole(lab, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", limits.Limit(1000, "bytes in a line"))
    lab.write({"gst.log": "\0" * 50_000 + trace(10, 20)}).ingest()
    assert lab.rows("SELECT mean_ms FROM layer_time") == [(15,)]
    [run], _ = direct.read(lab.logs / "gst.log", chunk_bytes=500)
    assert times(run) == [10, 20]


def test_streams_keep_ids_and_each_records_thread(tmp_path):
    rows = [("0xb400007a01", "0x55d0a1"), ("0x7a02", "0x55d0a1"), ("0x7a02", "0x55d0a2")]
    text = "".join(
        f"0:00:00.100000000 7 {thread} TRACE GST_TRACER :0:: "
        + CORE.format(5, n).replace("0x55d0a1", element)
        for n, (thread, element) in enumerate(rows)
    )
    [found] = traces(tmp_path, text)
    assert [
        (stream.key["element-id"], list(stream.numbers["thread"].arrays()[1]))
        for stream in found.streams("element-latency")
    ] == [("0x55d0a1", [0xB400007A01, 0x7A02]), ("0x55d0a2", [0x7A02])]


def test_dl_streamers_milliseconds_become_nanoseconds(tmp_path):
    text = "".join(
        f"0:00:01.000000000 7 0x55 TRACE GST_TRACER :0:: latency_tracer_element, name=(string)det0"
        f", frame_latency=(double){ms}, avg=(double)1.0, frame_num=(uint)1, is_bin=(boolean)0;\n"
        for ms in ("29.634800", "1,170746", "-3.0", "nan")
    )
    [found] = traces(tmp_path, text)
    [stream] = found.streams("latency_tracer_element")
    assert stream.key == {"name": "det0", "is_bin": "0"}
    np.testing.assert_equal(stream.numbers["frame_latency"].arrays()[1], [29_634_800, 1_170_746])
    assert found.impossible == 2


@pytest.mark.parametrize(("cut", "status", "kept"), [(1, "ok", [1, 2]), (2, "partial", [1])])
def test_a_last_record_needs_its_semicolon_but_no_line_end(tmp_path, cut, status, kept):
    [run], _ = read(tmp_path, trace(1, 2)[:-cut])
    assert (run.status, times(run)) == (status, kept)


@pytest.mark.parametrize(
    ("name", "last", "status"),
    [
        ("log", "t", "ok"),
        ("log", "4 120 . .", "ok"),
        ("log", "p 1 12", "partial"),
        ("log", "4 120", "partial"),
        ("buffer-det-src", "9.100000 100\n9.200000 101", "ok"),
        ("buffer-det-src", "9.100000 100\n9.200000 10", "partial"),
    ],
)
def test_nnsharks_last_line_needs_no_end_if_it_cannot_go_on(tmp_path, name, last, status):
    shutil.copytree(DATA / "gstreamer" / "live-backlog", tmp_path, dirs_exist_ok=True)
    with (tmp_path / name).open("a") as file:
        file.write(last)
    [run], _ = direct.read(tmp_path)
    assert run.status == status
