"""Which runs share a column of the matrix, on made-up runs."""

import pytest

from logpipe.analysis.configurations import MeasuredRun
from logpipe.analysis.matrix import matrix
from logpipe.analysis.matrix.columns import ColumnRuns
from logpipe.analysis.matrix.rows import metric_rows
from logpipe.model.metrics import MetricKey
from logpipe.store.database import open_read_only
from tests.comparison.stores import run
from tests.support import store_runs

CASES = {
    "threads": [run(1, ms, delegate="cpu", threads=n) for ms, n in ((8, "2"), (6, "10"))]
    + [run(1, 5, delegate="gpu")],
    "models": [
        run(1, ms, delegate=d, model=m)
        for ms, d, m in zip((1, 2, 9, 8), "abab", "xxyy", strict=True)
    ],
    "devices": [
        run(1, ms, delegate=d, device=m) for ms, d, m in zip((5, 1, 4), "aab", "pqp", strict=True)
    ],
    "fallback": [
        run(1, 5, delegate="cpu"),
        run(1, 6, delegate="gpu"),
        run(1, 4, delegate="npu", delegation="none"),
        run(1, 1, delegate="dsp", failure="crashed."),
    ],
    "stray": [
        run(1, ms, delegate=d, model=m) for ms, d, m in zip((5, 4, 1), "abc", "xxy", strict=True)
    ],
    "variants": [run(1, 5, delegate="a", model="net"), run(1, 4, delegate="b", model="net_int8")],
    "noise": [run(1, ms, delegate=d) for ms, d in zip((5, 7, 6, 8), "aabb", strict=True)],
    "means": [run(1, 5, mean=9, delegate="a"), run(1, mean=7, delegate="b")],
}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    db = tmp_path_factory.mktemp("matrix") / "runs.duckdb"
    store_runs(db, {f"{c}/{i}": r for c, runs in CASES.items() for i, r in enumerate(runs)})
    with open_read_only(db) as database:
        yield lambda case: matrix(database, "delegate", where={"run": f"{case}/*"})


def test_unlike_runs_get_columns_of_their_own(tables):
    [table] = tables("threads")
    titles = ["delegate=cpu threads=2", "delegate=cpu threads=10", "delegate=gpu"]
    assert [column.title for column in table.columns] == titles
    assert (table.rows[0].best, table.rows[0].margin) == (2, pytest.approx(0.2))


def test_each_model_gets_a_table(tables):
    found = [(table.labels, table.rows[0].best) for table in tables("models")]
    assert found == [({"model": "x"}, 0), ({"model": "y"}, 1)]


def test_another_model_does_not_compete_but_a_variant_does(tables):
    assert [table.rows[0].values for table in tables("stray")] == [[5, 4], [1]]
    [table] = tables("variants")
    assert (table.rows[0].best, table.caveats) == (1, ["The columns also differ in model."])


def test_a_device_that_only_one_column_has_is_left_out(tables):
    [table] = tables("devices")
    assert table.rows[0].values == [5, 4]
    assert table.caveats == ["Left out, as not every column has their device: 1 run."]


def test_neither_a_failure_nor_an_unused_accelerator_is_the_best(tables):
    [table] = tables("fallback")
    assert (table.rows[0].values, table.rows[0].best) == ([5, 6, 4], 0)
    assert ["took nothing" in table.caveats[0], "failed" in table.caveats[1]] == [True, True]


def test_overlapping_repeats_are_within_noise(tables):
    assert tables("noise")[0].rows[0].within_noise


def test_a_median_is_not_set_against_a_mean(tables):
    rows = [(row.metric, row.values, row.best) for row in tables("means")[0].rows]
    assert rows == [("latency_p50", [5, None], None), ("latency_mean", [9, 7], 1)]


def test_a_column_that_drops_frames_is_not_best_beside_one_that_drops_none():
    def column(share):
        values = {MetricKey("dropped", "queue"): share, MetricKey("dropped", "infer"): 0}
        return ColumnRuns(
            {}, [MeasuredRun("r", "s", "ok", None, None, {}, {}, "", [], 1, values=values)]
        )

    [row] = metric_rows([column(0), column(0.1), column(0.5)])
    assert (row.name, row.values, row.best) == ("queue", [0, 0.1, 0.5], None)
