from typing import Any

import torch
from torch import Tensor

from .. import demand, peer, prepared_by, sm_of, with_candidates
from ..options import options
from . import api


def _rows(x: Tensor) -> Tensor:
    demand(0 < x.numel() < 2**31, "FlashInfer takes from 1 to 2^31 - 1 elements")
    return x.view(-1, x.shape[-1])


def _rows_of_16_bits(x: Tensor) -> Tensor:
    demand(x.element_size() == 2, "FlashInfer has this only in fp16 and bf16")
    return _rows(x)


@peer
def rms_norm(x: Tensor, w: Tensor, eps: float) -> Any:
    return api().rmsnorm(_rows_of_16_bits(x), w, eps, enable_pdl=options.pdl).view(x.shape)


@peer
@prepared_by(lambda x: x.new_ones(x.shape[-1]))
def rms_norm_without_weight(x: Tensor, eps: float, prepared: Tensor) -> Any:
    return rms_norm(x, prepared, eps)


@peer
def gemma_rms_norm(x: Tensor, w: Tensor, eps: float) -> Any:
    return api().gemma_rmsnorm(_rows_of_16_bits(x), w, eps, enable_pdl=options.pdl).view(x.shape)


@peer
def fused_add_rms_norm(x: Tensor, residual: Tensor, w: Tensor, eps: float) -> None:
    card: Any = torch.cuda.get_device_properties(x.device)
    shared_bytes = card.shared_memory_per_block_optin
    demand(4 * (x.shape[-1] + 32) <= shared_bytes, "FlashInfer keeps a row in shared memory")
    api().fused_add_rmsnorm(_rows_of_16_bits(x), _rows(residual), w, eps, enable_pdl=options.pdl)


@peer
def swi_glu(x: Tensor) -> Any:
    y = api().silu_and_mul(_rows_of_16_bits(x), enable_pdl=options.pdl)
    return y.view(*x.shape[:-1], -1)


@peer
@prepared_by(lambda cos_sin: cos_sin.float())
def rotary_embedding(positions: Tensor, q: Tensor, k: Tensor, neox: bool, prepared: Tensor) -> None:
    """It takes its table in fp32."""
    heads = (_rows_of_16_bits(each.flatten(1)) for each in (q, k))
    api().apply_rope_with_cos_sin_cache_inplace(positions, *heads, q.shape[-1], prepared, neox)


@peer
def softmax(x: Tensor) -> Any:
    demand(x.dtype == torch.float32, "FlashInfer's softmax is fp32 only")
    return api().softmax(_rows(x), enable_pdl=options.pdl).view(x.shape)


def _topk(x: Tensor, k: int, deterministic: bool) -> tuple[Tensor, ...]:
    found = api().top_k(_rows(x), k, sorted=True, deterministic=deterministic)
    return tuple(each.view(*x.shape[:-1], k) for each in found)


@peer
@with_candidates(lambda x, k: _topk(x, k, False))
def topk(x: Tensor, k: int) -> tuple[Tensor, ...]:
    """Only its deterministic form sorts in the kernel. The other calls torch.sort."""
    return _topk(x, k, True)


@peer
def grouped_topk(
    logits: Tensor,
    k: int,
    groups: int,
    keep: int,
    scoring: str,
    renormalize: bool,
    scale: float,
    bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Its weights have the type of its logits, so the time includes making those fp32."""
    experts = logits.shape[-1]
    size = experts // groups
    demand(sm_of(logits) >= 89, "FlashInfer's routing needs sm_89")
    demand(
        scoring == "sigmoid" and renormalize and bias is not None,
        "FlashInfer routes as DeepSeek-V3 does: by sigmoid, with a bias, and renormalised",
    )
    fits = groups <= 8 and keep <= 4 and 2 <= size <= 32 if groups > 1 else experts <= 384
    demand(
        fits and k <= min(8, keep * groups),
        "FlashInfer takes k up to 8 and keep x groups, from 384 experts or 4 of 8 groups of 32",
    )
    weights = logits.new_empty((*logits.shape[:-1], k), dtype=torch.float32)
    ids = torch.empty_like(weights, dtype=torch.int32)
    api().fused_moe.fused_topk_deepseek(
        _rows(logits).float(), bias, groups, keep, k, scale, _rows(weights), _rows(ids), options.pdl
    )
    return weights, ids
