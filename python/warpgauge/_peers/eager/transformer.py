import torch.nn.functional as F
from torch import Tensor

from .. import peer


@peer
def swi_glu(x: Tensor) -> Tensor:
    half = x.shape[-1] // 2
    return F.silu(x[..., :half]) * x[..., half:]
