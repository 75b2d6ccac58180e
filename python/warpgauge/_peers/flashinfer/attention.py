"""Lengths are the same in every set of a case, so each wrapper plans once. Its mode for graphs is
for lengths that change, and would pad the grid."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import demand, peer, prepared_by, sm_of, with_candidates
from ..attention import offsets_of
from ..options import options
from . import api

_WORKSPACE_BYTES = 128 << 20  # As its manual advises.


@functools.cache
def _workspace(kernel: str, device: torch.device) -> Tensor:
    """XQA keeps counters in its own, which start at 0."""
    return torch.zeros(_WORKSPACE_BYTES, dtype=torch.uint8, device=device)


def _demand_kernel(q: Tensor) -> None:
    demand(sm_of(q) >= 80, "FlashInfer's attention is run on sm_80 and newer")
    demand(q.shape[-1] in (64, 128, 256), "FlashInfer takes heads of 64, 128 or 256")


@functools.lru_cache(maxsize=1)
def _ragged_wrapper(device: torch.device, *offsets: tuple[int, ...], **settings: Any) -> Any:
    """All sets share it, since it pins 16 MiB. On Hopper it chooses its FA3 back end."""
    wrapper = api().BatchPrefillWithRaggedKVCacheWrapper(_workspace("wrappers", device))
    on_device = (torch.tensor(each, dtype=torch.int32, device=device) for each in offsets)
    wrapper.plan(*on_device, **settings)
    return wrapper


def _plan_prefill(
    q: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    kv_heads: int,
    causal: bool,
    window: int,
    softcap: float,
    scale: float,
    prepared: Any,
) -> Any:
    _demand_kernel(q)
    demand(causal or not window, "FlashInfer's window limits only the earlier keys")
    return prepared or _ragged_wrapper(
        q.device, tuple(cu_seqlens_q.tolist()), tuple(cu_seqlens_k.tolist()),
        num_qo_heads=q.shape[1], num_kv_heads=kv_heads, head_dim_qk=q.shape[2], causal=causal,
        window_left=window - 1, logits_soft_cap=softcap, sm_scale=scale, q_data_type=q.dtype,
    )  # fmt: skip


@peer
@prepared_by(_plan_prefill)
def prefill(q: Tensor, k: Tensor, v: Tensor, prepared: Any) -> Any:
    return prepared.run(q, k, v, enable_pdl=options.pdl)


def _plan_decode(
    q: Tensor,
    k_cache: Tensor,
    page_table: Tensor,
    lengths: Tensor,
    window: int,
    softcap: float,
    scale: float,
    k_scale: float,
    prepared: Any,
) -> tuple[Any, Tensor]:
    """The wrapper keeps the first list of pages, which later ones are copied over."""
    _demand_kernel(q)
    (batch, heads, head_dim), (_, page, kv_heads, _) = q.shape, k_cache.shape
    counts = (lengths + page - 1) // page
    pages = page_table[torch.arange(page_table.shape[1], device=q.device) < counts[:, None]]
    if prepared:
        return prepared[0], pages
    workspace = _workspace("wrappers", q.device)
    wrapper = api().BatchDecodeWithPagedKVCacheWrapper(
        workspace, use_tensor_cores=True, backend="fa2"
    )
    # Each set has a wrapper, whose plan needs far less than the 8 MiB that it would pin.
    wrapper.reset_workspace_buffer(workspace, workspace.new_empty(2**16 + 16 * batch * heads))
    wrapper.plan(
        offsets_of(counts), pages, lengths - (counts - 1).clamp(min=0) * page,
        heads, kv_heads, head_dim, page, window_left=window - 1, logits_soft_cap=softcap,
        sm_scale=scale * k_scale, q_data_type=q.dtype, kv_data_type=k_cache.dtype,
    )  # fmt: skip
    return wrapper, pages


def _xqa(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    lengths: Tensor,
    shape: Sequence[int],
    shortest: float,
    window: int,
    softcap: float,
    scale: float,
    k_scale: float,
    v_scale: float,
) -> Any:
    _, page, kv_heads, _ = k_cache.shape
    demand(sm_of(q) // 10 in (9, 10, 12), "XQA needs Hopper or Blackwell")
    demand(page in (16, 32, 64, 128), "XQA takes pages of 16, 32, 64 or 128")
    demand(q.shape[1] <= 16 * kv_heads, "XQA is run with up to 16 heads in a group")
    demand(shortest * shape[1] >= 1 and not softcap, "XQA has no empty sequence and no soft cap")
    if k_cache.dtype == q.dtype:
        demand(v_scale == 1, "XQA scales only fp8 values")
    else:
        demand(sm_of(q) != 90, "on Hopper, XQA rounds the queries to the type of the cache")
    return api().decode.xqa_batch_decode_with_kv_cache(
        q, (k_cache, v_cache), _workspace("xqa", q.device), page_table, lengths, shape[1],
        bmm1_scale=scale * k_scale, bmm2_scale=float(v_scale), window_left=window - 1,
        enable_pdl=options.pdl,
    )  # fmt: skip


@peer
@prepared_by(_plan_decode)
@with_candidates(_xqa)
def decode(q: Tensor, k_cache: Tensor, v_cache: Tensor, v_scale: float, prepared: Any) -> Any:
    return prepared[0].run(q, (k_cache, v_cache), v_scale=float(v_scale), enable_pdl=options.pdl)
