"""Which delegate a run asked for, and what became of it. Asking proves nothing."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from logpipe.formats.common.lines import Line
from logpipe.formats.tflite.benchmark import VERBOSE, Benchmark
from logpipe.formats.tflite.grammar import INT, rule
from logpipe.model.problems import Code
from logpipe.model.runs import Delegation, Run
from logpipe.model.series import Series

_NAME = r"[\w -]{1,40}?"
_SWITCHES = {
    "use gpu": "gpu",
    "use nnapi": "nnapi",
    "use legacy nnapi": "nnapi",
    "use hexagon": "hexagon",
    "use coreml": "coreml",
    "use npu": "npu",
    "use xnnpack": "xnnpack",
}
_ACCELERATORS = {
    "gpu": re.compile(r"GPU|Gpu|Metal|LITERT_(?:CL|OPENCL|OPENGL|GL|METAL|VULKAN)|ML_DRIFT"),
    "npu": re.compile(r"Dispatch"),
}


class DelegatedNodes(NamedTuple):
    """How many of the main graph's nodes a delegate took."""

    delegate: str  # in any spelling, such as GPU or TfLiteGpuDelegateV2
    taken: int
    nodes: int | None


@dataclass
class Delegates:
    outcomes: dict[str, Delegation | None] = field(default_factory=dict)
    coverage: list[DelegatedNodes] = field(default_factory=list)
    xnnpack_created: bool = False
    gpu_initialised: bool = False
    dynamic_shapes_at: int | None = None
    failure: Line | None = None  # its text is the message alone

    @rule(
        rf"(?:Explicitly a|A)pplied ({_NAME}) delegate"
        r"(?:\.|, and the model graph will be (completely|partially) executed.*)"
    )
    def _applied(self, line: Line, name: str, extent: str | None) -> None:
        outcome: Delegation = "full" if extent == "completely" else "partial"
        self.outcomes[name.lower()] = outcome if extent else None

    @rule(rf"Though ({_NAME}) delegate is (?:explicitly )?applied, the model graph will not .*")
    def _took_nothing(self, line: Line, name: str) -> None:
        self.outcomes[name.lower()] = "none"

    @rule(r"(GPU|NNAPI|Hexagon|CoreML) acceleration is unsupported on this platform\.?")
    def _unsupported(self, line: Line, name: str) -> None:
        self.outcomes[name.lower()] = "none"

    @rule(r"Could not create (Hexagon) delegate.*")
    def _not_created(self, line: Line, name: str) -> None:
        self.outcomes[name.lower()] = "none"

    @rule(rf"(Failed to apply ({_NAME}) delegate\.?)")
    def _failed(self, line: Line, message: str, name: str) -> None:
        self.outcomes[name.lower()] = "failed"
        self.failure = replace(line, text=message)

    @rule(r"Created TensorFlow Lite XNNPACK delegate for CPU\.?")
    def _xnnpack(self, line: Line) -> None:
        self.xnnpack_created = True

    @rule(r"Initiali[sz](?:ing|ed) (?:OpenCL|OpenGL|Metal|WebGPU|Vulkan)-based API.*")
    def _gpu(self, line: Line) -> None:
        self.gpu_initialised = True

    @rule(r"Attempting to use a delegate that only supports static-sized tensors.*")
    def _dynamic_shapes(self, line: Line) -> None:
        self.dynamic_shapes_at = line.number

    @rule(
        rf"Replacing ({INT}) (?:out of ({INT}) )?node\(s\) with delegate \((.{{1,80}}?)\) node, "
        rf"yielding \d+ partitions(?: for the whole graph| for subgraph ({INT})(?: \(.*\))?)?\."
    )
    def _replaced(
        self, line: Line, taken: str, nodes: str | None, name: str, subgraph: str | None
    ) -> None:
        if subgraph in (None, "0"):
            self.coverage.append(DelegatedNodes(name, int(taken), int(nodes) if nodes else None))

    @rule(
        rf"({INT}|No) operations will run on the GPU, and (?:the remaining|all) ({INT}) "
        r"operations will run on the CPU\.?"
    )
    def _gpu_split(self, line: Line, on_gpu: str, on_cpu: str) -> None:
        taken = 0 if on_gpu == "No" else int(on_gpu)
        self.coverage.append(DelegatedNodes("GPU", taken, taken + int(on_cpu)))

    @rule(rf"({_NAME}) delegate: ({INT}) nodes delegated out of ({INT}) nodes with .*")
    def _counted(self, line: Line, name: str, taken: str, nodes: str) -> None:
        self.coverage.append(DelegatedNodes(name, int(taken), int(nodes)))

    def finish(self, run: Run, benchmark: Benchmark) -> None:
        asked = self._asked(benchmark)
        # XNNPACK takes what an accelerator leaves, and has a label of its own.
        main = [name for name in asked if name != "xnnpack"] or asked
        # LiteRT 2's benchmark_model lists no accelerator, so its silence does not mean the CPU.
        listed = not benchmark.is_litert or "accelerators" in benchmark.parameters
        if main or (benchmark.has_header and (listed or self.xnnpack_created or self.coverage)):
            run.labels["delegate"] = "+".join(main) or "cpu"
        if xnnpack := self._xnnpack_label(benchmark, "xnnpack" in asked):
            run.labels["xnnpack"] = xnnpack
        coverage = self._coverage_of(main)
        if main:
            run.delegation = self._outcome(main, coverage)
        if coverage and run.delegation != "failed":
            counts = {"delegated_nodes": coverage.taken, "nodes": coverage.nodes}
            for metric, count in counts.items():
                if count is not None:
                    series = Series("model", "inference", metric, "count", note=coverage.delegate)
                    run.add(series.once(count))
        if run.status != "failed":
            self._warn(run)

    def _asked(self, benchmark: Benchmark) -> list[str]:
        given = benchmark.parameters.get
        names = {name for label, name in _SWITCHES.items() if given(label) == "1"}
        if given("external delegate path"):
            names.add("external")
        names.update(re.findall("[gn]pu", given("accelerators", "").lower()))
        if benchmark.is_litert:
            takers = " ".join(each.delegate for each in self.coverage)
            names.update(name for name, known in _ACCELERATORS.items() if known.search(takers))
            names.update(["gpu"] if self.gpu_initialised else [])
        return sorted(names.union(self.outcomes))

    def _xnnpack_label(self, benchmark: Benchmark, asked: bool) -> str | None:
        """As asked for, so that a run which fails early still has the labels of its peers."""
        if asked:
            return "true"
        if self.xnnpack_created:  # even after `Use xnnpack: [0]`, if that only listed the default
            return "default"
        if benchmark.parameters.get("use xnnpack") == "0":
            return "false"
        listed = VERBOSE in benchmark.parameters and not benchmark.is_litert
        return "default" if listed else None

    def _coverage_of(self, main: list[str]) -> DelegatedNodes | None:
        if len(main) > 1:
            return None
        wants_xnnpack = main in ([], ["xnnpack"])
        own = [
            each
            for each in self.coverage
            if ("xnnpack" in each.delegate.lower()) == wants_xnnpack
            and "flex" not in each.delegate.lower()
        ]
        return min(own, key=lambda each: each.nodes is None, default=None)

    def _outcome(self, main: list[str], coverage: DelegatedNodes | None) -> Delegation | None:
        if self.failure:
            return "failed"
        outcomes = {self.outcomes.get(name) for name in main}
        if "full" in outcomes:  # and so the others found nothing left to take
            return "full"
        if len(outcomes) > 1:
            return None if None in outcomes else "partial"
        if (stated := outcomes.pop()) or not coverage:
            return stated
        if coverage.taken == 0:
            return "none"
        if coverage.nodes is None:
            return None
        return "full" if coverage.taken >= coverage.nodes else "partial"

    def _warn(self, run: Run) -> None:
        if run.delegation in ("none", "failed"):
            message = (
                f"the {run.labels['delegate']} delegate was asked for and ran no part of the "
                "model, so these are the CPU's times."
            )
            run.note(Code.FELL_BACK, message, line=run.line)
        elif self.dynamic_shapes_at:
            message = (
                "a delegate refused a graph because it has dynamic shapes, "
                "so that graph ran on the plain CPU kernels."
            )
            run.note(Code.FELL_BACK, message, line=self.dynamic_shapes_at)
