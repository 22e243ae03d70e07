"""Reads a text as the one file of a recording, with no database."""

import tempfile
from pathlib import Path

from logpipe.formats import registry
from logpipe.formats.api import HEAD_BYTES, File, ParseContext


def read_text(name, text, **options):
    data = text.encode() if isinstance(text, str) else text
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(data)
        file = File(name, name, len(data), str(path), data[:HEAD_BYTES])
        [(owner, _)] = registry.claim([file])
        context = ParseContext([file], options)
        registry.read(owner, context)
        return context.runs


def values(series):
    return series.values + series.samples.arrays()[1].tolist()


def series_of(run, metric):
    """The samples of one metric, by name."""
    return {each.name: values(each) for each in run.series if each.metric == metric}
