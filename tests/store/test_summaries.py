import random
import statistics
import weakref

import polars as pl
import pytest

from logpipe.store import summaries
from logpipe.store.database import open_for_writing
from logpipe.store.writer import Writer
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


def test_inserted_frames_are_freed_before_the_transaction_ends(lab):
    """Otherwise memory grows with the log, as DuckDB keeps what was registered until then."""
    frame = pl.DataFrame({"a": [1]})
    alive = weakref.ref(frame)
    with open_for_writing(lab.db, create=True) as database, database.transaction():
        with Writer(database, lab.home)._frame(frame):
            assert database.value("SELECT sum(a) FROM frame") == 1
        del frame
        assert alive() is None
