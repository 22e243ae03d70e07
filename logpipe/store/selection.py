"""`--where` filters, as SQL that a user can read and paste."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from logpipe.errors import LogpipeError
from logpipe.model.labels import BUILT_IN, format_labels, wildcard_regex
from logpipe.store.database import Database
from logpipe.text import listed, sql_literal

Where = Mapping[str, str]
_VALUES_SHOWN = 12


def column(key: str) -> str:
    """Write the column of the view `runs` that a filter's key names."""
    return key if key in BUILT_IN else f"labels[{sql_literal(key)}]"


def condition(where: Where | None) -> str:
    """Write a condition on the view `runs`. `*` is the only wildcard."""
    terms = []
    for key, value in (where or {}).items():
        if "*" in (text := str(value)):
            terms.append(f"regexp_full_match({column(key)}, {sql_literal(wildcard_regex(text))})")
        else:
            terms.append(f"{column(key)} = {sql_literal(text)}")
    return " AND ".join(terms) or "true"


def selected(database: Database, where: Where | None) -> str:
    """Write a condition on any view's `run`. A filter that matches nothing is an error."""
    if not where:
        return "true"
    if not database.value(f"SELECT count(*) FROM runs WHERE {condition(where)}"):
        raise LogpipeError(
            f"no run matches {format_labels(where)}. {_what_exists(database, where)}"
        )
    return f"run IN (SELECT run FROM runs WHERE {condition(where)})"


def among(runs: Iterable[str]) -> str:
    """Write the condition that picks these runs from any view."""
    return f"run IN ({', '.join(map(quoted, runs))})"


def quoted(text: str) -> str:
    """Write an SQL string with no control character, so that it survives a copy from a page."""
    if text.isprintable():
        return sql_literal(text)
    pieces: list[str] = []
    for printable, characters in groupby(text, str.isprintable):
        if printable:
            pieces.append(sql_literal("".join(characters)))
        else:
            pieces += (f"chr({ord(character)})" for character in characters)
    return " || ".join(pieces)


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
