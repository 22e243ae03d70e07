"""The questions that the commands ask."""

from typing import Any, Literal

from logpipe.store.database import Database
from logpipe.store.selection import Where, selected

Rows = list[dict[str, Any]]

_ORDERS = {
    "runs": "run",
    "utilization": "run, kind, mean DESC, name",
    "problems": "list_position(['error', 'warning', 'info'], severity), path, line, code, run",
    "findings": "list_position(['error', 'warning', 'info'], severity), run, code, subject",
}
# Per ranking: its view, the figure, a layer's place, and the columns that say which layer it is.
_RANKINGS = {
    "time": ("layer_time", "mean_ms", "position", "layer, kind, op_type"),
    "memory": ("top_memory(1e18)", "bytes", "step", "layer, op_type"),
}


def view(database: Database, name: str, where: Where | None) -> Rows:
    return database.rows(
        f"SELECT * FROM {name} WHERE {selected(database, where)} ORDER BY {_ORDERS[name]}"
    )


def top_sql(by: Literal["time", "memory"], k: int, runs: str, *, per_run: bool = False) -> str:
    """Top-K layers of the runs that meet the condition `runs`.

    Runs with the same source, model and layers are ranked together, by their medians. `run` is
    the first of each such group and `runs` its size.
    """
    ranking, figure, place, identity = _RANKINGS[by]
    together = "run" if per_run else "source, model, layers"
    return f"""
WITH layers AS MATERIALIZED (
    -- Parallel branches can swap places from run to run, so a place only orders equal names.
    SELECT *, row_number() OVER (PARTITION BY run, layer ORDER BY {place}) AS nth
    FROM {ranking} WHERE {runs}
),
groups AS (
    SELECT run, source, model, min(run) OVER alike AS first, count(*) OVER alike AS runs
    FROM (SELECT run, sum(hash({identity}, nth)) AS layers FROM layers GROUP BY run)
    JOIN runs USING (run)
    WINDOW alike AS (PARTITION BY {together})
),
medians AS (
    SELECT first AS run, runs, source, model, min({place}) AS {place}, {identity},
        median({figure}) AS {figure}, median(share) AS share, median(rank) AS usual_rank
    FROM layers JOIN groups USING (run)
    GROUP BY first, runs, source, model, {identity}, nth
)
SELECT run, runs, source, model,
    row_number() OVER (
        PARTITION BY run
        ORDER BY CASE WHEN runs > 1 THEN {figure} END DESC, usual_rank, {place}, {identity}
    ) AS rank,
    {place}, {identity}, {figure}, share
FROM medians
QUALIFY rank <= {int(k)}
ORDER BY source, model, run, rank""".strip()
