import triton
import triton.language as tl
from torch import Tensor

from .. import peer
from .tuning import STREAMING, flat, launch, launch_flat, load, start, tuned


@tuned(STREAMING, "count", "HALF")
def _swi_glu(
    x: tl.tensor, y: tl.tensor, count: tl.tensor,
    HALF: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    i, inside = flat(count, TILE, PDL)
    at = x + i // HALF * (2 * HALF) + i % HALF
    gate = load(at, inside)
    tl.store(y + i, gate * tl.sigmoid(gate) * load(at + HALF, inside), inside)


@peer
def swi_glu(x: Tensor) -> Tensor:
    half = x.shape[-1] // 2
    y = x.new_empty((*x.shape[:-1], half))
    launch_flat(_swi_glu, y.numel(), x, y, HALF=half)
    return y


@triton.jit
def _rotate(
    positions: tl.tensor, heads: tl.tensor, cos_sin: tl.tensor, i: tl.tensor, count: tl.tensor,
    HEADS: tl.constexpr, DIM: tl.constexpr, PAIRS: tl.constexpr, NEOX: tl.constexpr,
) -> None:  # fmt: skip
    inside = i < count
    first = heads + i // PAIRS * DIM + i % PAIRS * (1 if NEOX else 2)
    second = first + (PAIRS if NEOX else 1)
    position = tl.load(positions + i // (PAIRS * HEADS), inside)
    a, b = load(first, inside), load(second, inside)
    angle = cos_sin + position * (2 * PAIRS) + i % PAIRS
    cos, sin = load(angle, inside), load(angle + PAIRS, inside)
    tl.store(first, a * cos - b * sin, inside)
    tl.store(second, b * cos + a * sin, inside)


@tuned(STREAMING, "q_pairs", "k_pairs", "PAIRS", "NEOX")
def _rotary(
    positions: tl.tensor, q: tl.tensor, k: tl.tensor, cos_sin: tl.tensor,
    q_pairs: tl.tensor, k_pairs: tl.tensor,
    Q_HEADS: tl.constexpr, K_HEADS: tl.constexpr, DIM: tl.constexpr, PAIRS: tl.constexpr,
    NEOX: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    program = start(PDL)
    q_programs = (q_pairs + TILE - 1) // TILE
    if program < q_programs:
        i = program * TILE + tl.arange(0, TILE)
        _rotate(positions, q, cos_sin, i, q_pairs, Q_HEADS, DIM, PAIRS, NEOX)
    else:
        i = (program - q_programs) * TILE + tl.arange(0, TILE)
        _rotate(positions, k, cos_sin, i, k_pairs, K_HEADS, DIM, PAIRS, NEOX)


@peer
def rotary_embedding(
    positions: Tensor, q: Tensor, k: Tensor, cos_sin: Tensor, neox: bool = True
) -> None:
    pairs = cos_sin.shape[-1] // 2
    counts = [len(positions) * heads.shape[1] * pairs for heads in (q, k)]
    launch(
        _rotary,
        lambda tile: sum(triton.cdiv(count, tile) for count in counts),
        *(positions, q, k, cos_sin, *counts),
        Q_HEADS=max(q.shape[1], 1),
        K_HEADS=max(k.shape[1], 1),
        DIM=q.shape[2],
        PAIRS=pairs,
        NEOX=neox,
    )
