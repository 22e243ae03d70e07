"""The changes of a history in words: a row per cause, for the terminal, Markdown and the page."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from logpipe.analysis.history.result import Cause, Change, History
from logpipe.analysis.titles import distinguishing, group_title, metric_title
from logpipe.model.metrics import metric_named
from logpipe.rendering.tables import Column, as_terminal, wrapped
from logpipe.reporting import percentages
from logpipe.text import counted, listed, quantity, signed_ms

_OFFSET = 1.5  # a layer that moved this many times as far as the whole was offset by the rest

KEYS = [field.name for field in fields(Change)]
COLUMNS = (
    Column("kind", "kind"),
    Column("when", "build"),
    Column("devices", "device", optional=True),
    Column("metric", "metric"),
    Column("change", "change [95%]", str),
    Column("layer", "layer", optional=True),
    Column("notes", "note", optional=True),
)


def records(history: History) -> list[dict[str, Any]]:
    """List every change with all its fields, unrounded."""
    return [{key: getattr(change, key) for key in KEYS} for change in history.changes]


def table_rows(history: History) -> list[dict[str, Any]]:
    """Describe each cause under the keys of `COLUMNS`, with its configuration as `group`."""
    labels = [set(trend.labels.items()) for trend in history.trends]
    shared = set.intersection(*labels) if labels else set()
    return [
        {
            "group": group_title(lead.source, distinguishing(lead.labels, shared)),
            "kind": lead.kind,
            "when": _when(lead),
            "devices": listed(cause.devices, 3) or None,
            "metric": _metric(lead, history),
            "change": percentages.with_interval(lead.metric, lead.change, lead.low, lead.high),
            "layer": _layer(lead),
            "notes": "; ".join(_notes(cause)) or None,
        }
        for cause in history.causes
        for lead in [cause.lead]
    ]


def terminal_table(history: History) -> str:
    """Lay the table out with its notes underneath, where they leave room for the figures."""
    rows = table_rows(history)
    notes = dict.fromkeys(row["notes"] for row in rows if row["notes"])
    marks = {note: f"[{number}]" for number, note in enumerate(notes, 1)}
    marked = [row | {"notes": marks.get(row["notes"])} for row in rows]
    table = as_terminal(marked, COLUMNS, lambda row: row["group"])
    return "\n".join([table, *(wrapped(f"{mark} {note}", "  ") for note, mark in marks.items())])


def sentence(cause: Cause) -> str:
    """Say in one line what changed, when and where."""
    lead = cause.lead
    what = lead.labels.get("model") or lead.source
    on = f" on {listed(cause.devices, 3)}" if cause.devices else ""
    when = {
        "step": "since",
        "drift": "drifting over builds",
        "suspect": "too new to call a step, since",
    }
    levels = f"{quantity(lead.before, lead.unit)} to {quantity(lead.after, lead.unit)}"
    change = percentages.signed(lead.metric, lead.change)
    parts = [
        f"{what}{on}: {metric_title(lead.metric, lead.name)} {change} ({levels})",
        f"{when[lead.kind]} {'' if lead.kind == 'drift' else 'build '}{_when(lead)}",
        *([f"in {_layer(lead)}"] if lead.layer else []),
    ]
    return "; ".join([", ".join(parts), *_notes(cause)])


def summary(history: History) -> str:
    """Say how much was searched, and how much of it stands."""
    if len(history.builds) < 2:
        return (
            f"A history needs two builds or more, not {len(history.builds)}. "
            "Label runs with `logpipe ingest --layout '{build}'` or `--label build=NAME`."
        )
    builds = f"{len(history.builds):,} builds, {history.builds[0]} to {history.builds[-1]}"
    if not history.causes:
        return f"No step or drift in {builds}."
    worse = counted(history.standing_regressions, "standing regression")
    return f"{counted(len(history.causes), 'change')} in {builds}; {worse}."


def _when(change: Change) -> str:
    return f"{change.previous_build} to {change.build}" if change.kind == "drift" else change.build


def _metric(change: Change, history: History) -> str:
    """Name the path or sink too, where the configuration has several."""
    own = (change.source, change.labels, change.metric)
    several = sum((each.source, each.labels, each.metric) == own for each in history.trends) > 1
    return metric_title(change.metric, change.name, with_name=several)


def _layer(change: Change) -> str | None:
    if change.layer_delta_ms is None:
        return None
    return f"{change.layer} {signed_ms(change.layer_delta_ms)}"


def _notes(cause: Cause) -> Iterator[str]:
    lead = cause.lead
    if lead.undone_by:
        yield f"undone by {lead.undone_by}"
    elif lead.undoes:
        yield f"undoes {lead.undoes}"
    elif lead.change < 0:
        yield "faster" if lead.unit in ("ms", "1/s") else "better"
    total = lead.after - lead.before
    if lead.layer_delta_ms and abs(lead.layer_delta_ms) > _OFFSET * abs(total):
        yield f"other time {signed_ms(total - lead.layer_delta_ms)}"
    if lead.note:
        yield lead.note
    others = [
        metric_named(each.metric).title for each in cause.changes if each.metric != lead.metric
    ]
    if others:
        yield f"also {listed(list(dict.fromkeys(others)), 2)}"
