"""Whatever happens to one of these logs, the reader neither crashes nor invents a number."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logpipe.formats import registry
from logpipe.formats.api import HEAD_BYTES, File, ParseContext
from logpipe.model.problems import InputRejected
from logpipe.store.batch import pack
from tests.support import DATA

pytestmark = pytest.mark.slow

LOGS = sorted(
    path
    for producer in ("gna", "openvino", "tfprofiler")
    for path in (DATA / producer).rglob("*")
    if path.suffix in (".log", ".txt", ".csv", ".json")
)
each_log = pytest.mark.parametrize("log", LOGS, ids=lambda log: log.relative_to(DATA).as_posix())
JUNK = [b"", b"9" * 400, b"nan", b"1e999", b"-", b'"', b";", b",", b":", b"{", b"\xff", b"\xd9\xa3"]


def read(folder, data):
    """The reading, or None if it was refused."""
    path = folder / "tfprofiler-database"
    path.write_bytes(data)
    file = File(path.name, path.name, len(data), str(path), data[:HEAD_BYTES])
    [(file_format, _)] = registry.claim([file])
    context = ParseContext([file])
    try:
        registry.read(file_format, context)
    except InputRejected:
        return None
    return context


def numbers(context):
    return {
        (run.line, series.kind, series.name, series.metric, series.instance, field, value)
        for run in context.runs
        for series in run.series
        for field in ("mean", "min", "max", "p50", "p90", "p99", "values")
        for value in (series.values if field == "values" else [getattr(series, field)])
        # A mean over utterances or tables rightly changes when some are cut off.
        if value is not None and series.note != "wall time per frame"
    }


@each_log
@given(data=st.data())
def test_a_cut_yields_only_numbers_of_the_whole_file(tmp_path, log, data):
    content = log.read_bytes()
    whole = numbers(read(tmp_path, content))
    cut = read(tmp_path, content[: data.draw(st.integers(0, len(content)))])
    if cut is None or not cut.runs:
        return
    extra = numbers(cut) - whole
    if log.parent.name == "2026-sorted":  # its two requests differ: the first one's are printed
        extra = {each for each in extra if f"{each[-1]:.3f}".encode() not in content}
    assert extra == set()


@each_log
@given(data=st.data())
def test_dropped_repeated_and_garbled_lines_can_be_stored(tmp_path, log, data):
    lines = log.read_bytes().splitlines(keepends=True)
    for _ in range(3):
        index = data.draw(st.integers(0, len(lines) - 1))
        line = lines[index]
        at = data.draw(st.integers(0, len(line)))
        garbled = line[:at] + data.draw(st.sampled_from(JUNK)) + line[at + 1 :]
        lines[index] = data.draw(st.sampled_from([b"", line * 2, garbled]))
    if context := read(tmp_path, b"".join(lines)):
        series = pack(context.runs).series
        assert not (series["mean"] < 0).any()
        assert all(run.status == "ok" or run.problems for run in context.runs)


@given(data=st.data())
def test_a_garbled_database_gives_no_more_runs_than_it_had(tmp_path, data):
    content = bytearray((DATA / "tfprofiler/tfprofiler-database").read_bytes())
    used = [index for index, byte in enumerate(content) if byte]
    for index in data.draw(st.lists(st.sampled_from(used), max_size=4)):
        content[index] = data.draw(st.integers(0, 255))
    if context := read(tmp_path, bytes(content)):
        assert len(pack(context.runs).runs) <= 11
