"""`--out`: what the page says, and the files that are written."""

import pytest

from logpipe.rendering import publishing
from logpipe.reporting.comparison import plots
from logpipe.reporting.comparison.page import sections
from tests.comparison.stores import repeats

NAME = "</script><b>"


@pytest.fixture
def runs():
    made = []
    for device, extra in (("a", 0), ("b", 4), (NAME, 2)):
        made += repeats(1, 10, layers=[(NAME, 5), ("pool", 4)], device=device)
        made += repeats(2, 10 + extra, layers=[(NAME, 6 + extra), ("pool", 3)], device=device)
    return made


@pytest.mark.parametrize("quiet", ["", "ac"])
def test_the_first_screen_names_the_device_the_layer_and_the_filter(compare, quiet):
    made = []
    for device, extra in (("b", 4), *((device, 0) for device in quiet)):
        made += repeats(1, 10, layers=[("conv", 5), ("pool", 4)], device=device)
        made += repeats(2, 10 + extra, layers=[("conv", 5 + extra), ("pool", 4)], device=device)
    verdict = sections(compare(made, where={"device": "*"}))[0].blocks[0]
    assert verdict.tag == "REGRESSION"
    assert [stat.value for stat in verdict.stats] == ["+40.0%", "b", "conv"]
    assert verdict.stats[2].note == "+4.00 ms"
    assert "only device=*" in verdict.note


def test_devices_are_sorted_against_the_band(compare, runs):
    [plot] = plots.per_device(compare(runs))
    band, regressions, passes = plot.figure["data"]
    assert plot.figure["layout"]["yaxis"]["ticktext"] == ["b", "&lt;/script&gt;&lt;b&gt;", "a"]
    assert set(band["x"]) == {-5, 5}
    assert regressions["x"] + passes["x"] == pytest.approx([40, 20, 0])


def test_a_waterfall_ends_at_the_whole_change_of_its_device(compare, runs):
    plot = plots.per_layer(compare(runs))[0]
    slower, faster, whole = plot.figure["data"]
    assert plot.title.endswith("on b")
    assert [*slower["x"], *faster["base"], *faster["x"], *whole["x"]] == pytest.approx(
        [5, 5, -1, 4]
    )


def test_the_page_and_a_png_of_each_plot_are_written(compare, runs, tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "render_pngs", lambda made: ([b"png"] * len(made), None))
    compare(runs, out=tmp_path / "out")
    page = (tmp_path / "out" / "index.html").read_text("utf-8")
    assert "<title>REGRESSION: build=2 against build=1</title>" in page
    assert NAME not in page
    written = [path.stem for path in (tmp_path / "out" / "plots").iterdir()]
    assert {name.partition("-")[0] for name in written} == {"devices", "layers", "metrics"}


def test_without_a_browser_the_verdict_stands(compare, runs, tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "render_pngs", lambda made: ([], "no browser"))
    result = compare(runs, out=tmp_path / "out")
    assert result.verdict == "regression"
    assert "no PNG" in result.warnings[0]
    assert "--no-png" not in result.warnings[0]
