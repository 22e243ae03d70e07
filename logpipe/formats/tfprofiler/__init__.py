"""TFProfiler, an Android app that times one model under several configurations."""

from logpipe.formats.api import FileFormat, TextFormat
from logpipe.formats.tfprofiler import database, export

FORMATS: tuple[FileFormat | TextFormat, ...] = (
    TextFormat(export.MARKERS, export.read),
    FileFormat(database.claim, database.read, magic=database.MAGIC, sidecars=(database.WAL,)),
)
