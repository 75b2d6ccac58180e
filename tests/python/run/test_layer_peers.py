"""The peers of attention and of the quantised and grouped GEMMs. On the CPU, plain PyTorch stands
in for each library's kernel, so what is checked there is all that surrounds it."""

import importlib
from types import SimpleNamespace

import pytest
import torch
from cuda_only import imitate_hopper
from host_check import check_library
from plain_layers import scaled

import warpgauge as wg
from warpgauge._peers.libraries import deepgemm, libraries
from warpgauge._peers.peer_host import runner_for

on_cpu = pytest.mark.skipif(torch.cuda.is_available(), reason="Triton is interpreted without a GPU")
RAGGED = {"shortest": 0.0}


@pytest.fixture
def hopper(monkeypatch):
    imitate_hopper(monkeypatch)


@pytest.fixture
def attention(hopper):
    return lambda impl, name, **params: check_library(
        impl, f"attention/{name}", "cpu", dtype="bf16", shape=[3, 21, 8, 64], **params
    )


@pytest.mark.parametrize("impl", ["cudnn", "flash"])
@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("prefill", {}),
        ("prefill", {"causal": False, "keys": 40, "scale": 0.3}),
        ("decode", {"page": 4, "k_scale": 0.5}),
        ("decode", {"page": 5, "window": 7}),
    ],
)
def test_pytorchs_back_ends_are_right(attention, impl, name, params):
    attention(impl, name, **params)


@pytest.mark.parametrize(
    ("name", "params", "rule"),
    [
        ("prefill", RAGGED, "equal length"),
        ("prefill", {"keys": 40}, "as many keys as queries"),
        ("prefill", {"window": 5, "causal": False}, "no sliding window"),
        ("decode", {"page": 4, **RAGGED}, "equal length"),
        ("decode", {"page": 4, "window": 15, **RAGGED}, "equal length"),
    ],
)
def test_flash_is_right_where_cudnn_gives_its_rule(attention, name, params, rule):
    attention("flash", name, **params)
    with pytest.raises(wg.UnsupportedError, match=rule):
        attention("cudnn", name, **params)


@pytest.mark.parametrize("impl", ["cudnn", "flash"])
@pytest.mark.parametrize(
    ("params", "rule"), [({"cache": "fp8"}, "queries' type"), ({"softcap": 2.0}, "no soft cap")]
)
def test_pytorchs_back_ends_ignore_no_parameter(attention, impl, params, rule):
    with pytest.raises(wg.UnsupportedError, match=rule):
        attention(impl, "decode", **params)


@pytest.mark.parametrize(("packing", "group"), [("gptq", 128), ("awq", 32)])
def test_pytorchs_int4_is_right(hopper, packing, group):
    params = {"shape": [3, 64, 384], "packing": packing, "group": group}
    check_library("torch", "gemm/w4a16", "cpu", dtype="bf16", **params)


def test_pytorchs_block_scales_are_laid_out_as_cublas_asks(hopper):
    check_library("torch", "gemm/fp8_block", "cpu", dtype="fp8", shape=[12, 144, 384])


LAYER = {"shape": [9, 384, 128], "experts": 6, "k": 2, "routing": "skewed"}


@pytest.mark.parametrize("dtype", ["bf16", "int4"])
def test_pytorchs_experts_are_right_and_prepare_only_int4(hopper, dtype):
    check_library("torch", "gemm/moe", "cpu", dtype=dtype, group=64, **LAYER)
    runner = runner_for("torch", "", wg.Case("gemm/moe", dtype=dtype, **LAYER).description)
    assert (runner.preparation is not None) == (dtype == "int4")


def test_deepgemm_says_that_it_has_no_int4(hopper):
    with pytest.raises(wg.UnsupportedError, match="no product for int4"):
        check_library("deepgemm", "gemm/moe", "cpu", dtype="int4", **LAYER)


@pytest.fixture
def plain_deepgemm(hopper, monkeypatch):
    def fp8_gemm_nt(a, b, c, compiled_dims=""):
        assert (a[1].stride(0), a[1].stride(1) % 4) == (1, 0)
        c.copy_(scaled(*a, 1) @ scaled(*b).T)

    def masked(a, b, c, counts, expected):
        c.fill_(torch.nan)
        for e, count in enumerate(counts.tolist()):
            if isinstance(a, tuple):
                fp8_gemm_nt([x[e, :count] for x in a], [x[e] for x in b], c[e, :count])
            else:
                c[e, :count] = a[e, :count].float() @ b[e].float().T

    api = SimpleNamespace(
        fp8_gemm_nt=fp8_gemm_nt,
        m_grouped_bf16_gemm_nt_masked=masked,
        fp8_m_grouped_gemm_nt_masked=masked,
    )
    monkeypatch.setattr(deepgemm, "_api", lambda: api)


def test_deepgemms_block_scales_are_right(plain_deepgemm):
    check_library("deepgemm", "gemm/fp8_block", "cpu", dtype="fp8", shape=[7, 136, 256])


@on_cpu
@pytest.mark.parametrize("dtype", ["bf16", "fp8"])
def test_the_kernels_around_deepgemms_experts_are_right(plain_deepgemm, monkeypatch, dtype):
    interpreter = importlib.import_module("triton.runtime.interpreter")
    convert = interpreter._convert_float

    def convert_with_carry(values, source, target, rounding):
        """The interpreter's own loses the carry when it rounds up to a power of two."""
        if not target.is_fp8():
            return convert(values, source, target, rounding)
        return torch.tensor(values).to(torch.float8_e4m3fn).view(torch.uint8).numpy()

    monkeypatch.setattr(interpreter, "_convert_float", convert_with_carry)
    check_library("deepgemm", "gemm/moe", "cpu", dtype=dtype, **LAYER)


PREFILL = ["attention/prefill", "--dtype", "bf16", "--shape", "3x300x32x128"]
DECODE = ["attention/decode", "--dtype", "bf16", "--shape", "3x1000x32x128"]
BOTH_LENGTHS = ["--set", "shortest=1,0.3"]
FP8_BLOCK = ["gemm/fp8_block", "--shape", "132x512x768"]
MOE = ["gemm/moe", "--shape", "300x512x256", "--set", "experts=16,k=4,routing=skewed"]


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("impl", "words"),
    [
        ("cudnn", PREFILL),
        ("cudnn", DECODE),
        *((impl, PREFILL + BOTH_LENGTHS) for impl in ("flash", "flash3", "flashinfer")),
        *((impl, DECODE + BOTH_LENGTHS) for impl in ("flash", "flash3", "flashinfer")),
        ("flashinfer", ["op/*rms_norm*", "swi_glu", "rotary_embedding", "topk", "grouped_topk"]),
        ("flashinfer", ["op/softmax", "--dtype", "fp32"]),
        ("torch", FP8_BLOCK),
        ("torch", ["gemm/w4a16", "--shape", "5x512x768", "--set", "packing=gptq,awq"]),
        ("torch", [*MOE, "--dtype", "bf16,int4"]),
        ("deepgemm", FP8_BLOCK),
        ("deepgemm", [*MOE, "--dtype", "bf16,fp8"]),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_a_library_is_checked_and_timed_in_a_graph(warpgauge, impl, words):
    if not libraries()[impl].is_installed:
        pytest.skip(libraries()[impl].advice)
    done = warpgauge("run", *words, "--impl", impl, "--sample", "2", "--out", "out")
    rows = [row for row in warpgauge.rows() if row["impl"] == impl]
    reasons = [row.get("reason") for row in rows]
    if {row["status"] for row in rows} == {"unsupported"} and (
        torch.cuda.get_device_capability() != (9, 0) or "this build" in reasons[0]
    ):
        pytest.skip(reasons[0])
    assert {(row["status"], row.get("timing")) for row in rows} == {("ok", "steady")}, (
        reasons,
        done.stderr,
    )
    is_unpaged = impl in ("cudnn", "flash") and words[0] == "attention/decode"
    assert {"unpaged" in row.get("flags", ()) for row in rows} == {is_unpaged}
