"""The peer for NNShark: a plain loop that parses every line of a folder, and stores nothing."""

import sys
from pathlib import Path


def count_values(folder: Path) -> tuple[int, int]:
    """How many processing times and buffers the folder holds."""
    times = buffers = tick = 0
    sums: dict[int, int] = {}
    latest: dict[object, object] = {}
    with (folder / "log").open() as log:
        for line in log:
            cells = line.split()
            if cells[0] == "t":
                tick += 1
            elif cells[0] == "c":
                latest["cpu"] = [int(cell) / 10 for cell in cells[1:]]
            elif cells[0] == "p":
                index = int(cells[1])
                sums[index] = sums.get(index, 0) + int(cells[2])
            else:
                index = int(cells[0])
                if cells[1] != ".":
                    sums[index] = sums.get(index, 0) + int(cells[1])
                    times += 1
                if cells[2] != ".":
                    latest[index] = int(cells[2])
                if cells[3] != ".":
                    latest[-index] = int(cells[3])
    for path in folder.glob("buffer-*"):
        with path.open() as rows:
            for line in rows:
                seconds, offset = line.split()
                latest[0] = float(seconds), int(offset)
                buffers += 1
    return times, buffers


if __name__ == "__main__":
    print(*count_values(Path(sys.argv[1])))
