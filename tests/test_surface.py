"""All that programs may rely on. A line of `surface.txt` can be added, and never taken away."""

import dataclasses
import inspect
import json
import os
import re
import typing

import typer.main

import logpipe
from logpipe.cli import app
from logpipe.model.problems import Code
from logpipe.store import schema
from tests.support import ROOT, SAMPLES


def fields(result_type):
    properties = {n: None for n, each in vars(result_type).items() if isinstance(each, property)}
    for name, hint in (typing.get_type_hints(result_type) | properties).items():
        yield f"result {result_type.__name__}.{name}"
        for inner in (hint, *typing.get_args(hint)):
            if dataclasses.is_dataclass(inner):
                yield from fields(inner)


def python():
    for name in logpipe.__all__:
        yield f"python {name}"
        if inspect.isfunction(function := getattr(logpipe, name)):
            signature = inspect.signature(function)
            for each in signature.parameters.values():
                if not each.name.startswith("_"):
                    yield f"python {name}({each.replace(annotation=each.empty)})"
            if dataclasses.is_dataclass(signature.return_annotation):
                yield from fields(signature.return_annotation)


def command_line(fleet):
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            yield f"command {name} {'/'.join(parameter.opts + parameter.secondary_opts)}"
    for arguments in (["top"], ["top", "--by", "memory"], ["ingest", "--dry-run", "--force"]):
        paths = [SAMPLES / "phone-d"] if "ingest" in arguments else []
        row, *_ = json.loads(fleet.cli(*arguments, *paths, "--format", "json").stdout)
        keys = " ".join(row).replace(" share steady_ms", " share\nsteady_ms")  # added since
        yield from (f"json {' '.join(arguments)}: {line}" for line in keys.splitlines())


def sql(fleet):
    public = "WHERE schema_name = 'main' AND NOT internal"
    yield from fleet.column(
        f"SELECT format('view {{}}.{{}} {{}}', table_name, column_name, data_type) "
        f"FROM duckdb_columns() {public}"
    )
    yield from fleet.column(f"SELECT 'macro ' || function_name FROM duckdb_functions() {public}")


def finding_codes():
    """Every code that a rule's SQL can give."""
    chosen = re.findall(
        r"(?s)AS severity,(.*?)AS code", "".join(schema.scripts("findings").values())
    )
    return set(re.findall(r"'([a-z_]+)'", "".join(chosen)))


def test_every_finding_is_in_the_manual():
    page = (ROOT / "docs/findings.md").read_text("utf-8")
    assert set(re.findall(r"^- `(\w+)` \((?:warning|info)", page, re.M)) == finding_codes()


def codes():
    yield from (f"problem {code} {code.severity}" for code in Code)
    rules = finding_codes()
    yield from (f"finding {code}" for code in rules)


def test_the_public_surface_is_as_pinned(fleet):
    found = {*python(), *command_line(fleet), *sql(fleet), *codes()}
    pinned = set((ROOT / "tests/surface.txt").read_text().splitlines())
    assert pinned - found == set(), "released, so it must stay"
    assert found - pinned == set(), "new: add it to surface.txt if it is meant to stay for good"


def test_version_and_completion(lab):
    assert re.fullmatch(r"logpipe \d+\.\d+\.\d+\n", lab.cli("--version").stdout)
    asked = {"_LOGPIPE_COMPLETE": "complete_bash", "COMP_WORDS": "logpipe ut", "COMP_CWORD": "1"}
    assert lab.cli(env=os.environ | asked).stdout.split() == ["utilization"]
