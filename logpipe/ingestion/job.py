"""What an ingest is asked to do, and what it says it did."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from logpipe.ingestion.layout import Labeller


@dataclass
class IngestResult:
    """What an ingest did, or in a dry run would do."""

    runs: list[dict[str, Any]] = field(default_factory=list)
    """The runs stored: `run`, `source`, `status`, `labels`, and whether it `replaced` one."""
    unchanged: int = 0
    """How many recordings were already stored."""
    problems: list[dict[str, Any]] = field(default_factory=list)
    """What was met on the way, skipped files included, with the columns of the view `problems`."""
    models: list[str] = field(default_factory=list)
    """The paths of the model files stored."""

    @property
    def ok(self) -> bool:
        """Something was recognised, and nothing that had to be read was refused."""
        failed = any(problem["severity"] == "error" for problem in self.problems)
        return bool(self.runs or self.models or self.unchanged) and not failed

    def __repr__(self) -> str:
        counts = Counter(f"{run['source']} runs, {run['status']}" for run in self.runs)
        counts.update({"model files": len(self.models), "already stored": self.unchanged})
        counts.update(f"{each['severity']}: {each['code']}" for each in self.problems)
        rows = (f"{count:>8,}  {what}" for what, count in counts.items() if count)
        return "\n".join([f"IngestResult(ok={self.ok})", *rows])


class Observer(NamedTuple):
    """Told how an ingest is going."""

    waiting: Callable[[str], None] = lambda message: None
    advanced: Callable[[int, int], None] = lambda done_bytes, total_bytes: None


@dataclass(frozen=True)
class Job:
    paths: Sequence[str]
    database: Path
    labeller: Labeller
    options: Mapping[str, Any]  # for the readers
    dry_run: bool
    force: bool
    wait: float
    observer: Observer
    samples: Path | None = None  # where samples are left as Parquet, if not in the database
