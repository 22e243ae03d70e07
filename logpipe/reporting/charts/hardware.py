"""How busy or full a run's resources were."""

from collections.abc import Iterator
from itertools import groupby, islice

from logpipe import text
from logpipe.analysis.run_details.details import RunDetails
from logpipe.analysis.run_details.hardware import Resource
from logpipe.rendering import labels, theme
from logpipe.rendering.blocks import Plot, Table
from logpipe.reporting.charts.shapes import (
    PERCENT,
    SHORT_NAME,
    bar,
    ranking,
    resource_name,
    unit_for,
)
from logpipe.text import quantity

_MEANINGS = {"element": "busy", "queue": "fill", "arena": "in use", "gna": "active"}
_MOST_MEASURES = 100


def utilization(run: RunDetails) -> Iterator[Plot]:
    by_kind = groupby(run.resources.rows, lambda row: row.kind)
    kinds = {kind: list(islice(rows, run.top)) for kind, rows in by_kind}
    rows = [row for own in kinds.values() for row in own]
    if not kinds.keys() - {"arena", "gna"}:  # these have a plot of their own
        return
    traces = [
        bar(
            map(rows.index, own),
            PERCENT.of(row.mean for row in own),
            theme.colour(index),
            name=theme.literal(f"{kind} {_MEANINGS.get(kind, 'load')}"),
            hovertext=list(map(_tip, own)),
        )
        for index, (kind, own) in enumerate(kinds.items())
    ]
    if any(row.peak is not None for row in rows):
        peaks = {
            "name": "peak",
            "mode": "markers",
            "x": PERCENT.of(row.peak for row in rows),
            "y": list(range(len(rows))),
            "marker": {"symbol": "line-ns-open", "size": 12, "color": theme.RED},
            "hovertext": list(map(_tip, rows)),
            "hoverinfo": "text",
        }
        traces.append(peaks)
    end = 102 * max(1, *(row.peak or row.mean for row in rows))
    means = {
        "mode": "text",
        "x": [end] * len(rows),
        "y": list(range(len(rows))),
        "text": [text.percent(row.mean) for row in rows],
        "textposition": "middle right",
        "textfont": {"size": 11},
        "cliponaxis": False,
        "showlegend": False,
        "hoverinfo": "skip",
    }
    names = labels.distinct([resource_name(row.kind, row.name) for row in rows], SHORT_NAME)
    note = "Bars and figures are means. "
    if estimated := {row.kind for row in rows if "estimate" in (row.basis or "")}:
        note += f"Estimated: {', '.join(sorted(estimated))}. "
    if len(rows) < len(run.resources.rows):
        note += f"The {run.top} highest of each kind: {len(rows)} of {len(run.resources.rows):,}."
    axis = theme.axis("utilization (%)", range=[0, end])
    figure = ranking(names, [*traces, means], room=40, xaxis=axis)
    yield Plot("utilization", "Utilization", figure, note=note, sql=run.resources.sql)


def gna(run: RunDetails) -> Iterator[Plot]:
    if not (rows := run.utterances.rows):
        return
    note = f"The counters cover the {rows[0].covers}. " if rows[0].covers else ""
    active, stall = [row.active_ms for row in rows], [row.stall_ms for row in rows]
    if None in active:
        unit = PERCENT
        active, stall = [row.utilization for row in rows], [1 - row.utilization for row in rows]
        note += "They are cycles of an unknown clock, so only shares are shown. "
    else:
        unit = unit_for("ms", max(filter(None, active + stall), default=0))
    if rows[0].utterances > 1:
        note += f"A bar is the mean of up to {rows[0].utterances:,} utterances."
    traces = [
        {
            "type": "bar",
            "name": name,
            "y": unit.of(values),
            "x": [row.first for row in rows],
            "marker": {"color": colour},
            "hovertemplate": f"utterance %{{x}}: %{{y:.3~f}} {unit.name}",
        }
        for name, values, colour in (("active", active, theme.BLUE), ("stall", stall, theme.ORANGE))
    ]
    whole = {"dtick": 1} if len(rows) < 12 else {}
    figure = theme.figure(
        traces,
        barmode="stack",
        bargap=0.4 if len(rows) < 30 else 0.1,
        xaxis=theme.axis("utterance", showgrid=False, zeroline=False, **whole),
        yaxis=theme.axis(unit.title("time in the hardware")),
    )
    yield Plot("gna", "GNA active against stall", figure, note=note, sql=run.utterances.sql)


def other_measures(run: RunDetails) -> Iterator[Table]:
    rows = run.other_measures.rows[:_MOST_MEASURES]
    if [row.kind for row in rows] in ([], ["memory"]):  # that one figure is in the run's headline
        return
    cells = [
        [
            f"{row.kind} {row.name}",
            row.metric,
            *(quantity(value, row.unit) for value in (row.mean, row.min, row.max)),
        ]
        for row in rows
    ]
    count = len(run.other_measures.rows)
    yield Table(
        "measures",
        "Other measurements",
        ("name", "metric", "mean", "lowest", "highest"),
        cells,
        numbers=(2, 3, 4),
        note=f"The first {len(rows)} of {count:,}." * (count > len(rows)),
        sql=run.other_measures.sql,
    )


def _tip(row: Resource) -> str:
    peak = "" if row.peak is None else f", peak {text.percent(row.peak)}"
    return theme.hover(f"{row.kind} {row.name}", f"mean {text.percent(row.mean)}{peak}", row.basis)
