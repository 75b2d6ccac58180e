import torch
import triton
import triton.language as tl
from torch import Tensor

from .. import peer
from .tuning import STREAMING, launch, load, start, tuned


@tuned(STREAMING, "count")
def _add(
    a: tl.tensor,
    b: tl.tensor,
    y: tl.tensor,
    count: tl.tensor,
    TILE: tl.constexpr,
    PDL: tl.constexpr,
) -> None:
    i = start(PDL) * TILE + tl.arange(0, TILE)
    inside = i < count
    tl.store(y + i, load(a + i, inside) + load(b + i, inside), inside)


@peer
def add(a: Tensor, b: Tensor) -> Tensor:
    y = torch.empty_like(a)
    launch(_add, lambda tile: triton.cdiv(y.numel(), tile), a, b, y, y.numel())
    return y
