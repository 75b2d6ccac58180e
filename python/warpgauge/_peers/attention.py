"""What the peers of attention share. A case's lengths follow from its parameters, so they are the
same in every set of inputs."""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import demand


def window_sides(window: int, causal: bool) -> tuple[int, int]:
    """As FlashAttention takes it: how far a query sees back and ahead, or -1 for no limit."""
    return (window - 1, 0 if causal else window - 1) if window else (-1, -1)


def as_batches(
    shape: Sequence[int], keys: int, q: Tensor, k: Tensor, v: Tensor
) -> list[Tensor] | None:
    """Views as [batch, length, heads, head_dim], unless the batch is ragged."""
    batch, queries = shape[:2]
    if (len(q), len(k)) != (batch * queries, batch * keys):
        return None
    return [each.view(batch, -1, *each.shape[1:]) for each in (q, k, v)]


def unpaged(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    lengths: Tensor,
    window: int,
    v_scale: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """Gathers the keys and values that each query sees, and gives their offsets too. With equal
    lengths they are [batch, kv_heads, length, head_dim], so that each head is one run of memory.
    Otherwise they are [total, kv_heads, head_dim]."""
    demand(k_cache.dtype == q.dtype, "it takes a cache of the queries' type")
    demand(v_scale == 1, "it has no scale for the values")
    _, page, kv_heads, head_dim = k_cache.shape
    seen = lengths.clamp(max=window) if window else lengths
    positions = torch.arange(page_table.shape[1] * page, device=q.device)
    is_seen = (positions < lengths[:, None]) & (positions >= (lengths - seen)[:, None])
    tokens = (page_table.long()[:, positions // page] * page + positions % page)[is_seen]
    rows = tokens[:, None] * kv_heads + torch.arange(kv_heads, device=q.device)
    if seen.min() == seen.max():
        rows = rows.view(len(q), -1, kv_heads).mT
    k, v = (
        cache.view(-1, head_dim).index_select(0, rows.flatten()).view(*rows.shape, head_dim)
        for cache in (k_cache, v_cache)
    )
    return k, v, offsets_of(seen)


def offsets_of(counts: Tensor) -> Tensor:
    return torch.cat((counts.new_zeros(1), counts.cumsum(0))).int()
