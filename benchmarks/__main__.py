"""`python -m benchmarks [NAME...]` prints a Markdown table of results. Linux or macOS.

Inputs are generated once, into `benchmarks/inputs/` or BENCH_HOME, and need about 13 GB.
BENCH_SCALE=0.1 gives a quick look.
"""

import os
import sys

from benchmarks.rows import BENCHMARKS
from benchmarks.workspace import HOME, ingest, made


def main(names: list[str]) -> None:
    if not BENCHMARKS.keys() >= set(names):
        raise SystemExit(f"{__doc__}\nNames: {' '.join(BENCHMARKS)}")
    # pip compiles what it installs. Other installers may not, and each start would pay for it.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(HOME / "bytecode")
    ingest(made("small", 200))
    print("| Work | Wall | CPU | Peak memory | Result |\n|---|---|---|---|---|", flush=True)
    for name in names or BENCHMARKS:
        for work, cost, result in BENCHMARKS[name]():
            print(f"| {work} | {cost or '| |'} | {result} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
