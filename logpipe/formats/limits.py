"""Bounds on input, set well above real use, so that a wrong file fails fast and by name."""

from dataclasses import dataclass

from logpipe.model.problems import Code, InputRejected


@dataclass(frozen=True)
class Limit:
    most: int
    what: str

    def check(self, amount: int, path: str | None = None, line: int | None = None) -> None:
        """Refuse the recording if `amount` is past the limit."""
        if amount > self.most:
            message = (
                f"over the limit of {self.most:,} {self.what}. "
                "Check that this is the right file; unpack or split it if it is."
            )
            raise InputRejected(Code.OVER_LIMIT, message, path, line)


LINE_BYTES = Limit(16 << 20, "bytes in a line")
NAMES = Limit(500_000, "series in a run")
RUNS = Limit(100_000, "runs in a recording")
WHOLE_FILE_BYTES = Limit(1 << 30, "bytes in a file that must be read in one piece")
TRACE_EVENTS = Limit(10_000_000, "events in a Chrome trace")
TABLE_ROWS = Limit(2_000_000, "rows in a CSV file of timings")
JSON_DEPTH = Limit(64, "levels of JSON nesting")
RANGE_ITEMS = Limit(1_000_000, "numbers in a range list")
TENSOR_STEPS = Limit(1_000_000_000, "tensors times steps in an arena")
EXPANSION = Limit(1_000, "unpacked bytes per packed byte")
ARCHIVE_MEMBERS = Limit(1_000_000, "members in an archive")
ARCHIVE_DEPTH = Limit(4, "levels of archives or compression inside each other")
