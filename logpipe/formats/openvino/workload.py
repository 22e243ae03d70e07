"""The labels `shape` and `precision`, from the ways in which benchmark_app spells them."""

import re

_DIMENSIONS = re.compile(r"[\[{]([\d?.,\s-]{1,200})[\]}]", re.ASCII)
_TYPE = re.compile(r"(?:(b)?f(?:loat|p)?|(u)?i(?:nt)?|(u))(4|8|16|32|64)(?![0-9])", re.ASCII)


def shape_label(text: str) -> str:
    """Turn `ids[1,16],mask[1,16]` into `1x16,1x16`."""
    return ",".join(found.replace(" ", "").replace(",", "x") for found in _DIMENSIONS.findall(text))


def precision_label(text: str) -> str:
    """Turn `f32`, `CPU:f32` or `<Type: 'float32'>` into `fp32`."""
    names = []
    for found in _TYPE.finditer(text.lower()):
        if "f" in found[0]:
            names.append(f"{'bf' if found[1] else 'fp'}{found[4]}")
        else:
            names.append(f"{'uint' if found[2] or found[3] else 'int'}{found[4]}")
    return ",".join(dict.fromkeys(names))
