"""`history` on stored runs: made-up stories, and the recorded nights of the sample data."""

import json

import pytest
from typer.testing import CliRunner

import logpipe
from logpipe.analysis.history.search import find_history
from logpipe.cli import app
from logpipe.reporting import history as text
from logpipe.store.database import open_read_only
from tests.comparison.stores import run
from tests.history.nights import nights
from tests.support import Lab, store_runs


def layered(model, build, **layers):
    return run(build, sum(layers.values()), layers=layers.items(), model=model)


@pytest.fixture(scope="module")
def stories(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("stories"))
    before, after = range(1, 9), range(9, 17)
    runs = [
        *nights("quiet", [0] * 16, noise=0.02, repeats=3),
        *nights("reverted", [0] * 5 + [2] * 5 + [0] * 6),
        *nights("small", [0] * 8 + [0.3] * 8),
        *nights("faster", [0] * 8 + [-2] * 8),
        *nights("one", [0] * 16, device="a"),
        *nights("one", [0] * 16, device="b", speed=3, seed=1),
        *nights("one", [0] * 8 + [None] + [4] * 7, device="c", speed=2, seed=2),
        *nights("switched", [0] * 8, delegate="gpu"),
        *nights("switched", [5] * 8, first=9, delegate="cpu", seed=1),
        *nights("fell-back", [0] * 8, delegate="gpu", delegation="full"),
        *nights("fell-back", [5] * 8, first=9, delegate="gpu", delegation="none", seed=1),
        *nights("threads", [0] * 8, threads="4"),
        *nights("threads", [5] * 8, first=9, threads="2"),
        *(layered("grown", build, body=10) for build in before),
        *(layered("grown", build, body=10, extra=2) for build in after),
        *(layered("renamed", build, a=8, b=2) for build in before),
        *(layered("renamed", build, x=8, y=4) for build in after),
        *(run(b, 10, layers=[("conv", 8), ("conv", 2)], model="namesakes") for b in before),
        *(run(b, 12, layers=[("conv", 10), ("conv", 2)], model="namesakes") for b in after),
        *(layered("all-alike", build, a=8, b=2) for build in before),
        *(layered("all-alike", build, a=9.6, b=2.4) for build in after),
        *(run(b, 10, p90=12, n=200, pads={"out": 100}, model="rate") for b in before),
        *(run(b, 12.5, p90=15, n=200, pads={"out": 80}, model="rate") for b in after),
        *(run(b, arena=1000 + 100 * (b == 16), model="arena") for b in (*before, *after)),
        run(3, failure="crashed", model="quiet"),
    ]
    store_runs(lab.db, runs)
    with open_read_only(lab.db) as database:
        lab.history = find_history(database)
    return lab


def changes(stories, model):
    return [each for each in stories.history.changes if each.labels["model"] == model]


def test_nights_that_differ_more_than_their_repeats_are_no_change(stories):
    assert changes(stories, "quiet") == []


def test_a_small_step_has_its_build_size_and_layer(stories):
    [step] = changes(stories, "small")
    assert (step.kind, step.previous_build, step.build, step.layer) == ("step", "8", "9", "head")
    assert step.low < 0.03 < step.high
    assert step.layer_delta_ms == pytest.approx(0.3, abs=0.03)


def test_a_revert_marks_the_step_that_it_undid(stories):
    marks = {(each.build, each.undone_by, each.undoes) for each in changes(stories, "reverted")}
    assert marks == {("6", "11", None), ("11", None, "6")}


def test_one_device_is_named_with_the_builds_that_it_ran(stories):
    [step] = changes(stories, "one")
    assert (step.device, step.previous_build, step.build) == ("c", "8", "10")
    assert (step.before, step.layer_delta_ms) == pytest.approx((20, 8), rel=0.02)


@pytest.mark.parametrize(
    ("model", "layer", "note"),
    [
        ("switched", "head", "delegate changed from gpu to cpu"),
        ("fell-back", "head", "delegate went from applied to not applied"),
        ("grown", "extra", "1 layer added (extra)"),
        ("renamed", None, "2 layers added (x, y); 2 layers removed (a, b)"),
        ("namesakes", "conv #1", None),
        ("all-alike", None, None),
    ],
)
def test_what_else_changed_at_that_build(stories, model, layer, note):
    assert [(c.build, c.layer, c.note) for c in changes(stories, model)] == [("9", layer, note)]


def test_one_cause_is_one_row_of_the_table(stories):
    sizes = {each.metric: each.change for each in changes(stories, "rate")}
    assert sizes == pytest.approx({"latency_p50": 0.25, "latency_p90": 0.25, "throughput": 0.2})
    [row] = [row for row in text.table_rows(stories.history) if row["group"].startswith("rate")]
    assert row["notes"] == "also latency p90, throughput"


def test_an_exact_metric_needs_no_second_build(stories):
    [step] = changes(stories, "arena")
    assert (step.kind, step.build, step.change) == ("step", "16", pytest.approx(0.1))


def test_regressions_come_first_and_what_was_undone_last(stories):
    models = [cause.lead.labels["model"] for cause in stories.history.causes]
    assert set(models[:2]) <= {"switched", "fell-back", "one"}
    assert models[-4:] == ["small", "faster", "reverted", "reverted"]


def test_what_was_not_searched_is_said(stories):
    failed, label = stories.history.warnings
    assert failed.startswith("Left out 1 run that failed")
    assert label.endswith("threads (threads).")


def test_a_guessed_order_is_said_by_history_and_check(lab):
    store_runs(lab.db, [run(build, 10) for build in ("fe12ab3", "ab34cd5", "cd56ef7")])
    with pytest.warns(UserWarning, match="order of builds is a guess"):
        assert logpipe.history(db=lab.db).is_empty()
    assert "order of builds is a guess" in logpipe.check(db=lab.db).warnings[0]


def test_check_says_that_it_left_out_runs_with_no_build(lab):
    stray = run(0, 20)
    del stray.labels["build"]
    store_runs(lab.db, [run(1, 10), run(2, 10), stray])
    assert "Left out 1 run with no build label." in logpipe.check(db=lab.db).warnings


def test_the_recorded_nights_have_a_step_in_nms_and_a_drift_in_pre(fleet):
    done = CliRunner().invoke(
        app, ["history", "--db", str(fleet.db), "--where", "model=counter", "--format", "json"]
    )
    step, drift = rows = json.loads(done.stdout)
    assert (step["kind"], step["build"], step["layer"]) == ("step", "407", "nms")
    assert (drift["kind"], drift["previous_build"], drift["layer"]) == ("drift", "399", "pre")
    assert (step["layer_delta_ms"], drift["layer_delta_ms"]) == pytest.approx((3, 3.25), abs=0.1)
    frame = logpipe.history(db=fleet.db, where={"model": "counter"})
    assert frame["change"].to_list() == pytest.approx([row["change"] for row in rows])
    assert frame.columns == list(step)
