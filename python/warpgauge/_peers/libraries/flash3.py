"""FlashAttention-3, through flash_attn_interface."""

import functools
import importlib
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .. import demand, prepared_by, sm_of
from ..attention import as_batches, window_sides
from . import library_named

DESCRIPTOR = """{
  "title": "FlashAttention-3", "imports": "flash_attn_interface", "package": "flash-attn-3",
  "other_builds": [["fa3_fwd_interface", "fa3-fwd"]], "optional": true, "aliases": ["fa3"],
  "install": "pip install --no-build-isolation git+https://github.com/Dao-AILab/flash-attention#subdirectory=hopper",
  "benchmarks": ["attention/prefill", "attention/decode"]
}"""


@functools.cache
def _interface() -> Any:
    return library_named("flash3").load()


def _demand_built(feature: str, words: str) -> None:
    """A build may leave out kernels, and says which in a module beside its interface."""
    config = importlib.import_module(_interface().__name__.replace("_interface", "_config"))
    is_left_out = config.CONFIG["build_flags"].get(f"FLASHATTENTION_DISABLE_{feature}")
    demand(not is_left_out, f"this build of FlashAttention-3 has no {words}")


def _demand_kernel(q: Tensor, type_name: str, window: int, softcap: float) -> None:
    demand(80 <= sm_of(q) <= 90, "FlashAttention-3 runs on sm_80 to sm_90")
    demand(q.shape[-1] in range(8, 257, 8), "FlashAttention-3 takes heads of 8, 16, ... 256")
    if type_name == "fp16":
        _demand_built("FP16", "fp16")
    if window:
        _demand_built("LOCAL", "sliding window")
    if softcap:
        _demand_built("SOFTCAP", "soft cap")


def prefill(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    type_name: str,
    shape: Sequence[int],
    keys: int,
    causal: bool,
    window: int,
    softcap: float,
    scale: float,
) -> Any:
    _demand_kernel(q, type_name, window, softcap)
    settings = {
        "softmax_scale": scale,
        "causal": causal,
        "window_size": window_sides(window, causal),
        "softcap": softcap,
        "num_splits": 0 if keys > shape[1] else 1,  # 0 lets it split the keys of few queries.
    }
    if batches := as_batches(shape, keys, q, k, v):
        return _interface().flash_attn_func(*batches, **settings).flatten(0, 1)
    offsets = cu_seqlens_q, cu_seqlens_k
    return _interface().flash_attn_varlen_func(q, k, v, *offsets, shape[1], keys, **settings)


def _schedule(
    q: Tensor,
    k_cache: Tensor,
    page_table: Tensor,
    lengths: Tensor,
    type_name: str,
    window: int,
    softcap: float,
    v_scale: float,
) -> Any:
    _demand_kernel(q, type_name, window, softcap)
    _demand_built("PAGEDKV", "paged cache")
    demand(k_cache.dtype == q.dtype, "FlashAttention-3 takes a cache of the queries' type")
    demand(v_scale == 1, "FlashAttention-3 scales only fp8 values")
    (batch, heads, head_dim), (_, page, kv_heads, _) = q.shape, k_cache.shape
    return _interface().get_scheduler_metadata(
        batch, 1, page_table.shape[1] * page, heads, kv_heads, head_dim, lengths,
        qkv_dtype=q.dtype, page_size=page, window_size=window_sides(window, True),
        has_softcap=softcap > 0,
    )  # fmt: skip


@prepared_by(_schedule)
def decode(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    lengths: Tensor,
    window: int,
    softcap: float,
    scale: float,
    k_scale: float,
    prepared: Tensor,
) -> Any:
    return _interface().flash_attn_with_kvcache(
        q[:, None], k_cache, v_cache, cache_seqlens=lengths, page_table=page_table,
        softmax_scale=scale * k_scale, window_size=window_sides(window, True), softcap=softcap,
        scheduler_metadata=prepared,
    ).flatten(0, 1)  # fmt: skip
