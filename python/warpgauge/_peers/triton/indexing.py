"""Like most Triton code, these trust the ids to be in range."""

import math

import triton.language as tl
from torch import Tensor

from .. import peer
from .tuning import STREAMING, flat, launch_flat, tuned


@tuned(STREAMING, "count", "WIDTH", "IDS")
def _gather(
    x: tl.tensor, ids: tl.tensor, y: tl.tensor, vocab: tl.tensor, count: tl.tensor,
    WIDTH: tl.constexpr, IDS: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    """IDS is 0 if the first dimension is the one that is indexed."""
    i, inside = flat(count, TILE, PDL)
    place = i // WIDTH
    if IDS == 0:
        row = tl.load(ids + place, inside)
    else:
        row = place // IDS * vocab + tl.load(ids + place % IDS, inside)
    tl.store(y + i, tl.load(x + row * WIDTH + i % WIDTH, inside), inside)


@peer
def index_select(x: Tensor, dim: int, ids: Tensor) -> Tensor:
    dim %= x.ndim
    inner = x.shape[dim + 1 :]
    y = x.new_empty((*x.shape[:dim], *ids.shape, *inner))
    outer_ids = ids.numel() if dim > 0 else 0
    launch_flat(_gather, y.numel(), x, ids, y, x.shape[dim], WIDTH=math.prod(inner), IDS=outer_ids)
    return y


@peer
def embedding(ids: Tensor, table: Tensor) -> Tensor:
    return index_select(table, 0, ids)


@tuned(STREAMING, "count", "WIDTH", "ADDS")
def _scatter(
    x: tl.tensor, ids: tl.tensor, values: tl.tensor, vocab: tl.tensor, count: tl.tensor,
    WIDTH: tl.constexpr, ADDS: tl.constexpr, TILE: tl.constexpr, PDL: tl.constexpr,
) -> None:  # fmt: skip
    i, inside = flat(count, TILE, PDL)
    given = tl.load(values + i, inside)
    row = tl.load(ids + i // WIDTH, inside)
    at = x + tl.where(row < 0, row + vocab, row) * WIDTH + i % WIDTH
    if ADDS:
        tl.atomic_add(at, given, inside, sem="relaxed")
    else:
        tl.store(at, given, inside)


@peer
def index_put(x: Tensor, ids: Tensor, values: Tensor, accumulate: bool = False) -> Tensor:
    width = math.prod(x.shape[1:])
    launch_flat(_scatter, values.numel(), x, ids, values, len(x), WIDTH=width, ADDS=accumulate)
    return x
