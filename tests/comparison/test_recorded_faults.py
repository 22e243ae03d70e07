"""Real pipelines whose newer build is broken in a way that medians do not show."""

from pathlib import Path

import pytest

import logpipe
from logpipe.reporting.comparison import terminal
from tests.support import Lab


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("faults"))
    for archive in (Path(__file__).parent / "recordings").glob("*.tar.xz"):
        lab.ingest(archive, labels={"model": archive.name.partition(".")[0]})

    def compare(model, build, **options):
        where = {"model": model}
        return logpipe.compare("build=a", f"build={build}", db=lab.db, where=where, **options)

    return compare


@pytest.mark.parametrize(
    ("model", "build", "says"),
    [
        ("dead-branch", "dead", "cam -> results delivered 0 frames, against 40"),
        ("dead-branch", "ren", "latency p50 cam -> results +8"),
        ("faster-branch-loses-rate", "b", "throughput display -3"),
        ("tail-latency", "b", "because of nms"),
    ],
)
def test_the_verdict_opens_with_the_fault(compare, model, build, says):
    result = compare(model, build)
    assert result.verdict == "regression"
    assert says in " ".join(terminal.render(result).partition("\n\n")[0].split())


def test_budgets_on_drops_and_deadlines(compare):
    def verdict(model, **limit):
        checks = compare(model, "b", limits=[limit]).checks
        return [check.verdict for check in checks if check.kind == "budget"]

    dropped = {"metric": "dropped", "name": "overlay"}
    assert verdict("faster-branch-loses-rate", **dropped, max="10%") == ["regression"]
    assert verdict("faster-branch-loses-rate", **dropped, max="50%") == ["pass"]
    assert verdict("tail-latency", metric="dropped", max=0) == ["pass"]
    late = {"metric": "missed_deadline", "deadline": "50 ms"}
    assert verdict("tail-latency", **late, max="5%") == ["regression"]
    assert verdict("tail-latency", **late, max="7%") == ["pass"]


def test_a_budget_on_drops_is_met_by_an_element_that_lost_nothing(compare):
    limits = [{"metric": "dropped", "name": "nms", "max": "1%"}]
    checks = compare("tail-latency", "b", limits=limits).checks
    assert [check.verdict for check in checks if check.kind == "budget"] == ["pass"]
