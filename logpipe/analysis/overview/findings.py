"""The findings that still hold, each told once, and the problems in the logs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from logpipe.analysis.configurations import MeasuredRun


class Finding(NamedTuple):
    run: str
    severity: str
    code: str
    subject: str | None
    message: str
    topic: str
    query: str


FINDINGS = """
    SELECT run, severity, code, subject, message, topic, query
    FROM findings
    WHERE $runs
    ORDER BY severity = 'warning' DESC, weight DESC, run, code, subject"""


class ProblemRow(NamedTuple):
    run: str | None
    path: str
    line: int | None
    severity: str
    code: str
    times: int
    message: str


PROBLEMS = """
    SELECT run, path, line, severity, code, count, message
    FROM problems
    WHERE $runs OR run IS NULL AND path IN (SELECT path FROM runs WHERE $runs)
    ORDER BY list_position(['error', 'warning', 'info'], severity), path, line, code, run"""


class Diagnosis(NamedTuple):
    """One finding that speaks for its like in other runs of the same model."""

    finding: Finding
    runs: int


def diagnoses(findings: Sequence[Finding], current: Sequence[MeasuredRun]) -> list[Diagnosis]:
    """Merge the findings of the current runs; those of older builds may have been mended.

    They keep their order, but each model's first comes before any model's second, which is often
    the same fault seen from another side.
    """
    runs = {run.name: run for run in current}
    alike = defaultdict(list)
    for finding in findings:
        if run := runs.get(finding.run):
            key = finding.severity, finding.code, finding.subject
            alike[*key, run.source, run.labels.get("model")].append(finding)
    told: Counter[tuple[object, ...]] = Counter()
    ranked = []
    for (severity, _, _, *model), each in alike.items():
        told[severity, *model] += 1
        diagnosis = Diagnosis(each[0], len({finding.run for finding in each}))
        ranked.append(((severity != "warning", told[severity, *model]), diagnosis))
    return [diagnosis for _, diagnosis in sorted(ranked, key=lambda each: each[0])]
