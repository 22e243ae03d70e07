"""The catalogue of what can be wrong with an input. Codes are stable: scripts match on them."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal

Severity = Literal["info", "warning", "error"]


class Code(Enum):
    """A kind of problem: its severity, what it means and what to do about it."""

    UNREADABLE = (
        "error",
        "The file could not be opened, or it vanished or shrank while it was read.",
        "Check the path and its permissions, then ingest it again.",
    )
    UNRECOGNISED = (
        "error",
        "A file given by name holds no log that logpipe reads.",
        "Give the whole folder if the producer writes several files.",
    )
    DAMAGED = (
        "error",
        "The format was recognised, but nothing in the file can be trusted.",
        "Copy the file from the device again, or record again.",
    )
    AMBIGUOUS = (
        "error",
        "The file can be read in two ways that give different numbers.",
        "Ingest the file as its producer wrote it.",
    )
    OVER_LIMIT = (
        "error",
        "The input is past one of the stated limits.",
        "Check that it is the right file; unpack or split it if it is.",
    )
    INTERNAL_ERROR = (
        "error",
        "A reader failed in a way it did not foresee. Nothing of the recording was stored.",
        "Report it as a bug, with the file.",
    )
    CUT_SHORT = (
        "warning",
        "The log stops early. What came before the cut is stored, and the run is partial.",
        "Let the producer exit normally, and copy the whole file.",
    )
    EMPTY_TRACE = (
        "warning",
        "The producer made the file and wrote nothing to it, as happens when it is killed.",
        "Record again and let the producer exit normally.",
    )
    EMPTY_RUN = (
        "warning",
        "A run was found, but none of its records is a measurement. The run is partial.",
        "See which settings the producer's page asks for, and record again.",
    )
    MISSING_FILE = (
        "warning",
        "A file that belongs to the recording is not there.",
        "Ingest the whole folder.",
    )
    BAD_LINES = (
        "warning",
        "Lines that look like records could not be read, and were left out.",
        "Look at the line named. Give the producer a file of its own if other output cuts in.",
    )
    BAD_VALUES = (
        "warning",
        "Values that cannot be true were left out.",
        "Look at the line named, and treat that metric with care.",
    )
    LOST_AT_SOURCE = (
        "warning",
        "The producer dropped or spoiled some of its own data, so totals are too low or absent.",
        "Record again with the setting that the message names.",
    )
    DIRTY_BASELINE = (
        "warning",
        "NNShark began a series from uninitialised memory. That first value was left out.",
        "If the message says that the series may be offset, record with GstShark's proctime.",
    )
    MIXED_RUNS = (
        "warning",
        "Several runs were written into one recording, and cannot all be told apart.",
        "Give each run a fresh file or folder.",
    )
    NOT_MEASURED = (
        "warning",
        "Counters read zero, which means that nothing measured them. They are stored as NULL.",
        "Run on the hardware, with a version of the producer that reports them.",
    )
    UNKNOWN_CLOCK = (
        "warning",
        "Counters are, or may be, clock cycles. Shares are stored; times are NULL.",
        "Ingest again with --gna-clock-mhz.",
    )
    LAUNCH_TIMES = (
        "warning",
        "Layers ran on a GPU, but the log has only the time that it took to launch them.",
        "Do not rank layers by these times. Record the GPU's kernels, as the message says.",
    )
    NO_PASSES = (
        "warning",
        "No span of the trace has the name that --latency gave, so the run has no latency.",
        "Ingest it again with one of the names that the message lists.",
    )
    FELL_BACK = (
        "warning",
        "Work that was meant for an accelerator ran on the CPU.",
        "Do not read the times as the accelerator's.",
    )
    RUN_FAILED = (
        "warning",
        "The producer says that the run failed.",
        "The message holds the producer's reason.",
    )
    DUPLICATE = (
        "warning",
        "The same bytes are already stored from another path, so no run was added.",
        "Remove the copy: it is not a repeat.",
    )
    REPEATED_RUNS = (
        "warning",
        "The log holds runs that were stored before. They keep their first labels.",
        "Start each build with an empty log, as with adb logcat -c.",
    )
    SAME_TIMINGS = (
        "warning",
        "A copy of a stored file lay in another folder under other labels, and both are stored.",
        "Remove the spare runs with logpipe forget. To correct a label, use logpipe label.",
    )
    LAYOUT_MISMATCH = (
        "warning",
        "The path does not fit --layout, so it gave no labels.",
        "Try the layout with --dry-run, or use logpipe label.",
    )
    UNUSABLE_MODEL = (
        "warning",
        "A model file is damaged or too large. The logs beside it are stored all the same.",
        "Copy the whole model again. This warning does not fail --strict.",
    )
    MODEL_MISMATCH = (
        "warning",
        "A model file does not fit a profile that names it or lies beside it, so they are apart.",
        "Ingest the file that was profiled, in the folder of its logs.",
    )
    SKIPPED = ("info", "The file is not a log that logpipe reads.", "None needed.")
    IGNORED = (
        "info",
        "Records of a kind that logpipe does not store were counted and passed over.",
        "None needed.",
    )
    ASSUMED = (
        "info",
        "The log leaves something open, and the reader made the choice that the message names.",
        "Override it as the message says if it is wrong.",
    )
    CORRECTED = (
        "info",
        "A figure that the producer prints wrongly was recomputed.",
        "None needed.",
    )

    def __init__(self, severity: Severity, meaning: str, remedy: str) -> None:
        self.severity = severity
        self.meaning = meaning
        self.remedy = remedy

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(slots=True)
class Problem:
    """One kind of trouble in one file. `line` is where it was first met, `count` how often."""

    code: Code
    message: str
    path: str | None = None  # None stands for the recording itself
    line: int | None = None
    count: int = 1

    def row(self) -> dict[str, Any]:
        """Return it as a row of the view `problems`."""
        return {
            "path": self.path,
            "line": self.line,
            "severity": self.code.severity,
            "code": str(self.code),
            "count": self.count,
            "message": self.message,
        }


class InputRejected(Exception):
    """Raised by a reader to store nothing of a recording, and say why."""

    def __init__(
        self, code: Code, message: str, path: str | None = None, line: int | None = None
    ) -> None:
        super().__init__(code, message, path, line)  # all four, so that it survives pickling
        self.problem = Problem(code, message, path, line)
