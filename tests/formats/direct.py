"""Calls the readers without a database, to choose the size of chunks and to try many inputs."""

from dataclasses import asdict
from unittest.mock import patch

from msgspec.structs import fields

from logpipe.formats import registry
from logpipe.formats.api import HEAD_BYTES, File, ParseContext
from logpipe.formats.common import byte_tables
from logpipe.model.problems import InputRejected
from logpipe.model.samples import SampleSink
from logpipe.model.series import Series
from logpipe.store.batch import pack


def read(path, *, chunk_bytes=1 << 20, scratch=None):
    """The runs and the other problems of a file, or of the files in a folder.

    Small chunks stand in for large ones, so numpy groups their lines however few they are.
    """
    few_rows = 0 if chunk_bytes < 1 << 20 else byte_tables._FEW_ROWS
    files = []
    for each in sorted(path.iterdir()) if path.is_dir() else [path]:
        if each.is_file():
            data = each.read_bytes()
            files.append(File(each.name, each.name, len(data), str(each), data[:HEAD_BYTES]))
    runs, problems = [], []
    for file_format, claim in registry.claim(files):
        context = ParseContext(claim.files, sink=SampleSink(scratch), chunk_bytes=chunk_bytes)
        try:
            with patch.object(byte_tables, "_FEW_ROWS", few_rows):
                registry.read(file_format, context)
        except InputRejected as rejected:
            problems.append(rejected.problem)
        else:
            runs += context.runs
            problems += context.problems
    return runs, problems


def samples(run):
    """`{(name, metric): [(time_ms, value), ...]}`, as the store would be handed them."""
    rows = pack([run]).samples.drop("sample_index").sort("time_ms", "value")
    frames = rows.partition_by("series", as_dict=True, include_key=False)
    return {(run.series[n].name, run.series[n].metric): f.rows() for (n,), f in frames.items()}


def outline(runs, problems):
    """All that was read, in a form that does not depend on how it was cut into chunks."""

    def rounded(value):
        return float(f"{value:.10g}") if isinstance(value, float | int) else value

    def one(run):
        series = {
            (each.kind, each.name, each.metric): {
                name: rounded(getattr(each, name))
                for name in ("unit", "position", "op_type", "note", "additive", "mean", "max")
            }
            for each in run.series
        }
        rows = {key: [tuple(map(rounded, row)) for row in r] for key, r in samples(run).items()}
        notes = sorted(map(str, map(asdict, run.problems)))
        return run.source, run.line, run.status, rounded(run.duration_ms), notes, series, rows

    return [one(run) for run in runs], [asdict(problem) for problem in problems]


def figures(run):
    """Every field of a small run's series, in a form that can be compared."""
    names = [each.name for each in fields(Series) if each.name != "samples"]
    return [[getattr(series, name) for name in names] for series in run.series]
