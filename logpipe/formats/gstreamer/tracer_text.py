"""GStreamer's debug log: GstShark's records and those of the core tracers."""

from logpipe.formats.base import Reading

MARKER = b"GST_TRACER"


def read(reading: Reading, watch: tuple[str, ...]) -> set[str]:
    text = reading.files[0].read().decode(errors="replace").lower()
    return {marker for marker in watch if marker in text}
