"""Seeded histories with known changes. `python -m tests.history.simulation` prints the rates."""

import sys
from collections import Counter
from typing import NamedTuple

import numpy as np

from logpipe.analysis.history.detector import detect

SHARES = np.array([0.45, 0.25, 0.15, 0.1, 0.05])


class Scenario(NamedTuple):
    builds: int = 60
    devices: int = 1
    noise: float = 0.02
    heavy_tails: bool = False  # Student's t with 3 degrees of freedom
    outliers: float = 0.03  # the share of runs that are 10% to 50% slow
    walk: float = 0.0  # per build, on each device
    memory: float = 1.0  # under 1, the walk is drawn back to where it began
    shared: float = 0.0  # noise of a night that all devices share
    step: float = 0.0
    lasts: int | None = None  # builds until the step is undone
    changed: int | None = None  # how many devices take the step, if not all
    drift: float = 0.0  # over the whole history
    layers: bool = True


QUIET = {
    "2% noise": Scenario(),
    "12 builds": Scenario(builds=12),
    "300 builds": Scenario(builds=300),
    "heavy tails, 8% outliers": Scenario(heavy_tails=True, outliers=0.08),
    "random walk, 0.5% a build": Scenario(walk=0.005),
    "random walk, 1% a build, 1% noise": Scenario(walk=0.01, noise=0.01),
    "random walk, heavy tails, 300 builds": Scenario(builds=300, walk=0.005, heavy_tails=True),
    "level that wanders and returns": Scenario(walk=0.012, memory=0.85, noise=0.01),
    "6 devices": Scenario(devices=6),
    "6 devices that share each night's noise": Scenario(devices=6, shared=0.02),
    "6 devices, each on a random walk": Scenario(devices=6, walk=0.005, heavy_tails=True),
}
CHANGED = {
    "6% step": Scenario(step=0.06),
    "6% step, no layers": Scenario(step=0.06, layers=False),
    "10% step, no layers": Scenario(step=0.1, layers=False),
    "2% step, 0.5% noise": Scenario(step=0.02, noise=0.005),
    "10% step, 12 builds": Scenario(step=0.1, builds=12),
    "10% step on a random walk": Scenario(step=0.1, walk=0.005, heavy_tails=True),
    "15% step, undone after 4 builds": Scenario(step=0.15, lasts=4),
    "3% step on 6 devices": Scenario(devices=6, step=0.03),
    "3% step on 6 devices, no layers": Scenario(devices=6, step=0.03, layers=False),
    "10% step on 1 of 6 devices": Scenario(devices=6, step=0.1, changed=1),
    "10% step on 3 of 6 devices": Scenario(devices=6, step=0.1, changed=3),
    "10% step on 1 of 2 devices": Scenario(devices=2, step=0.1, changed=1),
    "15% drift": Scenario(drift=0.15),
    "6% drift on 6 devices": Scenario(devices=6, drift=0.06),
    "15% drift and 10% step": Scenario(drift=0.15, step=0.1),
}


def simulate(scenario, dice):
    """Return the values, the layers, and the true changes as (kind, build, device, layer)."""
    s = scenario
    shape = (s.builds, s.devices)
    times = np.tile(SHARES, (*shape, 1))
    stepping, drifting = dice.choice(len(SHARES), 2, replace=False)
    truth = []
    if s.drift:
        times[..., drifting] += np.linspace(0, s.drift, s.builds)[:, None]
        truth.append(("drift", None, None, drifting))
    if s.step:
        at = int(dice.integers(s.builds // 4, s.builds * 3 // 4))
        ends = [at, at + s.lasts] if s.lasts else [at]
        times[at : at + (s.lasts or s.builds), : s.changed, stepping] += s.step
        devices = range(s.changed) if s.changed else [None]
        truth += [("step", end, device, stepping) for end in ends for device in devices]

    noise = s.noise * (dice.standard_t(3, shape) if s.heavy_tails else dice.normal(size=shape))
    noise += s.shared * dice.normal(size=(s.builds, 1))
    noise += np.log(dice.uniform(1.1, 1.5, shape)) * (dice.random(shape) < s.outliers)
    level = np.zeros(s.devices)
    for build in range(s.builds):
        level = s.memory * level + s.walk * dice.normal(size=s.devices)
        noise[build] += level
    times *= (dice.uniform(5, 80, s.devices) * np.exp(noise))[..., None]
    times *= np.exp(dice.normal(0, min(0.01, s.noise / 2), times.shape))
    values = np.log(times.sum(axis=2))
    if s.devices > 1:
        values[dice.random(shape) < 0.1] = np.nan
    if s.devices > 4:  # one device joins late, and one retires
        values[: dice.integers(s.builds), -1] = values[dice.integers(s.builds) :, -2] = np.nan
    return values, times if s.layers else None, truth


def tally(scenario, histories, seed=0):
    """Count true changes, those found, those with the right device and layer, and false alarms."""
    dice = np.random.default_rng(seed)
    counts = Counter()
    for _ in range(histories):
        values, layers, truth = simulate(scenario, dice)
        claims = detect(values, layers=layers)
        counts["suspect"] += any(claim.kind == "suspect" for claim in claims)
        claims = [claim for claim in claims if claim.kind != "suspect"]
        for kind, build, device, layer in truth:
            counts["true"] += 1
            near = [c for c in claims if c.kind == kind and (not build or abs(c.end - build) <= 1)]
            if near:
                claim = max(near, key=lambda c: c.devices == (device,))
                claims.remove(claim)
                counts["found"] += 1
                counts["device"] += device == (None if claim.shared else claim.devices[0])
                counts["layer"] += bool(claim.layer and claim.layer.layer == layer)
                if kind == "step" and not scenario.drift:
                    miss = abs(abs(claim.size) - np.log1p(scenario.step))
                    counts["covered"] += bool(miss < 2 * claim.error)
        counts["alarm"] += bool(claims)
    return counts


def main(histories):
    print("| No change | False step or drift | Suspect |\n|---|---|---|")
    for name, scenario in QUIET.items():
        counts = tally(scenario, histories)
        print(
            f"| {name} | {counts['alarm'] / histories:.1%} | {counts['suspect'] / histories:.1%} |"
        )
    print("\n| Change | Found | Right device | Right layer | Other claim |\n|---|---|---|---|---|")
    covered = steps = 0
    for name, scenario in CHANGED.items():
        counts = tally(scenario, histories)
        found = max(counts["found"], 1)
        layer = f"{counts['layer'] / found:.0%}" if scenario.layers else ""
        print(
            f"| {name} | {found / counts['true']:.0%} | {counts['device'] / found:.0%} "
            f"| {layer} | {counts['alarm'] / histories:.0%} |"
        )
        covered += counts["covered"]
        steps += 0 if scenario.drift else found
    print(f"\nThe interval held the true size of {covered / steps:.0%} of the steps found.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
