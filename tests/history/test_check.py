"""`check`: the newest build against the steady stretch before it."""

from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

import logpipe
from logpipe.cli import app
from logpipe.reporting.comparison import junit, terminal
from tests.comparison.stores import repeats, run
from tests.history.nights import nights
from tests.support import SAMPLES, Lab, store_runs

QUIET = [0] * 20
NIGHTLY = SAMPLES / "camera-f"


def fleet_of(model, last, **rest):
    """Make two quiet devices, and a third with the history `last`."""
    return [
        *nights(model, QUIET, device="a", slow=[7]),
        *nights(model, QUIET, device="b", speed=2, seed=1),
        *nights(model, last, device="c", speed=3, seed=2, **rest),
    ]


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("nights"))
    runs = [
        *nights("noisy", QUIET, noise=0.02, repeats=3),
        *nights("tonight", [0] * 19 + [1]),
        *nights("yesterday", [0] * 18 + [1] * 2),
        *nights("long-ago", [0] * 14 + [2] * 6),
        *nights("gain-lost", [0] * 14 + [-2] * 5 + [0]),
        *nights("after-a-slow-night", [0] * 19 + [1], slow=[18]),
        *nights("slow-again", QUIET, slow=[9, 20]),
        *nights("drifting", [0.1 * build for build in range(20)]),
        *fleet_of("one-device", [0] * 19 + [1.2]),
        *fleet_of("one-slow-run", QUIET, slow=[20]),
        *fleet_of("missing", [0] * 19),
        *fleet_of("retired", [0] * 12),
        *(run(b, 10, model="lost", memory={"rss": 99} if b < 20 else {}) for b in range(1, 21)),
        *(run(b, 10, model="gone", memory={"rss": 99} if b < 16 else {}) for b in range(1, 21)),
        *nights("crash", [0] * 19),
        run(20, model="crash", failure="crashed"),
        *repeats(19, 10, model="two"),
        *repeats(20, 10.6, model="two"),
        *repeats(20, 10, model="<new>\x1b"),
    ]
    store_runs(lab.db, runs)

    def check(model, side=None, **options):
        return logpipe.check(side, db=lab.db, where={"model": model}, **options)

    check.db = lab.db
    return check


@pytest.mark.parametrize(
    ("model", "verdict", "baseline"),
    [
        ("noisy", "pass", "builds 10 to 19"),
        ("tonight", "regression", "builds 10 to 19"),
        ("yesterday", "regression", "builds 9 to 18"),
        ("long-ago", "pass", "builds 15 to 19"),
        ("gain-lost", "regression", "builds 15 to 19"),
        ("after-a-slow-night", "regression", "builds 10 to 19"),
        ("slow-again", "inconclusive", "builds 10 to 19"),
        ("drifting", "pass", "builds 17 to 19"),
        ("one-slow-run", "inconclusive", "builds 10 to 19"),
        ("missing", "inconclusive", "builds 10 to 19"),
        ("retired", "pass", "builds 10 to 19"),
        ("lost", "inconclusive", "builds 10 to 19"),
        ("gone", "pass", "builds 16 to 19"),
        ("crash", "regression", "builds 10 to 19"),
    ],
)
def test_the_verdict_and_its_baseline(check, model, verdict, baseline):
    result = check(model)
    assert (result.verdict, result.baseline, result.candidate) == (verdict, baseline, "build=20")
    assert any("Drifting" in each for each in result.warnings) == (model == "drifting")
    assert terminal.render(result).startswith(verdict.upper())


def test_with_two_builds_it_is_compare(check):
    compared = logpipe.compare("build=19", "build=20", db=check.db, where={"model": "two"})
    assert check("two") == compared
    assert compared.verdict == "regression"


def test_an_older_build_is_judged_by_those_before_it(check):
    result = check("long-ago", "build=15")
    assert (result.verdict, result.baseline) == ("regression", "builds 5 to 14")


def test_a_device_as_the_side_narrows_the_baseline_too(check):
    assert check("missing", "device=a").verdict == "pass"


@pytest.mark.parametrize(
    ("most", "verdict"), [(None, "inconclusive"), (11, "pass"), (9, "regression")]
)
def test_without_a_baseline_only_a_budget_can_decide(check, most, verdict):
    result = check("<new>*", limits=[{"metric": "latency_p50", "max": most}] if most else None)
    assert result.verdict == verdict
    cases = ElementTree.fromstring(junit.render(result)).findall(".//testcase")
    assert [len(case) > 1 for case in cases] == [verdict != "pass"]


def test_junit_has_a_case_per_device_and_metric(check):
    result = check("one-device")
    assert result.device_layers[0].layer == "head"
    root = ElementTree.fromstring(junit.render(result))
    assert {case.get("name"): case[0].tag for case in root.iter("testcase")} == {
        "latency_p50 inference on all devices": "system-out",
        "latency_p50 inference on a": "system-out",
        "latency_p50 inference on b": "system-out",
        "latency_p50 inference on c": "failure",
    }
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["4", "1", "0"]


def test_a_path_is_judged_against_the_stored_builds(fleet):
    path = NIGHTLY / "412" / "model=counter" / "gst.log"
    result = logpipe.check(path, db=fleet.db, where={"device": "camera-f"})
    assert (result.verdict, result.coverage.paired_devices) == ("pass", ("camera-f",))


def test_a_path_and_a_budget_need_no_database(lab, monkeypatch):
    monkeypatch.chdir(lab.home)
    lab.write({"limits.toml": '[[limit]]\nmetric = "latency_p50"\nmax = 25\n'})
    done = CliRunner().invoke(
        app, ["check", str(NIGHTLY / "412"), "--limits", "logs/limits.toml", "--format", "junit"]
    )
    assert done.exit_code == 3
    assert "budget is at most 25" in ElementTree.fromstring(done.stdout).find(".//failure").get(
        "message"
    )
    assert not lab.db.exists()
