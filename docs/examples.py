"""Runs the manual's examples. `make docs` writes their output into the pages; a test compares it.

A `console` block holds commands with their output. A `python` or `sql` block is followed by a
`text` block with its output. A page that does not ingest anything starts with the sample data in
`logpipe.duckdb`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(
    r"^```console\n(?P<commands>.*?)^```"
    r"|^(?P<block>```(?P<language>python|sql)\n(?P<code>(?:(?!```).)*)^```\n\n```text\n).*?^```",
    re.DOTALL | re.MULTILINE,
)


def with_output(page: str, home: Path, sample_database: Path) -> str:
    """Run a page's examples in the empty folder `home`, and return it with their output."""
    for folder in ("sample_data", "sample_models", "tests/pipelines/recordings"):
        shutil.copytree(ROOT / folder, home / folder)
    if not re.search(r"^\$ logpipe ingest(?!.* --db)|logpipe\.ingest\(", page, re.MULTILINE):
        shutil.copyfile(sample_database, home / "logpipe.duckdb")

    def run(*arguments: str, standard_input: str = "") -> str:
        printed = subprocess.run(
            [sys.executable, *arguments],
            cwd=home,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "COLUMNS": "80"},
            input=standard_input,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
        ).stdout.rstrip()
        return printed + "\n" * bool(printed)

    def filled(example: re.Match[str]) -> str:
        if example["language"] == "sql":
            output = run("-m", "logpipe", "sql", "-", standard_input=example["code"])
            return f"{example['block']}{output}```"
        if example["language"] == "python":
            return f"{example['block']}{run('-c', example['code'])}```"
        commands = re.findall(r"^\$ (logpipe .*)", example["commands"], re.MULTILINE)
        steps = (f"$ {each}\n{run('-m', *shlex.split(each))}" for each in commands)
        return f"```console\n{''.join(steps)}```"

    return EXAMPLE.sub(filled, page)
