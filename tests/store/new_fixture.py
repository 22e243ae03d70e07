"""`python -m tests.store.new_fixture` keeps a small database of the current format version."""

import hashlib
import json
import tempfile
from pathlib import Path
from unittest.mock import patch

import zstandard

from logpipe.store import schema
from tests.support import ROOT, SAMPLES, Lab

FORMATS = Path(__file__).with_name("formats")
LOGS = [
    "board-c/412",
    "camera-b/409",
    "camera-a/409/model=detector/run1",
    "laptop-e/409",
    "phone-d/409",
]
# What was stored, as opposed to what the views derive from it: no upgrade may change these.
FACTS = {
    "runs": "run, source, path, part, status, labels::VARCHAR, delegation, duration_ms",
    "measures": """run, kind, name, metric, phase, unit, n, total, mean, min, max, p50, p90, p99,
        per_pass, op_type, position, instance, subgraph, note, samples""",
    "samples": """run, kind, name, metric, phase, position, time_ms, value, row_number() OVER (
        PARTITION BY run, kind, name, metric, phase, position ORDER BY sequence)""",
    "tensors": "run, dump, tensor, name, first_step, last_step, size_bytes",
    "problems": "run, path, line, severity, code, count, message",
}


def facts(lab):
    """Each view's number of rows, and a digest of them."""
    found = {
        view: lab.rows(f"SELECT {what} FROM {view} ORDER BY ALL") for view, what in FACTS.items()
    }
    return {
        view: [len(rows), hashlib.sha256(json.dumps(rows).encode()).hexdigest()]
        for view, rows in found.items()
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder))
        for logs in LOGS:
            device, build, *_ = logs.split("/")
            # The file is committed, so it must hold no path of the machine that made it.
            with patch("logpipe.ingestion.walk._location", lambda p: p.removeprefix(str(ROOT))):
                lab.ingest(SAMPLES / logs, labels={"device": device, "build": build})
        stem = FORMATS / str(schema.current_version())
        stem.with_suffix(".json").write_text(json.dumps(facts(lab), indent=1) + "\n")
        stem.with_suffix(".duckdb.zst").write_bytes(zstandard.compress(lab.db.read_bytes(), 19))
