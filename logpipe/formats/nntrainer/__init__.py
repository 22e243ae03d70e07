"""Readers for nntrainer logs."""

from logpipe.formats.base import FileFormat, TextFormat

FORMATS: tuple[FileFormat | TextFormat, ...] = ()
