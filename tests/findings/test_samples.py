"""Findings on real recordings."""

import re

import duckdb
import pytest

from tests.findings.cases import findings_of
from tests.support import DATA, ROOT, SAMPLES, Lab


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("samples"))
    lab.ingest(SAMPLES, layout="{device}/{build}")
    lab.ingest(DATA / "gstreamer" / "live-backlog", DATA / "gstreamer" / "ctf-0.5.3")
    return lab


@pytest.fixture(scope="module")
def found(stored):
    return findings_of(stored.db)


def test_the_warnings_are_the_planted_faults_and_no_others(found):
    assert sorted((f["code"], f["subject"]) for f in found if f["severity"] == "warning") == [
        ("delegate_partial", "xnnpack"),
        ("dominant_update", "update of fc_big"),
        ("latency_drift", "cam-0 -> results"),  # as the queue before infer_0 fills
        ("pipeline_bottleneck", "det"),
        ("pipeline_bottleneck", "identity1"),
        ("pipeline_bottleneck", "infer_0"),
    ]


@pytest.mark.parametrize(
    ("code", "subject", "says"),
    [
        ("pipeline_bottleneck", "infer_0", "it takes 48.1 ms a buffer"),  # it sleeps 48 ms
        ("pipeline_bottleneck", "infer_0", "infer queue"),
        ("dominant_layer", "conv2", "91%"),
        ("dominant_operator", "DEPTHWISE_CONV_2D", "20 layers"),
        ("best_configuration", "delegate=hexagon threads=4 xnnpack=false", "of 7"),
        ("arena_peak", "net/block0/LRN", "960 KiB"),
        ("cold_start", "inference", "880 ms"),
    ],
)
def test_messages(found, code, subject, says):
    [finding] = [f for f in found if (f["code"], f["subject"]) == (code, subject)]
    assert says in finding["message"]


def test_shares_are_those_of_the_public_views(found):
    about_layers = [each for each in found if each["topic"] == "layers"]
    assert len(about_layers) > 10
    for each in about_layers:
        shares = [row["share"] for row in each["evidence"]]
        assert f" {shares[0]:.0%} of all" in each["message"]


def test_a_file_attached_under_another_name_gives_the_same(stored, found):
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{stored.db}' AS other (READ_ONLY)")
        rows = connection.execute("SELECT message FROM other.findings ORDER BY run, code, subject")
        assert rows.fetchall() == [(each["message"],) for each in found]


def test_every_code_in_the_manual_has_a_test():
    manual = (ROOT / "docs" / "findings.md").read_text("utf-8")
    cases = "".join(f.read_text("utf-8") for f in (ROOT / "tests").rglob("test_*.py"))
    listed = set(re.findall(r"^- `(\w+)` \((?:warning|info)", manual, re.MULTILINE))
    assert listed - set(re.findall(r"""["']([a-z_]+)(?:: |["'])""", cases)) == set()
