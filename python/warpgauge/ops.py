"""warpgauge's CUDA kernels on PyTorch tensors, on the current stream. docs/python.md has the rules.

They take fp16, bf16 and fp32, work in fp32 and round once. They do not broadcast or promote, and
record no gradients. A tensor that a kernel cannot take raises UsageError, a ValueError.
"""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._launch import run
from ._library import UsageError

_MOST_JOINED = 8


def _like_first(name: str, *inputs: Tensor, **params: Any) -> Tensor:
    return run(name, inputs[0].dtype, inputs[0].shape, inputs, params)[0]


def _need_rank(name: str, tensor: Tensor, rank: int) -> None:
    if tensor.ndim != rank:
        raise UsageError(f"{name} must have {rank} dimensions, not {tensor.ndim}")


def _dimension(dim: int, rank: int) -> int:
    if not -rank <= dim < rank:
        raise UsageError(f"dim is {dim}, and the tensor has {rank} dimensions")
    return operator.index(dim) % rank


def abs(x: Tensor) -> Tensor:
    return _like_first("abs", x)


def neg(x: Tensor) -> Tensor:
    return _like_first("neg", x)


def sigmoid(x: Tensor) -> Tensor:
    return _like_first("sigmoid", x)


def hardswish(x: Tensor) -> Tensor:
    return _like_first("hardswish", x)


def softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    return _like_first("softplus", x, beta=float(beta), threshold=float(threshold))


def add(a: Tensor, b: Tensor) -> Tensor:
    return _like_first("add", a, b)


def mul(a: Tensor, b: Tensor) -> Tensor:
    return _like_first("mul", a, b)


def div(a: Tensor, b: Tensor) -> Tensor:
    return _like_first("div", a, b)


def max(a: Tensor, b: Tensor) -> Tensor:
    """The larger of each pair. NaN propagates."""
    return _like_first("max", a, b)


def ge(a: Tensor, b: Tensor) -> Tensor:
    return _like_first("ge", a, b)


def where(mask: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return run("where", a.dtype, mask.shape, (mask, a, b))[0]


def masked_fill(x: Tensor, mask: Tensor, value: float) -> Tensor:
    """In place. Returns x."""
    # As text, since the cache of cases would take -0.0 for 0.0.
    return _like_first("masked_fill", x, mask, value=repr(float(value)))


def arange(n: int, dtype: torch.dtype = torch.int64) -> Tensor:
    """On the current device. It also takes int32 and int64."""
    return run("arange", dtype, (operator.index(n),), ())[0]


def fill(x: Tensor, value: float) -> Tensor:
    """In place. Returns x."""
    return _like_first("fill", x, value=repr(float(value)))


def clone(x: Tensor) -> Tensor:
    return _like_first("clone", x)


def expand(x: Tensor, shape: Sequence[int]) -> Tensor:
    """A new contiguous tensor, not a view. An extent of -1 keeps that of x."""
    own = [-1] * (len(shape) - x.ndim) + list(x.shape)
    result = [own[d] if extent == -1 else operator.index(extent) for d, extent in enumerate(shape)]
    return run("expand", x.dtype, result, (x,), {"from": tuple(x.shape)})[0]


def repeat(x: Tensor, reps: Sequence[int]) -> Tensor:
    """With fewer counts than dimensions, they are for the last ones, as in `torch.tile`."""
    return _like_first("repeat", x, reps=tuple(map(operator.index, reps)))


def _first_of(xs: Sequence[Tensor]) -> Tensor:
    if len(xs) == 0:
        raise UsageError("xs is empty")
    return xs[0]


def concat(xs: Sequence[Tensor], dim: int = 0) -> Tensor:
    """More than eight inputs are joined eight at a time, which copies them more than once."""
    rank = _first_of(xs).ndim
    dim = _dimension(dim, rank)
    if len(xs) > _MOST_JOINED:
        starts = range(0, len(xs), _MOST_JOINED)
        return concat([concat(xs[start : start + _MOST_JOINED], dim) for start in starts], dim)
    for i, x in enumerate(xs):
        _need_rank(f"xs[{i}]", x, rank)
    extents = tuple(x.shape[dim] for x in xs[1:])
    return _like_first("concat", *xs, dim=dim, inputs=len(xs), extents=extents)


def stack(xs: Sequence[Tensor], dim: int = 0) -> Tensor:
    dim = _dimension(dim, _first_of(xs).ndim + 1)
    if len(xs) > _MOST_JOINED:
        return concat([x.unsqueeze(dim) for x in xs], dim)
    return _like_first("stack", *xs, dim=dim, inputs=len(xs))


def _refuse_ids_into_nothing(name: str, ids: Tensor, rows: int) -> None:
    if rows == 0 and ids.numel() > 0:
        raise IndexError(f"{name}: an index is out of range")


def embedding(ids: Tensor, table: Tensor) -> Tensor:
    _need_rank("table", table, 2)
    vocab, width = table.shape
    _refuse_ids_into_nothing("embedding", ids, vocab)
    shape = (*ids.shape, width)
    return run("embedding", table.dtype, shape, (ids, table), {"vocab": vocab}, indexes=True)[0]


def index_select(x: Tensor, dim: int, ids: Tensor) -> Tensor:
    _need_rank("ids", ids, 1)
    dim = _dimension(dim, x.ndim)
    _refuse_ids_into_nothing("index_select", ids, x.shape[dim])
    shape = (*x.shape[:dim], len(ids), *x.shape[dim + 1 :])
    params = {"vocab": x.shape[dim], "dim": dim}
    return run("index_select", x.dtype, shape, (x, ids), params, indexes=True)[0]


def index_put(x: Tensor, ids: Tensor, values: Tensor, accumulate: bool = False) -> Tensor:
    """x[ids] = values, in place. Negative ids count from the end. Returns x."""
    _need_rank("ids", ids, 1)
    rows = x.shape[_dimension(0, x.ndim)]
    _refuse_ids_into_nothing("index_put", ids, rows)
    params = {"vocab": rows, "accumulate": bool(accumulate)}
    shape = (len(ids), *x.shape[1:])
    return run("index_put", x.dtype, shape, (x, ids, values), params, indexes=True)[0]


def sum(x: Tensor) -> Tensor:
    """Of all elements."""
    return _like_first("sum", x)


def reduce_sum(x: Tensor) -> Tensor:
    return _like_first("reduce_sum", x)


def reduce_max(x: Tensor) -> Tensor:
    return _like_first("reduce_max", x)


def argmax(x: Tensor) -> Tensor:
    """The first maximum of each row. NaN wins."""
    return _like_first("argmax", x)


def softmax(x: Tensor) -> Tensor:
    return _like_first("softmax", x)


def rms_norm(x: Tensor, w: Tensor, eps: float = 1e-6) -> Tensor:
    return _like_first("rms_norm", x, w, eps=float(eps))


def rms_norm_without_weight(x: Tensor, eps: float = 1e-6) -> Tensor:
    return _like_first("rms_norm_without_weight", x, eps=float(eps))


def gemma_rms_norm(x: Tensor, w: Tensor, eps: float = 1e-6) -> Tensor:
    """As rms_norm, with weights of 1 + w."""
    return _like_first("gemma_rms_norm", x, w, eps=float(eps))


def l2_norm(x: Tensor) -> Tensor:
    return _like_first("l2_norm", x)


def fused_add_rms_norm(
    x: Tensor, residual: Tensor, w: Tensor, eps: float = 1e-6
) -> tuple[Tensor, Tensor]:
    """In place: residual becomes x + residual, and x the norm of that sum. Returns both."""
    _like_first("fused_add_rms_norm", x, residual, w, eps=float(eps))
    return x, residual


def swi_glu(x: Tensor) -> Tensor:
    """silu(first half of each row) x second half."""
    return _like_first("swi_glu", x)


def rotary_embedding(
    positions: Tensor, q: Tensor, k: Tensor, cos_sin: Tensor, neox: bool = True
) -> tuple[Tensor, Tensor]:
    """In place on q [T, Hq, D] and k [T, Hkv, D], which it returns. Each row of cos_sin holds a
    position's cosines and then its sines, and its width is the part of a head that rotates."""
    _need_rank("k", k, 3)
    _need_rank("cos_sin", cos_sin, 2)
    _refuse_ids_into_nothing("rotary_embedding", positions, len(cos_sin))
    params = {"kv_heads": k.shape[1], "neox": bool(neox)}
    params |= {"max_positions": cos_sin.shape[0], "rotary_dim": cos_sin.shape[1]}
    run("rotary_embedding", q.dtype, q.shape, (positions, q, k, cos_sin), params, indexes=True)
    return q, k


def sort(x: Tensor) -> tuple[Tensor, Tensor]:
    """Values in ascending order, with NaN last, and their indices. It is not stable."""
    values, indices = run("sort", x.dtype, x.shape, (x,))
    return values, indices


def topk(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k largest values in descending order, with NaN first, and their indices."""
    values, indices = run("topk", x.dtype, x.shape, (x,), {"k": operator.index(k)})
    return values, indices


def grouped_topk(
    logits: Tensor,
    k: int,
    groups: int,
    keep: int,
    bias: Tensor | None = None,
    scoring: str = "sigmoid",
    renormalize: bool = True,
    scale: float = 1,
) -> tuple[Tensor, Tensor]:
    """The fp32 weights and int32 ids of each token's k experts, best first."""
    params: dict[str, Any] = {"bias": bias is not None, "scoring": scoring, "scale": float(scale)}
    params |= {"k": operator.index(k), "groups": operator.index(groups)}
    params |= {"keep": operator.index(keep), "renormalize": bool(renormalize)}
    inputs = (logits,) if bias is None else (logits, bias.float())
    weights, ids = run("grouped_topk", logits.dtype, logits.shape, inputs, params)
    return weights, ids
