"""A model's blocks as a tree that opens down to its layers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from logpipe import text
from logpipe.analysis.layers.blocks import ModelBlock, block_tree
from logpipe.analysis.run_details.details import RunDetails
from logpipe.rendering.blocks import Branch, Tree
from logpipe.reporting.charts.layers import amount_and_share

_SMALLEST = 0.001  # of the time; smaller parts of a block are added up in one line


def tree(run: RunDetails) -> Iterator[Tree]:
    rows = run.layers.rows
    if len(rows) <= run.top or rows[0].kind == "element":
        return
    if not run.among_first:
        note = "Left out among so many runs. A report with --where run=NAME has it."
        yield Tree("blocks", "Time by block", (), note=note, wide=True)
        return
    shares: dict[str, float] = defaultdict(float)
    times: dict[str, float] = defaultdict(float)
    for row in rows:
        shares[row.name] += row.share
        if row.ms is not None:
            times[row.name] += row.ms
    branches = _parts(block_tree(shares), shares, times)
    note = "Blocks come from the layers' names, and * joins repeats. Open one to see its parts."
    yield Tree("blocks", "Time by block", branches, note=note, sql=run.layers.sql)


def _parts(
    block: ModelBlock, shares: Mapping[str, float], times: Mapping[str, float]
) -> list[Branch]:
    """List a block's sub-blocks and its own layers, the slowest first."""
    inside = {layer for child in block.children for layer in child.layers}
    own = [
        ModelBlock((name,), shares[name], (name,)) for name in block.layers if name not in inside
    ]
    parts = sorted([*block.children, *own], key=lambda part: -part.time)
    small = [part for part in parts[1:] if part.time < _SMALLEST]
    small = small if len(small) > 1 else []
    branches = []
    for part in parts[: len(parts) - len(small)]:
        depth = len(part.path) - 1
        while len(part.children) == 1 and len(part.children[0].layers) == len(part.layers):
            [part] = part.children
        several = len(part.layers) > 1
        branches.append(
            Branch(
                "/".join(part.path[depth:]),
                _cost(part.layers, part.time, times),
                part.time,
                _parts(part, shares, times) if several else (),
                text.counted(len(part.layers), "layer") * several,
            )
        )
    if small:
        layers = tuple(layer for part in small for layer in part.layers)
        share = sum(part.time for part in small)
        branches.append(Branch(f"{len(layers):,} small layers", _cost(layers, share, times), share))
    return branches


def _cost(layers: tuple[str, ...], share: float, times: Mapping[str, float]) -> str:
    ms = sum(times.get(layer, 0) for layer in layers) if times else None
    return amount_and_share(text.milliseconds(ms), share)
