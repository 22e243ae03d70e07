"""The command: exit codes, each format, paths as sides, and the real sample runs."""

import csv
import json
import shutil
import subprocess
import sys
import tempfile

import pytest

import logpipe
from logpipe.api import compare as api
from logpipe.cli import main
from logpipe.reporting.comparison import markdown, terminal
from tests.comparison.stores import repeats, run
from tests.support import ROOT, SAMPLES, trace

CAMERA = SAMPLES / "camera-a"


def test_the_planted_slowdown_is_found_in_infer(lab):
    lab.ingest(SAMPLES, layout="{device}/{build}")
    done = lab.cli("compare", "build=409", "build=412", "--where", "device=camera-a")
    assert done.returncode == 3
    assert done.stdout.startswith("REGRESSION  build=412 against build=409:")
    assert "infer 10.1 ms 13.1 ms +2.96 ms" in " ".join(
        done.stdout.split()
    )  # its sleep went from 10 ms to 13 ms
    back = lab.cli("compare", "build=412", "build=409", "--where", "device=camera-a")
    assert "only device=camera-a" in done.stdout
    assert back.returncode == 0
    assert "PASS build=409 against build=412: faster," in " ".join(back.stdout.split())


def test_two_paths_leave_nothing_behind_and_lose_no_warning(lab, monkeypatch):
    for build in ("409", "412"):
        shutil.copytree(CAMERA / build, lab.logs / f"build={build}")
    cut = lab.logs / "build=412" / "model=detector" / "run5" / "datastream"
    cut.write_bytes(cut.read_bytes()[:-1001])
    monkeypatch.chdir(lab.logs)
    monkeypatch.setattr(tempfile, "tempdir", str(lab.logs))
    before = sorted(lab.home.rglob("*"))
    result = logpipe.compare("./build=409", lab.logs / "build=412")
    assert sorted(lab.home.rglob("*")) == before
    assert (result.verdict, result.layers[0].layer) == ("regression", "infer")
    assert (result.baseline, result.candidate) == ("build=409", "build=412")
    assert result.coverage.partial_runs == ("build=412: model=detector/run5",)
    assert any("run5/datastream" in warning for warning in result.warnings)


def test_a_path_against_stored_runs(lab):
    lab.ingest(CAMERA / "409", labels={"build": "409"})
    assert logpipe.compare("build=409", CAMERA / "412", db=lab.db).verdict == "regression"
    assert lab.value("SELECT count(*) FROM runs") == 5


def test_a_path_without_logs_is_an_error(lab):
    done = lab.write({"notes.txt": "nothing\n"}).cli("compare", lab.logs, CAMERA / "412")
    assert (done.returncode, done.stdout) == (1, "")
    assert "gave no run" in done.stderr


def test_json_and_csv_carry_the_numbers(lab, compare):
    compare([run(1, 10, layers=[("a", 9)], model="=m"), run(2, 12, layers=[("a", 11)], model="=m")])
    done = lab.cli("compare", "build=1", "build=2", "--format", "json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["verdict"]) == (4, "inconclusive")
    assert found["metrics"] == [
        {
            "source": "tflite",
            "labels": {"model": "=m"},
            "device": None,
            "metric": "latency_p50",
            "name": "inference",
            "unit": "ms",
            "baseline": 10,
            "candidate": 12,
            "change": pytest.approx(0.2),
            "low": None,
            "high": None,
            "threshold": 0.05,
            "verdict": "inconclusive",
            "method": "single",
            "more_runs": 2,
            "cause": None,
            "only_device": None,
        }
    ]
    assert [(row["layer"], row["delta_ms"]) for row in found["layers"]] == [
        ("a", 2),
        ("unexplained", 0),
    ]
    done = lab.cli("compare", "build=1", "build=2", "--format", "csv")
    [row] = csv.DictReader(done.stdout.splitlines())
    assert (done.returncode, row["candidate"], row["low"]) == (4, "12.0", "")
    assert "Record three or more" in done.stderr


def test_the_first_screen(compare):
    runs = [run(1, 10, device="cam-9", model="det", delegate="gpu")]
    for number in range(4):
        labels = {"device": f"cam-{number}", "model": "det", "delegate": "gpu", "arena": 1 << 20}
        ms, took = (20.736, "none") if number == 2 else (10, "full")
        runs += repeats(1, 10, layers=[("conv", 8)], delegation="full", **labels)
        runs += repeats(2, ms, mean=ms + 1, layers=[("conv", ms - 2)], delegation=took, **labels)
    assert terminal.render(compare(runs)).split("\n") == [
        "REGRESSION  build=2 against build=1: det on cam-2: gpu delegate not applied",
        "4 of 5 devices paired: cam-0, cam-1, cam-2, cam-3 | 1 lacks build=2: cam-9 |",
        "  12 runs against 12 | 1 run unpaired",
        "",
        "  metric              1         2           change [95%]  verdict",
        "det delegate=gpu (tflite) on cam-2",
        "  latency p50   10.0 ms   20.7 ms     +107% [+107, +108]  regression",
        "  arena        1.00 MiB  1.00 MiB              0 (exact)  pass",
        "det delegate=gpu (tflite)",
        "  latency p50   10.0 ms   12.0 ms  +20.0% [+19.9, +20.1]  regression",
        "  arena        1.00 MiB  1.00 MiB              0 (exact)  pass",
        "",
        "Where",
        "  layer        1        2    change",
        "det delegate=gpu (tflite) on cam-2",
        "  conv   8.00 ms  18.7 ms  +10.7 ms",
        "",
        "Checks",
        "  det delegate=gpu (tflite) on cam-2: gpu delegate not applied",
        "",
        "Worst devices",
        "  det latency p50: cam-2 +107% (gpu delegate not applied)",
        "",
        "Warnings",
        "  Only in build=1, so not compared: det (tflite) on cam-9.",
    ]


def test_a_long_table_keeps_its_regressions_and_says_what_it_left_out(compare):
    runs = [run(b, arena=100, model=f"m{number}") for number in range(50) for b in (1, 2)]
    result = compare([*runs, run(1, arena=100, model="z"), run(2, arena=200, model="z")])
    lines = terminal.render(result).split("\n")
    assert lines[4] == "z (tflite)"
    assert lines[-1] == "11 more rows in --format json or csv."


def test_names_stay_text(compare):
    name = "a|b <img> @team \x1b[2J it's"
    runs = [run(b, b, layers=[(name, b)], model=name) for b in (1, 2)]
    result = compare(runs)
    assert "\x1b" not in terminal.render(result)
    comment = markdown.render(result)
    assert comment.startswith("**INCONCLUSIVE** build=2 against build=1")
    assert comment.count(r"a\|b \<img\> \@team") == comment.count("team") == 4


def test_a_crash_is_not_a_verdict(monkeypatch, capsys):
    monkeypatch.setattr(api, "compare", lambda *sides, **options: 1 / 0)
    monkeypatch.setattr(sys, "argv", ["logpipe", "compare", "build=1", "build=2"])
    with pytest.raises(SystemExit) as stopped:
        main()
    assert (stopped.value.code, capsys.readouterr().out) == (1, "")


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], ["duckdb", "polars"]), (["build=1", "build=2"], ["polars", "plotly", "jinja2"])],
)
def test_only_what_is_needed_is_imported(lab, compare, arguments, unwanted):
    compare([run(1, 10), run(2, 10)])
    command = [sys.executable, "-X", "importtime", "-m", "logpipe", "compare", *arguments]
    done = subprocess.run(command, cwd=lab.home, capture_output=True, encoding="utf-8")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout
    assert "typer" in imported
    assert imported.isdisjoint(unwanted)


def test_a_failure_is_the_reason_when_no_figure_regressed(compare):
    runs = [each for b in (1, 2) for each in repeats(b, 10, model="det", device="a")]
    runs += [
        run(1, 10, model="det", device="b"),
        run(2, failure="No GPU.", model="det", device="b"),
    ]
    assert terminal.render(compare(runs)).split("\n")[:2] == [
        "REGRESSION  build=2 against build=1: det on b: the run failed (r7: No GPU)",
        "2 of 2 devices paired: a, b | 3 runs against 3 | 1 run failed",
    ]


def test_a_delegate_against_the_cpu(lab):
    lab.ingest(SAMPLES / "phone-d" / "412")
    result = logpipe.compare("delegate=cpu", "delegate=xnnpack", db=lab.db)
    latency = result.metrics[0]
    assert (latency.labels["model"], latency.verdict) == ("face_landmark", "inconclusive")
    assert latency.change < -0.5
    assert result.layers[0].status != "matched"


def test_the_documented_example_is_what_the_command_prints():
    page = (ROOT / "docs" / "compare.md").read_text("utf-8")
    assert f"\n{terminal.render(logpipe.compare(CAMERA / '409', CAMERA / '412'))}\n```" in page


def test_copies_in_two_paths_share_one_warning(lab):
    lab.write({f"{side}/{n}.log": trace(ms) for side, ms in (("a", 1), ("b", 2)) for n in (1, 2)})
    result = logpipe.compare(lab.logs / "a", lab.logs / "b")
    assert result.warnings == (
        "Copies of other logs, so not counted as repeats: a: 2.log; b: 2.log.",
    )


def test_labels_that_all_groups_share_are_left_out_of_their_titles(compare):
    runs = [run(b, 10, model="det", batch="1", threads=n) for b in (1, 2) for n in "14"]
    shown = terminal.render(compare(runs))
    assert "\ndet threads=4 (tflite)\n" in shown
    assert "batch" not in shown


@pytest.mark.parametrize(
    ("label", "build", "advised"),
    [("threads", 2, True), ("threads", 1, False), ("model", 2, False)],
)
def test_the_label_that_keeps_a_source_unpaired_is_named(compare, label, build, advised):
    runs = [run(1, 10), run(2, 10), run(1, 10, source="gna", **{label: "1"})]
    result = compare([*runs, run(build, 10, source="gna", **{label: "2"})])
    assert any(f"--ignore-label {label}" in each for each in result.warnings) == advised
