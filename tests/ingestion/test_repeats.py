"""A run that comes again in a later log stays one run, under its first labels."""

import gzip

import pytest

BUILDS = "SELECT build, list(mean_ms ORDER BY mean_ms) FROM runs JOIN latency USING (run) "
BUILDS += "GROUP BY 1 ORDER BY 1"


def log(*means_ms, logcat=False):
    """A TFLite benchmark for each mean. In logcat, the mean is also its minute."""
    return "".join(
        (f"12-25 10:{mean:02}:00.000  40{mean:02}  4000 I tflite  : " if logcat else "INFO: ")
        + f"{line}\n"
        for mean in means_ms
        for line in (
            "STARTING!",
            "Graph: [net.tflite]",
            "Inference timings in us: Init: 1750, First inference: 9000, Warmup (avg): 9000, "
            f"Inference (avg): {mean}000",
        )
    )


def test_a_second_logcat_dump(lab):
    """The buffer has lost the oldest run, and build 10 must not be taken first."""
    dumps = {
        "build=9/a.txt": log(1, 2, 3, logcat=True),
        "build=10/b.txt": log(2, 3, 4, logcat=True),
    }
    lab.write(dumps).ingest()
    assert lab.rows(BUILDS) == [("10", [4]), ("9", [1, 2, 3])]
    message = lab.value("SELECT message FROM problems WHERE code = 'repeated_runs'")
    assert message.startswith("repeats 2 runs already stored, such as build=9/a.txt#3")
    assert lab.ingest().runs == []
    lab.ingest(force=True)
    assert lab.rows(BUILDS) == [("10", [4]), ("9", [1, 2, 3])]


def test_a_log_that_each_build_appends_to(lab):
    for build, means in enumerate([(1, 2), (1, 2, 3), (1, 2, 3, 4, 5)]):
        lab.write({"a.log": log(*means)}).ingest(labels={"build": str(build)})
    assert lab.rows(BUILDS) == [("0", [1, 2]), ("1", [3]), ("2", [4, 5])]


def test_an_appended_log_that_is_copied_to_each_builds_folder(lab):
    lab.write({f"build={n}/a.log": log(*range(1, 2 * n + 1)) for n in (1, 2, 3)}).ingest()
    assert lab.rows(BUILDS) == [("1", [1, 2]), ("2", [3, 4]), ("3", [5, 6])]


@pytest.mark.parametrize("rotated", ["a.log.1", "a.log-20250101.gz"])
def test_a_rotated_log(lab, rotated):
    lab.write({"a.log": log(1, 2)}).ingest(labels={"build": "1"})
    old = gzip.compress(log(1, 2).encode()) if rotated.endswith("gz") else log(1, 2)
    assert lab.write({rotated: old, "a.log": log(3)}).ingest(labels={"build": "2"}).ok
    assert lab.rows(BUILDS) == [("1", [1, 2]), ("2", [3])]
    assert lab.warnings() == ["repeated_runs"]


def test_a_first_label_is_not_given_to_the_runs_before_it(lab):
    lab.write({"a.log": log(1)}).ingest()
    lab.write({"a.log": log(1, 2)}).ingest(labels={"build": "2"})
    assert lab.rows(BUILDS) == [("2", [2]), (None, [1])]


def test_timings_that_are_equal_by_chance_all_count(lab):
    lab.write({"build=1/a.log": log(1, 2, 2), "build=2/a.log": log(2, 1, 3)}).ingest()
    assert lab.rows(BUILDS) == [("1", [1, 2, 2]), ("2", [1, 2, 3])]
    assert lab.warnings() == []
