"""LiteRT 2's profile, which has the older layout but counts over all passes and names no node."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from statistics import mode

from logpipe.formats.tflite.rows import KERNEL, LITERT_NAME, ProfileRow

_CONTROL_FLOW = {"WHILE", "IF", "STABLEHLO_WHILE", "STABLEHLO_COMPOSITE", "STABLEHLO_CASE"}
_XNNPACK_KERNEL = re.compile(r" \(N")  # as in Convolution (NHWC, F32)


def count_passes(operators: Sequence[ProfileRow], benchmarked: int | None) -> int:
    """Infer the number of passes. Loops and merged kernels have more calls, and branches fewer."""
    calls = [int(operator.calls) for operator in operators if operator.calls]
    for passes in (benchmarked, math.gcd(*calls)):
        if passes and passes in calls:
            return passes
    return mode(calls or [1])


def per_pass(operators: Sequence[ProfileRow], passes: int) -> list[ProfileRow]:
    """Rewrite the rows as the older profiler would name them, with their calls per pass."""
    renamed = []
    seen: Counter[str] = Counter()
    for operator, following in zip(operators, [*operators[1:], None], strict=True):
        name, op_type = operator.name, operator.op_type
        if found := LITERT_NAME.fullmatch(name):
            name = f"{op_type}:{found[2]}" if found[1] == "Delegate" else f"[]:{found[2]}"
            seen[name] += 1
            if seen[name] > 1:  # subgraphs share the table, and each numbers its nodes from 0
                name = f"{op_type}:{found[2]} ({seen[name]})"
        renamed.append(
            operator._replace(
                op_type=op_type.removeprefix(KERNEL),
                name=name,
                calls=operator.calls / passes,
                contains_others=following is not None and _contains(operator, following),
            )
        )
    return renamed


def _contains(operator: ProfileRow, following: ProfileRow) -> bool:
    """Tell whether the rows after this one repeat its time: a loop's body, or its kernels."""
    if operator.op_type in _CONTROL_FLOW:
        return True
    if not (operator.is_partition and following.op_type.startswith(KERNEL)):
        return False
    return ("XNNPack" in operator.op_type) == bool(_XNNPACK_KERNEL.search(following.op_type))
