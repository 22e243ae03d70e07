"""The simplest readers that could work, on clean logs only. They share no code with logpipe.

Each gives `{(name, metric): [(time_ms, value), ...]}` for the metrics that are stored as logged.
"""

import re
import struct
from collections import defaultdict


def _pad(spelled):
    return re.sub(r"[_:]((?:src|sink)(?:_\d+)?)$", r".\1", spelled)


def _shark(found, time_ms, record, names, fields):
    def keep(name, metric, value):
        found[name, metric].append((time_ms, value))

    if record == "proctime":
        keep(names[0], "time", fields["time"] / 1e6)
    elif record == "scheduletime":
        keep(_pad(names[0]), "interval", fields["time"] / 1e6)
    elif record == "interlatency" and names[1].endswith("_sink"):
        keep(f"{names[0][:-4]} -> {names[1][:-5]}", "latency", fields["time"] / 1e6)
    elif record == "interlatency":
        keep(" -> ".join(map(_pad, names)), "interlatency", fields["time"] / 1e6)
    elif record == "buffer":
        keep(_pad(names[0]), "buffer_size", fields["size"])
        keep(_pad(names[0]), "pts", fields["pts"] / 1e6)
    elif record == "queuelevel":
        keep(names[0], "level", fields["size_buffers"])
        keep(names[0], "level_bytes", fields["size_bytes"])
        keep(names[0], "level_time", fields["size_time"] / 1e6)
        keep(names[0], "utilization", fields["size_buffers"] / fields["max_size_buffers"])


def _nanoseconds(clock):
    hours, minutes, seconds, rest = map(int, re.split("[:.]", clock))
    return ((hours * 60 + minutes) * 60 + seconds) * 10**9 + rest


def text(path):
    found = defaultdict(list)
    for line in path.read_text().splitlines():
        record = line.partition(":0:: ")[2].partition(",")[0]
        names, fields = [], {}
        for key, value in re.findall(r"([\w-]+)=\(\w+\)([^,;]*)", line):
            if re.fullmatch(r"\d+:\d\d:\d\d\.\d{9}", value):
                fields[key] = _nanoseconds(value)
            elif value.isdigit():
                fields[key] = int(value)
            else:
                names.append(value)
        if record == "element-latency":
            found[names[1], "time"].append((fields["ts"] / 1e6, fields["time"] / 1e6))
        elif record == "latency":
            path_name = f"{names[1]} -> {names[4]}"
            found[path_name, "latency"].append((fields["ts"] / 1e6, fields["time"] / 1e6))
        else:
            _shark(found, _nanoseconds(line.split()[0]) / 1e6, record, names, fields)
    return found


_CTF = {
    1: ("cpuusage", 0, "<2f", "cpu0 cpu1"),
    2: ("proctime", 1, "<Q", "time"),
    3: ("interlatency", 2, "<Q", "time"),
    4: ("framerate", 1, "<Q", "fps"),
    5: ("scheduletime", 1, "<Q", "time"),
    6: ("queuelevel", 1, "<4I2Q", "size_bytes _ size_buffers max_size_buffers size_time _"),
    7: ("bitrate", 1, "<Q", "bps"),
    8: ("buffer", 1, "<6Q2I", "pts _ _ _ _ size _ _"),
}


def ctf(folder):
    found = defaultdict(list)
    data = (folder / "datastream").read_bytes()
    at, wraps, before = 54, 0, 0
    while at < len(data):
        event_id, micros = struct.unpack_from("<HI", data, at)
        wraps += micros < before
        before = micros
        record, strings, payload, keys = _CTF[event_id]
        at += 6
        names = []
        for _ in range(strings):
            end = data.index(0, at)
            names.append(data[at:end].decode())
            at = end + 1
        fields = dict(zip(keys.split(), struct.unpack_from(payload, data, at), strict=True))
        at += struct.calcsize(payload)
        _shark(found, (micros + wraps * 2**32) / 1e3, record, names, fields)
    return found


def live(folder):
    found = defaultdict(list)
    *entries, _ = (folder / "log_metadata").read_text().splitlines()
    names = dict(entry.split(" ", 1) for entry in entries)

    def pad(spelled):
        return ".".join(spelled.rsplit("-", 1))

    for file in folder.glob("buffer-*"):
        for row in file.read_text().splitlines():
            seconds, offset = row.split()
            found[pad(file.name[7:]), "buffer_offset"].append((float(seconds) * 1e3, int(offset)))
    lines = [line.split() for line in (folder / "log").read_text().splitlines()]
    tick_ms = max(rows[-1][0] for rows in found.values()) / lines.count(["t"])
    tick_ms = max(tick_ms, 100)
    sums = defaultdict(int)
    tick = -1
    for first, *rest in lines:
        if first == "t":
            tick += 1
        elif first == "p":
            sums[rest[0]] += int(rest[1])
            found[pad(names[rest[0]]), "throughput"].append((tick * tick_ms, sums[rest[0]] / 100))
        elif first != "c":
            sums[first] += int(rest[0])
            found[names[first], "time"].append((tick * tick_ms, sums[first] / 1e6))
            if rest[1] != ".":
                found[names[first], "level"].append((tick * tick_ms, int(rest[1])))
    return found
