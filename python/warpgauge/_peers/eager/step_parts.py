"""The operators that only a decoder's step has."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import peer, prepared_by
from .rows import rms_norm


@peer
def ge_glu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return F.gelu(gate, approximate="tanh").mul_(up)


@peer
def soft_cap(x: Tensor, cap: float) -> Tensor:
    return (x / cap).tanh_().mul_(cap)


def turns_of(rotary: Tensor) -> Tensor:
    """What each half of a head is multiplied by, as [..., 2, tokens, 1, 2, head_dim / 2]. With it a
    rotation takes two kernels. It is in bf16, as in Transformers and vLLM."""
    cos, sin = rotary.bfloat16()[..., None, :].chunk(2, -1)
    return torch.stack((torch.stack((cos, sin), -2), torch.stack((-sin, cos), -2)), -5)


def _turn(x: Tensor, turns: Tensor, out: Tensor) -> None:
    first, second = x[..., None, :].chunk(2, -1)
    torch.mul(first, turns[0], out=torch.unflatten(out, -1, (2, -1))).addcmul_(second, turns[1])


def rotate_and_cache(
    qkv: Tensor, turns: Tensor, head_norms: Tensor | None, eps: float, k: Tensor, v: Tensor
) -> Tensor:
    """Writes k and v, which are [batch, tokens, kv_heads, head_dim], and gives q."""
    batch, tokens, kv_heads, head_dim = k.shape
    heads = qkv.view(batch, tokens, -1, head_dim)
    queries, keys, values = heads.tensor_split((-2 * kv_heads, -kv_heads), 2)
    if head_norms is not None:
        queries, keys = rms_norm(queries, head_norms[0], eps), rms_norm(keys, head_norms[1], eps)
    q = qkv.new_empty(queries.shape)
    _turn(queries, turns, q)
    _turn(keys, turns, k)
    v.copy_(values)
    return q


@peer
@prepared_by(turns_of)
def rotary(
    qkv: Tensor,
    shape: Sequence[int],
    kv_heads: int,
    eps: float,
    prepared: Tensor,
    head_norms: Tensor | None = None,
    bias: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    k, v = (qkv.new_empty((*shape[:2], kv_heads, shape[3])) for _ in range(2))
    q = rotate_and_cache(qkv if bias is None else qkv + bias, prepared, head_norms, eps, k, v)
    return q, k, v
