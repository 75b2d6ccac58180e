"""FlashAttention-2 as PyTorch has it. Its operator is called as scaled_dot_product_attention and
varlen_attn call it, since neither offers all of a window, ragged batches and a causal mask that
ends at the last key."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._versions import require
from .. import demand, prepared_by, sm_of
from ..attention import as_batches, unpaged, window_sides

DESCRIPTOR = """{
  "title": "FlashAttention-2", "imports": "torch", "package": "torch", "aliases": ["flash2", "fa2"],
  "benchmarks": ["attention/prefill", "attention/decode"], "unpaged": ["attention/decode"]
}"""


def attend(
    tensors: Sequence[Tensor],
    offsets: Sequence[Tensor | None],
    longest: Sequence[int],
    softcap: float,
    scale: float,
    causal: bool = False,
    window: int = 0,
) -> Tensor:
    q = tensors[0]
    demand(not softcap, "PyTorch's FlashAttention has no soft cap")
    demand(sm_of(q) >= 80, "FlashAttention needs sm_80")
    demand(q.shape[-1] in range(8, 257, 8), "FlashAttention takes heads of 8, 16, ... 256")
    left, right = window_sides(window, causal)
    forward: Any = torch.ops.aten._flash_attention_forward
    o: Tensor = forward(
        *tensors, *offsets, *longest, 0.0, causal, False,
        scale=scale, window_size_left=left, window_size_right=right,
    )[0]  # fmt: skip
    return o.flatten(0, -3).contiguous()


def prefill(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    shape: Sequence[int],
    keys: int,
    causal: bool,
    window: int,
    softcap: float,
    scale: float,
) -> Tensor:
    if batches := as_batches(shape, keys, q, k, v):
        return attend(batches, (None, None), (shape[1], keys), softcap, scale, causal, window)
    # With a longest of 1, it would take every sequence to have a query.
    longest = max(shape[1], 2), keys
    return attend((q, k, v), (cu_seqlens_q, cu_seqlens_k), longest, softcap, scale, causal, window)


def _unpaged(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    lengths: Tensor,
    window: int,
    v_scale: float,
) -> tuple[Tensor, ...]:
    queries = torch.arange(len(q) + 1, dtype=torch.int32, device=q.device)
    return queries, *unpaged(q, k_cache, v_cache, page_table, lengths, window, v_scale)


@prepared_by(_unpaged)
def decode(
    q: Tensor,
    shape: Sequence[int],
    window: int,
    softcap: float,
    scale: float,
    k_scale: float,
    prepared: Sequence[Tensor],
) -> Tensor:
    cu_seqlens_q, k, v, cu_seqlens_k = prepared
    longest = 1, min(shape[1], window or shape[1])
    if k.ndim == 3:
        return attend((q, k, v), (cu_seqlens_q, cu_seqlens_k), longest, softcap, scale * k_scale)
    batches = q[:, None], k.transpose(1, 2), v.transpose(1, 2)
    return attend(batches, (None, None), longest, softcap, scale * k_scale)


def set_up() -> None:
    require("PyTorch", torch.__version__, (2, 5))
