"""`logpipe history`."""

from logpipe.cli.options import Db, OutputFormat, PrintFormat, Where, filters
from logpipe.cli.output import emit, emit_rows, say
from logpipe.rendering.tables import Column, as_csv, as_markdown


def history(db: Db = None, where: Where = None, style: OutputFormat = PrintFormat.table) -> None:
    """Say since which build, on which device and in which layer something changed.

    Finds steps and slow drifts in every metric that `compare` judges. A suspect is a change in
    the last builds that too few runs support yet. Exits 0 whatever it finds.

    \b
    Examples:
      logpipe history
      logpipe history --where model=detector --format json
    """
    from logpipe.analysis.history.search import find_history
    from logpipe.reporting import history as text
    from logpipe.store.database import open_read_only

    wanted = filters(where)
    with open_read_only(db) as database:
        found = find_history(database, wanted)
    if style is PrintFormat.json:
        emit_rows(text.records(found), (), style)
    elif style is PrintFormat.csv:
        emit(as_csv(text.records(found), text.KEYS))
    elif found.causes and style is PrintFormat.table:
        emit(text.terminal_table(found))
    elif found.causes:
        emit(as_markdown(text.table_rows(found), [Column("group", "runs of"), *text.COLUMNS]))
    say(text.summary(found))
    for warning in found.warnings:
        say(f"warning: {warning}")
