"""The references of the group gemm against PyTorch on the CPU, and the rules of its cases."""

import pytest
import torch
from host_check import check, judge

import warpgauge as package

GEMM = "gemm/gemm"
CONVOLUTIONS = [
    {"shape": [2, 5, 7, 8], "filters": 3},
    {"shape": [1, 9, 8, 3], "filters": 4, "kernel": [1, 7]},
    {"shape": [2, 9, 10, 4], "filters": 2, "kernel": [2, 3], "stride": [2, 3], "padding": 2},
    {"shape": [1, 9, 9, 2], "filters": 2, "dilation": [3], "padding": 0},
]
CASES = [
    *(
        ("gemm/gemm", dtype, {"shape": [5, 7, 70], "layout": layout})
        for dtype in ("fp16", "bf16", "fp32", "fp64", "tf32")
        for layout in ("nt", "nn", "tn", "tt")
    ),
    ("gemm/gemm", "fp32", {"shape": [5, 7, 9], "batch": 3, "layout": "tn"}),
    ("gemm/gemm", "fp16", {"shape": [5, 7, 9], "alpha": -0.5}),
    ("gemm/gemm", "fp64", {"shape": [5, 7, 9], "batch": 2, "alpha": 3.0, "beta": -0.25}),
    ("gemm/gemm", "int8", {"shape": [24, 16, 72]}),
    ("gemm/gemm", "fp8", {"shape": [16, 32, 64]}),
    *(("gemm/gemv", dtype, {"shape": [9, 1001]}) for dtype in ("fp16", "bf16", "fp32")),
    *(("gemm/fir", dtype, {"shape": [301], "taps": 33}) for dtype in ("fp16", "bf16", "fp32")),
    *(("gemm/conv2d", "bf16", params) for params in CONVOLUTIONS),
]


@pytest.mark.parametrize(("name", "dtype", "params"), CASES)
def test_the_reference_takes_pytorchs_result_and_no_other(name, dtype, params):
    for sparse in (False, True):
        check("eager", name, dtype, params, sparse)

    def spoil(outputs):
        last = outputs[0].view(-1)[-1:]
        last += 1 + last.abs() // 8

    with pytest.raises(package.WrongResultError):
        check("eager", name, dtype, params, False, spoil=spoil)


def test_int4_is_two_signed_values_a_byte_with_the_first_in_the_low_half():
    def unpacked(pairs):
        return torch.stack([pairs << 4 >> 4, pairs >> 4], -1).flatten(-2)[:, :33].long()

    judge(GEMM, lambda a, b: unpacked(a) @ unpacked(b).T, dtype="int4", shape=[4, 5, 33])


def test_only_the_lossy_types_may_round_their_factors():
    def through_fp16(a, b):
        return a.half().double() @ b.half().double().T

    judge(GEMM, through_fp16, dtype="fp32_via_fp16", shape=[16, 16, 512])
    with pytest.raises(package.WrongResultError):
        judge(GEMM, through_fp16, dtype="fp32", shape=[16, 16, 512])


@pytest.mark.parametrize(
    "params",
    [
        {"dtype": "bf16"},
        {"dtype": "tf32"},
        {"dtype": "fp8", "accumulate": "fast"},
        {"dtype": "fp16", "accumulate": "fp16", "cores": "cuda"},
    ],
)
@pytest.mark.parametrize("layout", ["nt", "tt"])
def test_the_loosest_tolerance_still_misses_no_term_of_a_long_sum(params, layout):
    def up_to(k):
        return lambda a, b: (a.T if layout == "tt" else a).double()[:, :k] @ b.double()[:, :k].T

    depth = 2**18
    case = {"shape": [4, 4, depth], "layout": layout, **params}
    judge(GEMM, up_to(depth), sparse=True, **case)
    with pytest.raises(package.WrongResultError):
        judge(GEMM, up_to(depth - 1), sparse=True, **case)


def test_a_case_says_which_sums_and_cores_it_has(warpgauge):
    cases = warpgauge.planned("gemm/gemm", "--shape", "8x8x8", "--dtype", "all")
    assert {c["dtype"]: (c["accumulate"], c["cores"]) for c in cases} == {
        "fp16": ("fp32", "tensor"),
        "bf16": ("fp32", "tensor"),
        "fp8": ("promoted", "tensor"),
        "tf32": ("fp32", "tensor"),
        "fp32_via_fp16": ("fp32", "tensor"),
        "fp32": ("fp32", "cuda"),
        "fp64": ("fp64", "tensor"),
        "int8": ("int32", "tensor"),
        "int4": ("int32", "tensor"),
    }


def test_a_model_gives_its_linear_layers(warpgauge):
    layers = [[6144, 4096], [4096, 4096], [24576, 4096], [4096, 12288], [151936, 4096]]
    cases = warpgauge.planned("gemm/gemm", "gemv", "--model", "qwen3-8b", "--tokens", "16")
    assert [c["shape"] for c in cases] == [[16, *layer] for layer in layers] + layers


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("gemm/gemm --shape 8x8", "MxNxK"),
        ("gemm/gemm --dtype bf16 --set accumulate=fp16", "bf16 takes accumulate=fp32, not fp16"),
        ("gemm/gemm --dtype fp32 --set cores=tensor", "tf32 and fp32_via_fp16 use the tensor"),
        ("gemm/gemm --dtype fp8 --set cores=cuda", "fp8 takes cores=tensor"),
        ("gemm/gemm --dtype int8 --set alpha=0.5", "alpha must be a whole number"),
        ("gemm/gemm --set beta=1e5", "with fp16, beta must be within ±1000"),
        ("gemm/gemm --dtype fp32 --set alpha=1e40", "alpha must be within"),
        ("gemm/gemm --set batch=0", "batch must be from 1"),
        ("gemm/gemm --shape 4000000000x4000000000x8", "does not fit in 64 bits"),
        ("gemv --shape 8", "MxK"),
        ("fir --shape 8", "shorter than the filter"),
        ("conv2d --shape 1x2x2x8 --set padding=0", "larger than the padded image"),
        ("conv2d --set stride=1x2x3", "stride is a number"),
    ],
)
def test_a_case_that_cannot_be_is_refused_with_its_cause(warpgauge, words, cause):
    done = warpgauge("run", *words.split(), "--dry-run")
    assert done.returncode == 2
    assert cause in done.stderr
