import pytest

from logpipe.model.runs import Run
from logpipe.model.series import Series
from tests.support import store_runs


def layer(name, metric, mean, unit="ms"):
    return Series("layer", name, metric, unit, mean=mean)


def test_what_rank_and_share_follow(lab):
    warming = [layer("a", "time", 7), layer("a", "first", 66), layer("a", "steady", 1)]
    runs = {
        "cycles": [layer("a", "cycles", 100, "cycles"), layer("b", "cycles", 300, "cycles")],
        "plain": [layer("a", "time", 1), layer("b", "time", 3), layer("a", "cycles", 9, "cycles")],
        "warm-up": [*warming, layer("b", "time", 3)],
    }
    store_runs(lab.db, {name: Run("made-up", series=series) for name, series in runs.items()})
    columns = "run, layer, share, mean_ms, steady_ms, first_ms"
    assert lab.rows(f"SELECT {columns} FROM layer_time ORDER BY run, rank") == [
        ("cycles", "b", pytest.approx(0.75), None, None, None),
        ("cycles", "a", pytest.approx(0.25), None, None, None),
        ("plain", "b", 0.75, 3, 3, None),
        ("plain", "a", 0.25, 1, 1, None),
        ("warm-up", "b", 0.75, 3, 3, None),
        ("warm-up", "a", 0.25, 7, 1, 66),
    ]
