"""The linear layers of a decoder's step, by the routines of the peers in the group `gemm`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import demand
from .layers import column_major, fp8_block, repack_int4, w4a16, weight_scales
from .transformer import quantize_fp8

_STACKS = ("qkv", "o", "gate_up", "down")


def repack(tensors: Mapping[str, Tensor], params: Mapping[str, Any]) -> dict[str, list[Any]]:
    """What each stack's routine needs beside the inputs, by layer."""
    weights = params["weights"]
    if weights == "bf16":
        return {}
    demand(weights in ("fp8", "w4a16"), "PyTorch has no product for GGUF weights")
    lacking = "block scales" if weights == "fp8" else "4-bit weights"
    demand(not params["experts"], f"PyTorch's grouped GEMM has no {lacking}")

    def of_layer(name: str, layer: int) -> Any:
        values, scales = tensors[name][layer], tensors[f"{name}_scale"][layer]
        if weights == "fp8":
            return weight_scales(values, scales)
        return repack_int4(values, scales, tensors[f"{name}_zeros"][layer], params["group"], "awq")

    return {name: [of_layer(name, i) for i in range(params["layers"])] for name in _STACKS}


@dataclass
class Linears:
    tensors: Mapping[str, Tensor]
    params: Mapping[str, Any]
    repacked: Mapping[str, list[Any]]

    def __call__(
        self, name: str, layer: int, x: Tensor, plus: Tensor | None = None, out: Any = None
    ) -> Tensor:
        """x times one matrix. The sum with `plus`, a bias or a residual, may go to `out`."""
        w = self.tensors[name][layer]
        if self.params["weights"] == "fp8":
            y = self._in_fp8(x, w, self.repacked[name][layer])
        elif self.params["weights"] == "w4a16":
            y = w4a16(x, self.params["group"], self.repacked[name][layer])
        elif plus is None:
            y = F.linear(x, w)
        else:
            # cuBLASLt adds a vector in its epilogue, where a matrix is first copied to the output.
            return torch.addmm(plus.squeeze(0), x, w.T, out=out)
        return y if plus is None else torch.add(plus, y, out=out)

    @staticmethod
    def _in_fp8(x: Tensor, w: Tensor, w_scales: Tensor) -> Tensor:
        """cuBLAS takes rows in fours."""
        lacking = -len(x) % 4
        a, a_scales = quantize_fp8(F.pad(x, (0, 0, 0, lacking)) if lacking else x)
        return fp8_block(a, w, (column_major(a_scales), w_scales))[: len(x)]
