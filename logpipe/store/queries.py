"""The questions that the commands ask, and SQL of the user's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import duckdb

from logpipe.defaults import PathLike
from logpipe.errors import LogpipeError
from logpipe.store.database import Database, open_read_only
from logpipe.store.selection import Where, selected

if TYPE_CHECKING:
    import polars as pl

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
_READ_ONLY = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)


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


@contextmanager
def _user_query(sql: str, db: PathLike | None) -> Iterator[duckdb.DuckDBPyRelation]:
    """One read-only statement. What DuckDB says against it becomes our error."""
    with open_read_only(db, user_names_first=True) as database:
        try:
            statements = database.connection.extract_statements(sql)
            if len(statements) != 1 or statements[0].type not in _READ_ONLY:
                raise LogpipeError(
                    "give one statement that only reads, such as SELECT or DESCRIBE. "
                    f"For anything else, open {database.path} in the duckdb shell."
                )
            yield database.connection.sql(sql)
        except duckdb.Error as error:
            raise LogpipeError(f"{error}\n`logpipe sql 'SHOW TABLES'` lists the views.") from error


def user_rows(sql: str, db: PathLike | None) -> Rows:
    with _user_query(sql, db) as relation:
        names: list[str] = []
        for name in relation.columns:  # a join can repeat a name, and neither column may be lost
            while name in names:
                name += "_"
            names.append(name)
        return [dict(zip(names, row, strict=True)) for row in relation.fetchall()]


def query(sql: str, *, db: PathLike | None = None) -> "pl.DataFrame":
    """Run one read-only SQL statement on the database, and return its rows as a polars frame."""
    import polars as pl  # here, so that the commands that only print rows start without it

    with _user_query(sql, db) as relation:
        return pl.DataFrame(relation)
