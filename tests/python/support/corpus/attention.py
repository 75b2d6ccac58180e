"""Attention, its gradients, softmax and rotary embedding."""

import torch
import torch.nn.functional as F

from .family import BF16, FP16, FP32, doubles, family

TOKENS, WIDTH = 192, 32


def causal_mask(q, diagonal=0):
    return torch.ones(TOKENS, TOKENS, dtype=torch.bool, device=q.device).tril(diagonal)


def attend(q, k, v, mask=None, scale=WIDTH**-0.5):
    mask = causal_mask(q) if mask is None else mask
    return (q @ k.mT * scale).masked_fill(~mask, -torch.inf).softmax(-1) @ v


def online(q, k, v, block=64, rescales=True):
    """As FlashAttention: blocks of keys, fp32 state, and weights in the type of the values."""
    largest = torch.full_like(q[..., :1], -torch.inf, dtype=FP32)
    total, out = torch.zeros_like(largest), torch.zeros_like(q, dtype=FP32)
    for start in range(0, TOKENS, block):
        keys = slice(start, start + block)
        scores = q.float() @ k[..., keys, :].float().mT * WIDTH**-0.5
        scores = scores.masked_fill(~causal_mask(q)[:, keys], -torch.inf)
        new_largest = torch.maximum(largest, scores.amax(-1, keepdim=True))
        weights, decay = (scores - new_largest).exp(), (largest - new_largest).exp()
        total = total * decay + weights.sum(-1, keepdim=True)
        out = out * decay if rescales or start > block else out
        out = out + weights.to(v.dtype).float() @ v[..., keys, :].float()
        largest = new_largest
    return (out / total).to(q.dtype)


@family(lambda: torch.randn(3, 1, 2, TOKENS, WIDTH).unbind())
def causal(q, k, v):
    return attend(*doubles(q, k, v))


@causal.right
def fused(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


@causal.right
def unfused(q, k, v):
    return attend(q, k, v)


@causal.right
def flash(q, k, v):
    return online(q, k, v)


@causal.right
def scales_the_queries_and_uses_exp2(q, k, v):
    scores = (q * (WIDTH**-0.5 * 1.4426950408889634)) @ k.mT
    scores = scores.masked_fill(~causal_mask(q), -torch.inf)
    weights = (scores - scores.amax(-1, keepdim=True)).exp2()
    return weights @ v / weights.sum(-1, keepdim=True)


@causal.wrong
def sees_one_key_too_many(q, k, v):
    return attend(q, k, v, causal_mask(q, 1))


@causal.wrong
def one_row_loses_its_last_keys(q, k, v):
    mask = causal_mask(q)
    mask[-1, -16:] = False
    return attend(q, k, v, mask)


@causal.wrong
def a_window_that_is_slightly_short(q, k, v):
    return attend(q, k, v, causal_mask(q) & ~causal_mask(q, 4 - TOKENS))


@causal.wrong
def scale_is_2_percent_high(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True, scale=1.02 * WIDTH**-0.5)


@causal.wrong
def output_is_2_percent_high(q, k, v):
    return fused(q, k, v) * 1.02


@causal.wrong
def forgets_one_rescaling(q, k, v):
    return online(q, k, v, rescales=False)


def leaves():
    *qkv, gradient = torch.randn(4, 1, 2, TOKENS, WIDTH)
    return (*(each.requires_grad_() for each in qkv), gradient)


@family(leaves)
def backward(q, k, v, gradient):
    wide = doubles(q, k, v)
    return torch.autograd.grad(attend(*wide), wide, gradient.double())


@backward.right
def fused_backward(q, k, v, gradient):
    return torch.autograd.grad(fused(q, k, v), (q, k, v), gradient)


@backward.right
def by_hand(q, k, v, gradient, corrects=1.0, scales=(1, 1)):
    q, k, v = q.detach(), k.detach(), v.detach()
    weights = (q @ k.mT * WIDTH**-0.5).masked_fill(~causal_mask(q), -torch.inf).softmax(-1)
    correction = (gradient * (weights @ v)).sum(-1, keepdim=True)
    d_scores = weights * (gradient @ v.mT - corrects * correction) * WIDTH**-0.5
    return d_scores @ k * scales[0], d_scores.mT @ q * scales[1], weights.mT @ gradient


@backward.wrong
def halves_the_correction(*tensors):
    return by_hand(*tensors, corrects=0.5)


@backward.wrong
def key_gradient_is_3_percent_low(*tensors):
    return by_hand(*tensors, scales=(1, 0.97))


@family(lambda: [3 * torch.randn(8, 4096)])
def softmax(x):
    return x.double().softmax(-1)


@softmax.right
def builtin(x):
    return x.softmax(-1)


@softmax.right
def in_its_own_type(x):
    weights = (x - x.amax(-1, keepdim=True)).exp()
    return weights / weights.sum(-1, keepdim=True)


@softmax.right
def from_the_logarithm(x):
    return (x.float() - x.float().logsumexp(-1, keepdim=True)).exp().to(x.dtype)


@softmax.wrong
def drops_small_entries(x):
    return F.threshold(x.softmax(-1), 0.5 / x.shape[-1], 0)


@softmax.wrong
def sum_misses_the_tail(x):
    weights = (x.float() - x.amax(-1, keepdim=True)).exp()
    return (weights / weights[:, :-256].sum(-1, keepdim=True)).to(x.dtype)


def rotate(x, positions, base=10_000.0, dtype=FP32):
    steps = torch.arange(0, 64, 2, device=x.device, dtype=dtype) / 64
    angles = positions[:, None].to(dtype) * base**-steps
    cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


@family(lambda: (torch.randn(4, 64, 64), torch.randint(4096, (64,))))
def rotary(x, positions):
    return rotate(x.double(), positions, dtype=torch.float64)


@rotary.right
def angles_in_fp32(x, positions):
    return rotate(x, positions)


@rotary.right
def as_complex_numbers(x, positions):
    angles = positions[:, None] * 10_000 ** -(torch.arange(32, device=x.device) / 32)
    turned = torch.complex(*x.float().chunk(2, -1)) * torch.polar(torch.ones_like(angles), angles)
    return torch.cat([turned.real, turned.imag], -1).to(x.dtype)


@rotary.wrong(only=[BF16, FP16])
def angles_in_16_bits(x, positions):
    return rotate(x, positions, dtype=x.dtype)


@rotary.wrong
def positions_start_at_one(x, positions):
    return rotate(x, positions + 1)
