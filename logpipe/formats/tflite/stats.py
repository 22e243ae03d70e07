"""The line `count=50 first=1643 curr=1765 min=1534 ...`, which summarises microseconds."""

from dataclasses import dataclass

from logpipe.formats.tflite.grammar import DECIMAL, INT, Damaged
from logpipe.model.runs import Run
from logpipe.model.series import Series

# The last field has no value if the file ends inside it.
STATS = rf"count={INT}(?: \w{{2,6}}={DECIMAL}|\(all same\)){{0,12}}(?: \w{{2,6}}=)?"
ROUNDING = 1e-5  # an average is printed with six digits


@dataclass(slots=True)
class Stats:
    """In ms. None is what the log does not give."""

    n: int | None = None
    mean: float | None = None
    first: float | None = None
    min: float | None = None
    max: float | None = None
    median: float | None = None
    std: float | None = None
    p5: float | None = None
    p95: float | None = None

    def series(self, metric: str) -> Series:
        summary = Series("path", "inference", metric, "ms", n=self.n, mean=self.mean)
        summary.min, summary.max, summary.p50 = self.min, self.max, self.median
        return summary

    def add_as_latency(self, run: Run) -> None:
        run.add(self.series("latency"))
        for name, value in (("std", self.std), ("p5", self.p5), ("p95", self.p95)):
            if value is not None:
                run.add(Series("path", "inference", f"latency_{name}", "ms").once(value))


def parse_stats(text: str) -> Stats:
    pairs = (field.split("=") for field in text.replace("(all same)", "").split())
    (_, count), *fields = pairs
    if not int(count):
        return Stats(0)
    ms = {name: float(value) / 1000 for name, value in fields if value}
    if "first" not in ms and "curr" in ms:  # the short form: every sample is the same
        ms = dict.fromkeys(("first", "min", "max", "avg"), ms["curr"]) | ms
    if not ms.keys() >= {"min", "avg", "max"}:
        raise Damaged
    if not ms["min"] * (1 - ROUNDING) <= ms["avg"] <= ms["max"] * (1 + ROUNDING):
        raise Damaged
    rest = map(ms.get, ("first", "min", "max", "median", "std", "p5", "p95"))
    return Stats(int(count), ms["avg"], *rest)
