"""What a chart is drawn from: the chosen runs, or one of them."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from logpipe.rendering.plot import Plot
from logpipe.rendering.theme import Figure
from logpipe.store.database import Database
from logpipe.store.selection import literal

Row = dict[str, Any]
Rows = list[Row]


# For a WITH clause: the view `runs` with one latency, rate and memory figure each.
RUN_FIGURES = """figures AS (
    SELECT runs.*, latency_path, latency_ms, init_ms, per_second, memory_kind, memory_bytes
    FROM runs
    LEFT JOIN (  -- the slowest path
        SELECT run, name AS latency_path, coalesce(p50_ms, mean_ms) AS latency_ms, init_ms
        FROM latency
        QUALIFY row_number() OVER (PARTITION BY run ORDER BY latency_ms DESC, name) = 1
    ) AS l ON l.run = runs.run AND status <> 'failed'
    LEFT JOIN (  -- the slowest pad
        SELECT run, min(per_second) AS per_second FROM throughput GROUP BY run
    ) AS t ON t.run = runs.run AND status <> 'failed'
    LEFT JOIN (  -- the widest kind: kinds overlap, and are never added
        SELECT run, kind AS memory_kind, peak_bytes AS memory_bytes
        FROM memory
        QUALIFY 1 = row_number() OVER (
            PARTITION BY run ORDER BY list_position(['rss', 'app', 'footprint'], kind), kind
        )
    ) AS m ON m.run = runs.run AND status <> 'failed'
)"""


def tidy(sql: str) -> str:
    """A query as the page shows it, without the indentation of our source."""
    return textwrap.dedent(sql).strip()


def labels_as_text(keys: str) -> str:
    """SQL that spells out the labels whose key meets `keys`, such as `IN ('threads')`."""
    pairs = f"[e.key || '=' || e.value FOR e IN map_entries(labels) IF e.key {keys}]"
    return f"coalesce(array_to_string(list_sort({pairs}), ' '), '')"


def equals(column: str, value: str | int | None) -> str:
    """A condition that holds no control character, so that it survives a copy from the page."""
    if value is None:
        return f"{column} IS NULL"
    if isinstance(value, int):
        return f"{column} = {value}"
    pieces: list[str] = []
    for printable, characters in groupby(value, str.isprintable):
        if printable:
            pieces.append(literal("".join(characters)))
        else:
            pieces += (f"chr({ord(character)})" for character in characters)
    return f"{column} = {' || '.join(pieces) or literal('')}"


def matching(row: Row, columns: Sequence[str]) -> str:
    return " AND ".join(equals(column, row[column]) for column in columns)


@dataclass(frozen=True)
class Selection:
    """All the runs that the report covers."""

    database: Database
    condition: str  # picks them from any view
    findings: Rows  # weightiest first

    def by_interest(self, groups: Rows, topic: str) -> Rows:
        """Groups of `runs`: first those with a finding on this topic, then the largest."""
        places: dict[str, int] = {}
        for finding in self.findings:
            if finding["topic"] == topic:
                places.setdefault(finding["run"], len(places))

        def order(group: Row) -> tuple[int, int]:
            return min(places.get(run, len(places)) for run in group["runs"]), -len(group["runs"])

        return sorted(groups, key=order)


@dataclass(frozen=True)
class RunScope:
    """One run that gets a section of its own."""

    database: Database
    name: str
    anchor: str
    top: int
    buckets: int  # how many slices of time a timeline may have
    series: Rows  # per kind and metric: how many series and samples, and the samples' clock

    @property
    def this(self) -> str:
        """The condition that picks the run from any view."""
        return equals("run", self.name)

    def has(self, metric: str, *kinds: str) -> bool:
        return any(row["metric"] == metric and row["kind"] in kinds for row in self.series)

    def sampled(self, kind: str, metric: str) -> Row | None:
        for row in self.series:
            if (row["kind"], row["metric"]) == (kind, metric) and row["samples"]:
                return row
        return None

    def plot(self, name: str, title: str, figure: Figure, sql: str, note: str = "") -> Plot:
        return Plot(f"{self.anchor}-{name}", title, figure, sql, note.strip(), subject=self.name)


def run_scope(database: Database, name: str, anchor: str, top: int, buckets: int) -> RunScope:
    this = equals("run", name)
    series = database.rows(f"""
        SELECT kind, metric, series, coalesce(samples, 0) AS samples, longest, clocked, first, last
        FROM (
            SELECT kind, metric, count(*) FILTER (samples > 0) AS series, max(samples) AS longest
            FROM measures WHERE {this} GROUP BY ALL
        ) LEFT JOIN (
            SELECT kind, metric, count(*) AS samples, count(time_ms) = count(*) AS clocked,
                min(time_ms) AS first, max(time_ms) AS last
            FROM samples WHERE {this} GROUP BY ALL
        ) USING (kind, metric)""")
    return RunScope(database, name, anchor, top, buckets, series)
