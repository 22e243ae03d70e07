"""A digest of a file's bytes. Databases keep these, so the method can never change."""

from concurrent.futures import ThreadPoolExecutor

import xxhash

from logpipe.formats.api import File

_PIECE_BYTES = 32 << 20
_BLOCK_BYTES = 256 << 10  # stays in the processor's cache


def of_bytes(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def of_file(file: File, size: int) -> str:
    """Of its first `size` bytes. Past one piece, it is a digest of the pieces' digests."""

    def of_piece(start: int) -> str:
        state = xxhash.xxh3_128()
        stop = min(size, start + _PIECE_BYTES)
        for at in range(start, stop, _BLOCK_BYTES):
            state.update(file.read(at, min(stop, at + _BLOCK_BYTES)))
        return state.hexdigest()

    if size <= _PIECE_BYTES:
        return of_piece(0)
    with ThreadPoolExecutor() as threads:
        return of_bytes("".join(threads.map(of_piece, range(0, size, _PIECE_BYTES))).encode())
