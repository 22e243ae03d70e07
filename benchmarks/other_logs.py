"""Seeded logs of any length from TFLite, ONNX Runtime and nntrainer, and files past a limit."""

import gzip
import random
import tarfile
import zipfile
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import generate

BUILDS = 200
_CHATTER = (
    "ActivityManager: Start proc {0}:com.example.app{1}/u0a{1} for service com.example.Sync",
    "WifiService: getConnectionInfo uid={0}, link speed {1} Mbps, signal level unchanged",
    "SurfaceFlinger: Finished setting power mode {1} on display {0}",
    "chatty  : uid={0}(system) Binder:{1}_3 identical {1} lines",
    "art     : Background concurrent copying GC freed {0}(2MB) AllocSpace objects, paused {1}us",
    "CameraHal: processCaptureRequest: frame {0} has {1} output buffers and no input buffer",
)


def benchmark_lines(draw: random.Random, layers: int, slowdown: float = 1) -> list[str]:
    """Return what TFLite's benchmark_model prints, with an operator profile if it has layers."""
    times = [(0.1 + layer % 7 / 10) * slowdown * draw.gauss(1, 0.02) for layer in range(layers)]
    mean = round(1000 * (sum(times) or draw.uniform(9, 10)))
    lines = [
        "STARTING!",
        "Graph: [/data/local/tmp/detector.tflite]",
        f"Enable op profiling: [{int(layers > 0)}]",
        f"Initialized session in {draw.uniform(1, 3):.3f}ms.",
        "Running benchmark for at least 50 iterations and at least 1 seconds but terminate if "
        "exceeding 150 seconds.",
        f"count=50 first={mean} curr={mean} min={mean - 80} max={mean + 90} avg={mean} std=30",
        f"Inference timings in us: Init: {draw.randrange(1000, 3000)}, First inference: {mean}, "
        f"Warmup (avg): {mean}, Inference (avg): {mean}",
    ]
    if layers:
        lines += [
            "Operator-wise Profiling Info for Regular Benchmark Runs:",
            f"{'=' * 30} Run Order {'=' * 30}",
            "\t[node type]\t[first]\t[avg ms]\t[%]\t[cdf%]\t[mem KB]\t[times called]\t[Name]",
        ]
    for layer, time in enumerate(times):
        share, so_far = (100 * part / sum(times) for part in (time, sum(times[: layer + 1])))
        cells = f"{time:.3f}\t{time:.3f}\t{share:.3f}%\t{so_far:.3f}%\t0.000\t1"
        lines.append(f"\tCONV_2D\t{cells}\t[block{layer}/conv]:{layer}")
    return lines


def write_sweep(path: Path, runs: int) -> None:
    draw = random.Random(1)
    with path.open("w") as log:
        log.writelines(f"INFO: {line}\n" for _ in range(runs) for line in benchmark_lines(draw, 0))


def write_history(folder: Path, runs: int) -> None:
    """Write `device/build/` folders. Everything is 10% slower from the middle build on."""
    draw = random.Random(1)
    devices = range(max(1, runs // (5 * BUILDS)))
    for device, build in product(devices, range(BUILDS)):
        (home := folder / f"cam-{device}" / str(build)).mkdir(parents=True)
        for repeat in range(5):
            lines = benchmark_lines(draw, 30, 1.1 if build >= BUILDS // 2 else 1)
            (home / f"{repeat}.log").write_text("\n".join(lines) + "\n")


def write_logcat(path: Path, size: int) -> None:
    """Write about `size` bytes of other processes' messages, with five benchmark runs in them."""
    draw = random.Random(1)
    chatter = "".join(
        f"12-25 10:00:{line // 1000:02}.{line % 1000:03}  {draw.randrange(1000, 1400)}  "
        f"{draw.randrange(1000, 3000)} I "
        f"{draw.choice(_CHATTER).format(draw.randrange(10**5), draw.randrange(300))}\n"
        for line in range(20_000)
    )
    with path.open("w") as log:
        for run in range(5):
            log.writelines([chatter] * max(1, round(size / 5 / len(chatter))))
            prefix = f"12-25 10:0{run}:30.000  700{run}  700{run} I tflite  : "
            log.writelines(f"{prefix}{line}\n" for line in benchmark_lines(draw, 30))


def write_prefixed(path: Path, records: int, prefix: str, plain: Path) -> None:
    with plain.open() as lines:
        generate.write_text(path, (prefix + line for line in lines), records)


def write_profile(path: Path, size: int, separator: str) -> None:
    """Write about `size` bytes of an ONNX Runtime profile of 100 nodes."""
    draw = random.Random(1)

    def event(category: str, name: str, start: int, duration: int, args: str = "") -> str:
        return (
            f'{{"cat" : "{category}","pid" :71,"tid" :71,"dur" :{duration},"ts" :{start},'
            f'"ph" : "X","name" :"{name}","args" : {{{args}}}}}'
        )

    args = (
        '"op_name" : "Conv","provider" : "CPUExecutionProvider","node_index" : "{}",'
        '"activation_size" : "401408","parameter_size" : "36992","output_size" : "401408",'
        '"input_type_shape" : [{{"float":[1,32,56,56]}},{{"float":[32,32,3,3]}},{{"float":[32]}}],'
        '"output_type_shape" : [{{"float":[1,32,56,56]}}],"thread_scheduling_stats" : ""'
    )
    with path.open("w") as profile:
        written = profile.write(f"[{separator}{event('Session', 'session_initialization', 5, 900)}")
        now = 1000
        while written < size:
            began, events = now, [""]
            for node in range(100):
                took = draw.randrange(20, 400)
                name = f"/block{node}/Conv_kernel_time"
                events.append(event("Node", name, now + 2, took, args.format(node)))
                now += took + 4
            events.append(event("Session", "model_run", began, now - began))
            now += 40
            written += profile.write(f",{separator}".join(events))
        profile.write(f"{separator}]\n")


def write_nntrainer(folder: Path, points: int) -> None:
    """Write a time and a memory trace of training 25 layers, with this many points in each."""
    folder.mkdir()
    draw = np.random.default_rng(1)
    layers = [f"fc{layer}" for layer in range(25)]
    steps = [f"{name}: F" for name in layers]
    steps += [f"{name}: {step}" for name in layers[::-1] for step in ("CG", "CD", "AG")]
    names = pl.Series(["start", *steps]).gather(np.r_[0, 1 + np.arange(points) % len(steps)])
    for kind, first, changes in (
        ("time", 0, draw.integers(1, 9, points)),
        ("memory", 9000, 4 * (draw.random(points) < 0.01)),
    ):
        table = pl.DataFrame({"value": np.r_[first, changes].cumsum(), "name": names})
        path = folder / f"{kind}_trace_7.log"
        table.write_csv(path, include_header=False, separator="\t", line_terminator="\t\n")


def write_elements(path: Path, count: int) -> None:
    with path.open("w") as log:
        log.writelines(
            f"{generate.clock(1000 * each)} 7 0x55d0 TRACE GST_TRACER :0:: proctime, "
            f"element=(string)e{each}, time=(string)0:00:00.000100000;\n"
            for each in range(count)
        )


def write_crowded_tar(path: Path, members: int) -> None:
    thousand = b"".join(tarfile.TarInfo(f"{each}.log").tobuf() for each in range(1000))
    path.write_bytes(gzip.compress(thousand) * -(-members // 1000) + gzip.compress(bytes(1024)))


def write_crowded_zip(path: Path, members: int) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.log", "")
        archive.filelist *= members  # entries of its directory, which all lead to that member
