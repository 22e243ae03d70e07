"""Load per core, which GstShark and NNShark measure in the same way."""

from collections.abc import Sequence

from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.series import Series


def add_core(run: Run, core: str, times_ms: Sequence[float], percents: Sequence[float]) -> None:
    """The first sample is the machine's average since it booted, so it is kept apart."""
    possible = [0 <= percent <= 100 for percent in percents]
    if possible[0]:
        run.add(Series("cpu", core, "load_since_boot", "share").once(percents[0] / 100))
    load = run.add(Series("cpu", core, "utilization", "share"))
    for row in range(1, len(percents)):
        if possible[row]:
            load.add(percents[row] / 100, times_ms[row])
    load.note = (
        "sampled load of the whole machine, without the since-boot sample"
        if load.values
        else "not measured: no usable sample after the since-boot one"
    )
    if not all(possible):
        message = (
            "CPU loads outside 0 to 100% were left out. NNShark, and GstShark before 0.8, "
            "have room for only 8 cores."
        )
        run.note(Code.BAD_VALUES, message, count=possible.count(False))
