"""Typed rows, together with the query that a reader can run to get them."""

import textwrap
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from logpipe.store.database import Database
from logpipe.store.selection import quoted

Row = TypeVar("Row")
RUNS = "$runs"  # stands in a query for the condition that picks the runs


@dataclass(frozen=True)
class Result(Generic[Row]):
    rows: list[Row]
    sql: str


def fetch(database: Database, row: Callable[..., Row], sql: str, runs: str) -> Result[Row]:
    """Run a query whose columns are the fields of `row`, for the runs that meet a condition."""
    sql = textwrap.dedent(sql).strip().replace(RUNS, runs)
    return Result([row(*values) for values in database.execute(sql)], sql)


class PerRun(Generic[Row]):
    """One query's rows for many runs. Its first column is the run, the rest are `row`'s fields."""

    def __init__(self, database: Database, row: Callable[..., Row], sql: str, runs: str) -> None:
        self._sql = textwrap.dedent(sql).strip()
        self._rows: dict[str, list[Row]] = defaultdict(list)
        for values in database.execute(self._sql.replace(RUNS, runs)):
            self._rows[values[0]].append(row(*values[1:]))

    def __getitem__(self, run: str) -> Result[Row]:
        rows = self._rows.get(run, [])
        return Result(rows, self._sql.replace(RUNS, f"run = {quoted(run)}") if rows else "")
