"""Records the pipelines in this folder. Needs GStreamer 1.22 and its Python bindings.

    python3 record.py [NAME...]

Faults are planted with sleeps. Each log has the latency, stats and rusage tracers; the tests leave
some of them out again. Records that logpipe does not read are removed, for size.
"""

import lzma
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
TRACERS = "latency(flags=pipeline+element);stats;rusage"
KEPT = re.compile(r":0:: (latency|element-latency|buffer|new-element|new-pad|thread-rusage),")


def camera(name="cam", frames=60, fps=30, live=True):
    return (
        f"videotestsrc name={name} is-live={live} num-buffers={frames} "
        f"! video/x-raw,format=I420,width=64,height=48,framerate={fps}/1"
    )


def work(name, ms):
    return f"identity name={name} sleep-time={ms * 1000}"


CAM = camera()
VIEW = f"t. ! queue name=q_view ! {work('overlay', 3)} ! fakesink name=display async=false"
RESULTS = "fakesink name=results async=false"

# The launch line, and for some elements a sleep: (ms, on this buffer or None for all).
PIPELINES = {
    "three-healthy": (
        f"{CAM} ! tee name=t {VIEW} t. ! queue name=q_rec ! {work('encode', 8)} "
        f"! fakesink name=file t. ! queue name=q_infer ! {work('infer', 18)} ! {RESULTS}",
        {},
    ),
    "three-one-slow": (
        f"{CAM} ! tee name=t t. ! queue name=a max-size-buffers=2 ! {work('encode', 55)} "
        f"! fakesink name=file {VIEW} t. ! queue name=b ! {work('infer', 40)} ! {RESULTS}",
        {},
    ),
    "mixer-healthy": (
        f"compositor name=mix ! {work('infer', 10)} ! {RESULTS} "
        f"{camera('left')} ! queue name=q_left ! mix. "
        f"{camera('right')} ! queue name=q_right ! mix.",
        {},
    ),
    "mixer-slow-input": (
        f"compositor name=mix ! {work('infer', 5)} ! {RESULTS} "
        f"{camera('left', 40, live=False)} ! queue name=q_left max-size-buffers=2 ! mix. "
        f"{camera('right', 40, live=False)} ! queue name=q_right max-size-buffers=2 "
        f"! {work('dewarp', 60)} ! mix.",
        {},
    ),
    "funnel-slow-after": (
        f"funnel name=join ! queue name=q_infer max-size-buffers=2 leaky=upstream "
        f"! {work('infer', 50)} ! {RESULTS} "
        f"{camera('left', 30, 15)} ! join. {camera('right', 30, 15)} ! join.",
        {},
    ),
    "leaky-upstream": (
        f"{camera(frames=90)} ! queue name=inbox leaky=downstream max-size-buffers=1 "
        f"! {work('pre', 5)} ! queue name=middle max-size-buffers=2 ! {work('infer', 70)} "
        f"! queue name=outbox ! {work('post', 40)} ! {RESULTS}",
        {},
    ),
    "stall-before-slowest": (
        f"{camera(frames=90)} ! queue name=q_pre ! {work('pre', 2)} ! queue name=q_infer "
        f"! {work('infer', 15)} ! {RESULTS}",
        {"pre": (600, 40)},
    ),
    "sink-stall": (
        f"{camera(frames=90)} ! queue name=q_rec max-size-buffers=2 ! {work('encode', 10)} "
        "! fakesink name=file",
        {"file": (600, 40)},
    ),
    "shared-thread": (
        f"{CAM} ! queue name=q max-size-buffers=2 ! {work('pre', 15)} ! {work('infer', 25)} "
        f"! {work('post', 12)} ! {RESULTS}",
        {},
    ),
    "growing-queue": (f"{CAM} ! queue name=q ! {work('infer', 45)} ! {RESULTS}", {}),
    "no-queue": (f"{camera(frames=40)} ! {work('pre', 3)} ! {work('infer', 50)} ! {RESULTS}", {}),
    "no-queue-slow-sink": (
        f"{camera(frames=40)} ! {work('pre', 3)} ! fakesink name=app",
        {"app": (60, None)},
    ),
    "tee-without-queues": (
        f"{CAM} ! tee name=t t. ! {work('infer', 15)} ! {RESULTS} "
        f"t. ! {work('overlay', 3)} ! fakesink name=display async=false",
        {},
    ),
    "rate-change": (
        f"{CAM} ! tee name=t {VIEW} t. ! queue name=q_infer ! videorate name=thin "
        f"! video/x-raw,framerate=10/1 ! {work('infer', 50)} ! {RESULTS}",
        {},
    ),
    "lossy-element": (
        f"{CAM} ! queue name=q ! identity name=gate drop-probability=0.4 ! {work('infer', 5)} "
        f"! {RESULTS}",
        {},
    ),
    "dead-branch": (
        f"{CAM} ! tee name=t {VIEW} t. ! queue name=q_infer ! identity name=gate "
        f"drop-probability=1 ! {work('infer', 5)} ! {RESULTS}",
        {},
    ),
    "playback": (
        f"{camera(live=False)} ! {work('decode', 5)} ! queue name=q max-size-buffers=3 "
        f"! {work('overlay', 3)} ! fakesink name=display sync=true",
        {},
    ),
    "nested-tee": (
        f"{CAM} ! tee name=t {VIEW} t. ! queue name=q1 max-size-buffers=2 leaky=downstream "
        f"! {work('pre', 4)} ! tee name=t2 t2. ! queue name=q2 max-size-buffers=2 "
        f"! {work('det', 20)} ! fakesink name=boxes async=false "
        f"t2. ! queue name=q3 max-size-buffers=2 ! {work('seg', 65)} "
        "! fakesink name=masks async=false",
        {},
    ),
    "slow-start": (f"{CAM} ! queue name=q ! {work('infer', 20)} ! {RESULTS}", {"infer": (700, 0)}),
    "leaky-slow-start": (
        f"{CAM} ! queue name=q leaky=downstream max-size-buffers=2 ! {work('infer', 10)} "
        f"! {RESULTS}",
        {"infer": (700, 0)},
    ),
    "leaky-slow-sink": (
        f"{CAM} ! queue name=q leaky=downstream max-size-buffers=1 ! {work('pre', 3)} "
        "! fakesink name=app",
        {"app": (70, None)},
    ),
    "packets": (
        f"{CAM} ! rtpvrawpay name=p mtu=1400 ! queue ! rtpvrawdepay name=d ! {work('infer', 5)} "
        f"! {RESULTS}",
        {},
    ),
    "mixer-slow-after": (
        f"compositor name=mix ! {work('infer', 60)} ! {RESULTS} "
        f"{camera('left', 45)} ! queue name=ql max-size-buffers=2 ! mix. "
        f"{camera('right', 45)} ! queue name=qr max-size-buffers=2 ! mix.",
        {},
    ),
    "bins": (
        f"{camera(frames=30)} ! tee name=t t. ! bin.( name=one queue name=q ! {work('infer', 5)} ) "
        f"! fakesink name=first t. ! bin.( name=two queue name=q ! {work('infer', 15)} ) "
        "! fakesink name=second",
        {},
    ),
}


def play(name):
    import gi

    gi.require_version("Gst", "1.0")
    from gi.repository import Gst

    Gst.init(None)
    line, sleeps = PIPELINES[name]
    bins = re.findall(r"bin\.\( name=(\w+) (.*?) \)", line)
    if bins:  # in a launch line a bin has no ghost pads, and its names must be unique
        pipeline = Gst.parse_launch(line.partition(" t. ")[0])
        for (label, inside), sink in zip(
            bins, re.findall(r"fakesink name=(\w+)", line), strict=True
        ):
            branch = Gst.parse_bin_from_description(inside, True)
            branch.set_name(label)
            end = Gst.ElementFactory.make("fakesink", sink)
            pipeline.add(branch)
            pipeline.add(end)
            pipeline.get_by_name("t").link(branch)
            branch.link(end)
    else:
        pipeline = Gst.parse_launch(line)
    for element, (ms, on) in sleeps.items():
        seen = iter(range(10**6))

        def sleep(*_, ms=ms, on=on, seen=seen):
            if on in (next(seen), None):
                time.sleep(ms / 1000)

        pipeline.get_by_name(element).set_property("signal-handoffs", True)
        pipeline.get_by_name(element).connect("handoff", sleep)
    pipeline.set_state(Gst.State.PLAYING)
    ended = Gst.MessageType.EOS | Gst.MessageType.ERROR
    message = pipeline.get_bus().timed_pop_filtered(20 * Gst.SECOND, ended)
    assert message.type == Gst.MessageType.EOS, message.parse_error()
    if bins:
        dump = Gst.debug_bin_to_dot_data(pipeline, Gst.DebugGraphDetails.ALL)
        (HERE / f"{name}.dot.xz").write_bytes(lzma.compress(dump.encode()))
    pipeline.set_state(Gst.State.NULL)


def record(name):
    with tempfile.NamedTemporaryFile("r") as log:
        tracing = {"GST_DEBUG": "GST_TRACER:7", "GST_TRACERS": TRACERS, "GST_DEBUG_FILE": log.name}
        environment = os.environ | tracing | {"GST_DEBUG_NO_COLOR": "1"}
        subprocess.run([sys.executable, __file__, "--play", name], env=environment, check=True)
        lines = [line for line in log if KEPT.search(line)]
    if name != "no-queue-slow-sink":  # rusage is most of a log
        lines = [line for line in lines if "thread-rusage" not in line]
    (HERE / f"{name}.log.xz").write_bytes(lzma.compress("".join(lines).encode()))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--play"]:
        play(sys.argv[2])
    else:
        for each in sys.argv[1:] or PIPELINES:
            record(each)
