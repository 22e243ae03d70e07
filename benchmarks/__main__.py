"""`python -m benchmarks [NAME...]` prints a Markdown table of results. Linux or macOS.

Inputs are generated once, into `benchmarks/inputs/` or BENCH_HOME, and need about 13 GB.
BENCH_SCALE=0.1 gives a quick look.
"""

import compileall
import sys
from pathlib import Path

import logpipe
from benchmarks.rows import BENCHMARKS


def main(names: list[str]) -> None:
    if not BENCHMARKS.keys() >= set(names):
        raise SystemExit(f"{__doc__}\nNames: {' '.join(BENCHMARKS)}")
    # As pip does on install. Otherwise an editable install may compile at every start.
    compileall.compile_dir(Path(logpipe.__file__).parent, quiet=1)
    print("| Work | Wall | CPU | Peak memory | Result |\n|---|---|---|---|---|", flush=True)
    for name in names or BENCHMARKS:
        for work, cost, result in BENCHMARKS[name]():
            print(f"| {work} | {cost or ' | | '} | {result} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
