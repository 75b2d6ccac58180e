"""How PyTorch's operators round. One that is not named here is taken for a sum."""

import torch

from .flops import count_flops
from .modes import Operation, tensors_of

CASTS = {"_to_copy", "copy"}

# They move or compare values, and make no new ones.
EXACT = {
    *CASTS,
    *("clone", "cat", "stack", "repeat", "flip", "roll", "tril", "triu", "diag_embed", "fill"),
    *("zero", "constant_pad_nd", "im2col", "pixel_shuffle", "pixel_unshuffle", "channel_shuffle"),
    *("index", "_unsafe_index", "index_select", "index_copy", "index_fill", "index_put"),
    *("_index_put_impl", "gather", "scatter", "take", "embedding", "masked_select"),
    *("masked_fill", "masked_scatter", "where", "slice_scatter", "select_scatter"),
    *("slice_backward", "select_backward", "threshold_backward", "hardtanh_backward"),
    *("neg", "abs", "sign", "sgn", "relu", "threshold", "hardtanh", "nan_to_num", "complex"),
    *("clamp", "clamp_min", "clamp_max", "maximum", "minimum", "fmax", "fmin", "copysign"),
    *("max", "min", "amax", "amin", "aminmax", "argmax", "argmin", "cummax", "cummin"),
    *("sort", "topk", "kthvalue", "median", "_unique2", "searchsorted", "bucketize"),
    *("floor", "ceil", "round", "trunc", "eq", "ne", "lt", "le", "gt", "ge", "equal"),
    *("isnan", "isinf", "isneginf", "nonzero", "any", "all", "_local_scalar_dense"),
}
_EXACT_FAMILIES = ("max_pool", "upsample_nearest", "reflection_pad", "replication_pad")

SOFTMAXES = {"_softmax", "_log_softmax", "_safe_softmax"}

# Their usual formulas add or subtract 1, or the hardware's are good to an absolute error only.
NEAR_ONE = {
    *("tanh", "erf", "erfc", "sin", "cos", "log", "log2", "log10", "log1p", "expm1", "elu"),
    *("celu", "softplus", "log_sigmoid_forward", "binary_cross_entropy_with_logits"),
    *("tanh_backward", "sigmoid_backward", "silu_backward", "gelu_backward"),
}
# These are x times such a function, which an unfused kernel holds in its own type.
GATES = {"gelu", "mish", "hardswish"}


def is_exact(operation: Operation) -> bool:
    if operation.get("accumulate") or operation.get("reduce"):
        return False
    is_of_a_family = any(family in operation.name for family in _EXACT_FAMILIES)
    return operation.kind in EXACT or (is_of_a_family and "backward" not in operation.name)


def is_pointwise(operation: Operation) -> bool:
    return torch.Tag.pointwise in operation.func.tags or operation.kind in GATES


def is_product(operation: Operation) -> bool:
    """Whether tensor cores could do it."""
    return operation.kind.endswith(("mm", "_rnn")) or "conv" in operation.kind


def terms_of(operation: Operation, result: object) -> float:
    """The length of its longest sum, or a guess at it."""
    sizes = [size for tensor in tensors_of(result) if (size := tensor.numel())] or [1]
    operands = [tensor for _, tensor in operation.tensors()]
    if (
        "linalg" in operation.name and "norm" not in operation.name
    ) or "cholesky" in operation.name:
        return max((1, *operands[0].shape[-2:])) ** 2  # A factorisation makes a pass for each row.
    if counted := count_flops(operation, result):
        return max(1, counted[1] / 2 / min(sizes))
    if (reduced := max(tensor.numel() for tensor in operands) / min(sizes)) > 1:
        return reduced
    dim, first = operation.get("dim"), operands[0]
    return first.shape[dim] if isinstance(dim, int) and first.ndim else max((1, *first.shape))
