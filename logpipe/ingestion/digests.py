"""A digest of a file's bytes. Databases keep these, so the method can never change."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

import xxhash

from logpipe.formats.api import File
from logpipe.model.problems import InputRejected

_PIECE_BYTES = 32 << 20
_BLOCK_BYTES = 256 << 10  # stays in the processor's cache


def of_bytes(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def of_files(
    files: Sequence[File], mapper: Callable[..., Iterable[Any]] = map
) -> list[str | Exception]:
    """Return each file's digest, or why it cannot be read. `mapper` spreads the work.

    Past one piece, a file's digest is that of its pieces' digests.
    """
    starts = [range(0, file.size or 1, _PIECE_BYTES) for file in files]
    pieces = [(file, start) for file, own in zip(files, starts, strict=True) for start in own]
    results = iter(mapper(_of_piece, pieces))
    return [_joined(list(islice(results, len(own)))) for own in starts]


def _of_piece(piece: tuple[File, int]) -> str | Exception:
    file, start = piece
    state = xxhash.xxh3_128()
    try:
        with file.open() as stream:
            stream.seek(start)
            for _ in range(_PIECE_BYTES // _BLOCK_BYTES):
                state.update(stream.read(_BLOCK_BYTES))
    except (OSError, InputRejected) as error:
        return error
    return state.hexdigest()


def _joined(pieces: list[Any]) -> str | Exception:
    errors = [each for each in pieces if isinstance(each, Exception)]
    if errors or len(pieces) == 1:
        return (errors or pieces)[0]
    return of_bytes("".join(pieces).encode())
