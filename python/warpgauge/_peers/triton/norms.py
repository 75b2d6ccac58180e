import torch
import triton.language as tl
from torch import Tensor

from .. import peer
from .rows import launch_parts, launch_whole_rows, part_results, whole_rows
from .tuning import LOOPING, WHOLE_ROWS, WIDEST_ROW, load, start, tuned


@tuned(WHOLE_ROWS, "rows", "width")
def _norm(
    x: tl.tensor, w: tl.tensor, y: tl.tensor, eps: float, rows: tl.tensor, width: tl.tensor,
    WIDTH: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    row, column, inside = whole_rows(start(PDL), rows, width, WIDTH, TILE)
    values = load(x + row * width + column, inside)
    weights = load(w + column, column < width)
    scale = tl.rsqrt(tl.sum(values * values, 1, keep_dims=True) / width + eps)
    tl.store(y + row * width + column, values * scale * weights, inside)


@tuned(LOOPING, "rows", "width")
def _fold_part(
    x: tl.tensor, results: tl.tensor, rows: tl.tensor, width: tl.tensor,
    PARTS: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    program = start(PDL)
    squares = tl.zeros((TILE,), tl.float32)
    for first in range(program % PARTS * TILE, width, PARTS * TILE):
        column = first + tl.arange(0, TILE)
        values = load(x + program // PARTS * width + column, column < width)
        squares += values * values
    tl.store(results + program, tl.sum(squares))


@tuned(LOOPING, "rows", "width")
def _finish_part(
    x: tl.tensor, results: tl.tensor, w: tl.tensor, y: tl.tensor, eps: float, rows: tl.tensor, width: tl.tensor,
    PARTS: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    program = rows * PARTS - 1 - start(PDL)
    row = program // PARTS
    scale = tl.rsqrt(tl.sum(tl.load(results + row * PARTS + tl.arange(0, PARTS))) / width + eps)
    for first in range(program % PARTS * TILE, width, PARTS * TILE):
        column = first + tl.arange(0, TILE)
        inside = column < width
        values = load(x + row * width + column, inside) * scale * load(w + column, inside)
        tl.store(y + row * width + column, values, inside)


@peer
def rms_norm(x: Tensor, w: Tensor, eps: float = 1e-6) -> Tensor:
    y = torch.empty_like(x)
    if x.shape[-1] <= WIDEST_ROW:
        launch_whole_rows(_norm, x, w, y, eps)
    else:
        results = part_results(x)
        launch_parts(_fold_part, x, results)
        launch_parts(_finish_part, x, results, w, y, eps)
    return y
