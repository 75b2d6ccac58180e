"""Liger Kernel's forward passes, through the autograd functions that its modules call."""

import functools
import importlib
from typing import Any

from torch import Tensor

from ..._library import UnsupportedError

DESCRIPTOR = """{
  "title": "Liger", "imports": "liger_kernel", "package": "liger-kernel", "compiles": true,
  "optional": true,
  "benchmarks": ["op/rms_norm", "op/rms_norm_without_weight", "op/gemma_rms_norm", "op/softmax",
                 "op/fused_add_rms_norm", "op/swi_glu", "op/rotary_embedding", "op/embedding"]
}"""

_WIDEST_ROW = 65_536


@functools.cache
def _function(module: str, name: str) -> Any:
    return getattr(importlib.import_module(f"liger_kernel.ops.{module}"), f"Liger{name}Function")


def _fitting(x: Tensor, parts: int = 1) -> Tensor:
    if x.shape[-1] > parts * _WIDEST_ROW:
        raise UnsupportedError(f"Liger takes rows of up to {_WIDEST_ROW:,} elements")
    return x


def rms_norm(x: Tensor, w: Tensor, eps: float) -> Any:
    return _function("rms_norm", "RMSNorm").apply(_fitting(x), w, eps)


def rms_norm_without_weight(x: Tensor, eps: float) -> Any:
    return _function("rms_norm", "RMSNorm").apply(_fitting(x), None, eps)


def gemma_rms_norm(x: Tensor, w: Tensor, eps: float) -> Any:
    return _function("rms_norm", "RMSNorm").apply(_fitting(x), w, eps, 1.0, "gemma")


def fused_add_rms_norm(x: Tensor, residual: Tensor, w: Tensor, eps: float) -> Any:
    """It gives new tensors, and moves as many bytes as the form in place."""
    return _function("fused_add_rms_norm", "FusedAddRMSNorm").apply(_fitting(x), residual, w, eps)


def softmax(x: Tensor) -> Any:
    return _function("softmax", "Softmax").apply(x)


def swi_glu(x: Tensor) -> Any:
    return _function("swiglu", "FusedGateUpSiLUMul").apply(_fitting(x, 2))


def rotary_embedding(positions: Tensor, q: Tensor, k: Tensor, cos_sin: Tensor, neox: bool) -> None:
    """It takes the angles of each token, so the time includes gathering them."""
    if not neox:
        raise UnsupportedError("Liger rotates halves, and no interleaved pairs")
    cos, sin = cos_sin[positions][None].chunk(2, -1)
    heads = (each[None].transpose(1, 2) for each in (q, k))
    _function("rope", "Rope").apply(*heads, cos, sin, None, 1, cos_sin.shape[-1])


def embedding(ids: Tensor, table: Tensor) -> Any:
    return _function("experimental.embedding", "Embedding").apply(table, ids)
