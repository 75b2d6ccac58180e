from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from .. import peer
from .tuning import STREAMING, flat, launch_flat, load, tuned


@tuned(STREAMING, "count", "FUNCTION")
def _map_one(
    x: tl.tensor, y: tl.tensor, count: tl.tensor,
    FUNCTION: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    i, inside = flat(count, TILE, PDL)
    tl.store(y + i, FUNCTION(load(x + i, inside)), inside)


@tuned(STREAMING, "count", "FUNCTION")
def _map_two(
    a: tl.tensor, b: tl.tensor, y: tl.tensor, count: tl.tensor,
    FUNCTION: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    i, inside = flat(count, TILE, PDL)
    tl.store(y + i, FUNCTION(load(a + i, inside), load(b + i, inside)), inside)


def map_elements(function: Any, *inputs: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """`function` is a Triton function of one or two fp32 tiles."""
    y = torch.empty_like(inputs[0], dtype=dtype)
    kernel = _map_one if len(inputs) == 1 else _map_two
    launch_flat(kernel, y.numel(), *inputs, y, FUNCTION=function)
    return y


@triton.jit
def _abs(x: tl.tensor) -> tl.tensor:
    return tl.abs(x)


@peer
def abs(x: Tensor) -> Tensor:
    return map_elements(_abs, x)


@triton.jit
def _neg(x: tl.tensor) -> tl.tensor:
    return -x


@peer
def neg(x: Tensor) -> Tensor:
    return map_elements(_neg, x)


@triton.jit
def _sigmoid(x: tl.tensor) -> tl.tensor:
    return tl.sigmoid(x)


@peer
def sigmoid(x: Tensor) -> Tensor:
    return map_elements(_sigmoid, x)


@triton.jit
def _hardswish(x: tl.tensor) -> tl.tensor:
    return x * tl.minimum(tl.maximum(x + 3, 0), 6) * (1 / 6)


@peer
def hardswish(x: Tensor) -> Tensor:
    return map_elements(_hardswish, x)


@tuned(STREAMING, "count")
def _softplus(
    x: tl.tensor, y: tl.tensor, beta: float, threshold: float, count: tl.tensor,
    TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    i, inside = flat(count, TILE, PDL)
    values = load(x + i, inside)
    z = values * beta
    # The series of log1p(t) = 2 atanh(t / (2 + t)): the library's log1p would set the pace.
    t = tl.exp(-tl.abs(z))
    s = t / (2 + t)
    series = s * s * (2 / 13) + 2 / 11
    for power in tl.static_range(9, 0, -2):
        series = series * (s * s) + 2 / power
    smooth = (tl.maximum(z, 0) + s * series) * (1 / beta)
    tl.store(y + i, tl.where(z > threshold, values, smooth), inside)


@peer
def softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    y = torch.empty_like(x)
    launch_flat(_softplus, y.numel(), x, y, float(beta), float(threshold))
    return y


@triton.jit
def _add(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a + b


@peer
def add(a: Tensor, b: Tensor) -> Tensor:
    return map_elements(_add, a, b)


@triton.jit
def _mul(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a * b


@peer
def mul(a: Tensor, b: Tensor) -> Tensor:
    return map_elements(_mul, a, b)


@triton.jit
def _div(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a / b


@peer
def div(a: Tensor, b: Tensor) -> Tensor:
    return map_elements(_div, a, b)


@triton.jit
def _max(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.maximum(a, b, propagate_nan=tl.PropagateNan.ALL)


@peer
def max(a: Tensor, b: Tensor) -> Tensor:
    return map_elements(_max, a, b)


@triton.jit
def _ge(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a >= b


@peer
def ge(a: Tensor, b: Tensor) -> Tensor:
    return map_elements(_ge, a, b, dtype=torch.bool)


@tuned(STREAMING, "count")
def _where(
    mask: tl.tensor, a: tl.tensor, b: tl.tensor, y: tl.tensor, count: tl.tensor,
    TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    i, inside = flat(count, TILE, PDL)
    chosen = tl.where(tl.load(mask + i, inside), tl.load(a + i, inside), tl.load(b + i, inside))
    tl.store(y + i, chosen, inside)


@peer
def where(mask: Tensor, a: Tensor, b: Tensor) -> Tensor:
    y = torch.empty_like(a)
    launch_flat(_where, y.numel(), mask, a, b, y)
    return y


@tuned(STREAMING, "count")
def _masked_fill(
    x: tl.tensor, mask: tl.tensor, value: float, count: tl.tensor,
    TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    i, inside = flat(count, TILE, PDL)
    tl.store(x + i, tl.where(tl.load(mask + i, inside), value, load(x + i, inside)), inside)


@peer
def masked_fill(x: Tensor, mask: Tensor, value: float) -> Tensor:
    launch_flat(_masked_fill, x.numel(), x, mask, float(value))
    return x
