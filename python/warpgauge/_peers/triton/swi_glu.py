import triton
import triton.language as tl
from torch import Tensor

from .. import peer
from .tuning import STREAMING, launch, load, start, tuned


@tuned(STREAMING, "count", "HALF")
def _swi_glu(
    x: tl.tensor,
    y: tl.tensor,
    count: tl.tensor,
    HALF: tl.constexpr,
    TILE: tl.constexpr,
    PDL: tl.constexpr,
) -> None:
    i = start(PDL) * TILE + tl.arange(0, TILE)
    inside = i < count
    at = x + i // HALF * (2 * HALF) + i % HALF
    gate = load(at, inside)
    tl.store(y + i, gate * tl.sigmoid(gate) * load(at + HALF, inside), inside)


@peer
def swi_glu(x: Tensor) -> Tensor:
    half = x.shape[-1] // 2
    y = x.new_empty((*x.shape[:-1], half))
    launch(_swi_glu, lambda tile: triton.cdiv(y.numel(), tile), x, y, y.numel(), HALF=half)
    return y
