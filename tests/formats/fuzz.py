"""Coverage-guided fuzzing of the readers, outside CI: `python -m tests.formats.fuzz TARGET`.

Needs atheris. Further arguments go to libFuzzer, which writes what it finds to `crash-*` files.
"""

import sys
import tempfile
from pathlib import Path

import atheris
import polars  # noqa: F401  (loaded first, so that it is not instrumented)

with atheris.instrument_imports(include=["logpipe"]):
    from logpipe.store.batch import pack
    from tests.formats import direct

from tests.support import all_logs

SEED_BYTES = 6000
PARTING = b"\n=====\n"  # between the files of one input
LOGS = all_logs()


def seeds(*names):
    folders = {name.rpartition("/")[0] for name in LOGS if name.endswith(f"/{names[0]}")}
    return [[LOGS[f"{folder}/{name}"][:SEED_BYTES] for name in names] for folder in folders]


def pieces(wanted):
    texts = [data for name, data in LOGS.items() if b"\0" not in data and wanted(data)]
    return [[data[at:][:SEED_BYTES]] for data in texts for at in range(0, len(data), SEED_BYTES)]


TARGETS = {
    "ctf": (("datastream", "metadata"), seeds("datastream", "metadata")),
    "live": (("log", "log_metadata", "buffer-infer-src"), seeds("log", "log_metadata")),
    "text": (("a.log",), pieces(lambda data: b"GST_TRACER" in data)),
    "any": (("a.log",), pieces(lambda data: b"GST_TRACER" not in data)),
}


def main(target, *flags):
    names, examples = TARGETS[target]
    with tempfile.TemporaryDirectory() as logs, tempfile.TemporaryDirectory() as corpus:
        for number, files in enumerate(examples):
            Path(corpus, str(number)).write_bytes(PARTING.join(files))

        def one(data):
            for name, content in zip(names, [*data.split(PARTING), b"", b""], strict=False):
                Path(logs, name).write_bytes(content)
            runs, problems = direct.read(Path(logs))
            pack(runs)
            if target != "any" and len(data) % 8 == 0:  # the polars path is slower to start
                fast = direct.read(Path(logs), chunk_bytes=1500)
                assert direct.outline(*fast) == direct.outline(runs, problems)

        atheris.Setup([target, corpus, "-timeout=20", *flags], one)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
