"""Made-up nightly runs. `python -m tests.history.nights` prints how often `check` is right."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from logpipe.analysis.history.check import check_newest
from logpipe.store.database import open_read_only
from tests.comparison.stores import run
from tests.support import store_runs


def nights(model, extra, *, noise=0.003, repeats=1, first=1, speed=1.0, seed=0, slow=(), **labels):
    """Make runs of 10 ms, in which the layer `head` takes `extra` ms more, build by build.

    The repeats of a night share its noise. In the builds of `slow`, all layers take 30% longer.
    """
    dice = np.random.default_rng(seed)
    runs = []
    for build, more in enumerate(extra, first):
        night = speed * np.exp(dice.normal(0, noise)) * (1.3 if build in slow else 1)
        for _ in range(repeats if more is not None else 0):
            times = np.array([7, 3 + more]) * night * np.exp(dice.normal(0, 0.002, 2))
            layers = list(zip(("body", "head"), times.tolist(), strict=True))
            runs.append(run(build, float(times.sum()), layers=layers, model=model, **labels))
    return runs


def verdicts(histories, noise, devices, change):
    """Count the verdicts on the last of 20 nights, each with three repeats on each device."""
    runs = [
        each
        for number in range(histories)
        for device in range(devices)
        for each in nights(
            f"m{number}",
            [0] * 19 + [10 * change],
            noise=noise,
            repeats=3,
            seed=[number, device],
            device=f"d{device}",
        )
    ]
    with tempfile.TemporaryDirectory() as folder:
        store_runs(db := Path(folder, "nights.duckdb"), runs)
        with open_read_only(db) as database:
            found = (check_newest(database, {"model": f"m{n}"}) for n in range(histories))
            return Counter(each.verdict for each in found)


def main(histories):
    print("| Noise between nights | Devices | Change | Pass | Inconclusive | Regression |")
    print("|---|---|---|---|---|---|")
    for noise, devices in ((0.005, 1), (0.02, 1)):
        for change in (0, 0.1):
            counts = verdicts(histories, noise, devices, change)
            shares = [
                f"{counts[v] / histories:.0%}" for v in ("pass", "inconclusive", "regression")
            ]
            print(f"| {noise:.1%} | {devices} | {change:+.0%} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
