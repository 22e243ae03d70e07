"""Each question's function gives what its command prints."""

import json

import pytest

import logpipe
from tests.support import SAMPLES

WHERE = {"device": "camera-a"}
QUESTIONS = {
    "top -k 2 --per-run": {"k": 2, "per_run": True},
    "top --by memory": {"by": "memory"},
    "frames -k 2 --deadline 16ms": {"k": 2, "deadline": "16ms"},
    "matrix --by build": {"by": "build"},
    "utilization": {},
    "runs": {},
}


@pytest.mark.parametrize("command", QUESTIONS)
def test_a_frame_has_the_rows_of_the_commands_json(fleet, command):
    name, *flags = command.split()
    printed = json.loads(fleet.cli(name, *flags, "--format", "json").stdout)
    frame = getattr(logpipe, name)(db=fleet.db, **QUESTIONS[command])
    assert (frame.columns, len(frame)) == (list(printed[0]), len(printed))
    for column in frame.select("^(run|layer|name|rank|missed|value|mean_ms|bytes)$").columns:
        assert frame[column].to_list() == pytest.approx([row[column] for row in printed])


def test_an_empty_answer_keeps_its_columns(fleet):
    assert logpipe.top(by="memory", db=fleet.db, where=WHERE).shape[0] == 0
    assert "bytes" in logpipe.top(by="memory", db=fleet.db, where=WHERE).columns


def test_results_print_as_short_tables(fleet, lab):
    result = logpipe.compare("build=409", "build=412", db=fleet.db)
    assert repr(result).startswith("REGRESSION  build=412 against build=409")
    assert result._repr_markdown_().startswith("**REGRESSION**")
    assert len(repr(result)) < 4000
    assert len(repr(lab.ingest(SAMPLES))) < 2000
