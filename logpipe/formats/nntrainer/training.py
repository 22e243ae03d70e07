"""Loss and accuracy from the progress and epoch records."""

import math
import re

from logpipe.formats.common.lines import Line
from logpipe.model.problems import Code, Problem
from logpipe.model.runs import Run
from logpipe.model.series import Series, Unit

_NUMBER = r"-?(?:nan(?:\(ind\))?|inf|[0-9]{1,40}+(?:\.[0-9]{0,40}+)?+(?:e[-+]?[0-9]{0,3}+)?+)"
RECORD = re.compile(
    rf"""
    \#(?P<epoch>[0-9]{{1,9}})/(?P<planned>[0-9]{{1,9}})\s*+(?:
        -\s++Training\sLoss:\s*+(?P<epoch_loss>{_NUMBER})(?![\w.,])
        # In the brackets: the iteration; in older revisions a count of samples, or a bar.
        | \[[0-9=\s]*+\]\s*+(?:[0-9.]{{1,12}}%\s*+)?
          \(\s*+Training\sLoss:\s*+(?P<batch_loss>{_NUMBER})\s*+\)
    )
    | >>\s*+\[\s*+Accuracy:\s*+(?P<accuracy>{_NUMBER})%\s++-\s++
      Validation\sLoss\s*+:\s*+(?P<validation_loss>{_NUMBER})\s*+\]
    | (?P<test>Evaluation\swith\stest\sdata)
    """,
    re.VERBOSE,
)
_DAMAGED_RECORD = re.compile(r"#[0-9]{1,9}/[0-9]|>> \[ Accuracy")
_PLAIN = re.compile(r"[0-9]+\.[0-9]+")
_DIGITS = 6  # the most that are printed


class Training:
    """One call of `train`. It is true once it has a record with an epoch."""

    def __init__(self) -> None:
        self._series: dict[tuple[str, str], Series] = {}
        self._problems: list[Problem] = []
        self._first = self._finished = self._epoch = self._planned = 0
        self._testing = False
        self._last_line = 0

    def __bool__(self) -> bool:
        return bool(self._epoch or self._series)

    def starts_over(self, record: re.Match[str]) -> bool:
        if not (record["epoch"] and self._epoch):
            return False
        epoch = int(record["epoch"])
        restarted = epoch < self._epoch or epoch <= self._finished or self._testing
        return restarted or int(record["planned"]) != self._planned

    def take(self, record: re.Match[str], line: Line, *, cut: bool) -> None:
        """`cut` says that the file ends with the record's last character."""
        self._last_line = line.number
        if record["epoch"]:
            self._epoch, self._planned = int(record["epoch"]), int(record["planned"])
        if record["test"]:
            self._testing = True
        elif record["accuracy"]:
            name = "test" if self._testing else "validation"
            self._add(name, "accuracy", "share", record["accuracy"], line)
            self._add(name, "loss", "number", record["validation_loss"], line)
        elif record["batch_loss"]:
            self._add("training", "batch_loss", "number", record["batch_loss"], line)
        elif not cut or self._is_whole(record["epoch_loss"]):
            self._first, self._finished = self._first or self._epoch, self._epoch
            self._add("training", "loss", "number", record["epoch_loss"], line)

    def _is_whole(self, loss: str) -> bool:
        """Nothing closes an epoch's loss, so the file's end may have taken digits from it."""
        if len(loss.replace(".", "").lstrip("0")) != _DIGITS or not _PLAIN.fullmatch(loss):
            return False
        if ("validation", "loss") in self._series:  # this epoch's would have followed
            return False
        if not 1 <= float(loss) < 10:
            return True
        # It could still have lost an exponent, which the loss before it would have shown.
        before = (self._series.get(("training", metric)) for metric in ("batch_loss", "loss"))
        return any(0.1 < each.values[-1] < 100 for each in before if each)

    def note_unread(self, text: str, line: Line) -> None:
        if line.whole and _DAMAGED_RECORD.search(text):
            message = "a training record cannot be read, and was left out."
            self._problems.append(Problem(Code.BAD_LINES, message, line=line.number))

    def add_to(self, run: Run, *, went_on: bool) -> None:
        """`went_on` says that the program printed a report afterwards, so it was not killed."""
        for series in self._series.values():
            if self._finished and series.name != "test" and series.metric != "batch_loss":
                series.note = f"epochs {self._first} to {self._finished} of {self._planned}"
            run.add(series)
        run.problems += self._problems
        if self._finished < self._planned and not (went_on or self._testing):
            where = "after" if self._finished == self._epoch else "in"
            message = (
                f"the output stops {where} epoch {self._epoch} of {self._planned}: "
                "the run was stopped early, or only a part of it was saved."
            )
            run.cut_short(message, line=self._last_line)

    def _add(self, name: str, metric: str, unit: Unit, text: str, line: Line) -> None:
        try:
            value = float(text) / (100 if unit == "share" else 1)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            message = "a loss or accuracy is nan or inf, and was left out. Training diverged."
            self._problems.append(Problem(Code.BAD_VALUES, message, line=line.number))
            return
        if (name, metric) not in self._series:
            self._series[name, metric] = Series("model", name, metric, unit)
        self._series[name, metric].add(value)
