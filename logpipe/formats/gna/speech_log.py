"""The console output of `speech_sample`, Python or C++, as sessions of utterances."""

import re
from collections import defaultdict
from pathlib import PureWindowsPath

from logpipe.formats.api import ParseContext
from logpipe.formats.common.learnt_prefixes import Landmarks
from logpipe.formats.common.lines import Line, read_lines
from logpipe.formats.common.prefixes import Stream
from logpipe.formats.gna.speech_run import Session, Utterance, add_run

MARKERS = ("in utterance:", "first utterance", "statistics of gna", "counter descriptions")

_LANDMARKS = Landmarks(
    r"Utterance \d+[ :]|Total time in Infer|Frames in utterance:|Performance Statistics of GNA"
    r"|Counter descriptions|Total sample time",
    lead=r"\[ ?INFO ?\][^\]]*|End of",
    others="first utterance",
)
_NUMBER = r"\d{1,15}(?:\.\d{1,20})?(?:e[+-]?\d\d?)?"
_LEVEL = re.compile(r"\[ ?(INFO|WARNING|ERROR) ?\] ?")
_OPENING = re.compile(
    r"Creating (?:Inference Engine|OpenVINO Runtime)|InferenceEngine:|OpenVINO [Rr]untime"
)
_VERSION = re.compile(r"(?:Build|version) ?[. :]{2,60}(?:\d\.\d\.)?(20\d\d)\.(\d)")
_HEADER = re.compile(r"Utterance (\d{1,9})(?: \((.*)\))?:?", re.ASCII)
_MODEL = re.compile(r"(?:Reading the (?:network|model)|Loading (?:network|model) files):(.*)")
_SETTING = re.compile(
    r"Batch size is (?P<batch>[1-9]\d{0,5})|Loading model to the device (?P<device>\S+)"
    rf"|Model loading time (?P<load>{_NUMBER}) ms",
    re.ASCII,
)
_VALUE = re.compile(rf"({_NUMBER}) ?(ms|frames)?", re.ASCII)
_COUNT = re.compile(r"(\d{1,12})(?: frames|/\d{1,12})?", re.ASCII)
_ROW = re.compile(rf"(.+) ({_NUMBER}) {_NUMBER}", re.ASCII)
_TIMES = {
    "Total time in Infer (HW and SW)": "wall",
    "Total Inference Time": "total",
    "Stall Time": "stall",
}
_COUNTS = {"Frames in utterance": "frames", "Number of frames delivered to GNA HW": "calls"}
_ERRORS = {
    "max error": "max_error",
    "avg error": "mean_error",
    "avg rms error": "rms_error",
    "stdev error": "std_error",
}
_OUTPUTS = ("Output blob name", "Output layer name", "Output name")
_LONGEST_LINE = 2000


def read(context: ParseContext) -> None:
    parsers: dict[Stream, _SessionParser] = defaultdict(_SessionParser)
    for line in read_lines(context.files[0], _LANDMARKS):
        parsers[line.stream].feed(line)
    for session in (each for parser in parsers.values() for each in parser.sessions):
        # Other OpenVINO programs open and close with the same words.
        if session.is_speech:
            add_run(context, session)


class _SessionParser:
    def __init__(self) -> None:
        self.sessions = [Session(1)]
        self._in_table = False
        self._model_follows = False
        self._output = "output"

    def feed(self, line: Line) -> None:
        text = " ".join(line.text[:_LONGEST_LINE].split())
        if level := _LEVEL.match(text):
            text = text[level.end() :]
        if _OPENING.match(text) or text.startswith("[Step 1/") or self.sessions[-1].finished:
            if self.sessions[-1].is_speech:
                self.sessions.append(Session(line.number))
            self.sessions[-1] = Session(line.number, old_form=text == "InferenceEngine:")
            self._in_table = False
        session = self.sessions[-1]
        key, _, value = text.partition(":")
        if level and level[1] == "ERROR":
            session.error = session.error or (line.number, text)
        elif key in ("Total sample time", "Execution successful"):
            session.finished = True
        elif header := _HEADER.fullmatch(text):
            session.utterances.append(Utterance(line.number, int(header[1]), header[2]))
            self._in_table = False
        elif key in _TIMES or key in _COUNTS or key in _ERRORS:
            self._figure(session, key, value.strip(), line)
        elif key in _OUTPUTS:
            self._output = value.strip()
        elif key == "Performance Statistics of GNA Hardware":
            session.is_speech = session.last_inference_only = True
        elif text.startswith("Counter descriptions") and "Utt scoring time" in text:
            session.is_speech = self._in_table = True
        elif key == "Full device name":
            self._in_table = False
        elif self._in_table or "scoring time in HW" in text:
            self._row(session, text, line)
        elif not session.utterances:
            self._setting(session, text, line)

    def _setting(self, session: Session, text: str, line: Line) -> None:
        model = _MODEL.fullmatch(text)
        if model or self._model_follows:
            path = model[1].strip() if model else text
            self._model_follows = not path
            if path and line.whole:
                session.model = PureWindowsPath(path).stem
        elif "calculated from first utterance" in text:
            session.is_speech = True
        elif version := _VERSION.search(text):
            session.version = session.version or (int(version[1]), int(version[2]))
        elif line.whole and (setting := _SETTING.fullmatch(text)):
            session.device = setting["device"] or session.device
            session.batch = int(setting["batch"]) if setting["batch"] else session.batch
            if setting["load"] and session.old_form:  # later forms time nothing there
                session.load_ms = float(setting["load"])

    def _figure(self, session: Session, key: str, value: str, line: Line) -> None:
        self._in_table = False
        found = (_COUNT if key in _COUNTS else _VALUE).fullmatch(value)
        if key == "Frames in utterance":
            session.is_speech = True
        if not line.whole and not value.endswith(("ms", "frames")):
            return  # it may be cut within the number
        if not found or (key in _TIMES and found[2] != "ms"):
            session.bad_lines.append(line.number)
        elif key in _ERRORS:
            if session.utterances:
                session.utterances[-1].errors[self._output, _ERRORS[key]] = float(found[1])
        else:
            _set(session, _TIMES.get(key) or _COUNTS[key], float(found[1]), line)

    def _row(self, session: Session, text: str, line: Line) -> None:
        """Read a row of the C++ table: a name, ms over the utterance, and microseconds a frame."""
        if not (row := _ROW.fullmatch(text)):
            if line.whole and "scoring time in HW" in text and "layerType" not in text:
                session.bad_lines.append(line.number)
            return
        # With a GNA device the sample drops four letters, meaning to drop "1.1 ".
        name = "subg" + row[1] if row[1].startswith("raph") else row[1]
        subgraph = name.partition(": ")[0] if name.startswith("subgraph") else ""
        if name.endswith("Total scoring time in HW"):
            _set(session, f"total {subgraph}".strip(), float(row[2]), line)
        elif name.endswith("Stall scoring time in HW"):
            _set(session, f"stall {subgraph}".strip(), float(row[2]), line)
        elif session.utterances:
            session.utterances[-1].layers[name] = float(row[2])


def _set(session: Session, figure: str, value: float, line: Line) -> None:
    """A figure that comes again with another value belongs to an utterance with no header."""
    if not session.utterances or session.utterances[-1].figures.get(figure, value) != value:
        session.utterances.append(Utterance(line.number))
    session.utterances[-1].figures[figure] = value
