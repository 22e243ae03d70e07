"""`history`: the steps and drifts, as a polars frame."""

from collections.abc import Mapping
from warnings import warn

import polars as pl

from logpipe.analysis.history.search import find_history
from logpipe.defaults import PathLike
from logpipe.reporting.history import KEYS, records
from logpipe.store.database import open_read_only

_NUMBERS = ("before", "after", "change", "low", "high", "layer_before_ms", "layer_delta_ms")


def history(*, db: PathLike | None = None, where: Mapping[str, str] | None = None) -> pl.DataFrame:
    """Find steps and drifts over the builds, with a row for each as in `logpipe history`'s JSON.

    A guessed order of builds, and runs that were left out, are reported as Python warnings.
    """
    with open_read_only(db) as database:
        found = find_history(database, where)
    for warning in found.warnings:
        warn(warning, stacklevel=2)
    schema = {key: pl.Float64() if key in _NUMBERS else pl.String() for key in KEYS}
    return pl.DataFrame(records(found), schema=schema | {"labels": pl.Map(pl.String, pl.String)})
