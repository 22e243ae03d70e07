"""What fills a memory arena, step by step."""

from collections.abc import Iterator

from logpipe import text
from logpipe.rendering import theme
from logpipe.rendering.plot import Plot
from logpipe.reporting.charts.shapes import bar, hover, marker_line, unit_for
from logpipe.reporting.scope import Row, Rows, RunScope, tidy

TENSORS = 300


def steps_and_map(run: RunScope) -> Iterator[Plot]:
    """Of the run's dumps, the one with the highest peak."""
    if not run.has("memory", "step"):
        return
    found = run.database.rows(f"""
        SELECT dump, arena, size_bytes, step, layer, bytes,
            max(step) OVER (PARTITION BY dump) AS last_step,
            (SELECT count(*) FROM arenas WHERE {run.this}) AS dumps
        FROM layer_memory JOIN arenas USING (run, dump, arena)
        WHERE {run.this} AND bytes > 0
        ORDER BY bytes DESC, dump, step LIMIT 1""")
    for peak in found:
        which = f"The {peak['arena']} arena"
        if peak["dumps"] > 1:
            which += f", dump {peak['dump']} of {peak['dumps']:,}, which has the highest peak"
        yield _steps(run, peak, which + ".")
        yield from _map(run, peak)


def _steps(run: RunScope, peak: Row, note: str) -> Plot:
    per_bar = peak["last_step"] // run.buckets + 1
    sql = tidy(f"""
        SELECT arg_min(step, rank) AS step, arg_min(layer, rank) AS layer, max(bytes) AS bytes
        FROM layer_memory AS steps
        WHERE {run.this} AND dump = {peak["dump"]}
        GROUP BY steps.step // {per_bar} ORDER BY 1""")
    rows = run.database.rows(sql)
    top = max(peak["bytes"], peak["size_bytes"] or 0)
    unit = unit_for("bytes", top)
    traces = []
    for name, colour, at_peak in (
        ("live tensors", theme.SKY, False),
        (f"peak, {text.size(peak['bytes'])} at step {peak['step']}", theme.ORANGE, True),
    ):
        if own := [row for row in rows if (row["step"] == peak["step"]) == at_peak]:
            tips = [hover(f"step {r['step']}", r["layer"], text.size(r["bytes"])) for r in own]
            bars = {
                "type": "bar",
                "name": name,
                "x": [row["step"] // per_bar * per_bar + (per_bar - 1) / 2 for row in own],
                "y": unit.of(row["bytes"] for row in own),
                "width": per_bar * (0.85 if len(rows) < 80 else 1),
                "marker": {"color": colour, "line": {"width": 0}},
                "hovertext": tips,
                "hoverinfo": "text",
            }
            traces.append(bars)
    if peak["size_bytes"]:  # a released arena prints size 0
        size = {
            "name": f"arena size, {text.size(peak['size_bytes'])}",
            "mode": "lines",
            "x": [-0.5, peak["last_step"] + 0.5],
            "y": unit.of([peak["size_bytes"]] * 2),
            "line": {"color": theme.INK, "width": 1.5, "dash": "dash"},
            "hoverinfo": "name",
        }
        traces.append(size)
    figure = theme.figure(
        traces,
        barmode="overlay",
        showlegend=True,
        xaxis=_step_axis(peak),
        yaxis=theme.axis(f"memory ({unit.name})", range=[0, 1.05 * top / unit.size]),
    )
    if per_bar > 1:
        note += f" A bar is the highest of {per_bar:,} steps."
    return run.plot("arena", "Arena use per step", figure, sql, note)


def _map(run: RunScope, peak: Row) -> Iterator[Plot]:
    sql = tidy(f"""
        SELECT tensor, name, first_step, least(last_step, {peak["last_step"]}) AS last_step,
            size_bytes, {peak["step"]} BETWEEN first_step AND last_step AS at_peak,
            count(*) OVER () AS tensors
        FROM tensors
        WHERE {run.this} AND dump = {peak["dump"]}
            AND size_bytes > 0 AND first_step <= least(last_step, {peak["last_step"]})
            AND last_step IS NOT NULL
        ORDER BY at_peak DESC, size_bytes DESC, tensor LIMIT {TENSORS}""")
    if not (rows := run.database.rows(sql)):
        return
    _stack(rows)
    top = max(row["floor"] + row["size_bytes"] for row in rows)
    unit = unit_for("bytes", top)
    traces = []
    for name, colour, at_peak in (
        ("live at the peak", theme.ORANGE, True),
        ("other", theme.SKY, False),
    ):
        if own := [row for row in rows if row["at_peak"] == at_peak]:
            spans = bar(
                [],
                [row["last_step"] - row["first_step"] + 1 for row in own],
                colour,
                name=name,
                y=unit.of(row["floor"] + row["size_bytes"] / 2 for row in own),
                base=[row["first_step"] - 0.5 for row in own],
                width=unit.of(row["size_bytes"] for row in own),
                marker={"color": colour, "line": {"color": "white", "width": 0.6}},
                hovertext=list(map(_tip, own)),
                text=[_label(row, peak) for row in own],
                textposition="inside",
                insidetextanchor="start",
                textfont={"size": 10, "color": theme.INK},
                constraintext="inside",
            )
            traces.append(spans)
    figure = theme.figure(
        traces,
        barmode="overlay",
        showlegend=True,
        uniformtext={"mode": "hide", "minsize": 10},
        shapes=[marker_line(peak["step"])],
        annotations=[_peak_label(peak)],
        xaxis=_step_axis(peak),
        yaxis=theme.axis(f"size, stacked ({unit.name})", range=[0, 1.1 * top / unit.size]),
    )
    note = (
        "A box is a tensor: as wide as its life, as tall as its size. "
        "Boxes are stacked for the picture, not at their addresses. "
    )
    if rows[0]["tensors"] > len(rows):
        note += f"Those at the peak, then the largest: {len(rows)} of {rows[0]['tensors']:,}."
    yield run.plot("arena-map", "Arena map", figure, sql, note)


def _stack(tensors: Rows) -> None:
    """Give each tensor the lowest `floor` at which it covers none before it."""
    for index, tensor in enumerate(tensors):
        taken = sorted(
            (other["floor"], other["floor"] + other["size_bytes"])
            for other in tensors[:index]
            if other["first_step"] <= tensor["last_step"]
            and tensor["first_step"] <= other["last_step"]
        )
        floor = 0
        for bottom, top in taken:
            if floor + tensor["size_bytes"] <= bottom:
                break
            floor = max(floor, top)
        tensor["floor"] = floor


def _label(tensor: Row, peak: Row) -> str:
    """Only a wide box has room for the tensor's name."""
    wide = 3 * (tensor["last_step"] - tensor["first_step"] + 1) > peak["last_step"] + 1
    name = theme.literal(tensor["name"], 20) if wide and tensor["name"] else ""
    return f"#{tensor['tensor']} {name}".strip()


def _peak_label(peak: Row) -> dict[str, object]:
    return {
        "text": f"peak {text.size(peak['bytes'])}",
        "x": peak["step"],
        "xanchor": "left" if 2 * peak["step"] <= peak["last_step"] else "right",
        "yref": "paper",
        "y": 1,
        "yanchor": "top",
        "showarrow": False,
    }


def _step_axis(peak: Row) -> dict[str, object]:
    whole = {"dtick": 1} if peak["last_step"] < 12 else {}
    steps = [-0.5, peak["last_step"] + 0.5]
    return theme.axis("execution step", range=steps, showgrid=False, zeroline=False, **whole)


def _tip(tensor: Row) -> str:
    life = f"steps {tensor['first_step']} to {tensor['last_step']}"
    size = text.size(tensor["size_bytes"])
    return hover(f"tensor {tensor['tensor']}", tensor["name"], f"{size}, {life}")
