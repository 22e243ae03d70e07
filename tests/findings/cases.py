"""Made-up runs whose diagnosis is known by construction, and the findings that they get."""

from datetime import datetime
from typing import NamedTuple

from logpipe.model.runs import Run
from logpipe.model.series import Series
from logpipe.store.batch import pack
from logpipe.store.catalogue import StoredRecording, StoredRun
from logpipe.store.database import open_for_writing, open_read_only
from logpipe.store.writer import Writer

TOPICS = {"layers", "utilization", "timeline", "cpu", "latency", "memory", "arena", "gna"}
TOPICS |= {"sweep", "sensors", "fleet", "run", "pipeline"}
ODD = "it's \"{}\" \\ %'); --"  # in the name of every run, so that every query has to quote it
KIB, MIB = 1 << 10, 1 << 20


class Case(NamedTuple):
    """One run or several, and every finding that they must get, as `code: subject`."""

    runs: Run | list[Run]
    expected: tuple[str, ...] = ()
    says: str = ""  # a part of the first one's message


def fires(runs, *expected, says=""):
    return Case(runs, expected, says)


def silent(runs):
    return Case(runs)


def run(*series, source="made-up", status="ok", delegation=None, problem=None, **labels):
    """`series` holds series and lists of them. The label `folder` is taken for the file's."""
    made = Run(source, status=status, labels=labels, delegation=delegation)
    for each in series:
        made.series += each if isinstance(each, list) else [each]
    if problem:
        made.note(problem, "GNA said so.", path="made-up.log")
    return made


def sampled(kind, name, metric, values, times_ms=None, unit="ms", **rest):
    times_ms = times_ms or [100.0 * index for index in range(len(values))]
    values = [float(value) for value in values]
    return Series(kind, name, metric, unit, values=values, times_ms=times_ms, **rest)


def path(ms, metric="latency", name="inference", **rest):
    return Series("path", name, metric, "ms", mean=ms, **rest)


def findings_of(db):
    """Every finding in the file, each seen to be whole and to have a query that gives rows."""
    with open_read_only(db) as database:
        found = database.rows("FROM findings ORDER BY run, code, subject")
        for each in found:
            assert None not in each.values(), each
            assert each["severity"] in ("warning", "info")
            assert each["topic"] in TOPICS
            assert 0 <= each["weight"] <= 1, each
            assert "_logpipe" not in each["query"]
            each["evidence"] = database.rows(each["query"])
            assert each["evidence"], each
    return found


def diagnose(folder, cases):
    """Store all the cases in one file, and give each its findings."""
    runs, recordings, case_of = [], [], {}
    for name, case in cases.items():
        for each in case.runs if isinstance(case.runs, list) else [case.runs]:
            file = f"{each.labels.pop('folder', 'logs')}/{len(runs)} {ODD}"
            each.source += f" {name}"  # which keeps the cases from being each other's peers
            stored = StoredRun(file, each.source, 1, each.labels, {}, datetime(2024, 1, 1))
            recordings.append((StoredRecording(len(runs), file, [], [], {}, 1, {}, [stored]), []))
            case_of[file] = name
            runs.append(each)
    with open_for_writing(folder / "cases.duckdb", create=True) as database:
        Writer(database).write(pack(runs), recordings)
    found = findings_of(folder / "cases.duckdb")
    return {name: [each for each in found if case_of[each["run"]] == name] for name in cases}


def check(case, found):
    assert tuple(f"{each['code']}: {each['subject']}" for each in found) == case.expected
    if case.says:
        assert case.says in found[0]["message"]
