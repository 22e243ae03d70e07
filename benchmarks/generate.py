"""Seeded GStreamer logs of any length, from a simulated camera pipeline.

    cam ! capsfilter0 ! split ! q_infer ! pre-proc ! capsfilter1 ! infer ! nms_2 ! results
                        split ! q_view ! display

The mix of records and the length of lines follow recordings of that pipeline. Every time is drawn
afresh, so nothing compresses better for being a repeat, except in `write_long_ctf`.
"""

import random
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count, islice, takewhile
from pathlib import Path

import numpy as np

RECORDED = Path(__file__).parent.parent / "sample_data/camera-b/412/model=segmenter/backlog"
UNSET = 2**64 - 1
FRAME_NS = 33_333_333

# Each pad in the order a frame passes it: its element, its usual time in ns, and any sink it feeds.
_PADS = (
    ("cam", "src", None, None),
    ("capsfilter0", "src", 40_000, None),
    ("split", "src_0", None, None),
    ("split", "src_1", None, None),
    ("q_view", "src", 150_000, "display"),
    ("q_infer", "src", 250_000, None),
    ("pre-proc", "src", 90_000, None),
    ("capsfilter1", "src", 15_000, None),
    ("infer", "src", 12_000_000, None),
    ("nms_2", "src", 2_000_000, "results"),
)

Event = tuple[int, str, tuple[str, ...], tuple[float, ...]]  # time in ns, record, names, numbers


def events(seed: int, start_ns: int = 0) -> Iterator[Event]:
    """What all of GstShark's tracers report, without end. Numbers are in CTF's order."""
    draw = random.Random(seed)
    last_seen: dict[str, int] = {}
    now = start_ns
    for frame in count():
        left_source = now = max(now, start_ns + frame * FRAME_NS) + draw.randrange(300_000)
        for element, pad, usual, sink in _PADS:
            took = int((usual or 5_000) * (1 + draw.random() ** 4))
            now += took
            spelled, pts = f"{element}_{pad}", frame * FRAME_NS
            numbers = (pts, UNSET, FRAME_NS, frame, frame + 1, draw.randrange(300, 90_000), 0, 1)
            yield now, "buffer", (f"{element}:{pad}",), numbers
            if element.startswith("q_"):
                level = draw.randrange(5)
                fill = (level * 384, 10_485_760, level, 4, level * FRAME_NS, 10**9)
                yield now, "queuelevel", (element,), fill
            if spelled in last_seen:
                yield now, "scheduletime", (spelled,), (now - last_seen[spelled],)
            last_seen[spelled] = now
            if element != "cam":
                yield now, "interlatency", ("cam_src", spelled), (now - left_source,)
            if sink:
                yield now, "interlatency", ("cam_src", f"{sink}_sink"), (now - left_source,)
            if usual:
                yield now, "proctime", (element,), (took,)
        if frame % 30 == 29:
            yield now, "cpuusage", (), (draw.randrange(401) / 4, draw.randrange(401) / 4)
            for spelled in last_seen:
                yield now, "framerate", (spelled.replace("-", "_"),), (30,)
                yield now, "bitrate", (spelled.replace("-", "_"),), (draw.randrange(10**7),)


def clock(ns: float) -> str:
    if ns == UNSET:
        return "99:99:99.999999999"
    seconds, rest = divmod(int(ns), 10**9)
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}.{rest:09}"


def _line(ns: int, thread: int, record: str, pid: int) -> str:
    return f"{clock(ns)} {pid} 0x55abb4431{thread}60 TRACE             GST_TRACER :0:: {record};\n"


def shark_lines(seed: int, start_ns: int = 0, pid: int = 30509) -> Iterator[str]:
    for now, record, names, numbers in events(seed, start_ns):
        if record == "cpuusage":
            for core, load in enumerate(numbers):
                yield _line(now, 1, f"cpuusage, number=(uint){core}, load=(double){load:f}", pid)
            continue
        if record == "buffer":
            pts, dts, duration, offset, end, size, flags, refcount = numbers
            fields = (
                f"pad=(string){names[0]}, pts=(string){clock(pts)}, dts=(string){clock(dts)}, "
                f"duration=(string){clock(duration)}, offset=(guint64){offset}, "
                f"offset_end=(guint64){end}, size=(guint64){size}, flags=(string){flags}, "
                f"refcount=(uint){refcount}"
            )
        elif record == "queuelevel":
            fields = (
                "queue=(string){}, size_bytes=(uint){}, max_size_bytes=(uint){}, "
                "size_buffers=(uint){}, max_size_buffers=(uint){}, size_time=(string){}, "
                "max_size_time=(string){}"
            ).format(names[0], *numbers[:4], *map(clock, numbers[4:]))
        elif record == "framerate":
            fields = f"pad=(string){names[0]}, fps=(uint){numbers[0]}"
        elif record == "bitrate":
            fields = f"pad=(string){names[0]}, bitrate=(guint64){numbers[0]}"
        elif record == "interlatency":
            fields = f"from_pad=(string){names[0]}, to_pad=(string){names[1]}"
            fields += f", time=(string){clock(numbers[0])}"
        else:
            key = "element" if record == "proctime" else "pad"
            fields = f"{key}=(string){names[0]}, time=(string){clock(numbers[0])}"
        yield _line(now, len(names[-1]) % 3, f"{record}, {fields}", pid)


def core_lines(seed: int, start_ns: int = 0, pid: int = 30796) -> Iterator[str]:
    """What `latency(flags=pipeline+element)` reports."""
    ids = {element: f"0x555efb2{index}460" for index, (element, *_) in enumerate(_PADS, 50)}
    ids |= {"display": "0x555efb26dea0", "results": "0x555efb26f3c0"}
    for now, record, names, numbers in events(seed, start_ns):
        if record == "proctime":
            fields = (
                f"element-latency, element-id=(string){ids[names[0]]}, "
                f"element=(string){names[0]}, src=(string)src"
            )
        elif record == "interlatency" and names[1].endswith("_sink"):
            sink = names[1].removesuffix("_sink")
            fields = (
                f"latency, src-element-id=(string){ids['cam']}, src-element=(string)cam, "
                f"src=(string)src, sink-element-id=(string){ids[sink]}, "
                f"sink-element=(string){sink}, sink=(string)sink"
            )
        else:
            continue
        fields += f", time=(guint64){numbers[0]}, ts=(guint64){now}"
        yield _line(now + 9_000, len(names[-1]) % 3, fields, pid)


_CTF = {
    "cpuusage": (1, struct.Struct("<2f")),
    "proctime": (2, struct.Struct("<Q")),
    "interlatency": (3, struct.Struct("<Q")),
    "framerate": (4, struct.Struct("<Q")),
    "scheduletime": (5, struct.Struct("<Q")),
    "queuelevel": (6, struct.Struct("<4I2Q")),
    "bitrate": (7, struct.Struct("<Q")),
    "buffer": (8, struct.Struct("<6Q2I")),
}


def ctf_event(now: int, record: str, names: tuple[str, ...], numbers: tuple[float, ...]) -> bytes:
    event_id, payload = _CTF[record]
    strings = "".join(f"{name}\0" for name in names).encode()
    return struct.pack("<HI", event_id, now // 1000 % 2**32) + strings + payload.pack(*numbers)


def ctf_header() -> bytes:
    return (RECORDED / "datastream").read_bytes()[:54]


def write_text(path: Path, lines: Iterator[str], records: int) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as log:
        log.writelines(islice(lines, records))


def write_ctf(folder: Path, records: int, seed: int = 1, start_ns: int = 0) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metadata").write_bytes((RECORDED / "metadata").read_bytes())
    with (folder / "datastream").open("wb") as stream:
        stream.write(ctf_header())
        stream.writelines(ctf_event(*event) for event in islice(events(seed, start_ns), records))


def write_long_ctf(folder: Path, records: int) -> None:
    """Write a trace that repeats its first ten minutes with later times, which is far quicker."""
    write_ctf(folder, 0)
    period_ns = 18_000 * FRAME_NS
    first = takewhile(lambda event: event[0] < period_ns, islice(events(1), records))
    packed = [ctf_event(*event) for event in first]
    tile = np.frombuffer(bytearray(b"".join(packed)), np.uint8)
    starts = np.cumsum([0, *map(len, packed)])
    clock_bytes = starts[:-1, None] + np.arange(2, 6)
    with (folder / "datastream").open("ab") as stream:
        for done in range(0, records, len(packed)):
            stream.write(tile[: starts[min(len(packed), records - done)]].data)
            clocks = tile[clock_bytes].view("<u4") + np.uint32(period_ns // 1000)
            tile[clock_bytes] = clocks.view(np.uint8)


def write_live(folder: Path, lines: int, seed: int = 1) -> None:
    """An NNShark folder of at least this many lines: about one in `log` to three buffer rows."""
    folder.mkdir(parents=True, exist_ok=True)
    draw = random.Random(seed)
    entries = list(dict.fromkeys(n for e, pad, *_ in _PADS for n in (e, f"{e}-{pad}")))
    listing = "".join(f"{index} {name}\n" for index, name in enumerate(entries))
    (folder / "log_metadata").write_bytes(f"{listing}1798177931.77\n".encode())
    shown = dict.fromkeys(range(len(entries)), 0)

    def change(name: str, value: int) -> str:
        index = entries.index(name)
        difference, shown[index] = value - shown[index], value
        return f"{index} {difference}"

    with ExitStack() as stack:
        names = ["log", *(f"buffer-{element}-{pad}" for element, pad, *_ in _PADS)]
        log, *buffers = (stack.enter_context((folder / name).open("wb")) for name in names)
        for tick in count():
            if lines <= 0:
                break
            rows = ["t", f"c {draw.randrange(1001)} {draw.randrange(1001)} "][
                : 1 + (tick % 10 == 9)
            ]
            for (element, pad, usual, _), file in zip(_PADS, buffers, strict=True):
                if usual:
                    levels = f"{draw.randrange(5)} ." if element.startswith("q_") else ". ."
                    levels = levels.replace(" .", " 4") if levels != ". ." and not tick else levels
                    rows.append(f"{change(element, int(usual * (1 + draw.random())))} {levels}")
                rows.append(f"p {change(f'{element}-{pad}', 6000 + draw.randrange(-40, 40))}")
                for frame in range(tick * 6, tick * 6 + 6):
                    micros = frame * 16_833 + draw.randrange(3_000)
                    file.write(b"%d.%06d %d\n" % (*divmod(micros, 10**6), frame))
            log.write("".join(f"{row}\n" for row in rows).encode())
            lines -= len(rows) + 6 * len(buffers)
