"""The report's tables: each a query on the public views, and its rows."""

from dataclasses import dataclass

from logpipe.reporting.scope import RUN_FIGURES, Rows, equals, tidy
from logpipe.store.database import Database


@dataclass(frozen=True)
class Table:
    rows: Rows
    sql: str


def _table(database: Database, *parts: str) -> Table:
    sql = "\n".join(map(tidy, parts))
    return Table(database.rows(sql), sql)


def findings(database: Database, chosen: str) -> Table:
    return _table(
        database,
        f"""
        SELECT run, severity, code, subject, message, topic, query, weight
        FROM findings
        WHERE {chosen}
        ORDER BY severity = 'warning' DESC, weight DESC, run, code, subject""",
    )


def runs(database: Database, chosen: str) -> Table:
    return _table(
        database,
        f"WITH {RUN_FIGURES}",
        f"""
        SELECT run, source, status, device, build, model, delegation, labels, duration_ms,
            latency_path, latency_ms, per_second, memory_kind, memory_bytes
        FROM figures
        WHERE {chosen}
        ORDER BY run""",
    )


def models(database: Database, chosen: str) -> Table:
    """The headline numbers. They are ranges, since the runs of a model need not be alike."""
    return _table(
        database,
        f"WITH {RUN_FIGURES},",
        f"""
        chosen AS (
            SELECT *, first(memory_kind) OVER (
                PARTITION BY source, model ORDER BY memory_bytes DESC, memory_kind
                ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
            ) AS kind
            FROM figures WHERE {chosen}
        )
        SELECT model, source, count(*) AS runs,
            min(latency_ms) AS low_ms, max(latency_ms) AS high_ms,
            min(per_second) AS low_rate, max(per_second) AS high_rate,
            kind AS memory_kind,
            min(memory_bytes) FILTER (memory_kind = kind) AS low_bytes,
            max(memory_bytes) AS high_bytes
        FROM chosen
        GROUP BY model, source, kind
        HAVING count(latency_ms) + count(per_second) + count(memory_bytes) > 0
        ORDER BY runs DESC, model, source""",
    )


def problems(database: Database, chosen: str) -> Table:
    """A filter keeps the problems of its runs and of their files."""
    if chosen != "true":
        chosen = f"({chosen} OR run IS NULL AND path IN (SELECT path FROM runs WHERE {chosen}))"
    return _table(
        database,
        f"""
        SELECT run, path, line, severity, code, count, message
        FROM problems
        WHERE {chosen}
        ORDER BY list_position(['error', 'warning', 'info'], severity), path, line, code, run""",
    )


def measures(database: Database, run: str) -> Table:
    return _table(
        database,
        f"""
        SELECT kind, name, metric, phase, unit, n, mean, min, max
        FROM measures
        WHERE {equals("run", run)}
        ORDER BY kind, name, metric, phase, position""",
    )


def coverage(database: Database, chosen: str) -> Table:
    return _table(
        database,
        f"""
        SELECT device, build, position, count(*) AS runs,
            count(*) FILTER (status = 'partial') AS partial,
            count(*) FILTER (status = 'failed') AS failed
        FROM runs LEFT JOIN builds USING (build)
        WHERE {chosen}
        GROUP BY ALL
        ORDER BY device, position""",
    )
