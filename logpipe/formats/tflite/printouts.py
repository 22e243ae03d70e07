"""Arena dumps, and the interpreter states that surround them, as printed."""

from dataclasses import dataclass, field
from typing import NamedTuple

from logpipe.formats.common.lines import Line
from logpipe.formats.tflite.grammar import INT, LIST, check_ranges, rule

_ARENA = r"kTfLiteArenaRw(Persistent)?"
_MB = r"\([\d.]+ ?MB\)"


class LifeSpan(NamedTuple):
    """A tensor's life in steps, which are places in the execution plan. Both ends count."""

    tensor: int
    first: int
    last: int
    size: int


class TensorRow(NamedTuple):
    name: str | None
    arena: str | None  # None if it lies elsewhere, or was given no memory
    size: int


@dataclass
class StateNode:
    op_type: str | None
    is_delegate: bool
    delegated_by: int | None
    output: int | None = None


@dataclass
class ArenaDump:
    line: int
    arena: str | None
    size: int | None = None
    tensor_count: int | None = None
    spans: list[LifeSpan] = field(default_factory=list)
    printed: dict[int, int] = field(default_factory=dict)  # bytes by node id, in plan order
    plan_ended: bool = False
    ended: bool = False


@dataclass
class Subgraph:
    """One subgraph of a state. A dump outside any state gets one with no index."""

    line: int
    index: int | None
    ended: bool = False
    tensors: dict[int, TensorRow] = field(default_factory=dict)
    estimates: dict[str, int] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)  # from the status block after a state
    dumps: list[ArenaDump] = field(default_factory=list)
    nodes: dict[int, StateNode] = field(default_factory=dict)
    plan_length: int | None = None


@dataclass
class Printouts:
    subgraphs: list[Subgraph] = field(default_factory=list)
    subgraphs_to_come: int = 0
    _subgraph: Subgraph | None = None
    _dump: ArenaDump | None = None
    _node: StateNode | None = None
    _estimating: str | None = None

    @rule(rf"tensor ({INT}): life_span: node \[({INT}), ({INT})\], size: ({INT}) bytes {_MB}\.")
    def _span(self, line: Line, *numbers: str) -> None:
        if not self._dump or self._dump.printed:
            self._dump = self._begin_dump(line, None)
        self._dump.spans.append(LifeSpan(*map(int, numbers)))

    @rule(rf"Node ({INT}): ({INT}) bytes {_MB}, utilization rate: \S+ \d+ live tensors: ({LIST})")
    def _step(self, line: Line, node: str, size: str, live: str) -> None:
        check_ranges(live, line)
        if self._dump and not self._dump.plan_ended:
            self._dump.printed.setdefault(int(node), int(size))

    @rule(rf"=== Beginning of {_ARENA} Dump: ===")
    def _dump_heading(self, line: Line, persistent: str | None) -> None:
        if self._dump and self._dump.size is None and not self._dump.spans:
            self._dump.arena = _arena(persistent)
        else:
            self._dump = self._begin_dump(line, _arena(persistent))

    @rule(rf"Total size is ({INT}) bytes {_MB}, holding ({INT}) tensors\.")
    def _dump_size(self, line: Line, size: str, tensors: str) -> None:
        if not self._dump or self._dump.spans:
            self._dump = self._begin_dump(line, None)
        self._dump.size, self._dump.tensor_count = int(size), int(tensors)

    @rule(rf"\d+ tensors are of same max size \(\d+ B {_MB}\): ({LIST})")
    def _largest(self, line: Line, tensors: str) -> None:
        check_ranges(tensors, line)

    @rule(r"Top \d+ memory-consuming layers:")
    def _top(self, line: Line) -> None:
        if self._dump:
            self._dump.plan_ended = True

    @rule(rf"=== ?End of {_ARENA} Dump: ===")
    def _dump_end(self, line: Line, persistent: str | None) -> None:
        if self._dump:
            self._dump.arena = self._dump.arena or _arena(persistent)
            self._dump.plan_ended = self._dump.ended = True
        self._dump = None

    @rule(rf"Interpreter has ({INT}) subgraphs\.")
    def _state(self, line: Line, count: str) -> None:
        self._subgraph, self.subgraphs_to_come = None, int(count)

    @rule(rf"-+Subgraph-({INT}) has \d+ tensors and \d+ nodes-+")
    def _subgraph_heading(self, line: Line, index: str) -> None:
        if not self._subgraph or self._subgraph.tensors or self._subgraph.dumps:
            self._subgraph = Subgraph(line.number, int(index))
            self.subgraphs.append(self._subgraph)
            self.subgraphs_to_come -= 1
        self._dump = self._node = self._estimating = None

    @rule(r"Interpreter has \d+ tensors and \d+ nodes")
    def _older_state(self, line: Line) -> None:
        self._subgraph_heading(line, "0")
        self.subgraphs[-1].ended = True  # this form has no closing line

    @rule(
        rf"Tensor ({INT}) (?:(.*) )?\S{{1,40}} (?:kTfLite|\.\.\.)(\w{{1,40}}) ({INT})"
        r"(?: / [\d.]+ |B \([\d.]+MB\) | bytes \( ?[\d.]+ MB\))(.*)"
    )
    def _tensor(
        self, line: Line, tensor: str, name: str | None, allocation: str, size: str, rest: str
    ) -> None:
        arena = None
        if int(size) and not rest.endswith("[-1, -1)"):
            if allocation == "ArenaRw":
                arena = "normal"
            elif allocation.endswith("RwPersistent"):
                arena = "persistent"
        if self._subgraph and line.whole:
            name = None if name == "(nil)" else name
            self._subgraph.tensors[int(tensor)] = TensorRow(name, arena, int(size))

    @rule(rf"(?:({_ARENA})|kTfLite\w+) Info:.*")
    def _allocation_heading(self, line: Line, arena: str | None, persistent: str | None) -> None:
        self._estimating = _arena(persistent) if arena else None

    @rule(rf"This memory arena is estimated as ?\[\w+, \w+\), taking ({INT}) bytes {_MB}\.")
    def _estimate(self, line: Line, size: str) -> None:
        if self._subgraph and self._estimating:
            self._subgraph.estimates[self._estimating] = int(size)
        self._estimating = None

    @rule(
        rf"Node ({INT}) Operator (?:Builtin Code \d+|Custom Name)(?: ([^(]{{1,200}}?))?"
        rf"( \(not delegated\)| \(delegated by node ({INT})\))?"
    )
    def _node_heading(
        self, line: Line, node: str, op_type: str | None, fate: str | None, delegate: str | None
    ) -> None:
        self._dump = self._node = None
        if self._subgraph and line.whole:
            self._node = StateNode(op_type, not fate, int(delegate) if delegate else None)
            self._subgraph.nodes[int(node)] = self._node

    @rule(rf"\d+ (\w+ Tensors|Inputs|Outputs): ?({LIST})(?: -> .*)?")
    def _tensor_list(self, line: Line, role: str, tensors: str) -> None:
        check_ranges(tensors, line)
        if role == "Output Tensors" and self._node:
            first = tensors[1:-1].partition(",")[0].partition("-")[0]
            self._node.output = int(first[:18]) if first.isdigit() else None
            self._node = None

    @rule(rf"Execution plan as the list of ({INT}) nodes invoked in-order: ({LIST})")
    def _plan(self, line: Line, length: str, nodes: str) -> None:
        check_ranges(nodes, line)
        if self._subgraph:
            self._subgraph.plan_length = int(length)

    @rule(rf"Node \d+ is a .{{1,200}} which has delegated \d+ nodes: ({LIST})")
    def _partition(self, line: Line, nodes: str) -> None:
        check_ranges(nodes, line)

    @rule(r"-+Subgraph-\d+ dump has completed-+")
    def _subgraph_end(self, line: Line) -> None:
        if self._subgraph:
            self._subgraph.ended = True
        self._subgraph = self._dump = None

    @rule(rf"Subgraph#({INT}) Arena \((Normal|Persistent)\) ({INT}) \(\S+%\)")
    def _status(self, line: Line, index: str, kind: str, size: str) -> None:
        arena = kind.lower()
        own = next((each for each in reversed(self.subgraphs) if each.index == int(index)), None)
        if not own or arena in own.sizes:
            self.subgraphs.append(own := Subgraph(line.number, int(index), ended=True))
        own.sizes[arena] = int(size)

    def _begin_dump(self, line: Line, arena: str | None) -> ArenaDump:
        dump = ArenaDump(line.number, arena)
        if self._subgraph and not self._subgraph.nodes:  # a state prints its dumps before its nodes
            self._subgraph.dumps.append(dump)
        else:
            self.subgraphs.append(Subgraph(line.number, None, ended=True, dumps=[dump]))
        return dump


def _arena(persistent: str | None) -> str:
    return "persistent" if persistent else "normal"
