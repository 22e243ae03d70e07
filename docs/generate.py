"""Rewrites the parts of the manual that come from the code. `make docs` runs it."""

import re
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from typer.testing import CliRunner

import logpipe
from docs.examples import EXAMPLE, ROOT, with_output
from logpipe.cli import app
from logpipe.formats import limits
from logpipe.model.problems import Code
from logpipe.store.database import open_for_writing

DOCS = Path(__file__).parent
_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [list(header), ["---"] * len(list(header)), *rows]
    cells = ([str(cell).replace("|", "\\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def views() -> str:
    with (
        tempfile.TemporaryDirectory() as folder,
        open_for_writing(f"{folder}/new", create=True) as database,
    ):
        public = "WHERE schema_name = 'main' AND NOT internal"
        parts = []
        for view, comment in database.execute(
            f"SELECT view_name, comment FROM duckdb_views() {public} ORDER BY 1"
        ):
            columns = database.execute(
                f"SELECT '`' || column_name || '`', data_type, comment FROM duckdb_columns() "
                f"{public} AND table_name = '{view}' ORDER BY column_index"
            )
            parts.append(f"## {view}\n\n{comment}\n\n{table(['Column', 'Type', ''], columns)}")
        macros = database.execute(
            "SELECT '`' || function_name || '(' || array_to_string(parameters, ', ') || ')`', "
            f"comment FROM duckdb_functions() {public} ORDER BY 1"
        )
    return "\n".join([*parts, f"## Macros\n\n{table(['Macro', 'Gives'], macros)}"])


def commands() -> str:
    parts = []
    for command in app.registered_commands:
        name = getattr(command.callback, "__name__", "")
        text = (
            CliRunner().invoke(app, [name, "--help"], prog_name="logpipe", terminal_width=78).output
        )
        parts.append(f"## {name}\n\n```text\n{text}```\n")
    return "\n".join(parts)


def problem_codes() -> str:
    rows = ([f"`{code}`", code.severity, code.meaning, code.remedy] for code in Code)
    return table(["Code", "Severity", "Meaning", "Remedy"], rows)


def input_limits() -> str:
    stated = (each for each in vars(limits).values() if isinstance(each, limits.Limit))
    return table(["At most", ""], ([f"{limit.most:,}", limit.what] for limit in stated))


def fresh(page: Path) -> str:
    """The page, with its generated blocks as they should be."""
    makers = {each.__name__: each for each in (views, commands, problem_codes, input_limits)}
    return _BLOCK.sub(lambda b: b[1] + makers[b[2]]() + b[3], page.read_text("utf-8"))


def main(pages: Iterable[Path]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        samples = Path(folder, "logpipe.duckdb")
        logpipe.ingest(ROOT / "sample_data", layout="{device}/{build}", db=samples)
        for path in pages:
            text = fresh(path)
            if EXAMPLE.search(text):
                text = with_output(text, Path(tempfile.mkdtemp(dir=folder)), samples)
            path.write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    main(map(Path, sys.argv[1:]) if sys.argv[1:] else [ROOT / "README.md", *DOCS.rglob("*.md")])
