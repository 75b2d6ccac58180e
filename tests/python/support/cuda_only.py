"""Stand-ins on the CPU for the routines that PyTorch has only on a GPU. They check the layouts that
the real ones need."""

import contextlib

import plain_attention
import torch
from plain_layers import scaled

from warpgauge._peers.libraries import cudnn


def _flash_forward(q, k, v, cu_q, cu_k, max_q, max_k, dropout, causal, debug, *, scale, **sides):
    left = sides["window_size_left"]
    assert sides["window_size_right"] == (-1 if left < 0 else 0 if causal else left)
    assert q.stride(-1) == k.stride(-1) == v.stride(-1) == 1
    settings = {"causal": causal, "window": left + 1, "scale": scale}
    if cu_q is None:
        o = torch.stack([plain_attention.attend(*x, **settings) for x in zip(q, k, v, strict=True)])
    else:
        assert (cu_q.diff().max() <= max_q, cu_k.diff().max() <= max_k) == (True, True)
        assert cu_q.dtype == cu_k.dtype == torch.int32
        o = plain_attention.prefill(q, k, v, cu_q, cu_k, **settings)
    return (o.to(q.dtype),)


def _pack_int4(pairs, k_tiles):
    q = torch.stack((pairs >> 4, pairs & 15), -1).flatten(1).int()
    return torch.ops.aten._convert_weight_to_int4pack_for_cpu(q, k_tiles)


def _scaled_mm(a, b, a_scale, a_blocks, b_scale, b_blocks):
    (m, k), n = a.shape, b.shape[1]
    padded = -(-k // 512) * 4
    assert (m % 4, a.stride(), b.stride()) == (0, (k, 1), (1, k))
    assert (a_scale.shape, a_scale.stride()) == ((m, k // 128), (1, m))
    assert (b_scale.shape, b_scale.stride()) == ((padded, -(-n // 128)), (1, padded))
    return (scaled(a, a_scale, 1) @ scaled(b.T, b_scale.T).T).bfloat16()


def imitate_hopper(monkeypatch):
    aten = torch.ops.aten
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(aten, "_flash_attention_forward", _flash_forward)
    monkeypatch.setattr(cudnn, "sdpa_kernel", contextlib.nullcontext)
    monkeypatch.setattr(torch.backends.cuda, "can_use_cudnn_attention", lambda _: True)
    monkeypatch.setattr(torch, "_convert_weight_to_int4pack", _pack_int4)
    monkeypatch.setattr(torch, "_weight_int4pack_mm", aten._weight_int4pack_mm_for_cpu)
    monkeypatch.setattr(torch.nn.functional, "scaled_mm", _scaled_mm)
