"""Attention for `warpgauge.ops`. docs/attention.md has the rules."""

import operator
from typing import Any

import torch
from torch import Tensor

from ._custom_ops import custom_op
from ._launch import run
from ._library import UsageError
from ._tensors import device_of


def _need_ranks(rank: int, **tensors: Tensor) -> None:
    for name, tensor in tensors.items():
        if tensor.ndim != rank:
            raise UsageError(f"{name} must have {rank} dimensions, not {tensor.ndim}")


def _common(k: Tensor, window: int, softcap: float, scale: float | None) -> dict[str, Any]:
    # To a case, 0 asks for the default.
    if scale == 0 or k.shape[-2] == 0:
        raise UsageError("scale and the count of KV heads must be positive")
    return {
        "kv_heads": k.shape[-2],
        "window": operator.index(window),
        "softcap": float(softcap),
        "scale": float(scale or 0),
    }


def _back_to_back(name: str, x: Tensor) -> Tensor:
    batch, length = x.shape[:2]
    if min(batch, length) > 1 and x.stride(0) != length * x.stride(1):
        raise UsageError(f"{name} must have its tokens an equal step apart: call .contiguous()")
    return x.flatten(0, 1)


def _even_offsets(x: Tensor) -> Tensor:
    batch, length = x.shape[:2]
    return torch.arange(0, batch * length + 1, length, dtype=torch.int32, device=x.device)


@custom_op()
def attention_prefill(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    cu_seqlens_q: Tensor | None = None,
    cu_seqlens_k: Tensor | None = None,
    causal: bool = True,
    window: int = 0,
    softcap: float = 0,
    scale: float | None = None,
) -> Tensor:
    """Tensors are [batch, length, heads, head_dim], or with offsets [tokens, heads, head_dim].
    `cu_seqlens_k` defaults to `cu_seqlens_q`. A sequence's last query is at its last key."""
    if cu_seqlens_q is None and (cu_seqlens_k is not None or q.ndim == 3):
        raise UsageError("cu_seqlens_q must say where each sequence starts in q")
    is_ragged = cu_seqlens_q is not None
    _need_ranks(3 if is_ragged else 4, q=q, k=k, v=v)
    if v.shape != k.shape or not (is_ragged or len(k) == len(q)):
        raise UsageError("k and v must have one shape, and as many sequences as q")
    params = _common(k, window, softcap, scale) | {"causal": bool(causal)}
    if q.numel() == 0 or k.numel() == 0:
        return torch.zeros(q.shape, dtype=q.dtype, device=device_of((q, k, v)))
    if cu_seqlens_q is None:
        rows = _back_to_back("q", q), _back_to_back("k", k), _back_to_back("v", v)
        inputs = *rows, _even_offsets(q), _even_offsets(k)
        params["keys"] = k.shape[1]
        return run("attention/prefill", q.dtype, q.shape, inputs, params)[0].view(q.shape)
    if cu_seqlens_q.ndim != 1 or len(cu_seqlens_q) < 2:
        raise UsageError("cu_seqlens_q must have one dimension, of batch + 1 offsets")
    inputs = q, k, v, cu_seqlens_q, cu_seqlens_q if cu_seqlens_k is None else cu_seqlens_k
    params |= {"keys": len(k), "totals": (len(q), len(k))}
    shape = len(cu_seqlens_q) - 1, *q.shape
    return run("attention/prefill", q.dtype, shape, inputs, params, indexes=True)[0]


@custom_op()
def attention_decode(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    lengths: Tensor,
    window: int = 0,
    softcap: float = 0,
    scale: float | None = None,
    k_scale: float = 1,
    v_scale: float = 1,
) -> Tensor:
    """q is [batch, heads, head_dim], and each cache [pages, page_size, kv_heads, head_dim], of q's
    type or fp8. `page_table` [batch, width] and `lengths` [batch] are int32."""
    _need_ranks(3, q=q)
    _need_ranks(4, k_cache=k_cache, v_cache=v_cache)
    _need_ranks(2, page_table=page_table)
    inputs = q, k_cache, v_cache, page_table, lengths
    if q.numel() == 0:
        return torch.empty(q.shape, dtype=q.dtype, device=device_of(inputs))
    if k_cache.numel() == 0 or page_table.numel() == 0:
        raise UsageError("the cache and the page table must each have a page")
    pages, page = k_cache.shape[:2]
    params = _common(k_cache, window, softcap, scale) | {
        "page": page,
        "pages": pages,
        "cache": "fp8" if k_cache.dtype == torch.float8_e4m3fn else "same",
        "k_scale": float(k_scale),
        "v_scale": float(v_scale),
    }
    shape = len(q), page_table.shape[1] * page, *q.shape[1:]
    return run("attention/decode", q.dtype, shape, inputs, params, indexes=True)[0]
