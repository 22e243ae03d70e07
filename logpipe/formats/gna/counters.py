"""GNA's two counters, total and stall, in whichever program's output they were found."""

from dataclasses import dataclass
from typing import Literal

from logpipe.formats.api import ParseContext
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.series import Series, Unit

Version = tuple[int, int]
MICROSECONDS_SINCE: Version = (2022, 3)  # before it, OpenVINO passed cycles off as microseconds

# What the printed "milliseconds" really are. Cycles come in thousands.
Scale = Literal["time", "cycles", "unknown"]

_ZERO = (
    "GNA's counters are zero, as in software emulation, so its time and utilization are unknown. "
    "Run with -d GNA_HW on a machine that has a GNA."
)
_NO_CLOCK: dict[Scale, str] = {
    "cycles": "GNA's counters are clock cycles, so only utilization is known. For times,",
    "unknown": (
        "no OpenVINO version is named, so GNA's counters may be time or cycles, and only "
        "utilization is known. Use the console log or, if it was 2022.2 or older,"
    ),
}


@dataclass(frozen=True)
class Counters:
    """How to store the counters of one run."""

    context: ParseContext
    run: Run
    scale: Scale
    covers: Literal["utterance", "last inference"]
    why_zero: str = _ZERO

    def add(
        self, name: str, utterance: int, total: float, stall: float | None, line: int | None
    ) -> None:
        """Store a pair, given as the milliseconds that were printed."""
        if stall is not None and stall > total:
            message = "GNA's stall time exceeds its total, so both were left out."
            self.run.note(Code.BAD_VALUES, message, line=line)
            return
        unit: Unit = "ms"
        factor = 1.0
        if total:
            unit, factor = self._conversion(line)
        else:
            self.run.note(Code.NOT_MEASURED, self.why_zero, line=line)
        for metric, value in (("total", total), ("stall", stall)):
            series = Series("gna", name, metric, unit, instance=utterance, note=self.covers)
            self.run.add(series.once(value * factor) if total and value is not None else series)

    def _conversion(self, line: int | None) -> tuple[Unit, float]:
        if self.scale == "time":
            return "ms", 1.0
        if clock_mhz := self.context.option("gna_clock_mhz"):
            if self.scale == "unknown":
                message = (
                    "no OpenVINO version is named, so --gna-clock-mhz was taken to mean that the "
                    "counters are cycles. Leave it out for 2022.3 or later."
                )
                self.run.note(Code.ASSUMED, message, line=line)
            return "ms", 1 / clock_mhz
        remedy = "ingest again with --gna-clock-mhz: 400 on Core, 200 on Atom."
        self.run.note(Code.UNKNOWN_CLOCK, f"{_NO_CLOCK[self.scale]} {remedy}", line=line)
        return ("cycles" if self.scale == "cycles" else "number"), 1000.0
