"""What a format says of itself, and when that makes ingest read a stored log again."""

import re
import shutil
from dataclasses import replace

import pytest

import logpipe
from logpipe.formats import registry
from logpipe.formats.api import Claim, Detect, Format
from logpipe.ingestion import identity, intake, staleness
from logpipe.model.series import Series
from logpipe.store import edits
from logpipe.store.database import open_for_writing
from tests.support import DATA, SAMPLES, trace


def made_up(name, version=1, **detect):
    def read(context):
        run = context.new_run(name)
        run.add(Series("memory", "m", "peak", "bytes").once(1))
        run.labels["beside"] = ",".join(file.name for file in context.companions)

    return Format(name, version, Detect(**detect), read)


@pytest.fixture
def install(monkeypatch):
    """Replace the formats, as a newer logpipe would."""

    def install(*formats):
        monkeypatch.setattr(registry, "FORMATS", formats)
        checksum = staleness.READERS_VERSION ^ 4
        for module in (staleness, identity, intake):
            monkeypatch.setattr(module, "READERS_VERSION", checksum)

    return install


def read_by(result):
    return [(run["run"], run["source"]) for run in result.runs]


def test_a_changed_or_new_reader_reads_only_its_own_recordings(lab, install):
    a, b = made_up("a", markers=("alpha",)), made_up("b", markers=("beta",))
    install(a, b)
    lab.write({"1.log": "alpha", "2.log": "BETA", "3.log": "alpha gamma"}).ingest()
    install(a, replace(b, version=2))
    assert read_by(lab.ingest()) == [("2.log", "b")]
    install(a, replace(b, version=2), made_up("c", markers=("gamma",)))
    assert read_by(lab.ingest()) == [("3.log", "a"), ("3.log#2", "c")]
    assert lab.ingest().runs == []


def test_an_exclusive_format_reads_only_what_no_other_does(lab, install):
    install(made_up("any", markers=("{",), exclusive=True), made_up("own", markers=("own",)))
    result = lab.write({"1.json": "{own}", "2.json": "{}"}).ingest()
    assert read_by(result) == [("1.json", "own"), ("2.json", "any")]


def test_signatures_companions_and_hints(lab, install):
    def claim(files):
        return [Claim([file]) for file in files if file.head[4:8] == b"MARK"]

    install(
        made_up("binary", claim=claim, signature=re.compile(rb"(?s)....MARK")),
        made_up(
            "text",
            markers=("alpha",),
            companion=lambda file: file.name.endswith(".dot"),
            skip_hint=lambda file: "is a table" if b"," in file.head else None,
        ),
    )
    result = lab.write({"m": b"\1\2\3\4MARK", "a.log": "alpha", "t.csv": "x,y"}).ingest()
    assert read_by(result) == [("m", "binary"), ("a.log", "text")]
    assert lab.rows("SELECT path, message FROM problems") == [("t.csv", "is a table.")]
    [run] = lab.write({"graphs/g.dot": "digraph"}).ingest().runs
    assert (run["run"], run["labels"]) == ("a.log", {"beside": "g.dot"})


def test_an_option_rereads_its_own_logs_and_stays_when_it_is_omitted(lab):
    shutil.copytree(DATA / "nntrainer/points-before", lab.logs / "nn")
    lab.write({"a.log": trace(1)}).ingest()
    result = lab.ingest(nntrainer_points="before")
    assert [run["source"] for run in result.runs] == ["nntrainer-trace"]
    leader = "SELECT layer FROM layer_time WHERE run LIKE 'nn%' ORDER BY total_ms DESC LIMIT 1"
    assert lab.ingest().runs == []
    assert lab.ingest(force=True).runs
    assert lab.value(leader) == "heavy"


def test_a_forgotten_part_of_a_recording_comes_back(lab):
    names = [run["run"] for run in lab.ingest(SAMPLES / "phone-d/409/model_report.csv").runs]
    with open_for_writing(lab.db) as database:
        edits.forget(database, names[1:2])
    lab.ingest(SAMPLES / "phone-d/409/model_report.csv")
    assert lab.column("SELECT run FROM runs ORDER BY part") == names


def test_a_run_without_measurements_is_never_ok(lab, install):
    install(Format("idle", 1, Detect(("alpha",)), lambda context: context.new_run("idle")))
    [run] = lab.write({"a.log": "alpha"}).ingest().runs
    assert (run["status"], lab.warnings()) == ("partial", ["empty_run"])


@pytest.mark.parametrize("arguments", [{"jobs": 0}, {"gna_clock_mhz": -1}])
def test_the_api_names_its_arguments_not_flags(lab, arguments):
    with pytest.raises(logpipe.LogpipeError, match=f"^{next(iter(arguments))} "):
        lab.ingest(**arguments)
