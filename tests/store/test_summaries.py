import random
import statistics

import pytest

from logpipe.store import summaries
from tests.support import trace


@pytest.mark.parametrize("at_once", [10**6, 60, 1])
def test_summaries_are_exact_however_little_fits_in_memory(lab, monkeypatch, at_once):
    monkeypatch.setattr(summaries, "VALUES_AT_ONCE", at_once)
    draw = random.Random(1)
    series = {f"e{n}": [draw.randrange(1, 30) / 2 for _ in range(n)] for n in (2, 3, 11, 50, 59)}
    lab.write({name: trace(*times, element=name) for name, times in series.items()}).ingest()
    rows = lab.rows(
        "SELECT name, n, total, min, max, p50, p90, p99 FROM measures WHERE metric = 'time'"
    )
    assert len(rows) == len(series)
    for name, *found in rows:
        times = series[name]
        cuts = statistics.quantiles(times, n=100, method="inclusive")
        expected = [len(times), sum(times), min(times), max(times), cuts[49], cuts[89], cuts[98]]
        assert found == pytest.approx(expected)
