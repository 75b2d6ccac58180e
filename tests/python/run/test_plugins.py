"""`warpgauge run --plugin`."""

import contextlib
import inspect
import json
import shlex
from pathlib import Path

import pytest
from host_check import judge

import warpgauge as wg
from warpgauge._callbacks import reason_for
from warpgauge._peers import arguments_for
from warpgauge._peers.plugins import find_in_plugin

EXAMPLES = Path(__file__).parents[3] / "examples"
NEEDS_NVCC = pytest.mark.needs("nvcc")
OPERATORS = [entry["name"] for entry in wg.catalogue() if entry["name"].startswith("op/")]

MISDEEDS_IN_PYTHON = """
import sys, torch
def neg(x):
    width = x.shape[-1]
    if width == 1: raise KeyError("mine")
    if width == 2: sys.exit(0)
    if width == 3: return None
    if width == 4: return x[torch.full([1], 99, device="cuda")]
    if width == 5: return x + 0
    return -x
"""

MISDEEDS_IN_CUDA = """
#include <warpgauge/plugin.h>
#include <stdexcept>
__global__ void negate(const float* x, float* y, float* spare) {
  y[threadIdx.x] = spare[threadIdx.x] = -x[threadIdx.x];
}
WG_WORKSPACE(neg) { return 4 * call->inputs[0].shape[0]; }
WG_PLUGIN(neg) {
  const int width = call->inputs[0].shape[0];
  if (width == 1) throw std::runtime_error("mine");
  if (width == 2) *(volatile int*)0 = 1;
  if (width == 3) { self->why = "not three"; return WG_ERROR_UNSUPPORTED; }
  negate<<<1, width + (width == 5), 0, (cudaStream_t)call->stream>>>((float*)call->inputs[0].data,
      width == 4 ? nullptr : (float*)call->outputs[0].data, (float*)call->workspace);
  return WG_OK;
}
"""


UNFUSED_NORM = """
import torch
def rms_norm(x, weight, eps):
    scale = torch.rsqrt(x.float().square().mean(-1, keepdim=True) + eps)
    return weight * (x.float() * scale * FACTOR).to(x.dtype)
"""


def planned(warpgauge, *words):
    done = warpgauge("run", *words, "--dry-run", "--json")
    assert done.returncode == 0, done.stderr
    return {c["benchmark"]: c["impls"] for c in map(json.loads, done.stdout.splitlines())}


@pytest.mark.parametrize("name", ["my_kernel.py", "my_kernel.cu"])
def test_a_plugin_enters_beside_the_others_of_its_operator(warpgauge, name):
    plugin = ["--plugin", EXAMPLES / name]
    assert planned(warpgauge, *plugin) == {
        "op/rms_norm": [
            "cuda",
            "torch",
            "torch_compile",
            "triton",
            "flashinfer",
            "liger",
            "my_kernel",
        ]
    }
    assert planned(warpgauge, "rms_norm", "add", "--impl", "cuda", *plugin) == {
        "op/rms_norm": ["cuda", "my_kernel"],
        "op/add": ["cuda"],
    }


def test_names_never_clash(warpgauge):
    (warpgauge.folder / "triton.py").write_bytes(
        b"\xef\xbb\xbfdef add(a, b):\r\n  return a + b\r\n"
    )
    (warpgauge.folder / "triton.cu").write_text("WG_PLUGIN(add) {}")
    words = ["--plugin", "triton.py", "--plugin", "triton.cu", "--impl", "plugin"]
    assert planned(warpgauge, *words) == {"op/add": ["triton_plugin", "triton_plugin_2"]}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("add --plugin none.py", "none.py"),
        ("add --plugin notes.txt", "is not a .py file, a .cu file or a shared library"),
        ("--plugin empty.py", "shows no function named after a benchmark"),
        ("memory/latency --plugin empty.py", "it is for kernels"),
    ],
)
def test_a_bad_plugin_is_refused(warpgauge, words, message):
    for name in ("notes.txt", "empty.py"):
        (warpgauge.folder / name).write_text("# nothing\n")
    done = warpgauge("run", *words.split(), "--dry-run")
    assert done.returncode == 2
    assert done.stderr.startswith("warpgauge: --plugin: ")
    assert message in done.stderr


@pytest.mark.parametrize("name", OPERATORS)
def test_a_case_gives_every_argument_of_the_signature(shared_warpgauge, name):
    case = wg.Case(name, **shared_warpgauge.planned(name)[0]).description
    signature = getattr(wg.ops, name[3:])
    inputs = [object() for _ in case["inputs"]]
    arguments = arguments_for(signature, case, inputs)
    assert inspect.Parameter.empty not in arguments
    given = [item for a in arguments for item in (a if isinstance(a, tuple) else [a])]
    assert all(tensor in given for tensor in inputs)


def test_an_error_names_the_line_in_the_plugin(tmp_path):
    (tmp_path / "beside_it.py").write_text("def fail(): return 1 / 0\n")
    (tmp_path / "mine.py").write_text("from beside_it import fail\ndef neg(x):\n  fail()\n")
    with pytest.raises(ZeroDivisionError) as caught:
        find_in_plugin(str(tmp_path / "mine.py"), "op/neg")(0)
    assert reason_for(caught.value) == "ZeroDivisionError: division by zero (mine.py, line 3)"
    with pytest.raises(wg.UnsupportedError, match="has no function add"):
        find_in_plugin(str(tmp_path / "mine.py"), "op/add")


@pytest.mark.parametrize("factor", [1, 1.02])
def test_a_norm_may_round_before_its_weight(factor):
    names = {"FACTOR": factor}
    exec(UNFUSED_NORM, names)
    outcome = contextlib.nullcontext() if factor == 1 else pytest.raises(wg.WrongResultError)
    with outcome:
        judge("rms_norm", lambda *xs: names["rms_norm"](*xs, 1e-6), dtype="bf16", shape=[64, 4096])


@pytest.mark.gpu
class TestOnAGpu:
    @pytest.mark.parametrize(("factor", "status"), [(1, "ok"), (1.02, "wrong")])
    def test_a_norm_may_round_before_its_weight(self, warpgauge, factor, status):
        (warpgauge.folder / "mine.py").write_text(f"FACTOR = {factor}{UNFUSED_NORM}")
        words = ["--plugin", "mine.py", "--dtype", "bf16", "--shape", "2048x4096", "--out", "out"]
        done = warpgauge("run", "rms_norm", "--impl", "plugin", *words)
        row = warpgauge.rows()[-1]
        assert row["status"] == status, row
        assert done.stdout.count("the largest error") == (status == "wrong")

    @pytest.mark.parametrize(
        "name", ["my_kernel.py", pytest.param("my_kernel.cu", marks=NEEDS_NVCC)]
    )
    def test_the_example_is_checked_and_timed_and_its_row_repeats(self, warpgauge, name):
        words = ["--plugin", EXAMPLES / name, "--shape", "64x1000", "--impl", "cuda"]
        done = warpgauge("run", "rms_norm", *words, "--out", "out")
        row = warpgauge.rows()[-1]
        assert (row["impl"], row["status"], row["timing"]) == ("my_kernel", "ok", "steady"), done
        assert row["metrics"]["percent_of_ceiling"] > 0
        stored = json.loads(warpgauge("report", "out", "--format", "json").stdout)["results"][-1]
        again = shlex.split(stored["repeat_command"])[2:]
        assert planned(warpgauge, *again) == {"op/rms_norm": ["my_kernel"]}

    def test_the_librarys_own_functions_pass_as_a_plugin(self, warpgauge):
        (warpgauge.folder / "same.py").write_text("from warpgauge.ops import *\n")
        words = ["--plugin", "same.py", "--impl", "same", "--sample", "1", "--profile"]
        warpgauge("run", "op", *words, "--out", "out")
        statuses = {row["benchmark"]: row.get("reason", "") for row in warpgauge.rows()}
        assert statuses == dict.fromkeys(OPERATORS, "")

    @pytest.mark.parametrize(
        ("name", "text", "reasons"),
        [
            ("bad.py", MISDEEDS_IN_PYTHON, ["line 5", "SystemExit", "NoneType", "assert", "y["]),
            pytest.param(
                "bad.cu",
                MISDEEDS_IN_CUDA,
                ["mine", "signal 11", "not three", "illegal", "past the"],
                marks=NEEDS_NVCC,
            ),
        ],
        ids=["python", "cuda"],
    )
    def test_each_misdeed_costs_one_row(self, warpgauge, name, text, reasons):
        (warpgauge.folder / name).write_text(text)
        shapes = [word for width in range(1, 7) for word in ("--shape", width)]
        words = ["--plugin", name, "--dtype", "fp32", "--impl", "cuda", "--out", "out"]
        assert warpgauge("run", "neg", *shapes, *words).returncode == 1
        rows = [row for row in warpgauge.rows() if row["benchmark"] == "op/neg"]
        assert [row["status"] for row in rows if row["impl"] == "cuda"] == ["ok"] * 6
        *bad, good = [row for row in rows if row["impl"] == "bad"]
        assert good["status"] == "ok"
        for row, reason in zip(bad, reasons, strict=True):
            assert reason in row["reason"]

    @NEEDS_NVCC
    def test_a_file_that_does_not_compile_gets_the_compilers_message(self, warpgauge):
        (warpgauge.folder / "bad.cu").write_text("int wg_plugin_neg = nothing;\n")
        done = warpgauge("run", "neg", "--plugin", "bad.cu", "--impl", "cuda")
        assert done.returncode == 2
        assert '"nothing" is undefined' in done.stderr


def test_every_benchmark_with_a_reference_takes_a_plugin(warpgauge):
    names = ["gemm", "gemv", "fir", "conv2d", "mmvq", "ternary_softmax", "memory_dram", "hash"]
    names += ["fp8_block", "w4a16", "moe"]
    (warpgauge.folder / "mine.py").write_text("".join(f"def {name}(): ...\n" for name in names))
    done = warpgauge("run", "--plugin", "mine.py", "--dry-run", "--json")
    cases = [*map(json.loads, done.stdout.splitlines())]
    assert {case["benchmark"] for case in cases if "mine" in case["impls"]} == {
        *("gemm/gemm", "gemm/gemv", "gemm/fir", "gemm/conv2d", "quant/mmvq"),
        *("gemm/fp8_block", "gemm/w4a16", "gemm/moe", "ternary/softmax", "memory/dram"),
    }


def test_a_plugin_of_gemm_names_what_it_takes():
    case = wg.Case("gemm/gemm", dtype="fp16", shape=[4, 6, 8]).description
    function = find_in_plugin(str(EXAMPLES / "my_gemm.py"), "gemm/gemm")
    assert arguments_for(function, case, ["A", "B"]) == ("A", "B", "nt", 1, 0)
    with pytest.raises(TypeError, match="its parameter x is none of the case's: a, b, dtype"):
        arguments_for(lambda x: x, case, ["A", "B"])
