"""The rankings of `top` as text."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from logpipe import text
from logpipe.analysis.top import By, Ranking
from logpipe.rendering.tables import Column, Row, as_terminal, plain, wrapped

_PARTS = {
    "accelerator": "on the accelerator",
    "cpu": "computing on the CPU",
    "fallback": "in operators that fell back",
    "compute": "computing",
    "copy": "copying",
    "layout": "changing layout",
    "conversion": "converting types",
    "outside": "outside any layer",
    "unrecorded": "in rows that the log lacks, or outside any layer",
}
_SMALLEST_PART = 0.01
_TENSOR_COLUMNS = (
    Column("name", "tensor"),
    Column("size_bytes", "size", text.size),
    Column("first_step", "from", plain),
    Column("last_step", "to", plain),
    Column("peak_without_bytes", "peak without it", text.size),
    Column("peak_if_freed_bytes", "if freed early", text.size, optional=True),
)


def render(ranking: Ranking, by: By, k: int) -> str:
    """Draw a ranking, and under it the parts of a pass or the `k` largest tensors at the peak."""
    rows = [with_output(asdict(row)) for row in ranking.rows]
    lines = [wrapped(title(ranking)), as_terminal(rows, columns_for(rows, by))]
    parts = [part for part in ranking.parts if (part.share or 0) >= _SMALLEST_PART]
    if len(parts) > 1:
        phrases = (
            f"{part.share:.0%} {_PARTS[part.part]}"
            + (f" ({text.listed(part.op_types, 3)})" if part.part == "fallback" else "")
            for part in parts
        )
        lines.append(wrapped(f"Of a pass: {', '.join(phrases)}."))
    if peak := ranking.peak:
        about = (
            f"The peak of {text.size(peak[0].peak_bytes)}, in step {peak[0].step}, leaves "
            f"{text.size(peak[0].spare_bytes)} of the arena spare. It holds "
            + text.counted(len(peak), "tensor")
            + (f", of which these {k} are the largest:" if len(peak) > k else ":")
        )
        lines += [
            wrapped(about),
            as_terminal([each._asdict() for each in peak[:k]], _TENSOR_COLUMNS),
        ]
    return "\n".join(lines)


def title(ranking: Ranking) -> str:
    what = " ".join(filter(None, (ranking.source, ranking.model)))
    if len(ranking.runs) == 1:
        return f"{ranking.runs[0]} ({what})"
    spread = [
        text.counted(count, noun)
        for count, noun in ((ranking.builds, "build"), (ranking.devices, "device"))
        if count > 1
    ]
    across = f", across {' and '.join(spread)}" if spread else ""
    return f"{what}: median of {len(ranking.runs):,} runs like {ranking.runs[0]}{across}"


def columns_for(rows: Sequence[Row], by: By) -> list[Column]:
    columns = [Column("rank", "#", str), Column("layer", "layer")]
    if by == "memory":
        columns += [Column("step", "step", plain), Column("op_type", "type")]
        columns += [Column("bytes", "memory", text.size), Column("share", "share", text.percent)]
        return _in_use(columns, rows)
    if any(row["kind"] == "group" for row in rows):
        columns[1:] = [Column("layer", "group"), Column("layers", "layers", plain)]
    else:
        columns += [Column("kind", "kind")] * any(row["kind"] != "layer" for row in rows)
        columns += [Column("op_type", "type"), Column("output", "output")]
    columns += [
        Column("steady_ms", "per pass", text.milliseconds),
        Column("share", "share", text.percent),
        Column("macs", "MACs", _count),
        Column("gmacs_per_second", "GMAC/s", lambda rate: text.quantity(rate, "number")),
    ]
    return _in_use(columns, rows)


def with_output(row: dict[str, Any]) -> dict[str, Any]:
    """Add the output's shape and element type as one cell, as in `1x128x384 f32/i8`."""
    shape = "x".join("?" if size is None else str(size) for size in row.get("shape") or ())
    weights = row.get("weight_dtype") or ""
    quantised = weights if weights.startswith(("i", "u")) else None
    types = "/".join(dict.fromkeys(filter(None, (row.get("dtype"), quantised))))
    return row | {"output": f"{shape} {types}".strip() or None}


def _in_use(columns: Sequence[Column], rows: Sequence[Row]) -> list[Column]:
    return [each for each in columns if any(row[each.key] is not None for row in rows)]


def _count(value: int | None) -> str:
    for suffix, power in (("G", 9), ("M", 6), ("k", 3)):
        if value and value >= 10**power:
            return f"{text.figure(value / 10**power)} {suffix}"
    return plain(value)
