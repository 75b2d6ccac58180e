from torch import Tensor

from .. import peer


@peer
def add(a: Tensor, b: Tensor) -> Tensor:
    return a + b
