from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import peer


@peer
def arange(n: int, dtype: torch.dtype, device: str) -> Tensor:
    return torch.arange(n, dtype=dtype, device=device)


@peer
def fill(x: Tensor, value: float) -> Tensor:
    return x.fill_(value)


@peer
def clone(x: Tensor) -> Tensor:
    return x.clone()


@peer
def expand(x: Tensor, shape: Sequence[int]) -> Tensor:
    return x.expand(shape).clone(memory_format=torch.contiguous_format)


@peer
def repeat(x: Tensor, reps: Sequence[int]) -> Tensor:
    return x.tile(reps)


@peer
def concat(xs: tuple[Tensor, ...], dim: int) -> Tensor:
    return torch.cat(xs, dim)


@peer
def stack(xs: tuple[Tensor, ...], dim: int) -> Tensor:
    return torch.stack(xs, dim)


@peer
def embedding(ids: Tensor, table: Tensor) -> Tensor:
    return F.embedding(ids, table)


@peer
def index_select(x: Tensor, dim: int, ids: Tensor) -> Tensor:
    return x.index_select(dim, ids)


@peer
def index_put(x: Tensor, ids: Tensor, values: Tensor, accumulate: bool = False) -> Tensor:
    # index_put_ sorts the ids in order to accumulate, and index_add_ does not.
    return x.index_add_(0, ids, values) if accumulate else x.index_put_((ids,), values)
