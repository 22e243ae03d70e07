"""The rows of the tables that hold model files."""

from collections.abc import Sequence
from typing import Any

from logpipe.store.catalogue import StoredRecording
from logpipe.store.database import Database

_TABLES = ("models", "model_layers", "model_tensors")


def replace_models(
    database: Database, recordings: Sequence[StoredRecording]
) -> dict[str, list[dict[str, Any]]]:
    """Delete what an earlier reading of these model files stored, and return the rows to insert.

    The recordings give up their models, which frees the memory.
    """
    if ids := ", ".join(str(each.id) for each in recordings if each.models):
        for table in (*_TABLES, "problems", "recordings"):
            database.execute(f"DELETE FROM _logpipe.{table} WHERE recording_id IN ({ids})")
    rows: dict[str, list[dict[str, Any]]] = {table: [] for table in _TABLES}
    for recording in recordings:
        owner = {"recording_id": recording.id}
        while recording.models:
            model = recording.models.pop()
            shapes = ["x".join(str(size or "?") for size in each) for each in model.input_shapes]
            about = {"name": model.name, "format": model.format, "size_bytes": model.size_bytes}
            rows["models"].append({**owner, **about, "input_shapes": shapes})
            rows["model_layers"] += [owner | layer._asdict() for layer in model.layers]
            rows["model_tensors"] += [owner | tensor._asdict() for tensor in model.tensors]
    return rows
