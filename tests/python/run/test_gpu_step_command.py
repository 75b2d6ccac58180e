"""`warpgauge step` from a config to its report, on a GPU."""

import json

import pytest
from synthetic_steps import write_config

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize(
    ("options", "ours"),
    [("--batch 1,2 --context 128 --prefill 64", "cuda"), ("--weights q4_0", "fused")],
)
def test_a_tiny_model_gets_its_table_and_totals(warpgauge, options, ours):
    write_config(warpgauge, vocab_size=1024)
    done = warpgauge("step", "--model", "m.json", *options.split(), "--out", "out")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "sum of our kernels" in done.stdout
    assert '<figure class="breakdown">' in (warpgauge.folder / "out/report.html").read_text()
    steps = json.loads(warpgauge("report", "out", "--format", "json").stdout)["steps"]
    assert len(steps) == (4 if ours == "cuda" else 1)
    for step in steps:
        assert len(step["kernels"]) == step["parts"]
        assert step["whole"][ours]["status"] == "ok"
        assert 0 < step["floor"]["time_us"] < step["sum"]["time_us"]
        assert step["floor"]["time_us"] < step["whole"][ours]["time_us"]
