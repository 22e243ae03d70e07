"""Layer names, labels and paths that look like code, markup or formulas."""

import csv
import json
import os

import pytest

from tests.support import Lab, trace

pytestmark = pytest.mark.slow

NAMES = [
    "'); DROP VIEW runs; --",
    "=cmd|' /C calc'!A0",
    "@SUM(1)",
    "<b>x</b> | [a](http://example.org) `y`",
    "[bold red]rich[/]",
    "\x1bc\x07\x9b2J\u202e",
    "../../up {0} %s $x$",
]
COMMANDS = [["top", "--per-run"], ["runs"], ["utilization"], ["sql", "FROM layer_time"]]


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("odd"))
    for number, name in enumerate(NAMES):
        file = name.replace("/", "_") if os.name == "posix" else str(number)
        lab.write({file: trace(1, 2, element=name)}).ingest(lab.logs / file, labels={"note": name})
    return lab


def printed(lab, style):
    return [lab.cli(*command, "--format", style).stdout for command in COMMANDS]


def test_sql_and_json_keep_them_exactly(odd):
    for name in NAMES:
        found = json.loads(odd.cli("top", "--where", f"note={name}", "--format", "json").stdout)
        assert [row["layer"] for row in found] == [name]


def test_a_terminal_gets_no_control_character(odd):
    said = odd.cli("runs", "--where", "note=none").stderr + odd.cli("report", "--no-png").stdout
    for text in [*printed(odd, "table"), said]:
        assert all(line.isprintable() for line in text.split("\n"))
    assert "[bold red]rich[/]" in printed(odd, "table")[0]


def test_a_spreadsheet_gets_no_formula(odd):
    cells = [
        c for text in printed(odd, "csv") for row in csv.reader(text.splitlines()) for c in row
    ]
    assert "'@SUM(1)" in cells
    assert not any(cell.startswith(("=", "@", "+", "-")) for cell in cells)


def test_markdown_gets_no_markup(odd):
    for text in printed(odd, "markdown"):
        assert not any(markup in text for markup in ("<b>", "[a](", " `y", "http://"))
        assert len({line.replace("\\|", "").count("|") for line in text.splitlines()}) == 1
