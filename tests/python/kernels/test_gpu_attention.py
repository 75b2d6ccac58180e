"""The group attention on a GPU. Each row has been checked against its reference by the run itself.
test_attention_ops.py calls the same kernels through PyTorch."""

from pathlib import Path

import plain_attention
import pytest
import torch

pytestmark = pytest.mark.gpu
PLAIN = Path(plain_attention.__file__)

SCRIBBLER = """
#include <warpgauge/plugin.h>
__global__ void scribble(int* indices) { indices[1] = 0x7fffffff; }
wg_status spoil(const wg_call* call) {
  for (int i = 3; i < 5; ++i)
    scribble<<<1, 1, 0, (cudaStream_t)call->stream>>>((int*)call->inputs[i].data);
  return WG_OK;
}
WG_PLUGIN(attention_prefill) { return spoil(call); }
WG_PLUGIN(attention_decode) { return spoil(call); }
"""


def run(warpgauge, *words):
    done = warpgauge("run", *words, "--set", "iterations=1", "--out", "out")
    rows = [row for row in warpgauge.rows() if row["benchmark"].startswith("attention/")]
    assert rows, done.stderr
    return rows


def assert_ok(rows):
    assert not [(row["params"], row["reason"]) for row in rows if row["status"] != "ok"]


def needs_ampere():
    if torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("needs sm_80 or newer")


@pytest.mark.parametrize("clusters", ["on", "off"])
def test_small_cases(warpgauge, clusters):
    needs_ampere()
    words = ["--sizes", "small", "--dtype", "all", "--set", f"clusters={clusters}"]
    assert_ok(run(warpgauge, "attention", "--impl", "cuda", *words))


def test_a_tolerance_that_zeros_would_meet_verifies_nothing(warpgauge):
    needs_ampere()
    words = ["--shape", "1x100x4x128", "--set", "softcap=50,10000", "--impl", "cuda"]
    rows = run(warpgauge, "attention/prefill", *words)
    assert [row["status"] for row in rows] == ["ok", "unverified"]


def test_pages_past_2_to_the_32_elements(warpgauge):
    needs_ampere()
    if torch.cuda.mem_get_info()[0] < 24e9:
        pytest.skip("needs 24 GB of free memory")
    words = ["--shape", "16x1000x32x128", "--set", "pages=80000", "--timing", "hot"]
    assert_ok(run(warpgauge, "attention/decode", "--impl", "cuda", *words))


def test_the_reference_takes_pytorchs_result_on_every_small_case(warpgauge):
    words = ["--sizes", "small", "--dtype", "fp16", "--timing", "host"]
    assert_ok(run(warpgauge, "--plugin", PLAIN, "--impl", "plugin", *words))


def test_planted_faults_are_wrong(warpgauge):
    faults = ["sees one more", "wide window", "cap ignored", "last page dropped"]
    words = ["--shape", "2x300x8x64", "--set", "window=100,softcap=50", "--timing", "host"]
    for fault in faults:
        path = warpgauge.folder / f"{fault.replace(' ', '_')}.py"
        path.write_text(f"{PLAIN.read_text()}\nPLANTED = {fault!r}\n")
        words += ["--plugin", path]
    rows = run(warpgauge, "--impl", "plugin", *words)
    statuses = {(row["benchmark"], row["impl"]): row["status"] for row in rows}
    # A decode has no later key to see, and a prefill has no pages.
    assert statuses.pop(("attention/decode", "sees_one_more")) == "ok"
    assert statuses.pop(("attention/prefill", "last_page_dropped")) == "ok"
    assert [*statuses.values()] == ["wrong"] * 6, statuses


@pytest.mark.needs("nvcc")
def test_a_kernel_that_writes_over_its_indices_is_wrong_and_does_not_crash_the_check(warpgauge):
    (warpgauge.folder / "mine.cu").write_text(SCRIBBLER)
    rows = run(warpgauge, "--plugin", "mine.cu", "--impl", "plugin", "--shape", "2x300x8x64")
    assert [row["status"] for row in rows] == ["wrong"] * 2, rows
