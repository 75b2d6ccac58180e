"""cuDNN's attention, as a back end of PyTorch's scaled_dot_product_attention."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..._versions import require
from .. import demand, prepared_by, sm_of
from ..attention import as_batches, unpaged

DESCRIPTOR = """{
  "title": "cuDNN", "imports": "torch", "package": "torch",
  "benchmarks": ["attention/prefill", "attention/decode"], "unpaged": ["attention/decode"]
}"""

# PyTorch's own varlen_attn has this back end turned off.
_EQUAL_LENGTHS = "PyTorch gives cuDNN only sequences of equal length"


def version() -> str:
    cudnn: Any = getattr(torch._C, "_cudnn", None)
    return ".".join(map(str, cudnn.getRuntimeVersion())) if cudnn else "none"


def attend(q: Tensor, k: Tensor, v: Tensor, causal: bool, scale: float, softcap: float) -> Tensor:
    """All are [batch, heads, length, head_dim]. The output has the strides of q."""
    demand(not softcap, "PyTorch gives cuDNN no soft cap")
    demand(sm_of(q) >= 80, "cuDNN's attention needs sm_80")
    demand(k.shape[2] > 1, "cuDNN takes at least two keys")
    cuda: Any = torch.backends.cuda
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        demand(
            cuda.can_use_cudnn_attention(cuda.SDPAParams(q, k, v, None, 0.0, causal, True)),
            f"PyTorch gives cuDNN no heads of {q.shape[-1]} on this card",
        )
        o = F.scaled_dot_product_attention(q, k, v, is_causal=causal, scale=scale, enable_gqa=True)
    return o.transpose(1, 2).flatten(0, 1).contiguous()


def prefill(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    shape: Sequence[int],
    keys: int,
    causal: bool,
    window: int,
    softcap: float,
    scale: float,
) -> Tensor:
    batches = as_batches(shape, keys, q, k, v)
    demand(batches, _EQUAL_LENGTHS)
    demand(not window, "PyTorch gives cuDNN no sliding window")
    causal = causal and shape[1] > 1
    demand(not causal or keys == shape[1], "cuDNN's causal mask needs as many keys as queries")
    q, k, v = (each.transpose(1, 2) for each in batches or ())
    return attend(q, k, v, causal, scale, softcap)


@prepared_by(unpaged)
def decode(
    q: Tensor, softcap: float, scale: float, k_scale: float, prepared: Sequence[Tensor]
) -> Tensor:
    k, v, _ = prepared
    demand(k.ndim == 4, _EQUAL_LENGTHS)
    return attend(q[:, :, None], k, v, False, scale * k_scale, softcap)


def set_up() -> None:
    require("PyTorch", torch.__version__, (2, 6))
