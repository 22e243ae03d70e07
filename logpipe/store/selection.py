"""`--where` filters, as SQL that a user can read and paste."""

from collections.abc import Mapping

from logpipe.errors import LogpipeError
from logpipe.model.labels import BUILT_IN, format_labels, wildcard_regex
from logpipe.store.database import Database
from logpipe.text import listed, sql_literal

Where = Mapping[str, str]
_VALUES_SHOWN = 12
literal = sql_literal


def column(key: str) -> str:
    """What a filter's key means in the view `runs`."""
    return key if key in BUILT_IN else f"labels[{literal(key)}]"


def condition(where: Where | None) -> str:
    """A condition on the view `runs`. `*` is the only wildcard."""
    terms = []
    for key, value in (where or {}).items():
        if "*" in (text := str(value)):
            terms.append(f"regexp_full_match({column(key)}, {literal(wildcard_regex(text))})")
        else:
            terms.append(f"{column(key)} = {literal(text)}")
    return " AND ".join(terms) or "true"


def selected(database: Database, where: Where | None) -> str:
    """A condition on any view's `run`. A filter that matches nothing is an error."""
    if not where:
        return "true"
    if not database.value(f"SELECT count(*) FROM runs WHERE {condition(where)}"):
        raise LogpipeError(
            f"no run matches {format_labels(where)}. {_what_exists(database, where)}"
        )
    return f"run IN (SELECT run FROM runs WHERE {condition(where)})"


def _what_exists(database: Database, where: Where) -> str:
    keys = database.execute("SELECT DISTINCT unnest(map_keys(labels)) FROM runs")
    known = sorted({key for (key,) in keys}.union(BUILT_IN))
    hints = []
    for key in where:
        if key not in known:
            return f"There is no label {key}; the keys are {', '.join(known)}."
        values = database.execute(
            f"SELECT DISTINCT {column(key)} AS v FROM runs WHERE v IS NOT NULL ORDER BY v"
        )
        shown = listed([value for (value,) in values], _VALUES_SHOWN) or "none"
        hints.append(f"Values of {key}: {shown}.")
    return " ".join(hints)
