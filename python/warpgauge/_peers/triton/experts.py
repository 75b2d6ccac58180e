"""The kernels around a library's grouped GEMMs, in the masked layout: every expert has room for all
tokens, and a count of the rows in use. A slot is a row of that [experts, rows, width] tensor."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from .tuning import launch, load, start

_WIDEST_TILE = 2048
_ROW_STEP = 256  # A GEMM stores whole tiles, which must not reach the next expert's rows.


@triton.jit
def _route(
    ids: tl.tensor, slots: tl.tensor, counts: tl.tensor, pairs: tl.tensor, rows: tl.tensor,
    TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    expert = start(PDL)
    count = tl.zeros((), tl.int32)
    for first in range(0, pairs, TILE):
        i = first + tl.arange(0, TILE)
        is_mine = tl.load(ids + i, i < pairs, -1) == expert
        ones = is_mine.to(tl.int32)
        tl.store(slots + i, expert * rows + count + tl.cumsum(ones, 0) - 1, is_mine)
        count += tl.sum(ones)
    tl.store(counts + expert, count)


@triton.jit
def _fill(
    source: tl.tensor, slots: tl.tensor, y: tl.tensor, scales: tl.tensor, rows: tl.tensor,
    WIDTH: tl.constexpr, K: tl.constexpr, GATED: tl.constexpr, FP8: tl.constexpr,
    TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    program = start(PDL)
    tiles: tl.constexpr = (WIDTH + TILE - 1) // TILE
    pair = program // tiles
    blocks = program % tiles * (TILE // 128) + tl.arange(0, TILE // 128)
    columns = blocks[:, None] * 128 + tl.arange(0, 128)[None, :]
    inside = columns < WIDTH
    slot = tl.load(slots + pair)
    if GATED:
        at = source + slot * (2 * WIDTH) + columns
        gate = load(at, inside)
        values = gate * tl.sigmoid(gate) * load(at + WIDTH, inside)
    else:
        values = load(source + pair // K * WIDTH + columns, inside)
    if FP8:
        scale = tl.maximum(tl.max(tl.abs(values), 1), 1e-4) / 448
        place = (slot // rows * (WIDTH // 128) + blocks) * rows + slot % rows
        tl.store(scales + place, scale, blocks < WIDTH // 128)
        values *= (1 / scale)[:, None]
    tl.store(y + slot * WIDTH + columns, values, inside)


@triton.jit
def _combine(
    source: tl.tensor, slots: tl.tensor, weights: tl.tensor, y: tl.tensor,
    WIDTH: tl.constexpr, K: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    program = start(PDL)
    tiles: tl.constexpr = (WIDTH + TILE - 1) // TILE
    token = program // tiles
    columns = program % tiles * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE,), tl.float32)
    for j in tl.static_range(K):
        row = source + tl.load(slots + token * K + j) * WIDTH
        total += tl.load(weights + token * K + j) * load(row + columns, columns < WIDTH)
    tl.store(y + token * WIDTH + columns, total, columns < WIDTH)


class Routing:
    """The slot of each pair of a token and an expert."""

    def __init__(self, ids: Tensor, experts: int) -> None:
        self.rows = triton.cdiv(len(ids), _ROW_STEP) * _ROW_STEP
        self.slots = torch.empty_like(ids, dtype=torch.int64)
        self.counts = ids.new_empty(experts)
        tile = min(max(triton.next_power_of_2(ids.numel()), 128), 8192)
        launch(
            _route, lambda _: experts, ids, self.slots, self.counts, ids.numel(), self.rows,
            TILE=tile, num_warps=max(tile // 512, 4),
        )  # fmt: skip

    def fill(self, source: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """A GEMM's input: the rows of the tokens, or SwiGLU of an earlier GEMM's slots. In fp8 it
        has a scale for each 128 values, and each expert's are column-major."""
        is_gated, is_fp8 = source.ndim == 3, dtype.itemsize == 1
        experts, width = len(self.counts), source.shape[-1] // (1 + is_gated)
        y = source.new_empty((experts, self.rows, width), dtype=dtype)
        scales = y.new_empty((experts, width // 128 if is_fp8 else 1, self.rows), dtype=torch.float)
        launch(
            _fill, lambda tile: self.slots.numel() * triton.cdiv(width, tile),
            source, self.slots, y, scales, self.rows,
            WIDTH=width, K=self.slots.shape[1], GATED=is_gated, FP8=is_fp8,
            TILE=min(max(triton.next_power_of_2(width), 128), _WIDEST_TILE),
        )  # fmt: skip
        return y, scales.mT

    def combine(self, source: Tensor, weights: Tensor) -> Tensor:
        """The weighted sum of each token's slots."""
        (tokens, k), width = weights.shape, source.shape[-1]
        y = source.new_empty((tokens, width))
        launch(
            _combine, lambda tile: tokens * triton.cdiv(width, tile),
            source, self.slots, weights, y, WIDTH=width, K=k, TILE=1024,
        )  # fmt: skip
        return y
