"""What the row kernels share. A row that fits in registers is read once, several to a program if
they are narrow. A wider one is cut into parts, which meet between two kernels."""

import math
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from .tuning import launch

# Enough to fill any card.
_PROGRAMS = 1024
_NARROWEST_PART = 8192


def rows_and_width(x: Tensor) -> tuple[int, int]:
    return math.prod(x.shape[:-1]), x.shape[-1]


def launch_whole_rows(kernel: Any, x: Tensor, *arguments: Any, **constants: Any) -> None:
    """Calls `kernel(x, *arguments, rows, width, WIDTH)`, with WIDTH the next power of two."""
    rows, width = rows_and_width(x)
    padded = triton.next_power_of_2(max(width, 1))

    def programs(tile: int) -> int:
        return int(triton.cdiv(rows, max(1, tile // padded)))

    launch(kernel, programs, x, *arguments, rows, width, WIDTH=padded, **constants)


def part_results(x: Tensor, values: int = 1) -> Tensor:
    """Room for `values` floats from each part of each row."""
    rows, width = rows_and_width(x)
    wanted = min(width // _NARROWEST_PART, triton.cdiv(_PROGRAMS, max(rows, 1)))
    parts = 1 << max(wanted, 1).bit_length() - 1
    return torch.empty((values, rows, parts), dtype=torch.float32, device=x.device)


def launch_parts(
    kernel: Any, x: Tensor, results: Tensor, *arguments: Any, **constants: Any
) -> None:
    """Calls `kernel(x, results, *arguments, rows, width, PARTS)` for each part of each row."""
    rows, width = rows_and_width(x)
    parts = results.shape[-1]
    launch(
        kernel,
        lambda _: rows * parts,
        x,
        results,
        *arguments,
        rows,
        width,
        PARTS=parts,
        **constants,
    )


@triton.jit
def whole_rows(
    program: tl.tensor, rows: tl.tensor, width: tl.tensor, WIDTH: tl.constexpr, TILE: tl.constexpr
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """The program's rows as a column, the columns as a row, and which of them exist."""
    row = program * (TILE // WIDTH) + tl.arange(0, TILE // WIDTH)[:, None]
    column = tl.arange(0, WIDTH)[None, :]
    return row, column, (row < rows) & (column < width)
