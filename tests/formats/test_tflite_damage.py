"""Cut and garbled TFLite logs give their good part, and never a number of their own."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logpipe.formats.api import File, ParseContext
from logpipe.formats.tflite import read
from logpipe.model.problems import InputRejected
from logpipe.store.batch import pack
from tests.support import DATA, SAMPLES

pytestmark = pytest.mark.slow

LOGS = [path for path in sorted((DATA / "tflite").iterdir()) if path.suffix != ".md"]
LOGS.append(SAMPLES / "phone-d" / "409" / "embedder.log")
each_log = pytest.mark.parametrize("log", LOGS, ids=lambda path: path.name)


@pytest.fixture
def runs_of(tmp_path):
    def runs(data):
        (tmp_path / "log").write_bytes(data)
        context = ParseContext([File("log", "log", len(data), str(tmp_path / "log"))])
        read(context)
        return sorted(context.runs, key=lambda run: run.line)

    return runs


def figures(run):
    """Names are left out, because a cut can take away the lines that give them."""
    found = {(*tensor[:2], tensor.size_bytes) for tensor in run.tensors if tensor.last_step}
    for series in run.series:
        for field in ("n", "mean", "min", "max", "p50"):
            # An estimate stands in for a dump that was cut off.
            if getattr(series, field) is not None and "estimated" not in (series.note or ""):
                place = (series.metric, series.instance, series.position)
                found.add((*place, field, getattr(series, field)))
    return found


@each_log
@settings(max_examples=25)
@given(data=st.data())
def test_a_cut_gives_only_numbers_that_the_whole_log_gives(log, runs_of, data):
    whole = log.read_bytes()
    cut = runs_of(whole[: data.draw(st.integers(0, len(whole)))])
    for part, run in zip(cut, runs_of(whole)[: len(cut)], strict=True):
        assert figures(part) <= figures(run)
        assert part.status == "ok" or any(each.code.severity != "info" for each in part.problems)


@each_log
@settings(max_examples=25)
@given(data=st.data())
def test_a_repeated_line_changes_no_number(log, runs_of, data):
    lines = log.read_bytes().splitlines(keepends=True)
    index = data.draw(st.integers(0, len(lines) - 1))
    repeated = runs_of(b"".join(lines[: index + 1] + lines[index:]))
    assert list(map(figures, repeated)) == list(map(figures, runs_of(b"".join(lines))))


@each_log
@settings(max_examples=25)
@given(data=st.data())
def test_dropped_moved_and_garbled_lines_can_be_stored(log, runs_of, data):
    lines = log.read_bytes().splitlines(keepends=True)
    places = st.integers(0, len(lines) - 1)
    for index in data.draw(st.lists(places, max_size=12)):
        at = data.draw(st.integers(0, len(lines[index])))
        garbled = lines[index][:at] + data.draw(st.binary(max_size=3)) + lines[index][at + 1 :]
        lines[index] = data.draw(st.sampled_from([b"", garbled, lines[data.draw(places)]]))
    try:
        runs = runs_of(b"".join(lines))
    except InputRejected:
        return
    assert len(pack(runs).series) == sum(len(run.series) for run in runs)


def test_absurd_numbers_are_counted_and_every_view_still_answers(lab):
    text = (DATA / "tflite" / "rnn_loop.log").read_text(encoding="utf-8")
    absurd = ["9" * 400, "1e999", "nan", "inf", "-5", "\u0663\u0664"]
    places = r"(?<=overall=)\S+|(?<=size:  )4096|(?<=avg=)1536\.18"
    lab.write({str(n): re.sub(places, number, text) for n, number in enumerate(absurd)}).ingest()
    assert lab.value("SELECT count(*) FROM problems WHERE code = 'bad_lines'") == len(absurd)
    assert lab.rows("SELECT DISTINCT kind, peak_bytes FROM memory") == [("arena", 27269)]
    assert lab.rows("SELECT DISTINCT n, round(mean_ms, 3) FROM latency") == [(None, 1.536)]
    assert lab.column("SELECT DISTINCT peak_bytes FROM arenas WHERE subgraph = 0") == [None]
