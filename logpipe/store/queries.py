"""The questions that the commands ask."""

from typing import Any

from logpipe.store.database import Database
from logpipe.store.selection import Where, selected

Rows = list[dict[str, Any]]

_ORDERS = {
    "runs": "run",
    "utilization": "run, kind, mean DESC, name",
    "problems": "list_position(['error', 'warning', 'info'], severity), path, line, code, run",
    "findings": "list_position(['error', 'warning', 'info'], severity), run, code, subject",
}


def view(database: Database, name: str, where: Where | None) -> Rows:
    return database.rows(
        f"SELECT * FROM {name} WHERE {selected(database, where)} ORDER BY {_ORDERS[name]}"
    )
