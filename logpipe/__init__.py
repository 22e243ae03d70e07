"""On-device ML traces into one DuckDB file: SQL, reports and regression verdicts.

The names in `__all__` are the whole public interface. They load on first use, which keeps polars
and DuckDB out of `logpipe --help`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from logpipe.errors import LogpipeError

if TYPE_CHECKING:
    from logpipe.api.check import check
    from logpipe.api.compare import compare
    from logpipe.api.history import history
    from logpipe.api.report import figures, report
    from logpipe.api.tables import frames, matrix, runs, top, utilization
    from logpipe.ingestion.api import ingest
    from logpipe.store.user_sql import query

__all__ = [
    "LogpipeError",
    "check",
    "compare",
    "figures",
    "frames",
    "history",
    "ingest",
    "matrix",
    "query",
    "report",
    "runs",
    "top",
    "utilization",
]

_HOMES = {
    **dict.fromkeys(("frames", "matrix", "runs", "top", "utilization"), "logpipe.api.tables"),
    "check": "logpipe.api.check",
    "compare": "logpipe.api.compare",
    "figures": "logpipe.api.report",
    "history": "logpipe.api.history",
    "ingest": "logpipe.ingestion.api",
    "query": "logpipe.store.user_sql",
    "report": "logpipe.api.report",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'logpipe' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
