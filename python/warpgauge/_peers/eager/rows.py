import torch
import torch.nn.functional as F
from torch import Tensor

from .. import peer


@peer
def softmax(x: Tensor) -> Tensor:
    return torch.softmax(x, dim=-1)


@peer
def rms_norm(x: Tensor, w: Tensor, eps: float = 1e-6) -> Tensor:
    return F.rms_norm(x, x.shape[-1:], w, eps)


@peer
def rms_norm_without_weight(x: Tensor, eps: float = 1e-6) -> Tensor:
    return F.rms_norm(x, x.shape[-1:], None, eps)


@peer
def gemma_rms_norm(x: Tensor, w: Tensor, eps: float = 1e-6) -> Tensor:
    return F.rms_norm(x, x.shape[-1:], 1 + w, eps)


@peer
def l2_norm(x: Tensor) -> Tensor:
    return F.normalize(x, dim=-1)


@peer
def fused_add_rms_norm(x: Tensor, residual: Tensor, w: Tensor, eps: float = 1e-6) -> None:
    total = x.float() + residual
    normed = F.rms_norm(total, x.shape[-1:], w.float(), eps)
    residual.copy_(total)
    x.copy_(normed)


@peer
def sum(x: Tensor) -> Tensor:
    return x.sum()


@peer
def reduce_sum(x: Tensor) -> Tensor:
    return x.sum(-1)


@peer
def reduce_max(x: Tensor) -> Tensor:
    return x.amax(-1)


@peer
def argmax(x: Tensor) -> Tensor:
    return x.argmax(-1)


@peer
def sort(x: Tensor) -> tuple[Tensor, Tensor]:
    values, indices = x.sort(-1)
    return values, indices


@peer
def topk(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
    values, indices = x.topk(k)
    return values, indices
