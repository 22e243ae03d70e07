"""Line prefixes are removed, and writers that share a file are told apart."""

from itertools import zip_longest

import pytest

from logpipe.formats import limits, registry
from logpipe.formats.api import File, ParseContext
from logpipe.formats.common import lines
from logpipe.formats.common.prefixes import Stream, stream_of
from logpipe.formats.tflite import reader as tflite_reader
from tests.formats import direct
from tests.support import DATA

LOGS = [
    "tflite/runs.log",
    "gna/benchmark-app-2023.3.log",
    "gna/cpp-2023.3.log",
    "nntrainer/profile-adam.log",
]
# {who} differs between writers, and {n} and {ms} between lines.
PREFIXES = {
    "gh": "bench ({who})\tRun it\t2026-03-04T05:06:07.{ms}4567Z ",
    "journalctl": "Mar 04 05:06:07 board{who} bench[77]: ",
    "journalctl iso": "2026-03-04T05:06:07+0100 board bench[7{who}]: ",
    "kubectl": "[pod/bench-{who}/main] 2026-03-04T05:06:07.{ms}Z ",
    "ctest": "{who}: ",
    "dlog": "03-04 05:06:07.{ms}+0900 I/BENCH   (P  81{who}, T  {n}): main.cc: run({n}) > ",
    "compose": "cam-{who}  | ",
    "logcat epoch": "         1772600767.{ms}  400{who}  {n} I native  : ",
    "logcat uid": "03-04 05:06:07.{ms} shell  400{who}  {n} I native  : ",
    "logcat in compose": "phone-{who} | 03-04 05:06:07.{ms}  4000  4000 I native  : ",
    "logcat in ctest": "3: 03-04 05:06:07.{ms}  400{who}  4000 I native  : ",
    "ros": "[bench-{who}] [INFO] [1772600767.{ms}] [node]: ",
    "counted": "{n:6} <rack{who}> +{ms}ms ",
    "glog": "I0304 05:06:07.{ms}123 91{who} run{n}.cc:{n}] ",
}


def runs(tmp_path, text):
    path = tmp_path / "log"
    path.write_bytes(text.encode())
    context = ParseContext([File("log", "log", path.stat().st_size, str(path))])
    registry.read(None, context)
    return sorted(
        repr((run.status, run.labels, direct.figures(run), [each.code for each in run.problems]))
        for run in context.runs
    )


def test_a_rule_that_is_longer_than_its_landmark_is_no_prefix():
    text = b"--------------Subgraph-0 has 2 tensors and 1 nodes--------------\n--- a note\n"
    found = lines.split_lines(text, landmarks=tflite_reader._LANDMARKS)
    assert [line.text for line in found] == text.decode().splitlines()


def behind(prefix, text, who):
    rows = enumerate(text.removesuffix("\n").split("\n"))
    return [prefix.format(who=who, n=n, ms=f"{n * 37 % 1000:03}") + row + "\n" for n, row in rows]


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("log", LOGS)
def test_two_writers_behind_a_prefix_give_the_runs_of_two_clean_logs(tmp_path, log, prefix):
    text = (DATA / log).read_bytes().decode()
    clean = runs(tmp_path, text)
    first, second = (behind(PREFIXES[prefix], text, who) for who in (1, 2))
    mixed = "".join(a + b for a, b in zip_longest(first, [""] * 3 + second, fillvalue=""))
    assert clean
    assert runs(tmp_path, "".join(first)) == clean
    assert runs(tmp_path, mixed) == sorted(clean * 2)


@pytest.mark.parametrize("prefix", ["{n}: ", "run.log:{n}:", "> ", "{n:6}\t"])
def test_line_numbers_name_no_writer(tmp_path, prefix):
    text = (DATA / LOGS[0]).read_text()
    assert runs(tmp_path, "".join(behind(prefix, text, 1)) * 2) == runs(tmp_path, text * 2)


@pytest.mark.parametrize("log", LOGS)
def test_a_large_logcat_is_read_without_cleaning_other_processes(tmp_path, monkeypatch, log):
    text = (DATA / log).read_bytes().decode()
    clean = runs(tmp_path, text)
    noise = "03-04 05:06:07.123   612   640 W Wifi    : scan failed \u00e9\n"
    own = behind("03-04 05:06:07.123  4001  4001 I native  : ", text, 1)
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 20_000)
    seen = []
    split = lines.split_prefix
    monkeypatch.setattr(lines, "split_prefix", lambda row: seen.append(row) or split(row))
    assert runs(tmp_path, noise * 500 + noise.join(own)) == clean
    assert seen
    assert not any("Wifi" in row for row in seen)


def test_progress_parted_by_cr_may_be_longer_than_a_line(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(limits, "LINE_BYTES", limits.Limit(2000, "bytes in a line"))
    progress = "".join(f"#1/1 [ {n} ] ( Training Loss: 0.5 )\r" for n in range(300))
    [run] = runs(tmp_path, f"job-1 | {progress}#1/1 - Training Loss: 0.25\n")
    assert run.startswith("('ok'")
    assert run.count("0.5") == 300


@pytest.mark.parametrize(
    ("prefix", "stream"),
    [
        ("", Stream()),
        ("cam-1  | ", Stream("cam-1")),
        ("camera | 2026-03-04T05:06:07.123Z ", Stream("camera")),
        ("Mar 04 05:06:07 board gst[77]: ", Stream("board", 77)),
        ("[node2] 03-04 05:06:07.123  41  42 I GStreamer+GST_TRACER: ", Stream("node2", 41)),
        ("  1234\t", Stream()),
        ("Setting pipeline to PLAYING ...", Stream()),
    ],
)
def test_the_stream_of_one_prefix(prefix, stream):
    assert stream_of(prefix) == stream
