"""Layers, weight updates, delegates, GNA and arenas."""

import pytest

from logpipe.model.graph import Node
from logpipe.model.problems import Code
from logpipe.model.runs import Tensor
from logpipe.model.series import Series
from tests.findings.cases import KIB, MIB, check, fires, path, run, silent


def layers(*times, types=(), kind="layer"):
    return [
        Series(
            kind, f"l{i}", "time", "ms", position=i, mean=ms, op_type=types[i] if types else None
        )
        for i, ms in enumerate(times)
    ]


def training(partner_ms, phase="update", step="derivative"):
    return run(
        Series("layer", "fc", "time", "ms", phase="forward", mean=3),
        Series("layer", "fc", "time", "ms", phase="gradient", mean=5),
        Series("layer", "act", "time", "ms", phase="forward", mean=partner_ms),
        Series("shared", f"update of fc + act {step}", "time", "ms", phase=phase, mean=90),
    )


def nodes(taken, of):
    return [
        Series("model", "inference", "delegated_nodes", "count").once(taken),
        Series("model", "inference", "nodes", "count").once(of),
    ]


def on_providers(*nodes):
    made = run(path(10), source="onnxruntime", delegation="partial")
    for op_type, provider, ms in nodes:
        name = f"{provider}ExecutionProvider"
        made.add(Series("layer", op_type, "time", "ms", op_type=op_type, note=name, mean=ms))
        made.nodes.append(Node(op_type, op_type, provider=name))
    return made


def utterance(number, **figures):
    return [Series("gna", "GNA", m, "ms", instance=number, mean=x) for m, x in figures.items()]


def arena(*dumps, name="normal"):
    """Each dump is its size, and the bytes of one tensor for each step."""
    made = run()
    for dump, (size, steps) in enumerate(dumps, 1):
        made.add(Series("arena", name, "size", "bytes", instance=dump).once(size))
        for step, live in enumerate(steps):
            made.add(Series("step", f"n{step}", "memory", "bytes", position=step, instance=dump))
            made.series[-1].once(live)
            made.tensors.append(Tensor(dump, step, None, step, step, live))
    return made


CASES = {
    "one layer": fires(
        run(layers(1, 8, 1), path(11)), "dominant_layer: l1", says="80% of all layer time, 8.00 ms"
    ),
    "a layer's phases add up": fires(
        run(
            layers(3, 3),
            [Series("layer", "fc", "time", "ms", phase=p, mean=3) for p in ("forward", "gradient")],
        ),
        "dominant_layer: fc",
        says="50%",
    ),
    "two that are about as slow": silent(run(layers(0.1, 5.2, 4.7))),
    "a model of two layers": silent(run(layers(1, 9))),
    "an opaque partition": silent(run(layers(90, kind="delegate"), layers(1, 1))),
    "layers that are little of the latency": fires(
        run(layers(1, 8, 1), path(50)), "time_outside_layers: inference"
    ),
    "layers swamped by the first pass": silent(run(layers(1, 8, 1), path(2))),
    "a table that was cut": silent(run(layers(1, 8, 1), status="partial")),
    "a table that lost rows": silent(run(layers(1, 8, 1), problem=Code.LOST_AT_SOURCE)),
    "mostly the tracer's time": silent(
        run(layers(1, 4, 1), Series("overhead", "tracing", "time", "ms", mean=1))
    ),
    "one type": fires(
        run(layers(3, 3, 4, types="CCP")),
        "dominant_operator: C",
        says="2 layers of type C take 60%",
    ),
    "even types": silent(run(layers(2, 2, 3, 3, types="CCPA"))),
    "an update": fires(training(2), "dominant_update: update of fc", says="90% of all layer time"),
    "an update or the heavy step after it": fires(
        training(30), "dominant_shared_step: update of fc + act derivative"
    ),
    "waiting between passes": silent(training(2, "between passes", "forward")),
    "changes of layout": fires(
        run(layers(3, 3, 4, types=("Conv", "Gemm", "Transpose")), path(10)),
        "data_movement: layout",
        says="40% of an inference, 4.00 ms",
    ),
    "a few changes of layout": silent(
        run(layers(4, 4, 2, types=("Conv", "Gemm", "Transpose")), path(10))
    ),
    "time in no layer": fires(
        run(layers(2, 2, 2, types="ABC"), path(10)),
        "time_outside_layers: inference",
        says="40% of an inference, 4.00 ms",
    ),
    "layers with no type are still layers": silent(
        run(layers(3, 3, 3, 1, types=(None, None, None, "Reformat")), path(10))
    ),
    "time in rows that were lost": silent(
        run(layers(2, 2, 2, types="ABC"), path(10), problem=Code.LOST_AT_SOURCE)
    ),
    "a delegate took nothing": fires(
        run(path(12), delegation="none", delegate="gpu"),
        "delegate_unused: gpu",
        says="ran on the CPU, at 12.0 ms",
    ),
    "a delegate took a part": fires(
        run(nodes(4, 13), delegation="partial", delegate="gpu"),
        "delegate_partial: gpu",
        says="4 of the model's 13 nodes",
    ),
    "a provider left an operator to the CPU": fires(
        on_providers(("Conv", "CUDA", 4), ("TopK", "CPU", 3), ("MemcpyToHost", "CUDA", 3)),
        "data_movement: copy",
        "delegate_partial: CUDA",
        says="Most of it is copying (MemcpyToHost)",
    ),
    "an unnamed one took a part": fires(run(delegation="partial"), "delegate_partial: accelerator"),
    "a delegate failed": fires(
        run(delegation="failed", status="failed", delegate="gpu"), "delegate_failed: gpu"
    ),
    "a delegate took all": silent(run(nodes(13, 13), delegation="full", delegate="gpu")),
    "the log does not say": silent(run(path(12), delegate="gpu")),
    "nothing ran at all": silent(run(delegation="none", status="failed", delegate="gpu")),
    "GNA stalls": fires(
        run(utterance(0, total=90, stall=69), utterance(1, total=10, stall=1)),
        "gna_stalled: GNA",
        says="70%",
    ),
    "GNA stalls in one short utterance": silent(
        run(utterance(0, total=90, stall=20), utterance(1, total=10, stall=9))
    ),
    "GNA falls back in part": fires(
        run(
            utterance(0, total=9, stall=1, frames=100, hardware_calls=80),
            delegation="partial",
            problem=Code.FELL_BACK,
        ),
        "gna_fallback: GNA",
        says="80 calls reached the GNA for 100 frames",
    ),
    "GNA falls back in full": fires(
        run(utterance(0, frames=100), delegation="none", problem=Code.FELL_BACK),
        "gna_fallback: GNA",
        says="No frame",
    ),
    "GNA takes batches": silent(
        run(utterance(0, total=9, stall=1, frames=100, hardware_calls=25), delegation="full")
    ),
    "GNA reads zero": fires(
        run(utterance(0, total=None), problem=Code.NOT_MEASURED),
        "gna_not_measured: GNA",
        says="GNA said so.",
    ),
    "GNA has no counters": fires(
        run(utterance(0, frames=100)), "gna_not_measured: GNA", says="no GNA counters"
    ),
    "a full arena": fires(
        arena((2 * MIB, [MIB, 2 * MIB, 2 * MIB])),
        "arena_peak: n1",
        says="2.00 MiB in step 1 (n1), which holds tensor 1 (2.00 MiB). Without tensor 1, the "
        "peak would stay",
    ),
    "an arena with room": fires(arena((4 * MIB, [MIB])), "arena_peak: n0", "arena_unused: arena"),
    "room that an earlier plan used": fires(
        arena((4 * MIB, [4 * MIB]), (4 * MIB, [MIB])),
        "arena_oversized: arena",
        "arena_peak: n0",
        says="needs only 1.00 MiB",
    ),
    "room that a later plan used": fires(
        arena((4 * MIB, [MIB]), (8 * MIB, [8 * MIB])), "arena_peak: n0", says="8.00 MiB"
    ),
    "little room": fires(arena((16 * KIB, [KIB])), "arena_peak: n0"),
    "an arena with no steps": silent(arena((4 * MIB, []))),
    "a persistent arena": silent(arena((4 * MIB, [MIB]), name="persistent")),
    "absurd numbers": fires(
        run(nodes(1e300, 1e305), path(1e300), delegation="partial"),
        "delegate_partial: accelerator",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_case(name, found):
    check(CASES[name], found[name])


def test_advice_is_in_the_runtimes_words(found):
    message = found["a provider left an operator to the CPU"][1]["message"]
    assert message.startswith("The CUDA execution provider took")
    assert "30% of an inference, 3.00 ms: TopK." in message
