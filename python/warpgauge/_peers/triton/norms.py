"""Each norm scales a row by rsqrt(max(factor x its sum of squares + eps, 1e-24)). The weights and
the residual may be None."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from .. import peer
from .rows import launch_parts, launch_whole_rows, part_results, whole_rows
from .tuning import LOOPING, WHOLE_ROWS, WIDEST_ROW, load, start, tuned


@triton.jit
def _with_residual(
    x: tl.tensor, residual: tl.tensor, at: tl.tensor, inside: tl.tensor
) -> tl.tensor:
    values = load(x + at, inside)
    if residual is not None:
        values += load(residual + at, inside)
    return values


@triton.jit
def _weights(
    w: tl.tensor, column: tl.tensor, width: tl.tensor, PLUS_ONE: tl.constexpr
) -> tl.tensor:
    if w is None:
        weights = 1.0
    elif PLUS_ONE:
        weights = 1 + load(w + column, column < width)
    else:
        weights = load(w + column, column < width)
    return weights


@tuned(WHOLE_ROWS, "rows", "width", "PLUS_ONE")
def _norm(
    x: tl.tensor, residual: tl.tensor, w: tl.tensor, y: tl.tensor, factor: float, eps: float,
    rows: tl.tensor, width: tl.tensor,
    PLUS_ONE: tl.constexpr, WIDTH: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    row, column, inside = whole_rows(start(PDL), rows, width, WIDTH, TILE)
    at = row * width + column
    values = _with_residual(x, residual, at, inside)
    weights = _weights(w, column, width, PLUS_ONE)
    if residual is not None:
        tl.store(residual + at, values, inside)
    squares = tl.sum(values * values, 1, keep_dims=True)
    tl.store(y + at, values * tl.rsqrt(tl.maximum(squares * factor + eps, 1e-24)) * weights, inside)


@tuned(LOOPING, "rows", "width")
def _fold_part(
    x: tl.tensor, results: tl.tensor, residual: tl.tensor, rows: tl.tensor, width: tl.tensor,
    PARTS: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    program = start(PDL)
    squares = tl.zeros((TILE,), tl.float32)
    for first in range(program % PARTS * TILE, width, PARTS * TILE):
        column = first + tl.arange(0, TILE)
        values = _with_residual(x, residual, program // PARTS * width + column, column < width)
        squares += values * values
    tl.store(results + program, tl.sum(squares))


@tuned(LOOPING, "rows", "width", "PLUS_ONE")
def _finish_part(
    x: tl.tensor, results: tl.tensor, residual: tl.tensor, w: tl.tensor, y: tl.tensor,
    factor: float, eps: float, rows: tl.tensor, width: tl.tensor,
    PLUS_ONE: tl.constexpr, PARTS: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    program = rows * PARTS - 1 - start(PDL)
    row = program // PARTS
    squares = tl.sum(tl.load(results + row * PARTS + tl.arange(0, PARTS)))
    scale = tl.rsqrt(tl.maximum(squares * factor + eps, 1e-24))
    for first in range(program % PARTS * TILE, width, PARTS * TILE):
        column = first + tl.arange(0, TILE)
        at = row * width + column
        values = _with_residual(x, residual, at, column < width)
        tl.store(y + at, values * scale * _weights(w, column, width, PLUS_ONE), column < width)
        if residual is not None:
            tl.store(residual + at, values, column < width)


def _normed(
    x: Tensor,
    w: Tensor | None,
    eps: float,
    residual: Tensor | None = None,
    plus_one: bool = False,
    averages: bool = True,
) -> Tensor:
    y = torch.empty_like(x) if residual is None else x
    operands = (residual, w, y, 1 / max(x.shape[-1], 1) if averages else 1.0, float(eps))
    if x.shape[-1] <= WIDEST_ROW:
        launch_whole_rows(_norm, x, *operands, PLUS_ONE=plus_one)
    else:
        results = part_results(x)
        launch_parts(_fold_part, x, results, residual)
        launch_parts(_finish_part, x, results, *operands, PLUS_ONE=plus_one)
    return y


@peer
def rms_norm(x: Tensor, w: Tensor, eps: float = 1e-6) -> Tensor:
    return _normed(x, w, eps)


@peer
def rms_norm_without_weight(x: Tensor, eps: float = 1e-6) -> Tensor:
    return _normed(x, None, eps)


@peer
def gemma_rms_norm(x: Tensor, w: Tensor, eps: float = 1e-6) -> Tensor:
    return _normed(x, w, eps, plus_one=True)


@peer
def l2_norm(x: Tensor) -> Tensor:
    return _normed(x, None, 0, averages=False)


@peer
def fused_add_rms_norm(x: Tensor, residual: Tensor, w: Tensor, eps: float = 1e-6) -> None:
    _normed(x, w, eps, residual)
