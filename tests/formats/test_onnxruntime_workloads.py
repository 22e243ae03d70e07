"""What a profile says about its GPU, its unnamed nodes, its inputs and its warm-up."""

from datetime import datetime

import pytest

from tests.formats.in_memory import read_text, series_of
from tests.formats.test_onnxruntime import inference, node, written

CUDA = "CUDAExecutionProvider"


def read(*events, name="p.json"):
    return read_text(name, written(*events))


def with_args(event, **args):
    return event | {"args": event["args"] | args}


def kernel(parent, ts, dur):
    event = with_args(inference(ts, dur, tid=-1), parent_name=f"{parent}_kernel_time", stream="7")
    return event | {"cat": "Kernel", "name": "sgemm"}


def means(run, metric):
    return {each.name: each.mean for each in run.series if each.metric == metric}


def warnings(run):
    return [str(each.code) for each in run.problems if each.code.severity != "info"]


def test_the_warm_up_is_kept_apart():
    events = []
    for start, conv in ((0, 66_000), (100_000, 80), (200_000, 100)):
        events += [node("conv", start + 1, conv), inference(start, conv + 20)]
    [run] = read(*events)
    assert means(run, "first") == {"inference": None, "conv": 66, "outside nodes": 0.02}
    assert means(run, "steady") == pytest.approx({"conv": 0.09, "outside nodes": 0.02})


@pytest.mark.parametrize("kernels_last", [False, True])
def test_on_cuda_a_node_s_time_is_that_of_its_kernels(kernels_last):
    events = []
    for at in (0, 20_000):
        events += [
            inference(at, 11_000),
            node("stem", at + 10, 30, provider=CUDA),
            kernel("stem", at + 40, 5000),
            kernel("stem", at + 5040, 3000),
            node("copy", at + 50, 8000, provider=CUDA),  # only waits for the GPU
            node("nms", at + 9000, 1000),
        ]
    [run] = read(*sorted(events, key=lambda each: kernels_last and each["cat"] == "Kernel"))
    assert series_of(run, "time") == {
        "stem": [8, 8],
        "copy": [0, 0],
        "nms": [1, 1],
        "outside nodes": [2, 2],
    }
    assert means(run, "launch") == {"stem": 0.03, "copy": 8}
    assert set(run.spans["track"]) == {"thread 1", "GPU stream 7"}
    assert run.problems == []


def test_launch_times_alone_draw_a_warning():
    [run] = read(node("stem", 10, 30, provider=CUDA), inference(0, 9000))
    assert warnings(run) == ["launch_times"]


def test_a_directml_partition_is_a_delegate():
    [run] = read(node("DmlFusedNode_0_0", 1, 5, provider="DmlExecutionProvider"), inference(0, 9))
    assert {each.kind for each in run.series if each.position == 0} == {"delegate"}


def test_nodes_without_names_stay_apart():
    events = []
    for at in (0, 10_000):
        events += [node("", at + 1, 3000), node("", at + 4000, 1000), inference(at, 6000)]
    times = series_of(read(*events)[0], "time")
    assert (times["Op_0"], times["Op_1"]) == ([3, 3], [1, 1])


def test_a_name_that_a_subgraph_uses_again_is_another_node():
    body = [node("MatMul_0", 2100, 2500), node("If_1", 2000, 3000)]
    [run] = read(node("MatMul_0", 1, 1000), node("idle", 2000, 0), *body, inference(0, 6000))
    layers = [each for each in run.series if (each.kind, each.metric) == ("layer", "first")]
    assert [(each.name, each.mean) for each in layers] == [
        ("MatMul_0", 1),
        ("idle", 0),
        ("If_1", 0.5),
        ("MatMul_0", 2.5),
    ]


def with_lengths(lengths, op_name="Gather"):
    """A model that looks its input up in a table, and then finds a varying number of boxes."""
    for number, length in enumerate(lengths):
        at, hidden, boxes = number * 10_000, {"float": [1, length, 8]}, {"float": [number, 4]}
        yield with_args(
            node("embed", at + 1, length),
            op_name=op_name,
            input_type_shape=[{"float": [100, 8]}, {"int64": [1, length]}],
            output_type_shape=[hidden],
            parameter_size="3200",
            activation_size=str(8 * length),
        )
        for ts, name, taken in ((at + 1000, "nms", hidden), (at + 2000, "sort", boxes)):
            shapes = {"input_type_shape": [taken], "output_type_shape": [boxes]}
            yield with_args(node(name, ts, 5), parameter_size="0", **shapes)
        yield inference(at, 3000 + length)


def test_each_input_shape_is_a_run():
    short, long = read(*with_lengths([16, 16, 256] * 3))
    assert short.labels == {"shape": "1x16", "precision": "fp32"}
    assert long.labels["shape"] == "1x256"
    assert series_of(short, "latency") == {"inference": [3.016] * 5}
    assert series_of(long, "time")["embed"] == [0.256] * 3
    assert [(each.name, each.shape) for each in long.nodes] == [
        ("embed", "1x256x8"),
        ("nms", None),
        ("sort", None),
    ]
    assert warnings(short) == []


def test_shapes_that_vary_freely_stay_one_run_with_a_warning():
    [run] = read(*with_lengths(range(10, 20), op_name="MatMulInteger"))
    assert (run.labels, warnings(run)) == ({"precision": "int8"}, ["mixed_runs"])


def test_the_allocator_s_peak():
    calls = [
        with_args(node("a", at, 1), mem_in_use_peak=peak) for at, peak in ((1, "9"), (3, "70"))
    ]
    [run] = read(*calls, inference(0, 9))
    assert [(each.name, each.max) for each in run.series if each.kind == "memory"] == [
        ("allocator", 70)
    ]


@pytest.mark.parametrize(
    ("name", "recorded_at"),
    [
        ("onnxruntime_profile__2025-01-02_03-04-05.json", datetime(2025, 1, 2, 3, 4, 5)),
        ("bert_2025-01-02_03-04-05_854.json", datetime(2025, 1, 2, 3, 4, 5, 854_000)),
        ("bert_2025-13-02_03-04-05.json", None),
    ],
)
def test_the_file_s_name_says_when_it_was_recorded(name, recorded_at):
    assert read(inference(0, 9), name=name)[0].recorded_at == recorded_at
