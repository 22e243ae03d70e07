"""The console of trtexec 7 to 10."""

import re
from contextlib import suppress
from datetime import datetime

from logpipe.formats.api import File, ParseContext
from logpipe.formats.common.learnt_prefixes import Landmarks
from logpipe.formats.common.lines import Line, read_lines
from logpipe.formats.common.prefixes import Stream
from logpipe.formats.trtexec.launch import NUMBER, Launch, layer_series, time_series
from logpipe.model.problems import Code
from logpipe.model.series import Series

_STAMP = r"\[(\d\d/\d\d/\d{4}-\d\d:\d\d:\d\d)\]"
_LANDMARKS = Landmarks(rf"&&&& [A-Z]+ TensorRT|{_STAMP} \[[IWEV]\]", others="=== P(erf|rofile)")
_OWN_PREFIX = re.compile(rf"(?:{_STAMP} )?(?:\[([IWEV])\])?\s*")
_BANNER = re.compile(r"&&&& (RUNNING|PASSED|FAILED) TensorRT\.trtexec[^#]*#?(.*)")
_TRACE = re.compile(rf"Timing trace has (\d{{1,12}}) queries over ({NUMBER}) s")
_PROFILE = re.compile(r"=== Profile \((\d{1,12}) iterations")
_WARM_UP = re.compile(rf"Warmup completed \d+ queries over ({NUMBER}) ms")
_THROUGHPUT = re.compile(rf"[Tt]hroughput: ({NUMBER}) qps")
_LOAD = re.compile(rf"Engine deserialized in ({NUMBER}) sec")
_CONTEXT = re.compile(rf"Created execution context with device memory size: ({NUMBER}) MiB")
_INPUT = re.compile(r"(?:Created i|I)nput binding for (\S+) with dimensions ([\dx]+)")
_FIGURE = re.compile(rf"(min|max|mean|median|percentile\(9[09]%\)) = ({NUMBER}) ms")
_OLD_FIGURE = re.compile(rf"(min|max|mean|median|percentile): ({NUMBER}) ms(?: at (\d+)%)?")
_FIELDS = {"median": "p50", "percentile(90%)": "p90", "percentile(99%)": "p99"}
_TIMES = {
    "Latency": "inference",
    "Host Latency": "inference",
    "Enqueue Time": "enqueue",
    "H2D Latency": "H2D",
    "GPU Compute Time": "GPU compute",
    "GPU Compute": "GPU compute",
    "D2H Latency": "D2H",
}


def read(context: ParseContext, file: File) -> list[Launch]:
    launches: list[Launch] = []
    streams: dict[Stream, _Console] = {}
    for line in read_lines(file, _LANDMARKS):
        if line.stream not in streams:
            streams[line.stream] = _Console(context, launches)
        streams[line.stream].feed(line)
    for console in streams.values():
        console.close()
    return launches


class _Console:
    """The lines of one process. A pasted excerpt has no banner, so a result can begin a launch."""

    def __init__(self, context: ParseContext, launches: list[Launch]) -> None:
        self._context, self._launches = context, launches
        self._launch: Launch | None = None
        self._error: str | None = None
        self._heading: Series | None = None  # version 7 prints a figure a line, under a heading
        self._passes: int | None = None  # set while the profile's rows are being read
        self._row: re.Pattern[str] | None = None

    def feed(self, line: Line) -> None:
        prefix = _OWN_PREFIX.match(line.text)
        assert prefix
        text, launch = line.text[prefix.end() :], self._launch
        if banner := _BANNER.match(text):
            self._banner(banner[1], banner[2], line)
        elif prefix[2] == "E":
            self._error = self._error or text
        elif found := _TRACE.match(text):
            launch = self._begin(line) if not launch or launch.queries else launch
            launch.queries = int(found[1])
            launch.run.duration_ms = (launch.run.duration_ms or 0) + 1000 * float(found[2])
        elif text.startswith("=== Performance summary") and (not launch or launch.times):
            self._begin(line)
        elif found := _PROFILE.match(text):
            if not launch or launch.layers:
                self._begin(line)
            self._passes, self._row = int(found[1]), None
        elif launch and text and self._passes is not None and prefix[2] in (None, "I"):
            self._profile_row(launch, self._passes, text, line)
        elif launch and line.whole | text.endswith(("ms", "qps")):
            self._figure(launch, text, prefix[1])

    def close(self) -> None:
        if launch := self._launch:
            if self._passes is not None:
                launch.run.cut_short("the profile stops before its total, so layers are missing.")
            elif not launch.layers and "inference" not in launch.times:
                launch.run.cut_short("trtexec's output stops before its results.")
        self._launch = self._error = self._heading = self._passes = None

    def _begin(self, line: Line) -> Launch:
        self.close()
        self._launch = Launch(self._context.new_run("trtexec", line.number))
        self._launches.append(self._launch)
        return self._launch

    def _banner(self, state: str, command: str, line: Line) -> None:
        if state == "RUNNING" or (state == "FAILED" and not self._launch):
            error = self._error
            self._begin(line)
            self._error = error if state == "FAILED" else None
        if launch := self._launch:
            launch.command = launch.command or command
            if state == "FAILED":
                launch.run.fail(self._error or "trtexec failed.", line=line.number)
            if state == "PASSED" and self._passes is None and not (launch.times or launch.layers):
                message = "trtexec timed nothing, as with --skipInference or --buildOnly."
                launch.run.note(Code.NOT_MEASURED, message, line=line.number)
            if state != "RUNNING":
                self._launch = launch if state == "PASSED" and self._passes is not None else None
                self.close()

    def _figure(self, launch: Launch, text: str, stamp: str | None) -> None:
        run = launch.run
        label, colon, figures = text.partition(":")
        if label in _TIMES:
            self._heading = series = launch.times[_TIMES[label]] = time_series(_TIMES[label])
            for name, value in _FIGURE.findall(figures):
                setattr(series, _FIELDS.get(name, name), float(value))
            if colon and series.mean is None:
                run.note(Code.BAD_LINES, f"the line {label} is cut or wrapped, and has no mean.")
        elif (found := _OLD_FIGURE.match(text)) and self._heading:
            name = f"p{found[3]}" if found[3] else _FIELDS.get(found[1], found[1])
            if hasattr(self._heading, name):
                setattr(self._heading, name, float(found[2]))
        elif text == "Starting inference" and stamp:
            with suppress(ValueError):
                run.recorded_at = datetime.strptime(stamp, "%m/%d/%Y-%H:%M:%S")
        elif found := _WARM_UP.match(text):
            run.duration_ms = float(found[1])
        elif (found := _THROUGHPUT.match(text)) and float(found[1]):  # 0 means not measured
            run.add(Series("model", "inference", "throughput", "1/s", mean=float(found[1])))
        elif found := _LOAD.match(text):
            run.add(Series("path", "inference", "init", "ms").once(1000 * float(found[1])))
        elif found := _CONTEXT.match(text):
            run.add(Series("memory", "context", "size", "bytes").once(float(found[1]) * (1 << 20)))
        elif found := _INPUT.match(text):
            launch.shapes[found[1]] = found[2]

    def _profile_row(self, launch: Launch, passes: int, text: str, line: Line) -> None:
        if not self._row:  # the header. Names hold blanks and digits, so it says where they are
            median = rf"(?P<median>{NUMBER})\s+" if "Median" in text else "(?P<median>)"
            numbers = rf"(?P<total>{NUMBER})\s+(?P<mean>{NUMBER})\s+{median}{NUMBER}"
            name = r"(?P<name>\S.*?)"
            first = text.startswith("Layer")
            self._row = re.compile(rf"{name}\s+{numbers}" if first else rf"{numbers}\s+{name}")
        elif not (row := self._row.fullmatch(text)) or not (line.whole or row["name"] == "Total"):
            message = "rows of the profile could not be read, so layers may be missing."
            launch.run.note(Code.BAD_LINES, message, line=line.number)
        elif row["name"] == "Total":
            self._passes = None
        else:
            median_ms = float(row["median"]) if row["median"] else None
            figures = passes, float(row["total"]), float(row["mean"]), median_ms
            launch.layers.append(layer_series(row["name"], len(launch.layers), *figures))
