import shutil

import pytest

from logpipe import LogpipeError
from tests.support import SAMPLES, trace


@pytest.mark.parametrize(
    ("path", "layout", "labels"),
    [
        ("cam/412/a.log", "{device}/{build}", {"device": "cam", "build": "412"}),
        ("cam/412/deep/a.log", "{device}/{build}", {"device": "cam", "build": "412"}),
        ("x/b412/a.log", "*/b{build}", {"build": "412"}),
        (
            "cam/det_7.log",
            "{device}/{model}_{repeat}.log",
            {"device": "cam", "model": "det", "repeat": "7"},
        ),
        ("device=cam/build=4=2/a.log", None, {"device": "cam", "build": "4=2"}),
        ("device=cam/a.log", "{device}", {"device": "cam"}),
        ("run=1/a.log", None, {}),
    ],
)
def test_labels_from_paths(lab, path, layout, labels):
    lab.write({path: trace(1)}).ingest(layout=layout)
    assert lab.rows("SELECT run, labels FROM runs") == [(path, labels)]


def test_the_flag_overrides_the_path_which_overrides_the_log(lab):
    for folder in ("plain", "model=path"):
        shutil.copytree(SAMPLES / "phone-d/412", lab.logs / folder)
    for folder, flags, model in [
        ("plain", {}, "conformer"),
        ("model=path", {}, "path"),
        ("model=path", {"model": "flag"}, "flag"),
    ]:
        result = lab.ingest(lab.logs / folder / "conformer.log", labels=flags, dry_run=True)
        assert model in result.runs[0]["labels"]["model"]


def test_a_path_that_does_not_fit_is_stored_with_a_warning(lab):
    lab.write({"stray.log": trace(1)}).ingest(layout="{device}/{build}")
    assert lab.rows("SELECT labels FROM runs") == [({},)]
    assert lab.warnings() == ["layout_mismatch"]


@pytest.mark.parametrize("layout", ["device", "{a}/{a}", "{run}", "{a", "{}"])
def test_a_malformed_layout(lab, layout):
    with pytest.raises(LogpipeError, match="--layout takes a pattern"):
        lab.ingest(layout=layout)
