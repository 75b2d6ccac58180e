"""The quantised and grouped GEMMs in plain PyTorch, with the roundings that kernels make."""

import torch
import torch.nn.functional as F

from warpgauge._peers.eager.transformer import quantize_fp8


def scaled(values, scales, rows=128):
    """fp8 values times the scales of their blocks of `rows` x 128."""
    each = scales.repeat_interleave(rows, -2).repeat_interleave(128, -1)
    return values.float() * each[..., : values.shape[-2], : values.shape[-1]]


def fp8_block(a, a_scale, b, b_scale):
    return (scaled(a, a_scale, 1) @ scaled(b, b_scale).T).bfloat16()


def unpacked(qweight, scales, qzeros, packing):
    """q, the zero points and the scales, each as [K, N]."""

    def columns(words):
        places = (0, 4, 1, 5, 2, 6, 3, 7) if packing == "awq" else range(8)
        return torch.stack([words >> 4 * place & 15 for place in places], -1).flatten(1)

    q = columns(qweight) if packing == "awq" else columns(qweight.T).T
    zeros = columns(qzeros) + (packing == "gptq") & 15
    return q, *(x.repeat_interleave(len(q) // len(x), 0) for x in (zeros, scales))


def w4a16(a, qweight, scales, qzeros, packing="gptq"):
    q, zeros, each = unpacked(qweight, scales, qzeros, packing)
    return (a.float() @ ((q - zeros) * each).float()).to(a.dtype)


def moe(x, ids, weights, w13, w2, w13_scale=None, w2_scale=None, unfused=False):
    """`unfused` keeps every step in bf16, as the loop over experts in Transformers does.
    Every expert gets every token, so that nothing waits for the GPU."""
    step = torch.bfloat16 if unfused else torch.float32

    def linear(rows, w, w_scale, expert):
        if w_scale is None:
            return rows.float() @ w[expert].float().T
        return scaled(*quantize_fp8(rows), 1) @ scaled(w[expert], w_scale[expert]).T

    y = torch.zeros_like(x, dtype=step)
    for expert in range(len(w2)):
        gate, up = linear(x, w13, w13_scale, expert).to(step).chunk(2, -1)
        out = linear((F.silu(gate) * up).bfloat16(), w2, w2_scale, expert).bfloat16()
        y += out.to(step) * (weights * (ids == expert)).sum(-1, keepdim=True).to(step)
    return y.bfloat16()


def moe_int4(x, ids, weights, *packed, unfused=False):
    """Each weight is rounded to bf16 as it is scaled."""

    def dense(*stacks):
        each = (unpacked(*own, "awq") for own in zip(*stacks, strict=True))
        return torch.stack([((q - zeros) * scales).T for q, zeros, scales in each])

    return moe(x, ids, weights, dense(*packed[::2]), dense(*packed[1::2]), unfused=unfused)
