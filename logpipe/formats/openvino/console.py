"""What benchmark_app prints, or a part of that which someone pasted."""

import re
from itertools import chain

from logpipe.formats.api import ParseContext
from logpipe.formats.common.learnt_prefixes import Landmarks
from logpipe.formats.common.lines import Line, read_lines
from logpipe.formats.common.prefixes import Stream
from logpipe.formats.openvino.benchmark import BenchmarkApp, add_run, label_unlike_tables
from logpipe.formats.openvino.console_rows import NUMBER, parse_row, unlabelled_ms
from logpipe.formats.openvino.layers import LayerTable
from logpipe.formats.openvino.workload import InputShapes, precision_label
from logpipe.model.problems import Code

MARKERS = ("[step ", "layertype:", "throughput:")

_LANDMARKS = Landmarks(
    r"\[Step \d\d?/1[12]\]|Performance counts (?:sorted )?for \d|Sort performance counts"
    r"|Total time: +\d|Count: +\d+ iterations|count: \d+ iterations"
    r"|Throughput: +[\d.]+ FPS|system throughput: ",
    lead=r"\[ ?INFO ?\][^\]]*",
    others="layerType:",
    long=r"(?!(?:.*layerType:){2}).*(?:EXECUTED|NOT_RUN|OPTIMIZED_OUT) *layerType:.*"
    r"(?:cpuTime \(ms\): *\d+\.\d{3,6}(?: +proportion: *\S+%)?|cpu: *[\d:.]+ .*execType: *\S+)",
)
_LEVEL = re.compile(r"\s*(?:\[ ?(INFO|WARNING|ERROR) ?\]\s*)?")
_STEP = re.compile(
    r"\[Step (\d\d?)/1[12]\] (?:Parsing and validating|Loading (?:OpenVINO|Inference|the model)"
    r"|Setting device|(?:Reading|Resizing) (?:model|network|the Inter)|Configuring input"
    r"|(?:Setting|Querying) optimal|Creating infer|Measuring performance|Dumping statistics)",
    re.ASCII,
)
_VERSION = re.compile(
    r"(?:API version|Build|OpenVINO.*version) ?\.{3,60} (?:\d\.\d\.)?(20\d\d)\.(\d)"
)
_DEVICE = re.compile(r"[A-Z]{3,12}(?:\.\d\d?)?")
_MODE = re.compile(r"Start inference (a?sync)hronously(?:, (\d{1,6}) inference req)?", re.ASCII)
_TOOK = re.compile(
    rf"(Read|Compile|Load|Import|First) (?:model|network|inference) took ({NUMBER}) ms", re.ASCII
)
_HEADING = re.compile(r"(Sort p|P)erformance counts (sorted )?for (\d+)-th infer request")
_TOTAL = re.compile(r"(\S+) (milli|micro|)seconds")
_COUNT = re.compile(r"(\d{1,15}) iterations", re.ASCII)
_RESULT = re.compile(rf"({NUMBER}) (ms|us|FPS)", re.ASCII)
_PERCENTILE = re.compile(r"(?:latency )?\(?(\d{1,3}) percentile\)?", re.ASCII)
_RESULTS = {
    "duration": "duration",
    "system duration": "duration",  # dla_benchmark, a fork for FPGAs
    "system throughput": "throughput",
    "latency": "p50",
    "median": "p50",
    "average": "mean",
    "avg": "mean",
    "min": "min",
    "max": "max",
    "throughput": "throughput",
}
_LABELS = {
    "Model batch size": "batch",
    "Network batch size": "batch",
    "INFERENCE_NUM_THREADS": "threads",
    "NETWORK_NAME": "model",
}
# What exporters call a graph that nobody named.
UNNAMED = re.compile(
    r"model\d*|\w*frontend_ir|main_graph|torch[-_]jit(?:-export)?|tf2onnx|function_\d+", re.I
)
_PROSE = re.compile(r"[A-Za-z]{2} [A-Za-z-]{2}|[A-Za-z]:$")
_VIRTUAL_DEVICES = ("auto", "batch", "hetero", "multi")
_LONGEST_LINE = 2000


def read(context: ParseContext) -> None:
    streams: dict[Stream, list[_Execution]] = {}
    for line in read_lines(context.files[0], _LANDMARKS):
        if not (executions := streams.get(line.stream)):
            executions = streams[line.stream] = [_Execution(line.number)]
        level = _LEVEL.match(line.text)
        assert level  # the pattern may be empty
        text = line.text[level.end() :]
        if executions[-1].ends_before(text, line):
            executions.append(_Execution(line.number))
        executions[-1].feed(text, line, is_error=level[1] == "ERROR")
    finished = (execution.finish() for execution in chain.from_iterable(streams.values()))
    benchmarks = list(filter(None, finished))
    label_unlike_tables(benchmarks)
    for benchmark in benchmarks:
        add_run(context, "openvino-console", benchmark)


class _Execution:
    """Gathers the lines of one execution."""

    def __init__(self, line: int) -> None:
        self._benchmark = BenchmarkApp(line)
        self._step = 0
        self._devices: list[str] = []
        self._table: LayerTable | None = None
        self._in_groups = self._headed = self._compiled_only = False
        self._inputs = InputShapes()
        self._last_row = self._last_prose = 0  # line numbers

    def ends_before(self, text: str, line: Line) -> bool:
        benchmark = self._benchmark
        if "throughput" in benchmark.figures:
            return True
        if step := _STEP.match(text):
            retried = step[1] == "1" and benchmark.error is not None
            return retried or not self._step or int(step[1]) < self._step
        is_row = "layerType:" in text
        if "iterations" in benchmark.figures and (is_row or _HEADING.match(text)):
            return True  # a run prints its tables before its results
        # Only a heading makes a table one more request's. OpenVINO's other samples print none.
        if benchmark.tables and is_row:
            if self._table and self._starts_another_table(self._table, text, line):
                return True
            return not (self._table or self._headed or self._step)
        # Pasted tables have no steps between them.
        heading = _HEADING.match(text)
        return bool(heading and heading[3] == "0" and any(each.rows for each in benchmark.tables))

    def _starts_another_table(self, table: LayerTable, text: str, line: Line) -> bool:
        """Tell whether a row follows a pasted table that lacks its total, rather than joins it."""
        if self._step or not table.rows:
            return False
        if self._last_prose > self._last_row and line.number > self._last_row + 3:
            return True
        first = table.rows[0]
        if len(table.rows) < 2 or first.name.endswith("...") or first.name not in text:
            return False
        row = parse_row(text, line.whole)
        return row is not None and (row.name, row.op_type) == (first.name, first.op_type)

    def feed(self, text: str, line: Line, is_error: bool) -> None:
        if "layerType:" in text and ("realTime" in text or self._table):
            self._row(text, line)
            return
        text = " ".join(text[:_LONGEST_LINE].split())
        key, _, value = text.partition(":")
        value = value.strip()
        if not self._step and _PROSE.search(text):
            self._last_prose = line.number
        if is_error:
            self._benchmark.error = self._benchmark.error or (line.number, text)
        elif step := _STEP.match(text):
            self._step, self._inputs.listing = int(step[1]), False
            if mode := _MODE.search(text):
                self._benchmark.labels |= {"api": mode[1], "requests": mode[2] or ""}
        elif heading := _HEADING.match(text):
            self._headed = True
            self._table = LayerTable(None, line.number, heading[1] != "P" or bool(heading[2]))
            self._benchmark.tables.append(self._table)
        elif key == "Total time" and self._table:
            self._close_table(self._table, value)
        elif key.lower() == "count" and (count := _COUNT.fullmatch(value)):
            self._benchmark.figures.setdefault("iterations", int(count[1]))
        elif self._step == 11 or "iterations" in self._benchmark.figures:
            self._result(key.lower(), value, line)
        elif self._step and line.whole:
            self._setting(text, key, value)

    def finish(self) -> BenchmarkApp | None:
        """Return what was gathered, unless it was another program's output."""
        benchmark = self._benchmark
        benchmark.tables = [table for table in benchmark.tables if table.rows or table.bad_lines]
        finished = "throughput" in benchmark.figures
        if not (self._step or finished or any(table.rows for table in benchmark.tables)):
            return None
        begun = bool(self._step or benchmark.figures)
        benchmark.unfinished = begun and not (finished or self._compiled_only)
        benchmark.labels["shape"] = self._inputs.label
        if finished and self._inputs.are_dynamic:
            message = (
                "the inputs are dynamic, and the console does not say which shapes ran. If runs "
                "differ in -data_shape, put them in folders such as shape=1x128."
            )
            benchmark.note(Code.ASSUMED, message)
        if benchmark.tables or (finished and self._step):
            benchmark.labels["profiled"] = "true" if benchmark.tables else "false"
        virtual = [device for device in self._devices if device in _VIRTUAL_DEVICES]
        real = ",".join(device for device in self._devices if device not in virtual)
        benchmark.labels["delegate"] = ":".join(filter(None, (*virtual, real)))
        if UNNAMED.fullmatch(benchmark.labels.get("model", "")):
            del benchmark.labels["model"]
        return benchmark

    def _setting(self, text: str, key: str, value: str) -> None:
        benchmark = self._benchmark
        if took := _TOOK.fullmatch(text):
            step = "compile" if took[1] == "Load" else took[1].lower()
            benchmark.figures.setdefault(step, float(took[2]))
        elif "Skipping inference due to -niter 0" in text:
            self._compiled_only = True
        elif key == "INFERENCE_PRECISION_HINT":
            benchmark.labels.setdefault("precision", precision_label(value))
        elif self._inputs.take(text):
            pass
        elif key in _LABELS:
            benchmark.labels.setdefault(_LABELS[key], value.partition(",")[0])
        elif version := _VERSION.match(text):
            benchmark.version = benchmark.version or (int(version[1]), int(version[2]))
        elif self._step == 2 and _DEVICE.fullmatch(text) and text.lower() not in self._devices:
            self._devices.append(text.lower())

    def _row(self, text: str, line: Line) -> None:
        self._last_row = line.number
        if not self._table:
            self._table = LayerTable(None, line.number, by_time="proportion:" in text)
            self._benchmark.tables.append(self._table)
        self._table.python |= "Status." in text
        if row := parse_row(text, line.whole):
            self._table.rows.append(row)
        elif line.whole:
            self._table.bad_lines.append(line.number)

    def _close_table(self, table: LayerTable, value: str) -> None:
        # The unit's word is wrong in 2022.3, where "seconds" are ms, so go by the spelling.
        if total := _TOTAL.fullmatch(value):
            number = total[1] if total[2] == "micro" or "." in total[1] else f"{total[1]}.0"
            table.closed, table.total_ms = True, unlabelled_ms(number)
        self._table = None

    def _result(self, key: str, value: str, line: Line) -> None:
        if key.startswith("latency for each data shape group"):
            self._in_groups = True
            message = "latencies of single data shape groups were passed over."
            self._benchmark.note(Code.IGNORED, message, line.number)
            return
        percentile = _PERCENTILE.fullmatch(key)
        name = f"p{int(percentile[1])}" if percentile else _RESULTS.get(key)
        if not name or not value or (self._in_groups and name != "throughput"):
            return
        found = _RESULT.fullmatch(value)
        if found and (found[2] == "FPS") == (name == "throughput"):
            number = float(found[1]) / (1000 if found[2] == "us" else 1)
            self._benchmark.figures.setdefault(name, number)
        elif line.whole:
            message = "results that could not be read were left out."
            self._benchmark.note(Code.BAD_LINES, message, line.number)
