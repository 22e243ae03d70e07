"""Sweeps, and devices against their peers."""

import random

import pytest

from tests.findings.cases import check, fires, path, run, silent


def on(delegate, ms, *more, **rest):
    return run(path(ms), *more, **{"model": "m", "delegate": delegate, **rest})


def fleet(*times, first=0, **rest):
    rest = {"model": "o'k", "build": "7", **rest}
    return [run(path(ms), device=f"d{i}", **rest) for i, ms in enumerate(times, first)]


def noisy_fleet(seed):
    draw = random.Random(seed)
    return fleet(*(draw.gauss(20, 0.6) for _ in range(10)), build=str(seed))


PEERS = (20, 20.2, 19.8, 20.1, 19.9)

CASES = {
    "a clear best": fires(
        [on("cpu", 30), on("gpu", 10), on("nnapi", 20)],
        "best_configuration: delegate=gpu",
        says="fastest of 3 configurations timed, at 10.0 ms against 20.0 ms for the next",
    ),
    "a near tie": fires(
        [on("cpu", 30), on("gpu", 10), on("dsp", 10.3)],
        "tied_configurations: delegate=dsp, delegate=gpu",
        says="2 of 3",
    ),
    "a tie within the scatter": fires(
        [on("cpu", 12, path(3, "latency_std")), on("gpu", 10)],
        "tied_configurations: delegate=cpu, delegate=gpu",
    ),
    "repeats that overlap": fires(
        [on("cpu", ms) for ms in (10.5, 13, 14)] + [on("gpu", ms) for ms in (9, 10, 11)],
        "tied_configurations: delegate=cpu, delegate=gpu",
    ),
    "a failed or cut run is never the best": fires(
        [on("cpu", 30), on("dsp", 20), on("gpu", 1, status="failed"), on("x", 1, status="partial")],
        "best_configuration: delegate=dsp",
    ),
    "nor a delegate that took nothing": fires(
        [on("cpu", 30), on("gpu", 20, delegation="none")], "delegate_unused: gpu"
    ),
    "medians are not set against means": fires(
        [run(path(30, p50=5), model="m", delegate="cpu"), on("gpu", 10)],
        "best_configuration: delegate=gpu",
    ),
    "a folder for each configuration": fires(
        [on("cpu", 30, folder="a/delegate=cpu"), on("gpu", 10, folder="a/delegate=gpu")],
        "best_configuration: delegate=gpu",
    ),
    "repeats are no sweep": silent([on("cpu", 30, repeat="1"), on("cpu", 10, repeat="2")]),
    "two sources": silent([on("cpu", 30), on("gpu", 10, source="other")]),
    "two models": silent([on("cpu", 30), on("gpu", 10, model="n")]),
    "two devices": silent([on("cpu", 30, device="a"), on("gpu", 10, device="b")]),
    "two folders that may be devices": silent([on("cpu", 30, folder="a"), on("gpu", 10)]),
    "two files that may be models": silent(
        [run(path(30), delegate="cpu"), run(path(10), delegate="gpu")]
    ),
    "a profiled run beats the best": silent(
        [on("cpu", 30), on("dsp", 20), on("gpu", 10, profiled="true")]
    ),
    "a slow device": fires(
        fleet(*PEERS, 30.075) + fleet(50, 50, build="8") + fleet(50, first=9, threads="1"),
        "slow_device: d5",
        says="30.1 ms for inference, 50% more than the median of 20.1 ms on 6 devices",
    ),
    "three slow devices of thirty": fires(
        fleet(*PEERS * 5, 20, 20, 24, 24, 24), *(f"slow_device: d{i}" for i in (27, 28, 29))
    ),
    "a device whose delegate stopped": fires(
        fleet(*PEERS, delegation="full") + fleet(60, first=5, delegation="none"),
        "delegate_unused: accelerator",
        "slow_device: d5",
    ),
    "one slow run of a device": silent(fleet(*PEERS, 20) + fleet(60, first=5, repeat="2")),
    "two kinds of hardware": silent(fleet(*PEERS, 20, 40, 41, 40, 39)),
    "too few peers": silent(fleet(20, 20, 20, 40)),
    "slow on another build": silent(fleet(*PEERS) + fleet(40, first=5, build="8")),
    "slow on another model": silent(fleet(*PEERS) + fleet(40, first=5, model="n")),
    "slow with other settings": silent(fleet(*PEERS) + fleet(40, first=5, threads="1")),
    "slow in another source": silent(fleet(*PEERS) + fleet(40, first=5, source="other")),
    "no model is named": silent(
        [run(path(ms), device=f"d{i}") for i, ms in enumerate((*PEERS, 40))]
    ),
    "noise": silent([each for seed in range(100) for each in noisy_fleet(seed)]),
}


@pytest.mark.parametrize("name", CASES)
def test_case(name, found):
    check(CASES[name], found[name])


def test_the_evidence_holds_the_peers_and_no_other_run(found):
    [finding] = found["a slow device"]
    assert {row["device"]: row["p50_ms"] or row["mean_ms"] for row in finding["evidence"]} == {
        f"d{i}": ms for i, ms in enumerate((*PEERS, 30.075))
    }


def test_a_slow_device_is_told_of_its_delegate(found):
    assert "none where most have full" in found["a device whose delegate stopped"][1]["message"]
