"""The manual's commands, queries and code run, and give what it shows."""

import re

import pytest

import logpipe
from docs.examples import EXAMPLE, with_output
from docs.generate import fresh
from tests.support import ROOT

pytestmark = pytest.mark.slow

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(PAGES[page])])
def test_examples_print_what_is_shown(fleet, tmp_path, page):
    assert with_output(PAGES[page], tmp_path, fleet.db) == PAGES[page], "run `make docs`"


def test_every_example_shows_its_output_and_none_is_an_error():
    for page, text in PAGES.items():
        examples = [each[0] for each in EXAMPLE.finditer(text)]
        assert not re.search(r"^(error:|Traceback|No rows)", "".join(examples), re.M), page
        if "/formats/" not in page:  # their code is the producer's
            assert len(examples) == len(blocks(page, "(?:console|sql|python)")), page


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


def test_the_readmes_verdict_is_that_of_the_samples(fleet, tmp_path):
    [shown] = blocks("README.md", "text")
    assert logpipe.report(db=fleet.db, out=tmp_path, png=False).summary.startswith(shown)
