"""The report of the sample recordings, and the command around it."""

import re
import subprocess
import sys

import pytest

import logpipe
from logpipe.reporting import page
from logpipe.store.database import open_read_only
from tests.reporting.stores import content_of, latency, run, store
from tests.support import SAMPLES


@pytest.fixture(scope="module")
def content(sample_db):
    return content_of(sample_db)


def test_the_samples_give_every_kind_of_plot(content):
    kinds = {re.sub(r"^run-\d+-|-\d+", "", plot.id) for plot in content.plots}
    assert kinds >= {
        *("time", "phases", "operators", "layer-memory", "utilization", "gna"),
        *("cpu", "processing", "rate", "queues", "buffers", "memory"),
        *("latency", "latency-over-time", "latency-distribution", "arena", "arena-map"),
        *("sweep", "sweep-memory", "fleet-latency", "fleet-memory", "fleet-latency-builds"),
    }


def test_no_plot_is_empty_every_axis_has_a_unit_and_every_query_runs(content, sample_db):
    counts = ("passes", "utterance", "execution step", "build")
    with open_read_only(sample_db) as database:
        for plot in content.plots:
            assert all(trace["x"] and trace["y"] for trace in plot.figure["data"]), plot.id
            for axis in (plot.figure["layout"][key] for key in ("xaxis", "yaxis")):
                if "ticktext" not in axis:
                    title = axis["title"]["text"]
                    assert title in counts or re.search(r" \(.+\)$", title), plot.id
            assert "_logpipe" not in plot.sql
            assert database.execute(plot.sql), plot.id


def test_the_samples_open_with_their_bottleneck_and_every_finding_links_to_a_plot(content):
    assert "infer_0" in content.diagnoses[0]["message"]
    plots = {plot.id for plot in content.plots}
    assert [f for f in content.diagnoses if f["topic"] != "run" and f["link"] not in plots] == []


def test_the_page_has_no_absolute_path_and_no_dead_link(content, sample_db):
    html = page.html(content)
    assert str(SAMPLES) not in html
    assert str(sample_db.parent) not in html
    ids = re.findall(r'<\w+ [^<>]*\bid="([\w-]+)"', html.partition("<footer")[0])
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'<a href="#([\w-]+)"', html)) <= set(ids)


def test_the_command_prints_the_findings_first_and_says_what_it_wrote(lab):
    store(lab.db, {"r": run(latency(12), model="m")}, [{"run": "r", "message": "Too \x1b[2Jslow."}])
    done = lab.cli("report", "--no-png")
    assert done.returncode == 0
    assert done.stdout.index("warning: Too \\x1b[2Jslow.") < done.stdout.index("12.0 ms")
    assert re.fullmatch(r"Wrote report.index\.html\.\n", done.stderr)
    assert (lab.home / "report" / "index.html").is_file()


def test_a_mistyped_filter_lists_the_values_and_writes_nothing(lab, sample_db):
    done = lab.cli("report", "--db", sample_db, "--where", "device=camera-z")
    assert done.returncode == 1
    assert "camera-a, camera-b" in done.stderr
    assert not (lab.home / "report").exists()


def test_the_same_database_gives_the_same_bytes(sample_db, tmp_path):
    pages = [logpipe.report(db=sample_db, out=tmp_path / name, png=False).page for name in "ab"]
    assert pages[0].read_bytes() == pages[1].read_bytes()


def test_top_must_be_positive(sample_db, tmp_path):
    with pytest.raises(logpipe.LogpipeError, match="top must be 1 or more"):
        logpipe.report(db=sample_db, out=tmp_path, top=0)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "logpipe", "report", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--no-png" in done.stdout
    assert not re.search(r"\| +(duckdb|polars|plotly|jinja2|kaleido)$", done.stderr, re.M)
