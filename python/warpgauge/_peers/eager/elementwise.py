import torch
import torch.nn.functional as F
from torch import Tensor

from .. import peer


@peer
def abs(x: Tensor) -> Tensor:
    return x.abs()


@peer
def neg(x: Tensor) -> Tensor:
    return -x


@peer
def sigmoid(x: Tensor) -> Tensor:
    return x.sigmoid()


@peer
def hardswish(x: Tensor) -> Tensor:
    return F.hardswish(x)


@peer
def softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    return F.softplus(x, beta, threshold)


@peer
def add(a: Tensor, b: Tensor) -> Tensor:
    return a + b


@peer
def mul(a: Tensor, b: Tensor) -> Tensor:
    return a * b


@peer
def div(a: Tensor, b: Tensor) -> Tensor:
    return a / b


@peer
def max(a: Tensor, b: Tensor) -> Tensor:
    return torch.maximum(a, b)


@peer
def ge(a: Tensor, b: Tensor) -> Tensor:
    return a >= b


@peer
def where(mask: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return torch.where(mask, a, b)


@peer
def masked_fill(x: Tensor, mask: Tensor, value: float) -> Tensor:
    return x.masked_fill_(mask, value)
