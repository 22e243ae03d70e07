"""Layers that are slow for their work, which needs a model file beside a real profile."""

from tests.findings.cases import findings_of
from tests.support import ROOT

LARK = ROOT / "sample_models" / "lark"


def test_a_slowed_layer_is_named_and_a_healthy_run_is_not(lab):
    healthy = (LARK / "xnnpack=true/profile.txt").read_text()
    # One kernel of the recording, made 2.5 ms slower. The shares and the total follow.
    head, rows = healthy.split("[Name]\n", 1)
    lines = []
    for row in rows.split("\n\n")[0].splitlines():
        *kernel, start, _, ms, _, _, _, calls, name = row.split()
        ms = float(ms) + 2.5 * (name == "[Delegate]:5")
        cells = f"{start} {ms:.3f} {ms:.3f} {ms / 0.0475:.3f}% 0.000% 0.000 {calls} {name}"
        lines.append(f"{' '.join(kernel)} {cells}\n")
    tail = rows[rows.index("\nNumber of nodes") :].replace("curr=2250", "curr=4750")
    slowed = f"{head}[Name]\n{''.join(lines)}{tail}"
    model = (LARK / "lark.tflite").read_bytes()
    lab.write({"lark.tflite": model, "healthy.txt": healthy, "slowed.txt": slowed}).ingest(jobs=1)
    [found] = [each for each in findings_of(lab.db) if each["code"] == "slow_layers"]
    assert (found["run"], f"{found['code']}: {found['subject']}") == (
        "slowed.txt",
        "slow_layers: block2/pw",
    )
    assert "58% of the layer time for 19% of the arithmetic" in found["message"]
