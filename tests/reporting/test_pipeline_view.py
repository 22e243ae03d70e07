"""The graph of a pipeline, and its slow frames, from real recordings."""

import pytest

from logpipe.analysis.run_details.pipeline import LinkRate
from logpipe.reporting.charts.pipeline import arrange
from tests.reporting.stores import by_id, report_of
from tests.support import ROOT, Lab


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("pipelines"))
    for name in ("leaky-drops", "one-slow-frame"):
        recording = ROOT / "tests" / "pipelines" / "recordings" / f"{name}.log.xz"
        lab.write({f"model={name}/gst.log.xz": recording.read_bytes()})
    lab.ingest()
    found = report_of(lab.db).featured
    return {run.split("/")[0].removeprefix("model="): by_id(view) for run, view in found.items()}


def places(*links):
    return arrange([LinkRate(*link, None, None, "stats") for link in links])


def test_branches_get_columns_and_a_join_lies_under_both():
    assert places("at", "tb", "bc", "cm", "td", "dm", "mz") == {
        **{name: (0, row) for row, name in enumerate("atbcmz")},
        "d": (1, 2),
    }


def test_a_loop_is_laid_out_too():
    assert places("ab", "bc", "ca") == {"a": (0, 0), "b": (0, 1), "c": (0, 2)}


def test_drops_stand_on_the_link_that_lacks_them_and_the_finding_leads_there(views):
    view = views["leaky-drops"]
    labels = view["pipeline"].figure["layout"]["annotations"]
    [dropped] = [each for each in labels if "dropped" in each["text"]]
    [queue] = [each for each in labels if each["text"] == "q_infer"]
    assert (dropped["x"], dropped["y"]) == (queue["x"], queue["y"] + 0.5)
    [finding] = [item for item in view["diagnosis"].items if "q_infer dropped" in item.text]
    assert finding.links[0].target.startswith("#pipeline&")


def test_the_slow_frame_is_circled_on_its_spike_and_listed_with_its_cause(views):
    view = views["one-slow-frame"]
    latencies = [each for each in view["timeline"].figure["data"] if each["yaxis"] == "y"]
    line, marks = latencies[0], latencies[-1]
    spike = max(zip(line["y"], line["x"], strict=True))
    assert (marks["y"][0], marks["x"][0]) == pytest.approx(spike, rel=1e-3)
    assert view["frames"].rows[0][1] in view["diagnosis"].items[0].text
