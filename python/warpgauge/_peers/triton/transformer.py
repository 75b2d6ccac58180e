import torch
import triton
import triton.language as tl
from torch import Tensor

from ..._library import UnsupportedError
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


@tuned(STREAMING, "count", "WIDTH")
def _quantize_fp8(
    x: tl.tensor, y: tl.tensor, scales: tl.tensor, count: tl.tensor,
    WIDTH: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    across: tl.constexpr = (WIDTH + 127) // 128
    block = start(PDL) * (TILE // 128) + tl.arange(0, TILE // 128)[:, None]
    column = block % across * 128 + tl.arange(0, 128)[None, :]
    i, inside = block // across * WIDTH + column, (block < count) & (column < WIDTH)
    values = load(x + i, inside)
    scale = tl.maximum(tl.max(tl.abs(values), 1, keep_dims=True), 1e-4) / 448
    tl.store(scales + block, scale, block < count)
    tl.store(y + i, (values * (1 / scale)).to(tl.float8e4nv), inside)


@peer
def quantize_fp8(x: Tensor) -> tuple[Tensor, Tensor]:
    if x.is_cuda and torch.cuda.get_device_capability() < (8, 9):
        raise UnsupportedError("Triton has e4m3 only from sm_89")
    y = torch.empty_like(x, dtype=torch.float8_e4m3fn)
    scales = x.new_empty((*x.shape[:-1], triton.cdiv(x.shape[-1], 128)), dtype=torch.float32)
    count = scales.numel()
    arguments = x, y, scales, count
    launch(
        _quantize_fp8, lambda tile: triton.cdiv(count, tile // 128), *arguments, WIDTH=x.shape[-1]
    )
    return y, scales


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
