import torch
import triton.language as tl
from torch import Tensor

from .. import peer
from .rows import launch_parts, launch_whole_rows, part_results, whole_rows
from .tuning import LOOPING, WHOLE_ROWS, WIDEST_ROW, load, start, tuned


@tuned(WHOLE_ROWS, "rows", "width")
def _softmax(
    x: tl.tensor, y: tl.tensor, rows: tl.tensor, width: tl.tensor,
    WIDTH: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    row, column, inside = whole_rows(start(PDL), rows, width, WIDTH, TILE)
    values = load(x + row * width + column, inside, -float("inf"))
    powers = tl.exp(values - tl.max(values, 1, keep_dims=True))
    tl.store(y + row * width + column, powers * (1 / tl.sum(powers, 1, keep_dims=True)), inside)


@tuned(LOOPING, "rows", "width")
def _fold_part(
    x: tl.tensor, results: tl.tensor, rows: tl.tensor, width: tl.tensor,
    PARTS: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    program = start(PDL)
    largest = tl.full((), -3e38, tl.float32)
    total = tl.zeros((), tl.float32)
    for first in range(program % PARTS * TILE, width, PARTS * TILE):
        column = first + tl.arange(0, TILE)
        values = load(x + program // PARTS * width + column, column < width, -float("inf"))
        raised = tl.maximum(largest, tl.max(values))
        total = total * tl.exp(largest - raised) + tl.sum(tl.exp(values - raised))
        largest = raised
    tl.store(results + program, largest)
    tl.store(results + rows * PARTS + program, total)


@tuned(LOOPING, "rows", "width")
def _finish_part(
    x: tl.tensor, results: tl.tensor, y: tl.tensor, rows: tl.tensor, width: tl.tensor,
    PARTS: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    # The last rows to be folded are the likeliest to be in the cache.
    program = rows * PARTS - 1 - start(PDL)
    row = program // PARTS
    of_part = results + row * PARTS + tl.arange(0, PARTS)
    largest = tl.max(tl.load(of_part))
    scale = 1 / tl.sum(tl.load(of_part + rows * PARTS) * tl.exp(tl.load(of_part) - largest))
    for first in range(program % PARTS * TILE, width, PARTS * TILE):
        column = first + tl.arange(0, TILE)
        values = load(x + row * width + column, column < width)
        tl.store(y + row * width + column, tl.exp(values - largest) * scale, column < width)


@peer
def softmax(x: Tensor) -> Tensor:
    y = torch.empty_like(x)
    if x.shape[-1] <= WIDEST_ROW:
        launch_whole_rows(_softmax, x, y)
    else:
        results = part_results(x, values=2)
        launch_parts(_fold_part, x, results)
        launch_parts(_finish_part, x, results, y)
    return y
