"""Slow layers, data movement and time outside layers, on real recordings with and without them."""

from tests.findings.cases import findings_of
from tests.support import ROOT

CODES = ("slow_layers", "data_movement", "time_outside_layers")


def test_only_the_planted_faults_are_found(lab):
    healthy = [
        ROOT / "sample_models" / name for name in ("lark", "wren/build=1", "minilm/openvino")
    ]
    lab.ingest(ROOT / "tests/findings/recordings", *healthy, jobs=1)
    found = [each for each in findings_of(lab.db) if each["code"] in CODES]
    assert [(each["run"], f"{each['code']}: {each['subject']}") for each in found] == [
        ("finch/profile.txt", "slow_layers: block1/dw"),
        ("tiny_nodes.json.xz", "time_outside_layers: inference"),
        ("transposes.json.xz", "data_movement: layout"),
    ]
    # By hand: 43 of 88 microseconds, and 124,416 of 963,712 MACs.
    assert "49% of the layer time for 13% of the arithmetic" in found[0]["message"]
