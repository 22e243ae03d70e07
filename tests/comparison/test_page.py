"""`--out`: what the plots hold, and the files that are written."""

import pytest

from logpipe.rendering import publishing
from logpipe.reporting.comparison.plots import plots
from tests.comparison.stores import repeats

NAME = "</script><b>"


@pytest.fixture
def runs():
    made = []
    for device, extra in (("a", 0), ("b", 4), (NAME, 2)):
        made += repeats(1, 10, layers=[(NAME, 5), ("pool", 4)], device=device)
        made += repeats(2, 10 + extra, layers=[(NAME, 6 + extra), ("pool", 3)], device=device)
    return made


def test_devices_are_sorted_against_the_band(compare, runs):
    figure = {plot.id: plot.figure for plot in plots(compare(runs))}["devices-1"]
    band, regressions, passes = figure["data"]
    assert figure["layout"]["yaxis"]["ticktext"] == ["b", "&lt;/script&gt;&lt;b&gt;", "a"]
    assert set(band["x"]) == {-5, 5}
    assert (regressions["y"], regressions["x"], passes["x"]) == ([0, 1], [40, 20], [0])


def test_the_waterfall_ends_at_the_whole_change(compare, runs):
    figure = {plot.id: plot.figure for plot in plots(compare(runs))}["layers-1"]
    slower, faster, whole = figure["data"]
    assert faster["base"] == slower["x"]
    expected = (10 * 14 * 12) ** (1 / 3) - 10
    assert faster["base"][0] + faster["x"][0] == pytest.approx(expected, rel=1e-4)
    assert whole["x"] == [pytest.approx(expected, rel=1e-4)]


def test_the_page_and_a_png_of_each_plot_are_written(compare, runs, tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "render_pngs", lambda made: ([b"png"] * len(made), None))
    compare(runs, out=tmp_path / "out")
    page = (tmp_path / "out" / "index.html").read_text("utf-8")
    assert "<title>REGRESSION: build=2 against build=1</title>" in page
    assert NAME not in page
    written = sorted(path.name for path in (tmp_path / "out" / "plots").iterdir())
    assert written == ["devices-1.png", "layers-1.png", "metrics.png"]


def test_without_a_browser_the_verdict_stands(compare, runs, tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "render_pngs", lambda made: ([], "no browser"))
    result = compare(runs, out=tmp_path / "out")
    assert result.verdict == "regression"
    assert "no PNG" in result.warnings[0]
    assert "--no-png" not in result.warnings[0]
