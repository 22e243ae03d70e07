"""The views that commands print as they are, each in its own order."""

from logpipe.store.database import Database, Rows
from logpipe.store.selection import Where, selected

_ORDERS = {
    "runs": "run",
    "utilization": "run, kind, mean DESC, name",
    "problems": "list_position(['error', 'warning', 'info'], severity), path, line, code, run",
}


def view_sql(database: Database, name: str, where: Where | None) -> str:
    return f"SELECT * FROM {name} WHERE {selected(database, where)} ORDER BY {_ORDERS[name]}"


def view(database: Database, name: str, where: Where | None) -> Rows:
    return database.rows(view_sql(database, name, where))
