"""Attention by PyTorch's own operator in fp64, with the arguments of the two benchmarks.

`fault` plants a mistake that kernels make. `rounds` does the arithmetic as a fused kernel does.
The file is also a plugin.
"""

import itertools

import torch

PLANTED = None  # The fault of the plugin.


def mask_of(queries, keys, causal, window, fault=None):
    ahead = torch.arange(keys) - torch.arange(keys - queries, keys)[:, None]
    mask = torch.ones(queries, keys, dtype=torch.bool)
    if causal:
        mask &= ahead <= {"sees one more": 1, "sees one fewer": -1}.get(fault, 0)
    if window:
        mask &= ahead.abs() < window + {"wide window": 1, "narrow window": -1}.get(fault, 0)
    return mask


def attend(q, k, v, *, causal=True, window=0, softcap=0, scale=None, fault=None, rounds=None):
    """One sequence: q is [queries, heads, dim], and k and v are [keys, kv_heads, dim]."""
    if not len(q) or not len(k):
        return torch.zeros_like(q, dtype=torch.float64)
    mask = mask_of(len(q), len(k), causal, window, fault).to(q.device)
    group, scale = q.shape[1] // k.shape[1], scale or q.shape[2] ** -0.5
    q, k, v = (x.to(torch.float32 if rounds else torch.float64).transpose(0, 1) for x in (q, k, v))
    if fault == "heads interleaved":
        k, v = k.repeat(group, 1, 1), v.repeat(group, 1, 1)
    else:
        k, v = k.repeat_interleave(group, 0), v.repeat_interleave(group, 0)
    if not softcap and not rounds:
        o = torch.nn.functional.scaled_dot_product_attention(q, k, v, mask, scale=scale)
    else:
        logits = q @ k.mT * scale
        if softcap and fault != "cap ignored":
            logits = softcap * torch.tanh(logits / softcap)
            if rounds:  # As tanh.approx may be off.
                logits *= 1 + (torch.rand_like(logits) * 2 - 1) * 2**-11
        logits = logits.masked_fill(~mask, -torch.inf)
        weights = (logits - logits.amax(-1, keepdim=True)).exp()
        o = weights.to(rounds or q.dtype).to(q.dtype) @ v / weights.sum(-1, keepdim=True)
    return o.where(mask.any(1)[:, None], 0).transpose(0, 1).double()


def prefill(q, k, v, cu_seqlens_q, cu_seqlens_k, **options):
    o = torch.zeros_like(q, dtype=torch.float64)
    spans = [itertools.pairwise(offsets.tolist()) for offsets in (cu_seqlens_q, cu_seqlens_k)]
    for (top, bottom), (first, end) in zip(*spans, strict=True):
        o[top:bottom] = attend(q[top:bottom], k[first:end], v[first:end], **options)
    return o


def decode(q, k_cache, v_cache, page_table, lengths, *, k_scale=1, v_scale=1, **options):
    page = k_cache.shape[1]
    options["scale"] = (options.get("scale") or q.shape[2] ** -0.5) * k_scale
    rows = []
    for query, table, length in zip(q, page_table.tolist(), lengths.tolist(), strict=True):
        pages = table[: -(-length // page) - (options.get("fault") == "last page dropped")]
        k, v = (
            # PyTorch does not index fp8.
            cache.view(torch.uint8)[pages].view(cache.dtype).flatten(0, 1)[:length]
            for cache in (k_cache, v_cache)
        )
        rows.append(attend(query[None], k, v, **options) * v_scale)
    return torch.cat(rows)


def attention_prefill(q, k, v, cu_seqlens_q, cu_seqlens_k, causal, window, softcap, scale):
    options = {"causal": causal, "window": window, "softcap": softcap, "scale": scale}
    return prefill(q, k, v, cu_seqlens_q, cu_seqlens_k, fault=PLANTED, **options).to(q.dtype)


def attention_decode(xs, window, softcap, scale, k_scale, v_scale):
    options = {"window": window, "softcap": softcap, "scale": scale, "fault": PLANTED}
    return decode(*xs, k_scale=k_scale, v_scale=v_scale, **options).to(xs[0].dtype)
