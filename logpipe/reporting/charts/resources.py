"""How busy or full a run's resources were."""

from collections.abc import Iterator

from logpipe import text
from logpipe.rendering import theme
from logpipe.rendering.plot import Plot
from logpipe.reporting.charts.shapes import (
    PERCENT,
    SHORT_NAME,
    bar,
    hover,
    ranking,
    resource_name,
    unit_for,
)
from logpipe.reporting.scope import Row, RunScope, tidy

_KINDS = {
    "element": ("element busy", theme.BLUE),
    "queue": ("queue fill", theme.ORANGE),
    "cpu": ("core load", theme.GREEN),
    "process": ("process load", theme.INDIGO),
    "thread": ("thread load", theme.SKY),
    "arena": ("arena in use", theme.PINK),
    "gna": ("GNA active", theme.RED),
}
_UTTERANCE_BARS = 200


def utilization(run: RunScope) -> Iterator[Plot]:
    if not (run.has("utilization", *_KINDS) or run.has("size", "arena") or run.has("total", "gna")):
        return
    sql = tidy(f"""
        SELECT kind, name, mean, peak, basis, count(*) OVER () AS resources
        FROM utilization
        WHERE {run.this} AND mean IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY kind ORDER BY mean DESC, name) <= {run.top}
        ORDER BY kind, mean DESC, name""")
    found = run.database.rows(sql)
    rows = [row for kind in _KINDS for row in found if row["kind"] == kind]
    if not rows:
        return
    traces = []
    for kind, (word, colour) in _KINDS.items():
        if own := {place: row for place, row in enumerate(rows) if row["kind"] == kind}:
            means = PERCENT.of(row["mean"] for row in own.values())
            tips = list(map(_tip, own.values()))
            traces.append(bar(list(own), means, colour, name=word, hovertext=tips))
    if any(row["peak"] is not None for row in rows):
        peaks = {
            "name": "peak",
            "mode": "markers",
            "x": PERCENT.of(row["peak"] for row in rows),
            "y": list(range(len(rows))),
            "marker": {"symbol": "line-ns-open", "size": 11, "color": theme.INK},
            "hovertext": list(map(_tip, rows)),
            "hoverinfo": "text",
        }
        traces.append(peaks)
    names = [resource_name(row["kind"], row["name"]) for row in rows]
    if len(names) > 12:  # too many rows to give each name a line of its own
        names = [theme.shortened(name, SHORT_NAME - 2) for name in names]
    most = max(1, *(row["peak"] or row["mean"] for row in rows))
    axis = theme.axis("utilization (%)", range=[0, 102 * most])
    figures = {
        "mode": "text",
        "x": [102 * most] * len(rows),
        "y": list(range(len(rows))),
        "text": [f"mean {text.percent(row['mean'])}" for row in rows],
        "textposition": "middle right",
        "textfont": {"color": theme.MUTED, "size": 11},
        "cliponaxis": False,
        "showlegend": False,
        "hoverinfo": "skip",
    }
    note = ""
    if estimated := {row["kind"] for row in rows if "estimate" in (row["basis"] or "")}:
        note += f"Estimated: {', '.join(_KINDS[kind][0] for kind in sorted(estimated))}. "
    if (total := rows[0]["resources"]) > len(rows):
        note += f"The {run.top} highest of each kind: {len(rows)} of {total:,}."
    figure = ranking(names, [*traces, figures], room=64, xaxis=axis)
    yield run.plot("utilization", "Utilization", figure, sql, note)


def gna(run: RunScope) -> Iterator[Plot]:
    if not run.has("total", "gna"):
        return
    sql = tidy(f"""
        SELECT min(utterance) AS utterance, count(*) AS utterances, min(covers) AS covers,
            avg(active_ms) AS active_ms, avg(stall_ms) AS stall_ms, avg(utilization) AS utilization
        FROM (
            SELECT *, ntile({_UTTERANCE_BARS}) OVER (ORDER BY utterance) AS bar
            FROM gna WHERE {run.this} AND utilization IS NOT NULL
        )
        GROUP BY bar ORDER BY bar""")
    if not (rows := run.database.rows(sql)):
        return
    note = f"The counters cover the {rows[0]['covers']}. " if rows[0]["covers"] else ""
    if all(row["active_ms"] is not None for row in rows):
        unit = unit_for("ms", max(row["active_ms"] + row["stall_ms"] for row in rows))
        active, stall = ([row[key] for row in rows] for key in ("active_ms", "stall_ms"))
    else:
        unit = PERCENT
        active = [row["utilization"] for row in rows]
        stall = [1 - share for share in active]
        note += "They are cycles of an unknown clock, so only shares are shown. "
    if rows[0]["utterances"] > 1:
        note += f"A bar is the mean of up to {rows[0]['utterances']:,} utterances."
    traces = [
        {
            "type": "bar",
            "name": name,
            "y": unit.of(values),
            "x": [row["utterance"] for row in rows],
            "marker": {"color": colour},
            "hovertemplate": f"utterance %{{x}}: %{{y:.3~f}} {unit.name}",
        }
        for name, values, colour in (("active", active, theme.BLUE), ("stall", stall, theme.ORANGE))
    ]
    figure = theme.figure(
        traces,
        barmode="stack",
        bargap=0.4 if len(rows) < 30 else 0.1,
        xaxis=theme.axis("utterance", showgrid=False, zeroline=False, **_whole(len(rows))),
        yaxis=theme.axis(f"time in the hardware ({unit.name})"),
    )
    yield run.plot("gna", "GNA active against stall", figure, sql, note)


def _whole(bars: int) -> dict[str, int]:
    return {"dtick": 1} if bars < 12 else {}


def _tip(row: Row) -> str:
    peak = "" if row["peak"] is None else f", peak {text.percent(row['peak'])}"
    mean = f"mean {text.percent(row['mean'])}"
    return hover(f"{row['kind']} {row['name']}", mean + peak, row["basis"])
