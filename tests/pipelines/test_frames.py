"""The view and the command `frames`."""

import json

import pytest
from typer.testing import CliRunner

from logpipe.cli import app
from logpipe.errors import UsageError
from logpipe.model.runs import Run
from logpipe.model.series import Series
from tests.support import Lab, store_runs

CAUSES = "SELECT frame, cause, cause_ms FROM frames WHERE run = ? AND name = ? ORDER BY frame"


def frames(lab, *arguments):
    done = CliRunner().invoke(
        app, ["frames", "--db", str(lab.db), *arguments], catch_exceptions=False
    )
    assert done.exit_code == 0
    return done.stdout


@pytest.mark.parametrize("tracers", ["all", "latency"])
def test_a_slow_frame_and_those_that_queue_behind_it(ask, tracers):
    found = ask(CAUSES, f"{tracers}/one-slow-frame", "cam -> results")
    assert len(found) == 150
    assert found[80] == (80, "nms", pytest.approx(181.6, abs=0.05))
    assert {cause for _, cause, _ in found[81:90]} == {"q_infer"}
    assert "q_infer" not in {cause for _, cause, _ in found[5:80]}


def test_a_frame_is_followed_through_several_queues(ask):
    found = ask(CAUSES, "latency/stall-before-slowest", "cam -> results")
    assert found[40] == (40, "pre", pytest.approx(602, abs=1))
    assert found[41][1] == "q_pre"


def test_a_tee_that_waits_is_no_cause(ask):
    found = ask(CAUSES, "all/blocked-tee", "cam -> results")
    assert max(ms for _, cause, ms in found if cause) < 30  # the tee waits for 33 ms and more


def test_the_command_counts_missed_deadlines(recorded):
    options = "-k", "2", "--deadline", "50ms", "--where", "run=all/one-slow-frame"
    rows = json.loads(frames(recorded, *options, "--format", "json"))
    assert [(row["frame"], row["cause"], row["missed"], row["frames"]) for row in rows] == [
        (80, "nms", 10, 150),
        (81, "q_infer", 10, 150),
    ]
    assert "over 50.0 ms" in frames(recorded, *options)


@pytest.mark.parametrize("deadline", ["soon", "0", "-3ms", "33 fps", "nan"])
def test_a_deadline_must_be_a_time(recorded, deadline):
    with pytest.raises(UsageError, match="a time above 0"):
        frames(recorded, f"--deadline={deadline}")


def model(times_ms, passes=(10, 10, 17, 10, 10)):
    """Five passes. `loop` is called twice a pass, and in the third is 7 ms slower."""

    def series(kind, name, metric, values, times):
        return Series(kind, name, metric, "ms", values=list(map(float, values)), times_ms=times)

    path = series("path", "inference", "latency", passes, times_ms)
    conv = series("layer", "conv", "time", [8, 8, 8.5, 8, 8], [t and t - 1 for t in times_ms])
    if None in times_ms:
        loop = series("layer", "loop", "time", [2, 2, 9, 2, 2], times_ms)
    else:
        twice = [time - before for time in times_ms for before in (0.5, 0.0)]
        loop = series("layer", "loop", "time", [1, 1, 1, 1, 4, 5, 1, 1, 1, 1], twice)
    return Run("made-up", series=[path, conv, loop])


def test_the_passes_of_a_model(tmp_path):
    lab = Lab(tmp_path)
    runs = {
        "clock": model([20.0, 40.0, 60.0, 80.0, 100.0]),
        "no clock": model([None] * 5),
        "overlapping": model([20.0, 25.0, 30.0, 35.0, 40.0]),
    }
    store_runs(lab.db, runs)
    assert lab.rows(
        "SELECT run, frame, cause, cause_ms FROM frames WHERE cause NOT NULL ORDER BY 1"
    ) == [
        ("clock", 2, "loop", 9),
        ("no clock", 2, "loop", 9),
    ]
