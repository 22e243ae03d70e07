"""What a layer's name says, once the marks of converters and runtimes are taken off."""

import re
from collections.abc import Collection
from functools import lru_cache

LayerKey = tuple[str, int]  # a name, and the layer's place among those of that name, from 1

_LONGEST = 1000  # a fused layer's name can run to kilobytes; its first part says enough
_FUSED_PARTS = re.compile(r";| \+ | \|\| |, (?![^()]*\))")
_ADDED_BY_TOOLS = re.compile(
    r"^fused |_token_\d+|_nchwc|_nhwc|_quant$|_output_\d+|/\w+Fusion/?|/WithoutBiases$|:\d+$"
)
# A number that counts repeats, as in layer.3 or conv2d_12, but not the one in conv2d or 3x3.
_INDEX = re.compile(r"(?<!\d)(?<!\dx)\d+(?![\d]|[dD]|x\d)")
_NUMBERED = re.compile(r"node \d+|Delegate/.*[:#]\d+")
_SUFFIX = re.compile(r"(?:[_.]\*)+$")


def titles(layers: Collection[LayerKey]) -> dict[LayerKey, str]:
    """Name layers as all results do: `conv #2` is the second of several that are called conv."""
    repeated = {name for name, nth in layers if nth > 1}
    return {(name, nth): f"{name} #{nth}" if name in repeated else name for name, nth in layers}


def is_number(name: str) -> bool:
    """Tell whether a name only counts, as those of unnamed nodes and XNNPACK's kernels do."""
    return bool(_NUMBERED.fullmatch(name))


def parts(name: str) -> list[str]:
    """Split a fused layer's name, such as `dense/MatMul;dense/BiasAdd`, into those it lists."""
    return [part for part in _FUSED_PARTS.split(name[:_LONGEST]) if part] or [name]


@lru_cache(maxsize=1 << 14)
def stem(name: str) -> str:
    """Return the name that the layer probably had before it was quantised or optimised."""
    return _ADDED_BY_TOOLS.sub("", parts(name)[0]).strip("/") or name


def scopes(name: str) -> tuple[str, ...]:
    """Split a name into its hierarchy: at slashes, or else at dots that precede a word."""
    bare = stem(name)
    found = bare.split("/") if "/" in bare else re.split(r"\.(?=[^\W\d])", bare)
    return tuple(filter(None, found)) or (name,)


def without_indices(scope: str) -> str:
    """Replace the numbers that count repeats by `*`."""
    return _INDEX.sub("*", scope)


def family(scope: str) -> str:
    """Return what all repeats of a scope share. The first often has no number: conv, conv_1."""
    return _SUFFIX.sub("", without_indices(scope)) or "*"
