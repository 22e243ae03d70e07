"""Tables of performance counters, one for each infer request, and their mean as layers."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from logpipe.formats import limits
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.series import Series

STATUSES = ("EXECUTED", "NOT_RUN", "OPTIMIZED_OUT")
# GNA's counters pose as layers. A console may cut their names to as little as "1.1 ...".
_GNA_COUNTER = re.compile(r"(?:subgraph\d+: )?1\.([12])(?: Total| Stall| ?[A-Za-z]{0,4}\.\.\.$)")


class CounterRow(NamedTuple):
    name: str
    status: str
    op_type: str
    kernel: str
    real_ms: float | None
    cpu_ms: float | None


@dataclass
class LayerTable:
    path: str | None
    line: int | None
    by_time: bool = False  # from -pcsort, which may reorder rows and leave some out
    python: bool = False
    rows: list[CounterRow] = field(default_factory=list)
    closed: bool = False  # its total line was there
    total_ms: float | None = None
    bad_lines: list[int | None] = field(default_factory=list)
    ruined: str | None = None  # why its times mean nothing

    @property
    def sum_ms(self) -> float:
        return sum(row.real_ms or 0 for row in self.rows)

    @property
    def is_sorted(self) -> bool:
        """Whether the rows are in order of time, and too many for that to be chance."""
        times = [row.real_ms or 0 for row in self.rows]
        return len(set(times)) > 6 and sorted(times) in (times, times[::-1])

    @property
    def adds_up(self) -> bool:
        if self.total_ms is None or self.ruined:
            return True
        gap = abs(self.sum_ms - self.total_ms)
        if self.by_time and self.python:  # it drops whole seconds
            gap = min(gap % 1000, -gap % 1000)
        return gap <= 0.006 + 0.001 * len(self.rows) + 1e-5 * self.total_ms  # rounding


def trusted(run: Run, tables: list[LayerTable]) -> list[LayerTable]:
    """Choose the tables to average. A damaged one is used only if there is nothing better."""
    whole = []
    for table in tables:
        if not table.closed:
            message = (
                "a table of layers has no total, so it may be an excerpt, and the layers' shares "
                "are of its rows alone. Copy all of it."
            )
            run.cut_short(message, path=table.path, line=table.line)
        for line in table.bad_lines:
            message = "layer rows that could not be read were left out."
            run.note(Code.BAD_LINES, message, path=table.path, line=line)
        if table.closed and not table.bad_lines:
            if table.adds_up:
                whole.append(table)
                continue
            message = (
                f"layer rows add up to {table.sum_ms:g} ms, and their total says "
                f"{table.total_ms:g} ms: some are missing, repeated or altered. If it is an "
                "excerpt, the layers' shares are of its rows alone."
            )
            run.note(Code.BAD_LINES, message, path=table.path, line=table.line)
    usable = whole or sorted(tables, key=lambda table: len(table.rows))[-1:]
    # A request that never got an inference has only zeros, which would dilute the mean.
    usable = [table for table in usable if table.sum_ms] or usable[:1]

    alike = usable[:1]
    for table in usable[1:]:
        if table.by_time or _names(table) == _names(usable[0]):
            alike.append(table)
        else:
            message = "tables with other layers than the first were left out."
            run.note(Code.MIXED_RUNS, message, path=table.path, line=table.line)
    return alike


def add_layers(run: Run, tables: list[LayerTable], latency_ms: float | None) -> None:
    layers = _matched(tables)
    if not layers:
        return
    first = tables[0]
    if first.ruined:
        run.note(Code.LOST_AT_SOURCE, first.ruined, path=first.path)
    elif not first.sum_ms and first.closed:
        message = "every layer's time is zero, so none was measured. Run with -pc."
        run.note(Code.NOT_MEASURED, message, path=first.path, line=first.line)
    elif first.by_time and first.python and (latency_ms or 0) - first.sum_ms > 900:
        message = (
            "Python's -pcsort drops whole seconds from layer times, and these fall short of the "
            "latency by about a second or more. Record with -pc instead."
        )
        run.note(Code.LOST_AT_SOURCE, message, path=first.path, line=first.line)
    measured = first.sum_ms > 0 and not first.ruined

    # A sorted table has lost the graph's order, which is then kept only to tell equal names apart.
    ordered = not first.is_sorted or len({rows[0].name for rows in layers}) < len(layers)
    for index, rows in enumerate(layers):
        position = index if ordered else None
        ran = [row for row in rows if row.status == "EXECUTED"]
        name, status, op_type, kernel, _, _ = (ran or rows)[0]
        time = Series("layer", name, "time", "ms", op_type=op_type or None, position=position)
        time.note = (kernel or None) if ran else status.lower().replace("_", " ")
        run.add(time)
        if ran and measured:
            # Where a request's table has it as not run, it took under a microsecond there.
            time.mean = sum(row.real_ms or 0 for row in ran) / len(tables)
            if all(row.cpu_ms is not None for row in ran):
                cpu_ms = sum(row.cpu_ms or 0 for row in ran) / len(tables)
                if cpu_ms and cpu_ms != time.mean:  # on a CPU it only repeats the time
                    run.add(Series("layer", name, "cpu_time", "ms", position=position, mean=cpu_ms))


def gna_counters(tables: list[LayerTable]) -> tuple[float, float | None] | None:
    """Total and stall, summed over subgraphs. Every request's table repeats the same pair."""
    if not tables or tables[0].ruined:
        return None
    found: dict[str, list[float]] = {"1": [], "2": []}
    for row in tables[0].rows:
        if (counter := _GNA_COUNTER.match(row.name)) and row.real_ms is not None:
            found[counter[1]].append(row.real_ms)
    totals, stalls = found.values()
    if not totals:
        return None
    return sum(totals), sum(stalls) if len(stalls) == len(totals) else None


def _names(table: LayerTable) -> list[str]:
    return sorted(row.name for row in table.rows)


def _matched(tables: list[LayerTable]) -> list[list[CounterRow]]:
    """Group each layer's rows. Cut names collide, so equal ones pair up in their order."""
    layers: dict[tuple[object, ...], list[CounterRow]] = {}
    for table in tables:
        seen: Counter[tuple[str, ...]] = Counter()
        for row in table.rows:
            if not _GNA_COUNTER.match(row.name):
                # Sorting shuffles equal names; the kernel tells at least some of them apart.
                key = (row.name, row.op_type, row.kernel if table.by_time else "")
                seen[key] += 1
                layers.setdefault((*key, seen[key]), []).append(row)
    limits.NAMES.check(len(layers))
    return list(layers.values())
