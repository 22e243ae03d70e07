"""A report as one HTML page."""

from collections import Counter, defaultdict

from logpipe import text
from logpipe.model.labels import format_labels
from logpipe.rendering.page import render as render_template
from logpipe.reporting import wording
from logpipe.reporting.content import TOP_FINDINGS, Content
from logpipe.reporting.scope import Row, Rows

# What the page lists at most. It says so where there is more.
LISTED = {"runs": 10_000, "findings": 100, "problems": 200, "models": 100, "measures": 15}
_SHOWN_APART = ("device", "build", "model")


def html(content: Content) -> str:
    return render_template(
        "report.html",
        package=__package__,
        report=content,
        say=wording,
        format_labels=format_labels,
        top_findings=TOP_FINDINGS,
        listed=LISTED,
        run_table=run_table(content),
        problems=problem_list(content),
    )


def problem_list(content: Content) -> Rows:
    """Every warning and error. A mere note that many files share is listed once, with `alike`."""
    notes = defaultdict(list)
    for row in content.problems.rows:
        if row["severity"] == "info":
            notes[row["code"], row["message"]].append(row)
    return content.damage + [
        rows[0] | {"alike": len({row["path"] for row in rows}) - 1} for rows in notes.values()
    ]


def run_table(content: Content) -> list[list[object]]:
    """Per run: its anchor, then its cells. A number is a pair of its value and its text.

    The page's script makes rows of them as they are asked for. Runs with a section or with
    findings come first, so they are there even if the list is cut.
    """
    anchors = {section.run["run"]: section.anchor for section in content.sections}
    findings = Counter(finding["run"] for finding in content.findings.rows)

    def cells(run: Row) -> list[object]:
        labels = {key: value for key, value in run["labels"].items() if key not in _SHOWN_APART}
        words = [
            run["run"],
            format_labels(labels),
            *(run[key] for key in (*_SHOWN_APART, "source")),
        ]
        memory = f"{text.size(run['memory_bytes'])} {run['memory_kind']}"
        return [
            anchors.get(run["run"]),
            *(text.for_terminal(word or "") for word in words),
            run["status"],
            _number(run["latency_ms"], text.milliseconds(run["latency_ms"])),
            _number(run["memory_bytes"], memory),
            _number(findings[run["run"]] or None, str(findings[run["run"]])),
        ]

    runs = sorted(
        content.runs.rows, key=lambda r: (r["run"] not in anchors, not findings[r["run"]])
    )
    return [cells(run) for run in runs[: LISTED["runs"]]]


def _number(value: float | None, shown: str) -> tuple[float, str] | None:
    return None if value is None else (round(value, 6), shown)
