import tracemalloc
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logpipe.model.runs import Run
from logpipe.model.samples import Samples, SampleSink
from logpipe.model.series import Series
from logpipe.store import sample_frames, summaries
from tests.support import store_runs

VALUES = st.lists(
    st.floats(-1e15, 1e15) | st.sampled_from([0.0, 1.0, 2.5]), min_size=1, max_size=30
)


@given(st.lists(VALUES, min_size=1, max_size=4), st.sampled_from([1, 7, 1000]))
def test_summaries_are_exact_however_little_fits_in_memory(chunks, at_once):
    samples = Samples()
    for chunk in chunks:
        samples.extend(Samples.of(np.zeros(len(chunk)), chunk))
    with patch.object(summaries, "VALUES_AT_ONCE", at_once):
        [(total, *ranked)] = summaries.summarise([samples])
    values = np.concatenate(chunks)
    scale = np.abs(values).max()
    assert total == pytest.approx(values.sum(), abs=scale * 1e-12)
    assert ranked[:2] == [values.min(), values.max()]
    assert ranked[2:] == pytest.approx(np.quantile(values, [0.5, 0.9, 0.99]), abs=scale * 1e-14)


def test_listed_and_spilled_samples_are_stored_in_order_and_summarised_together(lab, monkeypatch):
    monkeypatch.setattr(sample_frames, "ROWS_AT_ONCE", 2)
    sink = SampleSink(lab.home)
    long = Series("layer", "long", "time", "ms", additive=True, max=99)
    long.add(5)
    long.samples.extend(sink.put([10, 20], [1, 2]).scaled(per_unit=0.5, per_ms=10))
    long.samples.extend(sink.put([0, np.nan], [0, 6]).shifted(3, 1))
    short = Series("layer", "short", "time", "ms", samples=Samples.of([7], [8]))
    store_runs(lab.db, [Run("test", series=[long, Series("layer", "none", "time", "ms"), short])])
    assert lab.rows("SELECT name, time_ms, value FROM samples ORDER BY name, sequence") == [
        *[("long", *row) for row in [(None, 5), (1, 2), (2, 4), (3, 1), (None, 7)]],
        ("short", 7, 8),
    ]
    assert lab.rows("SELECT n, total, mean, min, max, p50 FROM measures ORDER BY name") == [
        (5, 19, 3.8, 1, 99, 4),
        (None,) * 6,
        (1, None, 8, 8, 8, 8),
    ]


def test_memory_does_not_grow_with_the_samples_of_a_transaction(lab, monkeypatch):
    """DuckDB keeps what it was shown until the transaction ends, unless it is taken back."""
    rows, chunks = 20_000, 50
    monkeypatch.setattr(sample_frames, "ROWS_AT_ONCE", rows)
    monkeypatch.setattr(summaries, "VALUES_AT_ONCE", rows)
    chunk = SampleSink(lab.home).put(np.arange(rows), np.arange(rows))
    series = Series("layer", "a", "time", "ms")
    for _ in range(chunks):
        series.samples.extend(chunk)
    store_runs(lab.home / "warm-up.duckdb", [Run("test")])
    tracemalloc.start()
    try:
        store_runs(lab.db, [Run("test", series=[series])])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert lab.value("SELECT count(*) FROM samples") == rows * chunks
    assert peak < rows * chunks * 8  # the size of one of their columns
