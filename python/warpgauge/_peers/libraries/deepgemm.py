"""DeepGEMM. On Blackwell it takes only scales that are powers of two, so it is a peer on Hopper."""

import functools
import importlib
from typing import Any

import torch
from torch import Tensor

from .. import demand, prepared_by, sm_of
from ..options import options
from . import library_named

DESCRIPTOR = """{
  "title": "DeepGEMM", "imports": "deep_gemm", "package": "deep-gemm",
  "other_builds": [["deep_gemm", "sgl-deep-gemm"]], "optional": true, "compiles": true, "pdl": true,
  "install": "pip install --no-build-isolation git+https://github.com/deepseek-ai/DeepGEMM",
  "aliases": ["deep_gemm"], "benchmarks": ["gemm/fp8_block", "gemm/moe"]
}"""


@functools.cache
def _api() -> Any:
    return library_named("deepgemm").load()


def has_pdl() -> bool:
    return hasattr(_api(), "set_pdl")


def _demand_hopper(tensor: Tensor) -> None:
    demand(sm_of(tensor) == 90, "DeepGEMM takes fp32 scales only on sm_90")


def _scales_for_tma(a: Tensor, a_scale: Tensor, b: Tensor) -> Tensor:
    """Column-major, with columns padded to 16 bytes. It would otherwise transpose them itself."""
    _demand_hopper(a)
    (m, k), n = a.shape, len(b)
    demand(n % 8 == 0 and k % 128 == 0, "DeepGEMM needs N a multiple of 8, and K of 128")
    return a_scale.new_empty((k // 128, m + -m % 4)).T[:m].copy_(a_scale)


@prepared_by(_scales_for_tma)
def fp8_block(a: Tensor, b: Tensor, b_scale: Tensor, prepared: Tensor) -> Tensor:
    c = a.new_empty((len(a), len(b)), dtype=torch.bfloat16)
    _api().fp8_gemm_nt((a, prepared), (b, b_scale), c, compiled_dims="nk")
    return c


def moe(
    x: Tensor,
    ids: Tensor,
    weights: Tensor,
    w13: Tensor,
    w2: Tensor,
    w13_scale: Tensor | None = None,
    w2_scale: Tensor | None = None,
) -> Any:
    """Its masked GEMMs are those for graphs, where the host does not know the experts' rows."""
    demand(w13.is_floating_point(), "DeepGEMM has no product for int4 weights")
    _demand_hopper(x)
    experts, hidden, ffn = w2.shape
    step = 64 if w2_scale is None else 128
    demand(hidden % step == ffn % step == 0, f"DeepGEMM needs sides that are multiples of {step}")
    routing = importlib.import_module("...triton.experts", __name__).Routing(ids, experts)
    masks = routing.counts, -(-ids.numel() // experts)

    def multiply(source: Tensor, w: Tensor, w_scale: Tensor | None) -> Tensor:
        a, a_scale = routing.fill(source, w.dtype)
        c = x.new_empty((experts, routing.rows, w.shape[1]))
        if w_scale is None:
            _api().m_grouped_bf16_gemm_nt_masked(a, w, c, *masks)
        else:
            _api().fp8_m_grouped_gemm_nt_masked((a, a_scale), (w, w_scale), c, *masks)
        return c

    return routing.combine(multiply(multiply(x, w13, w13_scale), w2, w2_scale), weights)


def set_up() -> None:
    if library_named("deepgemm").is_installed and has_pdl():
        _api().set_pdl(options.pdl)
