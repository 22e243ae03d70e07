import pytest

from tests.support import DATA, Lab

LOGS = DATA / "llamacpp"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("llama"))
    lab.ingest(LOGS)
    assert lab.warnings() == []
    return lab


def rates(lab, path, label="threads"):
    return lab.rows(
        f"SELECT labels['test'], labels['{label}'], round(per_second, 2) "
        f"FROM runs JOIN throughput USING (run) WHERE path = '{path}' ORDER BY part"
    )


@pytest.mark.parametrize("path", ["bench.json", "bench.md"])
def test_each_test_is_a_run_with_the_mean_of_its_rates(stored, path):
    assert rates(stored, path) == [
        ("pp64", "1", 1007.87),
        ("tg16", "1", 94.98),
        ("pp64", "2", 396.52),
        ("tg16", "2", 37.92),
    ]


def test_latency_is_that_of_the_whole_test(stored):
    found = stored.rows("SELECT n, mean_ms, p50_ms FROM latency WHERE run = 'bench.json#1'")
    assert found == [(5, pytest.approx(64.3997), pytest.approx(66.9865))]
    assert stored.value("SELECT mean_ms FROM latency WHERE run = 'bench.csv#1'") == 23.205132


def test_mixed_tests_and_depths_are_named_as_in_the_table(stored):
    tests = ["pp16", "tg8", "pp16+tg4"]
    assert [row[0] for row in rates(stored, "bench.csv")] == tests + [f"{t}@d32" for t in tests]


def test_a_test_printed_in_two_forms_counts_once_and_varied_settings_are_labels(stored):
    assert rates(stored, "jsonl-and-table.log", "flash_attn") == [
        ("pp16", None, 1289.97),
        ("tg8", None, 865.49),
        ("pp16", "1", 2012.63),
        ("tg8", "1", 1694.70),
    ]
    assert [row[1] for row in rates(stored, "json-and-table.log", "use_mmap")] == list("0011")


def test_closing_lines_keep_prompt_and_generation_apart(stored):
    assert rates(stored, "completion.log") == [("pp", "1", 108.07), ("tg", "1", 182.47)]


def test_a_servers_requests_are_samples_and_an_empty_phase_is_none(lab):
    request = "prompt eval time = {} ms / {} tokens\n       eval time = 0.00 ms / 1 tokens (inf)\n"
    lab.write({"a.log": request.format("100.00", 10) + request.format("300,00", 70)}).ingest()
    assert rates(lab, "a.log") == [("pp", None, 200)]
    assert lab.value("SELECT n FROM latency") == 2


@pytest.mark.parametrize(("name", "kept"), [("bench.json", 3), ("bench.md", 3), ("bench.csv", 5)])
def test_a_cut_file_keeps_its_whole_tests_and_warns(lab, name, kept):
    lab.write({name: (LOGS / name).read_bytes()[:-40]}).ingest()
    assert (lab.value("SELECT count(*) FROM runs"), lab.warnings()) == (kept, ["bad_lines"])
