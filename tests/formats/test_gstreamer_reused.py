"""An NNShark folder that was recorded into twice gives the runs of two folders."""

import pytest

from tests.formats import direct
from tests.support import DATA, SAMPLES

RECORDED = [
    SAMPLES / "camera-b/409/model=tracker/live",
    DATA / "gstreamer/live-backlog",
    DATA / "gstreamer/live-dirty",
]


def repeated(source, target, times, skip=()):
    for file in source.iterdir():
        again = file.name.startswith(("log", "buffer-")) and file.name not in skip
        (target / file.name).write_bytes(file.read_bytes() * (times if again else 1))
    return [run for run in direct.read(target)[0] if run.source == "nnshark"]


@pytest.mark.parametrize("source", RECORDED, ids=lambda path: path.name)
def test_each_run_has_the_samples_of_its_own_recording(source, tmp_path):
    [alone] = repeated(source, tmp_path, 1)
    runs = repeated(source, tmp_path, 3)
    assert [direct.samples(run) for run in runs] == [direct.samples(alone)] * 3
    assert all("mixed_runs" in [str(each.code) for each in run.problems] for run in runs)


def test_a_log_that_cannot_be_cut_leaves_the_buffer_rates(tmp_path):
    runs = repeated(RECORDED[0], tmp_path, 2, skip=["log"])
    assert [{series.kind for series in run.series} for run in runs] == [{"pad"}, {"pad"}]
    assert "only buffer rates" in runs[0].problems[-1].message
