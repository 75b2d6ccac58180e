import torch
import triton.language as tl
from torch import Tensor

from ..._library import UnsupportedError
from .. import peer
from .rows import launch_parts, launch_whole_rows, part_results, whole_rows
from .tuning import LOOPING, WHOLE_ROWS, WIDEST_ROW, load, start, tuned

_NONE = tl.constexpr(2**31 - 1)


@tuned(WHOLE_ROWS, "rows", "width", "KIND")
def _reduce(
    x: tl.tensor, columns: tl.tensor, y: tl.tensor, rows: tl.tensor, width: tl.tensor,
    KIND: tl.constexpr, WIDTH: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    """If x holds the results of parts, `columns` has the column of each."""
    row, column, inside = whole_rows(start(PDL), rows, width, WIDTH, TILE)
    if KIND == "sum":
        result = tl.sum(load(x + row * width + column, inside), 1, keep_dims=True)
    else:
        values = load(x + row * width + column, inside, -float("inf"))
        result = tl.max(values, 1, keep_dims=True)
    if KIND == "argmax":
        if columns is not None:
            column = tl.load(columns + row * width + column, inside, _NONE)
        result = tl.min(tl.where(values == result, column, _NONE), 1, keep_dims=True)
    tl.store(y + row, result, row < rows)


@tuned(LOOPING, "rows", "width", "KIND")
def _reduce_part(
    x: tl.tensor, results: tl.tensor, columns: tl.tensor, rows: tl.tensor, width: tl.tensor,
    KIND: tl.constexpr, PARTS: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    program = start(PDL)
    IDENTITY: tl.constexpr = 0.0 if KIND == "sum" else -float("inf")
    best = tl.full((TILE,), IDENTITY, tl.float32)
    firsts = tl.zeros((TILE,), tl.int32)
    for first in range(program % PARTS * TILE, width, PARTS * TILE):
        column = first + tl.arange(0, TILE)
        values = load(x + program // PARTS * width + column, column < width, IDENTITY)
        if KIND == "argmax":
            firsts = tl.where(values > best, tl.cast(first, tl.int32), firsts)
        best = best + values if KIND == "sum" else tl.maximum(best, values)
    result = tl.sum(best) if KIND == "sum" else tl.max(best)
    tl.store(results + program, result)
    if KIND == "argmax":
        found = tl.where(best == result, firsts + tl.arange(0, TILE), _NONE)
        tl.store(columns + program, tl.min(found))


def _reduced(kind: str, x: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    y = x.new_empty(x.shape[:-1], dtype=dtype)
    if x.shape[-1] <= WIDEST_ROW:
        launch_whole_rows(_reduce, x, None, y, KIND=kind)
    else:
        results, more = part_results(x, values=2)
        columns = more.view(torch.int32)
        launch_parts(_reduce_part, x, results, columns, KIND=kind)
        launch_whole_rows(_reduce, results, columns, y, KIND=kind)
    return y


@peer
def sum(x: Tensor) -> Tensor:
    return _reduced("sum", x.view(-1))


@peer
def reduce_sum(x: Tensor) -> Tensor:
    return _reduced("sum", x)


@peer
def reduce_max(x: Tensor) -> Tensor:
    return _reduced("max", x)


@peer
def argmax(x: Tensor) -> Tensor:
    if x.shape[-1] >= _NONE.value:
        raise UnsupportedError("the Triton kernel keeps indices in 32 bits")
    return _reduced("argmax", x, torch.int64)
