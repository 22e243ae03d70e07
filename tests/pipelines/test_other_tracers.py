"""GstShark's and DL Streamer's records, and latency records that do not count buffers."""

import re

import pytest

from benchmarks.generate import clock
from tests.pipelines.conftest import recording
from tests.pipelines.test_graph import chains
from tests.support import SAMPLES, Lab


def line(ms, record):
    return f"{clock(round(ms * 1e6))} 7 0x55d0 TRACE GST_TRACER :0:: {record};\n"


def proctime(at_ms, name, ms):
    return line(at_ms, f"proctime, element=(string){name}, time=(string){clock(round(ms * 1e6))}")


def timed(at_ms, record, ms):
    return line(
        at_ms, f"{record}, time=(guint64){round(ms * 1e6)}, ts=(guint64){round(at_ms * 1e6)}"
    )


def through(at_ms, name, ms):
    return timed(at_ms, f"element-latency, element=(string){name}, src=(string)src", ms)


def whole(at_ms, ms):
    ends = "src-element=(string)cam, src=(string)src, sink-element=(string)out, sink=(string)sink"
    return timed(at_ms, f"latency, {ends}", ms)


def four_of_one():
    """`split` makes four buffers of each, ten times a second, and `infer` takes 5 ms for each."""
    for start in range(100, 1100, 100):
        for output in range(4):
            yield proctime(start + 0.1 + 5.1 * output, "split", 0.1 + 5.1 * output)
            yield proctime(start + 5.1 * (output + 1), "infer", 5)


def upsampled():
    """As `four_of_one`, at even steps. The latency tracer sees only the first of `up`'s outputs."""
    for start in range(100, 1100, 100):
        yield through(start + 1, "up", 1) + whole(start + 6, 6)
        yield from (through(start + 6 + 25 * output, "infer", 5) for output in range(4))


def dl_streamer():
    for frame in range(10):
        ms, end = 50 if frame == 6 else 30, 100 * (frame + 1)
        for name, is_bin, took in (("detect", 0, ms), ("decodebin0", 1, ms + 1)):
            fields = (
                f"name=(string){name}, frame_latency=(double){took}.0, is_bin=(boolean){is_bin}"
            )
            yield line(end + ms, f"latency_tracer_element, {fields}")
        yield line(end + ms + 0.1, f"latency_tracer_pipeline, frame_latency=(double){ms + 2}.0")


def as_proctime():
    """The recording of one slow frame, with its elements timed as GstShark would time them."""
    fields = r"element-latency,.* element=.string.(\w+),.* time=.guint64.(\d+), ts=.guint64.(\d+)"
    for record in recording("one-slow-frame.log", "latency").splitlines():
        if not (found := re.search(fields, record)):
            yield line(0, record.partition(":0:: ")[2].rstrip(";"))
        elif found[1] != "t":
            yield proctime(int(found[3]) / 1e6 + 0.02, found[1], int(found[2]) / 1e6)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    logs = {
        each.__name__: "".join(each())
        for each in (four_of_one, upsampled, dl_streamer, as_proctime)
    }
    logs["pipeline_only"] = "".join(whole(100 * frame, 6) for frame in range(1, 11))
    lab = Lab(tmp_path_factory.mktemp("tracers")).write(logs)
    lab.ingest(lab.logs, SAMPLES / "camera-b/412/model=segmenter", jobs=1)
    return lab


def test_interlatency_and_proctime_imply_the_graph(stored):
    links = stored.rows("SELECT upstream, downstream FROM links WHERE basis = 'interlatency'")
    # A bin holds infer_0 and nms-2, and there is no interlatency at its edges.
    assert set(links) == chains("cam-0 capsfilter0 split q_view jpeg-enc display") | chains(
        "pre-proc capsfilter1 infer_0 nms-2 results"
    ) | {("split", "infer queue"), ("infer queue", "pre-proc")}


def test_later_outputs_of_one_input_are_not_the_elements_time(stored):
    times = stored.rows("SELECT layer, total_ms FROM layer_time WHERE run = 'four_of_one'")
    assert dict(times) == pytest.approx({"infer": 200, "split": 1})


def test_latency_records_are_not_a_count_of_buffers(stored):
    rates = "SELECT name, per_second FROM throughput WHERE run = '{}'"
    assert dict(stored.rows(rates.format("upsampled"))) == pytest.approx(
        {"up.src": 40, "infer.src": 40, "out.sink": 40}
    )
    assert stored.rows(rates.format("pipeline_only")) == []


def test_dl_streamer_times_elements_and_frames_but_not_bins(stored):
    assert stored.rows("SELECT layer, mean_ms FROM layer_time WHERE run = 'dl_streamer'") == [
        ("detect", pytest.approx(32))
    ]
    caused = (
        "SELECT frame, cause, cause_ms FROM frames WHERE run = 'dl_streamer' AND cause NOT NULL"
    )
    assert stored.rows(caused) == [(6, "detect", 50)]


def test_proctime_explains_a_slow_frame_but_not_those_behind_it(stored):
    causes = stored.column(
        "SELECT cause FROM frames WHERE run = 'as_proctime' AND name = 'cam -> results' "
        "AND frame BETWEEN 80 AND 88 ORDER BY frame"
    )
    assert causes == ["nms"] + [None] * 8
