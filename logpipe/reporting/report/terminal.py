"""A report's first screen, as text."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from logpipe import text
from logpipe.analysis.overview.overview import Overview
from logpipe.analysis.overview.workloads import Workload
from logpipe.rendering.tables import Column, as_terminal, plain, wrapped
from logpipe.reporting import history, wording
from logpipe.reporting.report import first_screen, sections, verdict
from logpipe.reporting.wording import Name

MOST_CHANGES, MOST_FINDINGS, MOST_CONFIGURATIONS = 5, 5, 10
_COLUMNS = (
    Column("model", "model"),
    Column("latency", "latency", plain, optional=True),
    Column("rate", "rate", plain, optional=True),
    Column("memory", "peak memory", plain, optional=True),
)


def summary(overview: Overview, names: Mapping[Workload, Name], db: Path) -> str:
    paragraphs = [
        _verdict(overview, db),
        *_changes(overview, db),
        *_findings(overview, db),
        *_numbers(overview, names),
    ]
    if missing := verdict.what_is_missing(overview):
        damaged = any(problem.severity != "info" for problem in overview.problems.rows)
        way = f" `{wording.command(db, 'problems')}` has the details." * damaged
        paragraphs.append(wrapped(f"Missing or damaged: {', '.join(missing)}.{way}"))
    return "\n\n".join(paragraphs)


def _verdict(overview: Overview, db: Path) -> str:
    headline = verdict.verdict(overview, db)
    if not overview.check:
        return wrapped(f"{headline.title}.")
    lines = [wrapped(f"{headline.tag}  {headline.title}.")]
    if headline.stats:
        change, *places = headline.stats
        where = (f"{e.label} {e.value}" + f" ({e.note})" * bool(e.note) for e in places)
        words = ", ".join([f"{change.label} {change.value}", *where])
        lines.append(wrapped(f"  {words}.", "  "))
    lines += (wrapped(f"  {line}", "  ") for line in (*headline.lines, headline.note))
    return "\n".join(lines)


def _changes(overview: Overview, db: Path) -> Iterator[str]:
    standing = [cause for cause in overview.history.causes if cause.lead.standing]
    lines = [
        wrapped(f"{c.lead.kind}: {history.sentence(c)}", "  ") for c in standing[:MOST_CHANGES]
    ]
    if more := len(standing) - len(lines):
        command = wording.command(db, "history", where=overview.where.items())
        lines.append(text.for_terminal(f"... and {more:,} more: {command}"))
    if lines:
        yield "\n".join(lines)


def _findings(overview: Overview, db: Path) -> Iterator[str]:
    for diagnosis in overview.diagnoses[:MOST_FINDINGS]:
        message = wrapped(f"{diagnosis.finding.severity}: {diagnosis.finding.message}", "  ")
        yield message + "\n" + wrapped(f"  in {first_screen.where_found(diagnosis)}", "  ")
    if (more := len(overview.diagnoses) - MOST_FINDINGS) > 0:
        command = wording.command(db, "sql", "SELECT run, message FROM findings")
        yield text.for_terminal(f"... and {more:,} more: {command}")
    elif not overview.diagnoses:
        yield "No findings in the newest runs." if overview.findings.rows else "No findings."


def _numbers(overview: Overview, names: Mapping[Workload, Name]) -> Iterator[str]:
    rows = []
    for workload in overview.workloads:
        cells = {
            column: sections.figure(workload, key)
            for column, key in workload.metrics.items()
            if workload.by_device(key)
        }
        shown = {column: f"{cell.text} {cell.note}".strip() for column, cell in cells.items()}
        if cells:
            rows.append(
                {each.key: None for each in _COLUMNS} | shown | {"model": str(names[workload])}
            )
    if rows:
        more = len(rows) - MOST_CONFIGURATIONS
        table = as_terminal(rows[:MOST_CONFIGURATIONS], _COLUMNS)
        yield table + f"\n... and {more:,} more." * (more > 0)
