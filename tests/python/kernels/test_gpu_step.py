"""The group step on a GPU. Each row has been checked against its reference by the run itself.
test_step_logits.py holds the same kernels to Transformers."""

import pytest
import torch

IS_HOPPER = torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)
pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not IS_HOPPER, reason="needs Hopper")]


def must_take(impl, params):
    """A part has no weights, and all its cases are taken."""
    weights = params.get("weights", "bf16")
    is_gguf = weights not in ("bf16", "fp8", "w4a16")
    if impl == "cuda":
        return not is_gguf
    if impl == "torch" and weights != "fp8":
        return weights == "bf16" or not (is_gguf or params["experts"])
    widths = params["hidden"], params["heads"] * params["head_dim"], params["ffn"]
    if impl == "torch":
        return not params["experts"] and all(width % 128 == 0 for width in widths)
    return (
        (is_gguf or weights == "bf16")
        and params["shape"][0] <= 8
        and params["vocab"] % 32 == 0
        and all(width % 256 == 0 for width in widths)
    )


def faults_in(rows):
    def is_excused(row):
        is_refused = row["status"] == "unsupported" and row["reason"]
        return is_refused and not must_take(row["impl"], row["params"])

    return [
        f"{row['benchmark']} {row['impl']} {row['params']}: {row['status']}: {row.get('reason')}"
        for row in rows
        if row["status"] != "ok" and not is_excused(row)
    ]


def run(warpgauge, impls, *words):
    words = ["--sizes", "small", "--impl", ",".join(impls), "--set", "iterations=2", *words]
    done = warpgauge("run", "step", *words, "--out", "out")
    rows = [row for row in warpgauge.rows() if row["benchmark"].startswith("step/")]
    faults = faults_in(rows)
    assert not faults, "\n".join(faults)
    assert done.returncode == 0, done.stderr
    assert {row["impl"] for row in rows if row["status"] == "ok"} == set(impls)
    return [row for row in rows if row["status"] == "ok"]


@pytest.mark.parametrize("setting", ["pdl=on", "pdl=off", "clusters=off"])
def test_our_kernels_on_the_small_cases(warpgauge, setting):
    run(warpgauge, ["cuda", "fused"], "--set", setting)


def test_pytorch_is_right_on_the_small_cases_and_runs_in_a_graph(warpgauge):
    assert {row["timing"] for row in run(warpgauge, ["torch"])} == {"steady"}
