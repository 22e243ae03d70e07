"""The report of the sample recordings, the command around it, and `logpipe.figures`."""

import re
import resource
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import pytest

import logpipe
from logpipe.rendering.blocks import Items
from logpipe.rendering.publishing import publish
from logpipe.reporting.report.run_list import EMBEDDED_CHARACTERS
from logpipe.reporting.wording import naming_db
from logpipe.store.database import open_read_only
from tests.reporting.stores import by_id, latency, layer, overview_blocks, run, store


@pytest.fixture(scope="module")
def report(demo):
    return demo.report


def test_the_pngs_cover_each_plot_of_the_older_tools_under_telling_names(report):
    plots = by_id(report.plots())
    assert plots.keys() >= {
        "segmenter-gstshark-ctf-timeline",
        "segmenter-gstshark-ctf-pipeline",
        "cnn-nntrainer-trace-time",
        "cnn-nntrainer-trace-layer-memory",
        "conformer-tflite-xnnpack-arena",
        "speech-gna-batch1-gna",
    }
    assert {name.partition("-")[0] for name in plots} >= {"history", "matrix", "finding"}
    layout = plots["segmenter-gstshark-ctf-timeline"].figure["layout"]
    titles = " ".join(part["title"]["text"] for key, part in layout.items() if key[:6] == "legend")
    assert all(title in titles for title in ("CPU usage", "Processing time", "Buffer rate"))


def test_no_name_of_a_png_depends_on_the_night(generated):
    assert [plot.id for plot in generated.report.plots()] == [
        "history-model-0-made-up-latency-mean-inference",
        "history-model-1-made-up-latency-mean-inference",
        "devices-model-0-made-up",
        "devices-model-1-made-up",
        "model-0-made-up-time",
        "model-1-made-up-time",
    ]


def test_ten_thousand_runs_would_fit_in_15_megabytes(generated):
    """Views take no more than their allowance, so only the list of runs grows."""
    html = generated.page.read_text("utf-8")
    listed = len(re.search(r'"rows":"([^"]+)"', html)[1])
    assert len(html) + listed * 10_000 / 498 + EMBEDDED_CHARACTERS < 15_000_000


def test_every_query_runs_on_the_public_views_and_gives_rows(report, sample_db):
    blocks = [*overview_blocks(report).values(), *(b for v in report.featured.values() for b in v)]
    queries = {(block.id, block.title): block.sql for block in blocks if block.sql}
    assert len(queries) > 15
    with open_read_only(sample_db) as database:
        for name, sql in queries.items():
            assert "_logpipe" not in sql
            assert database.execute(sql), name


def test_every_link_of_the_first_screen_leads_to_a_block(report):
    overview = overview_blocks(report)
    lists = [block for block in report.sections[0].blocks if isinstance(block, Items)]
    targets = [link.target for block in lists for item in block.items for link in item.links]
    assert len(targets) > 10
    views = {quote(run): by_id(view) for run, view in report.featured.items()}
    for target in targets:
        block, run = re.fullmatch(r"#([\w-]*)&?(?:run=(.*))?", target).groups()
        assert block in (views[run] if run else overview) or (run and not block), target
    assert sum(target.startswith("#run=") for target in targets) < len(targets) / 4


def test_figures_are_valid_plotly_figures_under_the_names_of_the_pngs(report, sample_db):
    figures = logpipe.figures(db=sample_db)
    assert figures.keys() > {plot.id for plot in report.plots()}
    assert figures["segmenter-gstshark-ctf-time"].layout.yaxis.ticktext[0] == "infer_0"


def test_suggested_commands_name_the_database_and_run_as_they_are(report, lab):
    view = by_id(report.featured["camera-b/412/model=segmenter/backlog"])
    done = lab.cli(*shlex.split(view["summary"].command.splitlines()[0])[1:])
    assert (done.returncode, "infer_0" in done.stdout) == (0, True)
    assert naming_db("See logpipe frames.", Path("my lab.db")).endswith("frames --db 'my lab.db'.")


def test_the_command_prints_the_findings_and_says_what_it_wrote_even_with_a_huge_top(lab):
    layers = [layer("slow\x1b[2J", 90, 0), *(layer(f"conv{at}", 1, at) for at in range(1, 8))]
    store(lab.db, {"r": run(*layers, latency(97), model="m")})
    done = lab.cli("report", "--no-png", "--top", 10**30)
    assert done.returncode == 0
    assert done.stdout.index("slow\\x1b[2J") < done.stdout.index("97.0 ms")
    assert re.fullmatch(r"Wrote report.index\.html\.\n", done.stderr)


def test_a_full_disk_names_the_file_and_keeps_the_last_page(tmp_path):
    page = publish(tmp_path, "the last page", []).page
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4_000_000, limits[1]))
    try:
        with pytest.raises(logpipe.LogpipeError, match=r"index\.html.*Free some disk space"):
            publish(tmp_path, "x" * 5_000_000, [])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert page.read_text() == "the last page"


def test_a_mistyped_filter_lists_the_values_and_writes_nothing(sample_db, tmp_path):
    with pytest.raises(logpipe.LogpipeError, match="camera-a, camera-b"):
        logpipe.report(db=sample_db, out=tmp_path / "out", where={"device": "camera"})
    assert not (tmp_path / "out").exists()


def test_top_must_be_positive(sample_db, tmp_path):
    with pytest.raises(logpipe.LogpipeError, match="top must be 1 or more"):
        logpipe.report(db=sample_db, out=tmp_path, top=0)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "logpipe", "report", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--no-png" in done.stdout
    assert not re.search(r"\| +(duckdb|polars|plotly|jinja2|kaleido)$", done.stderr, re.M)
