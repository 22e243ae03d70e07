"""The page stays small however many runs and samples there are."""

import random

import logpipe
from logpipe.reporting.report import run_list
from tests.reporting.stores import run, sampled, store

LIMIT = 15_000_000


def test_ten_thousand_runs_would_fit(lab_db, tmp_path, monkeypatch):
    """Views take no more than their allowance, so only the list of runs grows."""
    monkeypatch.setattr(run_list, "EMBEDDED_CHARACTERS", 0)
    one, all_498 = (
        logpipe.report(db=lab_db, out=tmp_path, where=where, png=False).page.stat().st_size
        for where in ({"run": "cam-1/429/model-0.log"}, None)
    )
    monkeypatch.undo()
    assert one + (all_498 - one) * 10_000 / 498 + run_list.EMBEDDED_CHARACTERS < LIMIT


def test_ten_times_the_samples_give_a_page_of_the_same_size(tmp_path):
    def page_size(length):
        dice = random.Random(1)
        values, times = [dice.random() for _ in range(length)], range(length)
        lines = [sampled("element", f"e{n}", "time", "ms", values, times) for n in range(4)]
        db = store(tmp_path / f"{length}.duckdb", [run(*lines)])
        return logpipe.report(db=db, out=tmp_path, png=False).page.stat().st_size

    assert page_size(50_000) < 1.005 * page_size(5_000)
