"""A run: what every reader produces."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

import polars as pl

from logpipe.model.graph import Link, Node, Stage
from logpipe.model.problems import Code, Problem
from logpipe.model.series import Series

Status = Literal["ok", "partial", "failed"]
Delegation = Literal["full", "partial", "none", "failed"]


class Tensor(NamedTuple):
    dump: int
    tensor: int
    name: str | None
    first_step: int | None
    last_step: int | None
    size_bytes: int


@dataclass(slots=True)
class Run:
    """One execution of one configuration."""

    source: str
    line: int = 0  # where it begins, which orders the runs of a file
    status: Status = "ok"
    labels: dict[str, str] = field(default_factory=dict)
    delegation: Delegation | None = None
    duration_ms: float | None = None
    recorded_at: datetime | None = None
    series: list[Series] = field(default_factory=list)
    tensors: list[Tensor] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)
    spans: pl.DataFrame | None = None
    problems: list[Problem] = field(default_factory=list)
    reader_version: int = 1  # set by the registry

    def add(self, series: Series) -> Series:
        self.series.append(series)
        return series

    def note(
        self,
        code: Code,
        message: str,
        *,
        path: str | None = None,
        line: int | None = None,
        count: int = 1,
    ) -> None:
        """Record a problem. Repeats of one message in one file are stored as one row."""
        self.problems.append(Problem(code, message, path, line, count))

    def cut_short(
        self,
        message: str,
        *,
        code: Code = Code.CUT_SHORT,
        path: str | None = None,
        line: int | None = None,
    ) -> None:
        """Mark the run partial, which never goes without a warning."""
        if self.status == "ok":
            self.status = "partial"
        self.note(code, message, path=path, line=line)

    def fail(self, message: str, *, line: int | None = None) -> None:
        """Mark the run failed, with the producer's reason."""
        self.status = "failed"
        self.note(Code.RUN_FAILED, message, line=line)
