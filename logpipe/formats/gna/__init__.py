"""Readers for gna logs."""

from logpipe.formats.base import FileFormat, TextFormat

FORMATS: tuple[FileFormat | TextFormat, ...] = ()
