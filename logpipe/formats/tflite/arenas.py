"""Arenas, their tensors and the bytes live at each step, from dumps and states."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, count

from logpipe.formats import limits
from logpipe.formats.tflite.delegates import DelegatedNodes
from logpipe.formats.tflite.printouts import ArenaDump, LifeSpan, Printouts, Subgraph
from logpipe.model.problems import Code
from logpipe.model.runs import Run, Tensor
from logpipe.model.series import Series


def add_arenas(run: Run, printouts: Printouts, last_line: int) -> None:
    numbers = count(1)
    for subgraph in printouts.subgraphs:
        for dump in subgraph.dumps:
            _add_dump(run, dump, subgraph, next(numbers))
        if not subgraph.dumps:
            _add_sizes(run, subgraph, numbers)
    unended = [subgraph.line for subgraph in printouts.subgraphs if not subgraph.ended]
    if unended or printouts.subgraphs_to_come > 0:
        message = "an interpreter state stops early, so arenas or names may be missing."
        run.cut_short(message, line=min(unended, default=last_line))


def coverage(printouts: Printouts) -> list[DelegatedNodes]:
    """What each delegate took of the main graph, if a state lists all its nodes."""
    for subgraph in printouts.subgraphs:
        nodes = subgraph.nodes
        if subgraph.index == 0 and subgraph.plan_length and set(nodes) == set(range(len(nodes))):
            own = [node for node in nodes.values() if not node.is_delegate]
            takers = [nodes.get(node.delegated_by) for node in own if node.delegated_by]
            if None in takers:
                continue
            taken = Counter(taker.op_type for taker in takers if taker)
            return [
                DelegatedNodes(name, number, len(own)) for name, number in taken.items() if name
            ]
    return []


def _add_arena(run: Run, arena: str, number: int, subgraph: Subgraph, size: int | None) -> Series:
    series = Series("arena", arena, "size", "bytes", instance=number, subgraph=subgraph.index)
    return run.add(series if size is None else series.once(size))


def _add_sizes(run: Run, subgraph: Subgraph, numbers: Iterator[int]) -> None:
    """Add the sizes of a state that has no dump. Its older form has only the tensors' sizes."""
    sizes = subgraph.estimates | subgraph.sizes
    for arena in ("normal", "persistent"):
        rows = {tensor: row for tensor, row in subgraph.tensors.items() if row.arena == arena}
        if rows or arena in sizes:
            number = next(numbers)
            series = _add_arena(run, arena, number, subgraph, sizes.get(arena))
            if arena not in subgraph.sizes:
                series.note = "estimated from the tensors' addresses"
            for tensor, row in rows.items():
                run.tensors.append(Tensor(number, tensor, row.name, None, None, row.size))


def _add_dump(run: Run, dump: ArenaDump, subgraph: Subgraph, number: int) -> None:
    _add_arena(run, dump.arena or "normal", number, subgraph, dump.size)
    spans = dump.spans if len(dump.spans) == dump.tensor_count else list(dict.fromkeys(dump.spans))
    limits.TENSOR_STEPS.check(len(spans) * len(dump.printed), line=dump.line)
    lack = _what_is_missing(dump, spans, subgraph)
    for tensor, first, last, size in spans:
        # For a tensor that is never freed, the printer gives the largest node id, not a step.
        end = last if lack or not dump.printed else min(last, len(dump.printed) - 1)
        run.tensors.append(Tensor(number, tensor, _name(subgraph, tensor), first, end, size))
    if lack:
        message = f"arena dump {number} {lack}, so its peak and its steps are unknown."
        run.cut_short(message, line=dump.line)
        return
    if not dump.ended:
        run.cut_short(f"arena dump {number} stops before its last line.", line=dump.line)

    live = _live_bytes(spans, len(dump.printed))
    for step, (node_id, printed) in enumerate(dump.printed.items()):
        node = subgraph.nodes.get(node_id)
        name = _name(subgraph, node.output if node else None) or f"node {node_id}"
        for metric, size in (("memory", live[step]), ("printed_memory", printed)):
            series = run.add(Series("step", name, metric, "bytes", position=step).once(size))
            series.instance, series.subgraph = number, subgraph.index
            series.op_type, series.note = node.op_type if node else None, f"node {node_id}"
    if wrong := sum(map(int.__ne__, live, dump.printed.values())):
        message = (
            "the bytes printed per node are wrong, as they are whenever a delegate is applied, "
            "and were recomputed from life spans. The metric printed_memory keeps the log's."
        )
        run.note(Code.CORRECTED, message, line=dump.line, count=wrong)


def _what_is_missing(dump: ArenaDump, spans: list[LifeSpan], subgraph: Subgraph) -> str | None:
    """Say what is missing from the dump, if that could make a step's bytes wrong."""
    steps = len(dump.printed)
    if dump.tensor_count is None:
        return "does not say how many tensors it holds"
    if len(spans) != dump.tensor_count:
        return f"lists {len(spans)} of its {dump.tensor_count} tensors"
    if (
        not dump.plan_ended
        or subgraph.plan_length not in (None, steps)
        or (steps and any(span.first >= steps for span in spans))
    ):
        return "lacks some of its nodes"
    return None


def _live_bytes(spans: list[LifeSpan], steps: int) -> list[int]:
    """The printer compares node ids with life spans, which count steps. This compares steps."""
    changes = [0] * (steps + 1)
    for span in spans:
        if span.first <= span.last:
            changes[min(span.first, steps)] += span.size
            changes[min(span.last + 1, steps)] -= span.size
    return list(accumulate(changes[:steps]))


def _name(subgraph: Subgraph, tensor: int | None) -> str | None:
    row = None if tensor is None else subgraph.tensors.get(tensor)
    return row.name if row else None
