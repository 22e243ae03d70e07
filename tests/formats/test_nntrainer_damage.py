"""The readers alone, on logs that are cut or garbled anywhere."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logpipe.model.problems import InputRejected
from logpipe.store.batch import pack
from tests.formats.in_memory import read_text, values
from tests.support import DATA, SAMPLES

pytestmark = pytest.mark.slow

MLP = SAMPLES / "board-c/412/model=mlp"
LOGS = [
    MLP / "time_trace_24008.log",
    MLP / "memory_trace_24008.log",
    DATA / "nntrainer/renamed/b.txt",
    DATA / "nntrainer/profile-adam.log",
    DATA / "nntrainer/library-messages.log",
    DATA / "nntrainer/swap-table.txt",
    DATA / "nntrainer/test-result.log",
]
JUNK = [b"", b"9" * 400, b"18446744073709551000", b"nan", b"\xff", "٣".encode(), b"\t", b"\r", b"0"]


def read(name, data):
    try:
        return read_text(name, data)
    except InputRejected:
        return []


def samples(runs):
    return {
        (series.kind, series.name, series.metric, series.phase): values(series)
        for run in runs
        for series in run.series
        if values(series)
    }


def garbled(data, draw):
    lines = data.splitlines(keepends=True)
    for _ in range(draw(st.integers(1, 8))):
        index = draw(st.integers(0, len(lines) - 1))
        line, at = lines[index], draw(st.integers(0, len(lines[index])))
        spoilt = line[:at] + draw(st.sampled_from(JUNK)) + line[at + 1 :]
        lines[index : index + 1] = draw(st.sampled_from([[], [line, line], [spoilt]]))
    return b"".join(lines)


@pytest.mark.parametrize("log", LOGS, ids=lambda log: log.name)
@given(st.data())
def test_a_cut_gives_only_samples_of_the_whole_log(log, data):
    content = log.read_bytes()
    whole = samples(read(log.name, content))
    # Up to its first AG line, a trace looks like one from before updates were marked.
    size = data.draw(st.integers(content.find(b"AG\t\n") + 4, len(content)))
    for key, found in samples(read(log.name, content[:size])).items():
        # Cut at a line end, the forward half of a training pass looks like a validation pass.
        if key[:2] != ("path", "forward") or not content[:size].endswith((b"\n", b"\t")):
            assert found == whole[key][: len(found)], key


@pytest.mark.parametrize("log", LOGS, ids=lambda log: log.name)
@given(st.data())
def test_garbled_lines_give_numbers_that_can_be_stored(log, data):
    content = garbled(log.read_bytes(), data.draw)
    runs = read(log.name, content[data.draw(st.sampled_from([0, 0, 7, 500])) :])
    assert len(pack(runs).runs) == len(runs)
    times = [found for key, found in samples(runs).items() if key[2] in ("time", "latency")]
    assert all(0 <= value < 1e9 for found in times for value in found)
