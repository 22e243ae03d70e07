"""What an nntrainer program prints: training progress, then perhaps a profile report."""

import re

from msgspec.structs import replace

from logpipe.formats.api import File, ParseContext
from logpipe.formats.common.learnt_prefixes import Landmarks
from logpipe.formats.common.lines import Line, read_lines
from logpipe.formats.common.prefixes import Stream
from logpipe.formats.nntrainer.pool_table import PoolTable
from logpipe.formats.nntrainer.time_table import TimeTable
from logpipe.formats.nntrainer.training import RECORD, Training

SOURCE = "nntrainer-console"
MARKERS = (
    "training loss:",
    "validation loss :",
    "profiled for",
    ":forward(",
    ":calcgrad(",
    ":calcderiv(",
    "nn_forward",
    "memorypool #",
    "cacheelem(",
    "max memory size =",
)

_LANDMARKS = Landmarks(
    r"#\d+/\d+|>> \[ Accuracy|Evaluation with test|profiled for \d|warm up: \d|key +avg +min"
    r"|:forward\(|Max Memory Size",
    lead=r"[\w./-]+$",  # the layer's name, which touches its step
    others=r"(?:ing|ion) Loss|:calc(?:Grad|Deriv)\(|nn_forward|MemoryPool #|CacheElem\(",
    long=r"\s*key\s+avg\s+min\s+max(?:\s+sum)?(?:\s+pct)?|\s*\S+\s+less data then warmup"
    r"|\s*[^\s\d]\S*(?:\s+\d+){4}\s+(?:\d+\.\d\d|-?nan|inf)"
    r"|\s*event\s+(?:size\s+total|current\s+size)\s+info\s+dur(?:\s+policy\s+swap)?"
    r"|\s*(?:DE)?ALLOC(?:\s+\d++){1,2}\s*[A-Za-z]\S* #\d+(?:\s+\d+)?(?:\s+\w+\s+(?:IN|OUT))?",
)
# A build without logging prints these wherever it is, even inside another record.
_LIBRARY_MESSAGE = re.compile(r"\([^\s():]{1,300}+:[^:]{1,200}+:[0-9]{1,7}\)(?: |$)")
# Most lines of the memory table are these, which carry no figure.
_ANNOTATIONS = ("Forwarding for", "CalcGradient", "CalcDerivative", "ApplyGradient")
_EPOCH_ALONE = re.compile(r"#[0-9]{1,9}/[0-9]{1,9}$")


def read(context: ParseContext) -> None:
    file = context.files[0]
    processes: dict[Stream, _ConsoleParser] = {}
    for line in read_lines(file, _LANDMARKS):
        if line.stream not in processes:
            processes[line.stream] = _ConsoleParser(context, file)
        processes[line.stream].take(line)
    for process in processes.values():
        process.finish()


class _ConsoleParser:
    """The output of one process. Training that starts over, or a second report, is a new run."""

    def __init__(self, context: ParseContext, file: File) -> None:
        self._context = context
        self._file = file
        self._interrupted = ""  # the start of a record that a library message cut in two
        self._first_line = 0
        self._training, self._times, self._pools = Training(), TimeTable(), PoolTable()

    def take(self, line: Line) -> None:
        text, self._interrupted = self._interrupted + line.text, ""
        if "(" in text and (message := _LIBRARY_MESSAGE.search(text)):
            text, line = text[: message.start()], replace(line, whole=True)
            if epoch := _EPOCH_ALONE.search(text):
                self._interrupted = epoch[0]
                return
        if text.startswith(_ANNOTATIONS):
            return
        end = 0
        if "Loss" in text or "Evaluation" in text:
            for record in RECORD.finditer(text):
                reported = bool(record["epoch"] and (self._times or self._pools))
                if self._training.starts_over(record) or (reported and not self._training):
                    self.finish()
                self._training.take(record, line, cut=not line.whole and record.end() == len(text))
                self._first_line = self._first_line or line.number
                end = record.end()
            if not end:
                self._training.note_unread(text, line)
        # The test result has no line end, so the report can begin on its line.
        if rest := text[end:].strip():
            self._take_report(Line(line.number, rest, line.stream, line.whole))

    def _take_report(self, line: Line) -> None:
        if self._times.is_another(line.text, after_pools=bool(self._pools)) or (
            self._pools.is_another(line.text)
        ):
            self.finish()
        if self._pools.take(line) or self._times.take(line):
            self._first_line = self._first_line or line.number

    def finish(self) -> None:
        if self._training or self._times or self._pools:
            run = self._context.new_run(SOURCE, self._first_line)
            self._training.add_to(run, went_on=bool(self._times or self._pools))
            self._times.add_to(run)
            self._pools.add_to(run)
            for problem in run.problems:
                problem.path = self._file.path
        self._training, self._times, self._pools = Training(), TimeTable(), PoolTable()
        self._first_line = 0
