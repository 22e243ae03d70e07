"""Names and numbers as the report's page, plots and terminal summary all write them."""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from logpipe.analysis.overview.workloads import Workload
from logpipe.defaults import DATABASE
from logpipe.model.labels import format_labels
from logpipe.rendering import labels
from logpipe.text import quantity

_COMMAND = re.compile(r"\blogpipe (builds|check|compare|frames|history|matrix|problems|runs|top)\b")


def spread(values: Sequence[float], unit: str) -> str:
    """Write a range, as in `12.0 to 14.5 ms`."""
    start, end = (quantity(pick(values, default=None), unit) for pick in (min, max))
    if start == end:
        return end
    number, _, shown_unit = start.replace("/s", " /s").partition(" ")
    return f"{number if end.replace('/s', ' /s').endswith(f' {shown_unit}') else start} to {end}"


@dataclass(frozen=True)
class Name:
    """What a configuration is called."""

    model: str
    setup: str  # what tells it from the model's other configurations
    file: str  # the start of its files' names, which other runs and builds do not change

    def __str__(self) -> str:
        return f"{self.model} ({self.setup})" if self.setup else self.model


def name_workloads(workloads: Sequence[Workload]) -> dict[Workload, Name]:
    siblings = defaultdict(list)
    for workload in workloads:
        siblings[workload.labels.get("model", workload.source)].append(workload)
    files = {workload: labels.slug(_words(workload)) for workload in workloads}
    uses = Counter(files.values())
    names = {}
    for model, group in siblings.items():
        shared = set.intersection(*(set(each.labels.items()) for each in group))
        several_sources = len({each.source for each in group}) > 1
        for each in group:
            own = format_labels(dict(each.labels.items() - shared))
            setup = f"{each.source * several_sources} {own}".strip()
            unique = f"-{labels.digest(each.runs[0].configuration)}" * (uses[files[each]] > 1)
            names[each] = Name(model, setup, files[each] + unique)
    return names


def run_link(run: str, block: str = "") -> str:
    return f"#{block}{'&' * bool(block)}run={quote(run)}"


def filter_link(**where: str | None) -> str:
    """Link to the run table, filtered."""
    terms = (shlex.quote(f"{key}={value}") for key, value in where.items() if value is not None)
    return f"#runs&where={quote(' '.join(terms))}"


def command(db: Path, *words: str, where: Iterable[tuple[str, str]] = ()) -> str:
    """Write a command on this database, to be run in the folder where the report was made."""
    filters = (word for key, value in where for word in ("--where", f"{key}={value}"))
    return shlex.join(["logpipe", *words, *filters, "--db", _from_here(db)])


def naming_db(message: str, db: Path) -> str:
    """Add `--db` to the commands in a message, unless they would find the database without it."""
    if (path := _from_here(db)) == DATABASE:
        return message
    return _COMMAND.sub(lambda found: f"{found[0]} --db {shlex.quote(path)}", message)


def _from_here(db: Path) -> str:
    return str(db).removeprefix(os.getcwd() + os.sep)


def _words(workload: Workload) -> list[str]:
    words = [workload.labels.get("model", ""), workload.source]
    for key, value in sorted(workload.labels.items()):
        if value != "false":
            words.append(key if value == "true" else key + value if value.isdigit() else value)
    return list(dict.fromkeys(filter(None, words)))
