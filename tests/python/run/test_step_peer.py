"""The PyTorch peer of the group step, held to the library's references on the CPU.
kernels/test_step_logits.py holds it to Transformers."""

import plain_attention
import pytest
import torch
from cuda_only import imitate_hopper
from host_check import check_library

import warpgauge as wg
from warpgauge._peers.eager import attention

TINY = {"layers": 2, "hidden": 128, "heads": 4, "kv_heads": 2, "head_dim": 32, "ffn": 128}
PLAIN = {"has_head_norms": False}
GEMMA = {"uses_gelu": True, "has_post_norms": True, "window": 4, "local": "10"}
EXPERTS = {"experts": 6, "top_k": 2}
KINDS = {
    "llama": PLAIN,
    "qwen2": {**PLAIN, "has_bias": True, "kv_heads": 1},
    "qwen3": {},
    "qwen3_moe": {**EXPERTS, "renormalize": False},
    "mistral": {**PLAIN, "window": 4},
    "mixtral": {**PLAIN, **EXPERTS},
    "gemma": {**PLAIN, "uses_gelu": True},
    "gemma2": {**PLAIN, **GEMMA, "softcap": 8.0, "logit_cap": 30.0, "scale": 0.1},
    "gemma3": {**GEMMA, "rotary_tables": 2},
    "fp8": {"weights": "fp8", "has_bias": True},
    "w4a16": {"weights": "w4a16", "group": 32, "has_bias": True},
}


@pytest.fixture(autouse=True)
def hopper(monkeypatch):
    imitate_hopper(monkeypatch)


def check(phase, shape, **params):
    check_library("torch", f"step/{phase}", "cpu", shape=shape, **TINY | {"vocab": 64} | params)


@pytest.mark.parametrize("phase", ["decode", "prefill"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_step_is_right(phase, kind):
    for shape in [3, 7], [1, 1]:
        check(phase, shape, **KINDS[kind])


@pytest.mark.parametrize(
    ("params", "rule"),
    [
        ({"weights": "q4_0"}, "no product for GGUF weights"),
        ({"weights": "fp8", **EXPERTS}, "grouped GEMM has no block scales"),
        ({"weights": "w4a16", **EXPERTS}, "grouped GEMM has no 4-bit weights"),
        ({"weights": "fp8", "ffn": 192}, "K of 128"),
    ],
)
def test_weights_that_pytorch_lacks_are_named(params, rule):
    with pytest.raises(wg.UnsupportedError, match=rule):
        check("decode", [1, 5], **params)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("ge_glu", {"shape": [7, 202]}),
        ("soft_cap", {"shape": [7, 101], "cap": 20.0}),
        ("rotary", {"shape": [2, 5, 6, 32], "kv_heads": 2, "has_bias": True}),
        ("rotary", {"shape": [1, 1, 3, 16], "kv_heads": 3, "has_head_norms": False}),
    ],
)
def test_a_part_is_right(name, params):
    check_library("torch", f"step/{name}", "cpu", **params)


@pytest.mark.parametrize("window", [0, 3, 6])
@pytest.mark.parametrize(("batch", "queries"), [(1, 11), (3, 11), (3, 1)])
def test_capped_attention_is_right_across_blocks(monkeypatch, seeded, batch, queries, window):
    monkeypatch.setattr(attention, "_BLOCK_QUERIES", 4)
    q, k, v = torch.randn(batch, queries, 4, 8), *torch.randn(2, batch, 11, 2, 8)
    options = {"scale": 0.7, "window": window, "softcap": 2.0}
    expected = [plain_attention.attend(*each, **options) for each in zip(q, k, v, strict=True)]
    torch.testing.assert_close(
        attention.attend(q, k, v, **options), torch.cat(expected).flatten(1).float()
    )
