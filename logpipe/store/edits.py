"""Changes to stored runs: labels, the order of builds, and removal."""

import json
from collections.abc import Mapping, Sequence

from logpipe.store import sample_files
from logpipe.store.catalogue import INCOMPLETE
from logpipe.store.database import Database
from logpipe.store.run_tables import RUN_TABLES
from logpipe.store.selection import Where, selected


def label(
    database: Database, where: Where, labels: Mapping[str, str], unset: Sequence[str] = ()
) -> int:
    """Set and remove labels on the matching runs. Returns how many matched."""
    patch = json.dumps({**dict.fromkeys(unset), **labels})
    with database.transaction():
        return int(
            database.value(
                "UPDATE _logpipe.runs "
                "SET labels = json_merge_patch(labels::JSON, ?)::MAP(VARCHAR, VARCHAR) "
                f"WHERE {selected(database, where)}",
                [patch],
            )
        )


def set_build_order(database: Database, names: Sequence[str]) -> None:
    """Replace the stored list of builds, oldest first."""
    with database.transaction():
        database.execute("DELETE FROM _logpipe.build_order")
        database.execute(
            "INSERT INTO _logpipe.build_order SELECT generate_subscripts(names, 1), unnest(names) "
            "FROM (SELECT ?::JSON::VARCHAR[] AS names)",
            [json.dumps(list(names))],
        )


def forget(database: Database, names: Sequence[str]) -> None:
    """Remove these runs and all that belongs to them."""
    with database.transaction():
        database.execute(
            "CREATE OR REPLACE TEMP TABLE forgotten AS SELECT unnest(?::JSON::VARCHAR[]) AS run",
            [json.dumps(list(names))],
        )
        delete_runs(database, "run IN (SELECT run FROM temp.forgotten)")


def delete_runs(database: Database, condition: str) -> None:
    """Delete the runs that meet a condition on the private table, and recordings left empty."""
    runs = f"SELECT run_id FROM _logpipe.runs WHERE {condition}"
    empty = (
        "recording_id NOT IN "
        "(SELECT recording_id FROM _logpipe.runs UNION SELECT recording_id FROM _logpipe.models)"
    )
    for statement in (
        # If a recording keeps some runs, ingesting it again must bring the others back.
        f"UPDATE _logpipe.recordings SET readers_version = {INCOMPLETE} WHERE recording_id IN "
        f"(SELECT recording_id FROM _logpipe.runs WHERE {condition})",
        "DELETE FROM _logpipe.samples WHERE series_id IN "
        f"(SELECT series_id FROM _logpipe.series WHERE run_id IN ({runs}))",
        f"DELETE FROM _logpipe.series WHERE run_id IN ({runs})",
        *(f"DELETE FROM _logpipe.{table} WHERE run_id IN ({runs})" for table in RUN_TABLES),
        f"DELETE FROM _logpipe.problems WHERE run_id IN ({runs})",
        f"DELETE FROM _logpipe.runs WHERE {condition}",
        f"DELETE FROM _logpipe.problems WHERE recording_id IS NOT NULL AND {empty}",
        f"DELETE FROM _logpipe.recordings WHERE {empty}",
    ):
        database.execute(statement)
    sample_files.unlist_unused(database.connection)
