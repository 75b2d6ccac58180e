"""The operations of PyTorch's matrix products, convolutions and attention."""

from typing import Any

import torch
from torch.utils.flop_counter import flop_registry

from .modes import Operation

# The fastest first.
UNITS = (
    *("tensor_fp8", "tensor_int8", "tensor_fp16", "tensor_bf16", "tensor_tf32"),
    *("tensor_fp64", "fp32", "fp64"),
)
_TENSOR_UNITS = {
    torch.float16: "tensor_fp16",
    torch.bfloat16: "tensor_bf16",
    torch.int8: "tensor_int8",
}


def unit_of_type(dtype: torch.dtype) -> str:
    if dtype.is_floating_point and dtype.itemsize == 1:
        return "tensor_fp8"
    return _TENSOR_UNITS.get(dtype, "fp64" if dtype == torch.float64 else "fp32")


def _allows_tf32(operation: Operation) -> bool:
    if "attention" in operation.name:
        return True
    is_convolution = "conv" in operation.name
    flags: Any = torch.backends.cudnn if is_convolution else torch.backends.cuda.matmul
    # From PyTorch 2.9 the old flag raises once the new one has been set.
    if hasattr(torch.backends, "fp32_precision"):
        return bool((flags.conv if is_convolution else flags).fp32_precision == "tf32")
    return bool(flags.allow_tf32)


def _unit_of(operation: Operation) -> str:
    operand = next(tensor for name, tensor in operation.tensors() if name != "bias")
    unit = unit_of_type(operand.dtype)
    if not operand.is_cuda or torch.cuda.get_device_capability(operand.device) < (8, 0):
        return unit
    if unit == "fp32" and _allows_tf32(operation):
        return "tensor_tf32"
    return "tensor_fp64" if unit == "fp64" else unit


def _causal_share(operation: Operation) -> float:
    """Fused attention skips the scores above the diagonal."""
    if not operation.get("is_causal"):
        return 1
    axis = -2 if operation.name.startswith("_scaled_dot_product") else -3
    queries, keys = (int(operation.get(name).shape[axis]) for name in ("query", "key"))
    square = min(queries, keys)
    return (square * (square + 1) / 2 + (queries - square) * keys) / max(1, queries * keys)


def _attention_flops(operation: Operation) -> int:
    """PyTorch's own formulas refuse grouped heads. A backward pass computes the scores again."""
    query, key, value = (operation.get(name) for name in ("query", "key", "value"))
    scores = query.shape[:-1].numel() * key.shape[-2]
    by_keys, by_values = (3, 2) if operation.name.endswith("backward") else (1, 1)
    return int(2 * scores * (by_keys * query.shape[-1] + by_values * value.shape[-1]))


def count_flops(operation: Operation, result: Any) -> tuple[str, float] | None:
    """What does them, and how many there are."""
    formula: Any = flop_registry.get(operation.func.overloadpacket)
    if operation.name == "_int_mm":
        formula = flop_registry[torch.ops.aten.mm]
    if operation.name.startswith("_scaled_dot_product") and not operation.get("query").is_nested:
        flops = _attention_flops(operation)
    elif formula is None:
        return None
    else:
        try:
            flops = operation.run(lambda *args, **kwargs: formula(*args, **kwargs, out_val=result))
        except AssertionError:  # Of shapes that the formula does not foresee.
            return None
    return _unit_of(operation), flops * _causal_share(operation)
