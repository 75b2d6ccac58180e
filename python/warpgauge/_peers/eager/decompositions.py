"""Matrix decompositions."""

import torch
from torch import Tensor

from ..._library import UnsupportedError
from .. import peer
from .products import sum_as_asked


@peer
def svd(a: Tensor, data: str, rank: int, oversampling: int, steps: int) -> tuple[Tensor, ...]:
    if data != "dense":
        raise UnsupportedError("PyTorch has no packed matrices")
    sum_as_asked()
    factors = torch.svd_lowrank(a, q=min(rank + oversampling, *a.shape), niter=steps)
    return tuple(factor[..., :rank].contiguous() for factor in factors)
