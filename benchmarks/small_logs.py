"""A night on a device farm: many small logs of ten kinds, no two with the same bytes."""

from itertools import product
from pathlib import Path

from benchmarks import generate

ROOT = Path(__file__).parent.parent
BUILDS = ("409", "412")
REPEATS = 10
_COPIED = (
    "sample_data/phone-d/409/embedder.log",
    "sample_data/phone-d/412/xnnpack.log",
    "tests/data/gna/cpp-2023.3.log",
    "tests/data/nntrainer/profile-adam.log",
    "tests/data/onnxruntime/cut.json",
    "tests/data/openvino/2022.3/benchmark_app.log",
    "tests/data/tfprofiler/single_photo.csv",
)
KINDS = len(_COPIED) + 3


def write(folder: Path, count: int) -> None:
    """Laid out as `device/build/model=KIND/`, with ten repeats of each."""
    originals = {Path(name).name: (ROOT / name).read_bytes() for name in _COPIED}
    devices = range(count // (KINDS * REPEATS * len(BUILDS)))
    for seed, (device, build, repeat) in enumerate(product(devices, BUILDS, range(REPEATS))):
        home = folder / f"cam-{device:02}" / build

        def path(kind: str, name: str, home: Path = home, repeat: int = repeat) -> Path:
            (parent := home / f"model={kind}").mkdir(parents=True, exist_ok=True)
            return parent / f"{repeat}-{name}"

        # Blank lines at the end spell the seed, in blanks and tabs.
        mark = f"{seed:b}\n".translate({48: " ", 49: "\t"}).encode()
        for name, data in originals.items():
            path(Path(name).stem, name).write_bytes(data + mark)
        generate.write_text(path("text", "gst.log"), generate.shark_lines(seed), 100)
        generate.write_ctf(path("ctf", "trace"), 500, seed)
        generate.write_live(path("live", "trace"), 500, seed)


def write_tracer_logs(folder: Path, count: int) -> None:
    folder.mkdir()
    for seed in range(count):
        generate.write_text(folder / f"{seed}.log", generate.shark_lines(seed), 100)
