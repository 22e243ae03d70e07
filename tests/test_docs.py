"""The manual's commands, queries and code run, and give what it shows."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support import LOGPIPE, ROOT, SAMPLES

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def having(language):
    return [page for page in PAGES if blocks(page, language)]


@pytest.fixture
def checkout(lab):
    shutil.copytree(SAMPLES, lab.home / "sample_data")
    shutil.copytree(ROOT / "sample_models", lab.home / "sample_models")
    return lab


@pytest.mark.parametrize("page", having("console"))
def test_commands_print_what_is_shown(checkout, page):
    for session in blocks(page, "console"):
        for step in session.removeprefix("$ ").split("\n$ "):
            command, _, shown = step.partition("\n")
            printed = subprocess.run(
                [*LOGPIPE, *shlex.split(command)[1:]],
                cwd=checkout.home,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            ).stdout
            assert printed.strip() == shown.strip()


@pytest.mark.parametrize("page", having("sql"))
def test_queries_have_answers(fleet, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page == "docs/export.md":
        fleet.cli("export", "parquet", tmp_path / "tables")
    for query in blocks(page, "sql"):
        assert fleet.rows(query), query


@pytest.mark.parametrize("page", [page for page in having("python") if "/formats/" not in page])
def test_code_runs_as_a_script_without_a_main_guard(checkout, fleet, page):
    fleet.cli("export", "parquet", checkout.home / "tables")
    for code in blocks(page, "python"):
        # A pool must start too, which these few logs would not need.
        pool = "import logpipe.ingestion.executors as e; e.POOL_FROM_FILES = 1\n"
        (script := checkout.home / "script.py").write_text(pool + code)
        subprocess.run([sys.executable, script], cwd=checkout.home, check=True, timeout=300)


def test_every_command_and_flag_in_a_shell_example_exists():
    helps = dict(re.findall(r"^## (\w+)\n(.*?)^```$", PAGES["docs/commands.md"], re.S | re.M))
    used = re.findall(
        r"logpipe (\w+)((?: [^\n`#]*?)?)(?=[\n`#])",
        "".join(block for page in PAGES for block in blocks(page, "(?:sh)?")),
    )
    assert len(used) > 10
    for command, rest in used:
        for flag in re.findall(r" (--[\w-]+)", rest):
            assert flag in helps[command], (command, flag)


@pytest.mark.parametrize("page", [page for page in PAGES if "<!-- generated" in PAGES[page]])
def test_generated_pages_are_current(page):
    fresh = runpy.run_path(str(ROOT / "docs/generate.py"))["fresh"]
    assert fresh(ROOT / page) == PAGES[page], "run `make docs`"


def test_every_command_has_examples():
    assert PAGES["docs/commands.md"].count("Examples:") == PAGES["docs/commands.md"].count("Usage:")


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    linked = set()
    for page, text in PAGES.items():
        for target in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert ((ROOT / page).parent / target).exists(), (page, target)
            linked |= {target} if page == "README.md" else set()
    assert set(PAGES) - linked == {"README.md"}
