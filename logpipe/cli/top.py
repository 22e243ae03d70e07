"""`logpipe top`."""

from collections.abc import Sequence
from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from logpipe import text
from logpipe.cli.options import Db, Format, Group, OutputFormat, Where, filters
from logpipe.cli.output import emit, emit_rows, say
from logpipe.rendering.tables import Column, Row, as_terminal, plain, wrapped

if TYPE_CHECKING:
    from logpipe.analysis.top import Ranking

_PARTS = {
    "accelerator": "on the accelerator",
    "cpu": "computing on the CPU",
    "fallback": "in operators that fell back",
    "compute": "computing",
    "copy": "copying",
    "layout": "changing layout",
    "conversion": "converting types",
    "outside": "outside any layer",
    "unrecorded": "in rows that the log lacks, or outside any layer",
}
_SMALLEST_PART = 0.01
_NOTES = 3
_TENSOR_COLUMNS = (
    Column("name", "tensor"),
    Column("size_bytes", "size", text.size),
    Column("first_step", "from", plain),
    Column("last_step", "to", plain),
    Column("peak_without_bytes", "peak without it", text.size),
    Column("peak_if_freed_bytes", "if freed early", text.size, optional=True),
)


class By(StrEnum):
    time = "time"
    memory = "memory"


def top(
    k: Annotated[int, typer.Option("-k", min=1, help="How many layers or groups to show.")] = 10,
    by: Annotated[By, typer.Option(help="What to rank by.")] = By.time,
    group: Group = None,
    per_run: Annotated[bool, typer.Option("--per-run", help="Rank each run alone.")] = False,
    db: Db = None,
    where: Where = None,
    style: OutputFormat = Format.table,
) -> None:
    """Show the slowest or largest blocks, layers and elements.

    Runs of one configuration that have the same layers are ranked together, by their medians.

    \b
    Examples:
      logpipe top -k 5 --where build=412
      logpipe top --group block
      logpipe top --by memory --per-run
    """
    from logpipe.analysis import top as analysis
    from logpipe.analysis.layers.details import incomplete_runs, unjoined_models
    from logpipe.analysis.layers.groups import Grouping
    from logpipe.store.database import open_read_only

    with open_read_only(db) as database:
        rankings = analysis.top(
            database, k=k, by=by.value, per_run=per_run, group=group, where=filters(where)
        )
        if style is Format.table:
            rankings = analysis.with_details(database, rankings, by.value)
        notes = unjoined_models(database)[:_NOTES] if by is By.time else []
        if cut := incomplete_runs(database, [run for each in rankings for run in each.runs]):
            notes.append(
                f"Shares may be of an excerpt, because lines are missing from "
                f"{text.listed(cut, 3)}. `logpipe problems` says which."
            )
    if rankings and style is Format.table:
        emit("\n\n".join(_draw(ranking, by, k) for ranking in rankings))
    else:
        rows = analysis.as_rows(rankings)
        titles = {ranking.runs[0]: _title(ranking) for ranking in rankings}
        rows_shown = list(map(_with_type, rows)) if style is Format.markdown else rows
        emit_rows(
            rows_shown,
            _columns(rows_shown, by) if style is Format.markdown else (),
            style,
            heading=lambda row: titles[row["run"]],
            if_empty=f"None of these runs has {by} per layer.",
        )
    found = {row.layer for ranking in rankings for row in ranking.rows}
    grouping = Grouping.parse(group)
    if grouping and rankings and k >= len(group or ()) and (note := grouping.unused_note(found)):
        notes.append(note)
    for note in notes:
        say(note)


def _draw(ranking: "Ranking", by: By, k: int) -> str:
    rows = [_with_type(asdict(row)) for row in ranking.rows]
    lines = [wrapped(_title(ranking)), as_terminal(rows, _columns(rows, by))]
    parts = [part for part in ranking.parts if (part.share or 0) >= _SMALLEST_PART]
    if len(parts) > 1:
        phrases = (
            f"{part.share:.0%} {_PARTS[part.part]}"
            + (f" ({text.listed(part.op_types, 3)})" if part.part == "fallback" else "")
            for part in parts
        )
        lines.append(wrapped(f"Of a pass: {', '.join(phrases)}."))
    if peak := ranking.peak:
        about = (
            f"The peak of {text.size(peak[0].peak_bytes)}, in step {peak[0].step}, leaves "
            f"{text.size(peak[0].spare_bytes)} of the arena spare. It holds "
            + text.counted(len(peak), "tensor")
            + (f", of which these {k} are the largest:" if len(peak) > k else ":")
        )
        lines += [
            wrapped(about),
            as_terminal([each._asdict() for each in peak[:k]], _TENSOR_COLUMNS),
        ]
    return "\n".join(lines)


def _columns(rows: Sequence[Row], by: By) -> list[Column]:
    columns = [Column("rank", "#", str), Column("layer", "layer")]
    if by is By.memory:
        columns += [Column("step", "step", plain), Column("op_type", "type")]
        columns += [Column("bytes", "memory", text.size), Column("share", "share", text.percent)]
        return _in_use(columns, rows)
    if any(row["kind"] == "group" for row in rows):
        columns[1:] = [Column("layer", "group"), Column("layers", "layers", plain)]
    else:
        columns += [Column("kind", "kind")] * any(row["kind"] != "layer" for row in rows)
        columns += [Column("op_type", "type"), Column("output", "output")]
    columns += [
        Column("steady_ms", "per pass", text.milliseconds),
        Column("share", "share", text.percent),
        Column("macs", "MACs", _count),
        Column(
            "gmacs_per_second", "GMAC/s", lambda x: text.MISSING if x is None else text.figure(x)
        ),
    ]
    return _in_use(columns, rows)


def _in_use(columns: Sequence[Column], rows: Sequence[Row]) -> list[Column]:
    return [each for each in columns if any(row[each.key] is not None for row in rows)]


def _with_type(row: dict[str, Any]) -> dict[str, Any]:
    """Add the output's shape and element type as one cell, as in `1x128x384 f32/i8`."""
    shape = "x".join("?" if size is None else str(size) for size in row.get("shape") or ())
    weights = row.get("weight_dtype") or ""
    quantised = weights if weights.startswith(("i", "u")) else None
    types = "/".join(dict.fromkeys(filter(None, (row.get("dtype"), quantised))))
    return row | {"output": f"{shape} {types}".strip() or None}


def _count(value: int | None) -> str:
    for suffix, power in (("G", 9), ("M", 6), ("k", 3)):
        if value and value >= 10**power:
            return f"{text.figure(value / 10**power)} {suffix}"
    return plain(value)


def _title(ranking: "Ranking") -> str:
    what = " ".join(filter(None, (ranking.source, ranking.model)))
    if len(ranking.runs) == 1:
        return f"{ranking.runs[0]} ({what})"
    spread = [
        text.counted(count, noun)
        for count, noun in ((ranking.builds, "build"), (ranking.devices, "device"))
        if count > 1
    ]
    across = f", across {' and '.join(spread)}" if spread else ""
    return f"{what}: median of {len(ranking.runs):,} runs like {ranking.runs[0]}{across}"
