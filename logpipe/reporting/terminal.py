"""A report's first screen, as text."""

from logpipe.rendering.tables import Column, as_terminal, wrapped
from logpipe.reporting import wording
from logpipe.reporting.content import TOP_FINDINGS, Content
from logpipe.reporting.scope import Row, Rows

MODELS = 10
_COLUMNS = (
    Column("model", "model"),
    Column("runs", "runs", "{:,}".format),
    Column("latency", "latency or rate", str),
    Column("memory", "peak memory", str),
    Column("memory_kind", "kind", optional=True),
)


def summary(content: Content) -> str:
    only = f" (only {content.filter})" if content.filter else ""
    blocks = [wrapped(f"{wording.what_was_read(content)}{only}.")]
    for finding in content.diagnoses[:TOP_FINDINGS]:
        message = wrapped(f"{finding['severity']}: {finding['message']}", "  ")
        blocks.append(message + "\n" + wrapped(f"  in {wording.where_found(finding)}", "  "))
    if (more := len(content.diagnoses) - TOP_FINDINGS) > 0:
        blocks.append(f"... and {more:,} more: logpipe sql 'SELECT run, message FROM findings'")
    elif not content.diagnoses:
        blocks.append("No findings.")

    if models := content.models.rows:
        rows = [_cells(row, models) for row in models[:MODELS]]
        rest = f"\n... and {len(models) - MODELS:,} more." if len(models) > MODELS else ""
        blocks.append(as_terminal(rows, _COLUMNS) + rest)
    if missing := wording.what_is_missing(content):
        way = " `logpipe problems` has the details." if content.damage else ""
        blocks.append(wrapped(f"Missing or damaged: {', '.join(missing)}.{way}"))
    return "\n\n".join(blocks)


def _cells(model: Row, models: Rows) -> Row:
    """80 columns have room for the source only where the name needs it."""
    name = model["model"]
    if name is None or sum(other["model"] == name for other in models) > 1:
        name = f"{name or ''} ({model['source']})".strip()
    rate = wording.rate_range(model)
    speed = rate if rate and model["low_ms"] is None else wording.latency_range(model)
    return model | {"model": name, "latency": speed, "memory": wording.memory_range(model)}
