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
