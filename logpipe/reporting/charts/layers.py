"""Where a run's time and memory go, by layer."""

from collections import Counter
from collections.abc import Iterator

from logpipe import text
from logpipe.rendering import theme
from logpipe.rendering.plot import Plot
from logpipe.reporting.charts.shapes import PERCENT, bar, hover, ranking, unit_for
from logpipe.reporting.scope import Row, Rows, RunScope, tidy

_KINDS = {
    "layer": ("layer", theme.BLUE),
    "element": ("element", theme.BLUE),
    "delegate": ("delegate partition", theme.GREEN),
    "shared": ("no single layer", theme.GREY),
}
_PHASES = ("forward", "gradient", "derivative", "update")  # each keeps its colour in every run
_ROOM = 92  # for "12.3 ms · 45.6%"


def by_time(run: RunScope) -> Iterator[Plot]:
    if not run.has("time", *_KINDS):
        return
    sql = tidy(f"""
        SELECT rank, position, layer, kind, op_type, mean_ms, share, count(*) OVER () AS layers
        FROM layer_time
        WHERE {run.this} AND share IS NOT NULL
        ORDER BY rank LIMIT {run.top}""")
    if not (rows := run.database.rows(sql)):
        return
    kinds = {row["kind"] for row in rows}
    traces = []
    for kind, (word, colour) in _KINDS.items():
        if places := [place for place, row in enumerate(rows) if row["kind"] == kind]:
            named = {"name": word} if kinds - {"layer", "element"} else {}
            traces.append(_share_bars(rows, places, "layer", colour) | named)
    noun = "element" if kinds == {"element"} else "layer"
    axis = theme.axis(f"share of all {noun} time (%)")
    note = f"Times are per {'buffer' if noun == 'element' else 'pass'}. "
    figure = ranking(_names(rows), traces, room=_ROOM, xaxis=axis)
    yield run.plot("time", f"Slowest {noun}s", figure, sql, note + _rest(rows, "layers"))


def by_operator(run: RunScope) -> Iterator[Plot]:
    if not run.has("time", "layer", "delegate"):
        return
    sql = tidy(f"""
        SELECT op_type, mean_ms, share, count(*) OVER () AS types
        FROM op_time
        WHERE {run.this} AND share IS NOT NULL
        ORDER BY share DESC, op_type LIMIT {run.top}""")
    if len(rows := run.database.rows(sql)) < 2:
        return
    bars = _share_bars(rows, list(range(len(rows))), "op_type", theme.BLUE)
    axis = theme.axis("share of all layer time (%)")
    figure = ranking([row["op_type"] for row in rows], [bars], room=_ROOM, xaxis=axis)
    note = "All layers of a type together, per pass. " + _rest(rows, "types")
    yield run.plot("operators", "Time by operator type", figure, sql, note)


def by_phase(run: RunScope) -> Iterator[Plot]:
    if not run.has("time", "layer", "shared"):
        return
    sql = tidy(f"""
        SELECT rank, l.position, layer, phase, coalesce(per_pass, mean) AS mean_ms
        FROM layer_time AS l
        JOIN measures AS m ON m.run = l.run AND m.kind = l.kind AND m.name = l.layer
            AND m.position IS NOT DISTINCT FROM l.position
        WHERE l.{run.this} AND metric = 'time' AND rank <= {run.top}
            AND coalesce(per_pass, mean) IS NOT NULL
        ORDER BY rank, phase""")
    rows = run.database.rows(sql)
    found = {row["phase"] or "no phase" for row in rows}
    if len(found) < 2:
        return
    layers = list({row["rank"]: row for row in rows}.values())
    places = {row["rank"]: place for place, row in enumerate(layers)}
    unit = unit_for("ms", max(row["mean_ms"] for row in rows))
    traces = []
    for index, phase in enumerate([*_PHASES, *sorted(found.difference(_PHASES))]):
        if not (own := [row for row in rows if (row["phase"] or "no phase") == phase]):
            continue
        tips = [hover(row["layer"], f"{phase}: {text.milliseconds(row['mean_ms'])}") for row in own]
        times = unit.of(row["mean_ms"] for row in own)
        bars = bar([places[row["rank"]] for row in own], times, theme.colour(index), hovertext=tips)
        traces.append(bars | {"name": theme.literal(phase, 30)})
    axis = theme.axis(f"time per pass ({unit.name})")
    figure = ranking(_names(layers), traces, xaxis=axis, barmode="stack")
    yield run.plot("phases", "Time by layer and phase", figure, sql, "The slowest layers.")


def by_memory(run: RunScope) -> Iterator[Plot]:
    if not run.has("memory", "step", "layer", "shared"):
        return
    sql = tidy(f"""
        SELECT rank, dump, step AS position, layer, op_type, bytes, share
        FROM top_memory({run.top})
        WHERE {run.this} AND bytes > 0
        ORDER BY rank""")
    if not (rows := run.database.rows(sql)):
        return
    unit = unit_for("bytes", rows[0]["bytes"])
    bars = bar(
        range(len(rows)),
        unit.of(row["bytes"] for row in rows),
        theme.GREEN,
        text=[_with_share(text.size(row["bytes"]), row) for row in rows],
        hovertext=[hover(row["layer"], row["op_type"], text.size(row["bytes"])) for row in rows],
    )
    if rows[0]["dump"] is None:
        what, note = "growth", "Growth of resident memory while the layer ran, and its share."
    else:
        what, note = "live tensors", "Bytes live at the layer's step, and their share of the arena."
    axis = theme.axis(f"{what} ({unit.name})")
    figure = ranking(_names(rows), [bars], room=_ROOM + 8, xaxis=axis)
    yield run.plot("layer-memory", "Largest layers by memory", figure, sql, note)


def _share_bars(rows: Rows, places: list[int], key: str, colour: str) -> theme.Trace:
    own = [rows[place] for place in places]
    values = [_with_share(text.milliseconds(row["mean_ms"]), row) for row in own]
    tips = [
        hover(*dict.fromkeys((row[key], row["op_type"])), value)
        for row, value in zip(own, values, strict=True)
    ]
    return bar(places, PERCENT.of(row["share"] for row in own), colour, text=values, hovertext=tips)


def _with_share(amount: str, row: Row) -> str:
    return amount if row["share"] is None else f"{amount} · {text.percent(row['share'])}"


def _names(rows: Rows) -> list[str]:
    """Equal names get their place in the graph."""
    uses = Counter(row["layer"] for row in rows)
    return [
        f"{row['layer']} #{row['position']}"
        if uses[row["layer"]] > 1 and row["position"] is not None
        else row["layer"]
        for row in rows
    ]


def _rest(rows: Rows, count: str) -> str:
    if rows[0][count] == len(rows):
        return ""
    share = text.percent(sum(row["share"] for row in rows))
    return f"These {len(rows)} of {rows[0][count]:,} take {share}."
