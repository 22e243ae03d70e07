"""The files of --exportTimes and --exportProfile.

trtexec escapes nothing in its layer names, so its JSON is not always valid. Patterns read it.
"""

import math
import re
from statistics import fmean

from logpipe.formats.api import HEAD_BYTES, File
from logpipe.formats.common.lines import read_lines, split_lines
from logpipe.formats.trtexec.launch import NUMBER, Launch, layer_series, time_series
from logpipe.model.problems import Code

_TIMES = re.compile(r'\[\s*\{[^{}]*"(?:start|end)ComputeMs"')
_PROFILE = re.compile(r'\[\s*\{\s*"count"\s*:\s*(\d{1,12})\s*\}\s*,\s*\{\s*"name".*?"timeMs"')
_QUERY = re.compile(r"\{([^{}]*)\}")
_LAYER = re.compile(r'"name"\s*:\s*"(.*?)"\s*,\s*("timeMs"[^{}]*)\}')
_FIELD = re.compile(rf'"(\w+)"\s*:\s*({NUMBER})\s*(?:,|$)')
_DURATIONS = {
    "inference": ("latencyMs",),
    "H2D": ("h2dMs", "inMs"),
    "GPU compute": ("computeMs",),
    "D2H": ("d2hMs", "outMs"),
}
_WARM_UP_MS = 200


def option_of(head: bytes) -> str | None:
    """Name the flag that writes a file which starts so."""
    if b'Ms"' not in head or b"TensorRT.trtexec" in head:
        return None
    text = " ".join(line.text for line in split_lines(head))
    if _TIMES.search(text):
        return "exportTimes"
    return "exportProfile" if _PROFILE.search(text) else None


def add(launch: Launch, file: File) -> bool:
    """Put an export's figures in place of the console's. Return False if they disagree."""
    text = " ".join(line.text for line in read_lines(file))
    profile = _PROFILE.search(text, 0, HEAD_BYTES)
    if profile:
        fits, unread = _add_layers(launch, text, int(profile[1]))
    else:
        fits, unread = _add_times(launch, text)
    if fits and not text.rstrip().endswith("]"):
        launch.run.cut_short("the export stops early. Copy the whole file.", path=file.path)
    elif fits and unread:
        launch.run.note(
            Code.BAD_LINES, "damaged entries were left out.", path=file.path, count=unread
        )
    return fits


def _fields(text: str) -> dict[str, float]:
    return {key: float(value) for key, value in _FIELD.findall(text)}


def _add_layers(launch: Launch, text: str, passes: int) -> tuple[bool, int]:
    if launch.layers and launch.layers[0].n != passes:
        return False, 0
    rows = [(name, _fields(numbers)) for name, numbers in _LAYER.findall(text)]
    layers = [
        layer_series(name, place, passes, row["timeMs"], row["averageMs"], row.get("medianMs"))
        for place, (name, row) in enumerate(rows)
        if row.keys() >= {"timeMs", "averageMs"}
    ]
    if len(layers) >= len(launch.layers):
        launch.layers = layers
    return True, text.count('"percentage"') - len(layers)


def _add_times(launch: Launch, text: str) -> tuple[bool, int]:
    found = [_fields(query) for query in _QUERY.findall(text)]
    queries = [each for each in found if each.keys() >= {"latencyMs", "startComputeMs"}]
    unread = len(found) - len(queries)
    if queries and "endToEndMs" in queries[0]:  # these versions export the warm-up too
        stated = re.fullmatch(NUMBER, launch.option("warmUp") or "")
        warm_up_ms = float(stated[0]) if stated else _WARM_UP_MS
        queries = [each for each in queries if each["startComputeMs"] >= warm_up_ms]
    printed = launch.times.get("inference")
    if printed and printed.mean:
        if unread or not text.rstrip().endswith("]"):
            return True, unread  # the console has the figures of all the queries
        mean = fmean(each["latencyMs"] for each in queries) if queries else 0
        if not math.isclose(mean, printed.mean, rel_tol=1e-3):
            return False, 0
    for name, keys in _DURATIONS.items():
        series = time_series(name)
        for query in queries:
            end_ms = query.get("endD2hMs", query.get("endOutMs"))
            for key in query.keys() & keys:
                series.add(query[key], end_ms)
        if series.values:
            series.n, launch.times[name] = len(series.values), series
    return True, unread
