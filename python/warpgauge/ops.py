"""warpgauge's CUDA kernels on PyTorch tensors, on the current stream. docs/python.md has the rules.

They take fp16, bf16 and fp32, work in fp32 and round once. They do not broadcast or promote, and
record no gradients. A tensor that a kernel cannot take raises UsageError, a ValueError.

Each is also `torch.ops.warpgauge.NAME`, so `torch.compile` takes it. Its decorator gives the shapes
of its results, unless there is one, like the first argument.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from . import _tensors  # noqa: F401  # It refuses an old PyTorch, so it comes first.
from ._attention_ops import attention_decode as attention_decode
from ._attention_ops import attention_prefill as attention_prefill
from ._custom_ops import custom_op
from ._gemm_ops import fp8_block as fp8_block
from ._gemm_ops import gemm as gemm
from ._gemm_ops import moe as moe
from ._gemm_ops import quantize_fp8 as quantize_fp8
from ._gemm_ops import w4a16 as w4a16
from ._gemm_ops import w4a16_repack as w4a16_repack
from ._launch import Described, look_up, run
from ._library import UsageError, catalogue

_MOST_JOINED = 8


@functools.cache
def _aliases() -> dict[str, str]:
    entries = ((each["name"].removeprefix("op/"), each["aliases"]) for each in catalogue())
    return {alias: name for name, aliases in entries for alias in aliases}


def __getattr__(name: str) -> Callable[..., Any]:
    """An operator by the name that another library has for it, such as `silu_and_mul`."""
    if name.startswith("_") or name not in _aliases():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, globals()[_aliases()[name]])  # type: ignore[no-any-return]


def _like_first(name: str, *inputs: Tensor, **params: Any) -> Tensor:
    return run(name, inputs[0].dtype, inputs[0].shape, inputs, params)[0]


def _need_rank(name: str, tensor: Tensor, rank: int) -> None:
    if tensor.ndim != rank:
        raise UsageError(f"{name} must have {rank} dimensions, not {tensor.ndim}")


def _dimension(dim: int, rank: int) -> int:
    if not -rank <= dim < rank:
        raise UsageError(f"dim is {dim}, and the tensor has {rank} dimensions")
    return operator.index(dim) % rank


def _with_extent(x: Tensor, dim: int, extent: int) -> list[int]:
    shape = list(x.shape)
    shape[_dimension(dim, len(shape))] = extent
    return shape


@custom_op()
def abs(x: Tensor) -> Tensor:
    return _like_first("abs", x)


@custom_op()
def neg(x: Tensor) -> Tensor:
    return _like_first("neg", x)


@custom_op()
def sigmoid(x: Tensor) -> Tensor:
    return _like_first("sigmoid", x)


@custom_op()
def hardswish(x: Tensor) -> Tensor:
    return _like_first("hardswish", x)


@custom_op()
def softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    return _like_first("softplus", x, beta=float(beta), threshold=float(threshold))


@custom_op()
def add(a: Tensor, b: Tensor) -> Tensor:
    return _like_first("add", a, b)


@custom_op()
def mul(a: Tensor, b: Tensor) -> Tensor:
    return _like_first("mul", a, b)


@custom_op()
def div(a: Tensor, b: Tensor) -> Tensor:
    return _like_first("div", a, b)


@custom_op()
def max(a: Tensor, b: Tensor) -> Tensor:
    """The larger of each pair. NaN propagates."""
    return _like_first("max", a, b)


@custom_op(lambda a, b: a.new_empty(a.shape, dtype=torch.bool))
def ge(a: Tensor, b: Tensor) -> Tensor:
    return _like_first("ge", a, b)


@custom_op(lambda mask, a, b: a.new_empty(mask.shape))
def where(mask: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return run("where", a.dtype, mask.shape, (mask, a, b))[0]


@custom_op(writes=["x"])
def masked_fill(x: Tensor, mask: Tensor, value: float) -> Tensor:
    """In place. Returns x."""
    # As text, since the cache of cases would take -0.0 for 0.0.
    return _like_first("masked_fill", x, mask, value=repr(float(value)))


@custom_op(lambda n, dtype: torch.empty(n, dtype=dtype, device="cuda"))
def arange(n: int, dtype: torch.dtype = torch.int64) -> Tensor:
    """On the current device. It also takes int32 and int64."""
    return run("arange", dtype, (operator.index(n),), ())[0]


@custom_op(writes=["x"])
def fill(x: Tensor, value: float) -> Tensor:
    """In place. Returns x."""
    return _like_first("fill", x, value=repr(float(value)))


@custom_op()
def clone(x: Tensor) -> Tensor:
    return _like_first("clone", x)


def _expanded(x: Tensor, shape: Sequence[int]) -> list[int]:
    own = [-1] * (len(shape) - x.ndim) + list(x.shape)
    return [own[d] if extent == -1 else extent for d, extent in enumerate(shape)]


@custom_op(lambda x, shape: x.new_empty(_expanded(x, shape)))
def expand(x: Tensor, shape: Sequence[int]) -> Tensor:
    """A new contiguous tensor, not a view. An extent of -1 keeps that of x."""
    result = _expanded(x, [*map(operator.index, shape)])
    return run("expand", x.dtype, result, (x,), {"from": tuple(x.shape)})[0]


def _fake_repeat(x: Tensor, reps: Sequence[int]) -> Tensor:
    return x.new_empty(x.tile(reps).shape)


@custom_op(_fake_repeat)
def repeat(x: Tensor, reps: Sequence[int]) -> Tensor:
    """With fewer counts than dimensions, they are for the last ones, as in `torch.tile`."""
    return _like_first("repeat", x, reps=tuple(map(operator.index, reps)))


def _first_of(xs: Sequence[Tensor]) -> Tensor:
    if len(xs) == 0:
        raise UsageError("xs is empty")
    return xs[0]


def _fake_concat(xs: Sequence[Tensor], dim: int) -> Tensor:
    dim = _dimension(dim, _first_of(xs).ndim)
    extent = functools.reduce(operator.add, (x.shape[dim] for x in xs))
    return xs[0].new_empty(_with_extent(xs[0], dim, extent))


@custom_op(_fake_concat)
def concat(xs: Sequence[Tensor], dim: int = 0) -> Tensor:
    """More than eight inputs are joined eight at a time, which copies them more than once."""
    rank = _first_of(xs).ndim
    dim = _dimension(dim, rank)
    if len(xs) > _MOST_JOINED:
        starts = range(0, len(xs), _MOST_JOINED)
        return concat([concat(xs[start : start + _MOST_JOINED], dim) for start in starts], dim)
    extents: list[int] = []
    for x in xs:
        if x.ndim != rank:
            _need_rank(f"xs[{len(extents)}]", x, rank)
        extents.append(x.shape[dim])
    params = {"dim": dim, "inputs": len(xs), "extents": tuple(extents[1:])}
    return run("concat", xs[0].dtype, xs[0].shape, xs, params)[0]


def _fake_stack(xs: Sequence[Tensor], dim: int) -> Tensor:
    dim = _dimension(dim, _first_of(xs).ndim + 1)
    return xs[0].new_empty((*xs[0].shape[:dim], len(xs), *xs[0].shape[dim:]))


@custom_op(_fake_stack)
def stack(xs: Sequence[Tensor], dim: int = 0) -> Tensor:
    dim = _dimension(dim, _first_of(xs).ndim + 1)
    if len(xs) > _MOST_JOINED:
        return concat([x.unsqueeze(dim) for x in xs], dim)
    return _like_first("stack", *xs, dim=dim, inputs=len(xs))


def _as_int64(ids: Tensor) -> Tensor:
    """That is all that the kernels take."""
    return ids.long() if ids.dtype is torch.int32 else ids


def _need_rows(name: str, ids: Tensor, rows: int) -> int:
    if rows == 0 and ids.numel() > 0:
        raise IndexError(f"{name}: an index is out of range")
    return rows


def _embedding(ids: Tensor, table: Tensor) -> Described:
    _need_rank("table", table, 2)
    params = {"vocab": _need_rows("embedding", ids, table.shape[0])}
    return "embedding", table.dtype, (*ids.shape, table.shape[1]), params


@custom_op(lambda ids, table: table.new_empty((*ids.shape, table.shape[-1])))
def embedding(ids: Tensor, table: Tensor) -> Tensor:
    return look_up(_embedding, (_as_int64(ids), table))


def _index_select(x: Tensor, ids: Tensor, dim: int) -> Described:
    _need_rank("ids", ids, 1)
    dim = _dimension(dim, x.ndim)
    params = {"vocab": _need_rows("index_select", ids, x.shape[dim]), "dim": dim}
    return "index_select", x.dtype, _with_extent(x, dim, ids.numel()), params


@custom_op(lambda x, dim, ids: x.new_empty(_with_extent(x, dim, ids.numel())))
def index_select(x: Tensor, dim: int, ids: Tensor) -> Tensor:
    return look_up(_index_select, (x, _as_int64(ids)), operator.index(dim))


def _index_put(x: Tensor, ids: Tensor, _: Tensor, accumulate: bool) -> Described:
    _need_rank("ids", ids, 1)
    rows = _need_rows("index_put", ids, x.shape[_dimension(0, x.ndim)])
    params = {"vocab": rows, "accumulate": accumulate}
    return "index_put", x.dtype, _with_extent(x, 0, ids.numel()), params


@custom_op(writes=["x"])
def index_put(x: Tensor, ids: Tensor, values: Tensor, accumulate: bool = False) -> Tensor:
    """x[ids] = values, in place. Negative ids count from the end. Returns x."""
    return look_up(_index_put, (x, _as_int64(ids), values), bool(accumulate))


@custom_op(lambda x: x.new_empty(()))
def sum(x: Tensor) -> Tensor:
    """Of all elements."""
    return _like_first("sum", x)


@custom_op(lambda x: x.new_empty(x.shape[:-1]))
def reduce_sum(x: Tensor) -> Tensor:
    return _like_first("reduce_sum", x)


@custom_op(lambda x: x.new_empty(x.shape[:-1]))
def reduce_max(x: Tensor) -> Tensor:
    return _like_first("reduce_max", x)


@custom_op(lambda x: x.new_empty(x.shape[:-1], dtype=torch.int64))
def argmax(x: Tensor) -> Tensor:
    """The first maximum of each row. NaN wins."""
    return _like_first("argmax", x)


@custom_op()
def softmax(x: Tensor) -> Tensor:
    return _like_first("softmax", x)


@custom_op()
def rms_norm(x: Tensor, w: Tensor, eps: float = 1e-6) -> Tensor:
    return _like_first("rms_norm", x, w, eps=float(eps))


@custom_op()
def rms_norm_without_weight(x: Tensor, eps: float = 1e-6) -> Tensor:
    return _like_first("rms_norm_without_weight", x, eps=float(eps))


@custom_op()
def gemma_rms_norm(x: Tensor, w: Tensor, eps: float = 1e-6) -> Tensor:
    """As rms_norm, with weights of 1 + w."""
    return _like_first("gemma_rms_norm", x, w, eps=float(eps))


@custom_op()
def l2_norm(x: Tensor) -> Tensor:
    return _like_first("l2_norm", x)


@custom_op(writes=["x", "residual"])
def fused_add_rms_norm(
    x: Tensor, residual: Tensor, w: Tensor, eps: float = 1e-6
) -> tuple[Tensor, Tensor]:
    """In place: residual becomes x + residual, and x the norm of that sum. Returns both."""
    _like_first("fused_add_rms_norm", x, residual, w, eps=float(eps))
    return x, residual


@custom_op(lambda x: x.new_empty(_with_extent(x, -1, x.shape[-1] // 2)))
def swi_glu(x: Tensor) -> Tensor:
    """silu(first half of each row) x second half."""
    return _like_first("swi_glu", x)


@custom_op(writes=["q", "k"])
def rotary_embedding(
    positions: Tensor, q: Tensor, k: Tensor, cos_sin: Tensor, neox: bool = True
) -> tuple[Tensor, Tensor]:
    """In place on q [T, Hq, D] and k [T, Hkv, D], which it returns. Each row of cos_sin holds a
    position's cosines and then its sines, and its width is the part of a head that rotates."""
    _need_rank("k", k, 3)
    _need_rank("cos_sin", cos_sin, 2)
    _need_rows("rotary_embedding", positions, cos_sin.shape[0])
    positions = _as_int64(positions)
    params = {"kv_heads": k.shape[1], "neox": bool(neox)}
    params |= {"max_positions": cos_sin.shape[0], "rotary_dim": cos_sin.shape[1]}
    run("rotary_embedding", q.dtype, q.shape, (positions, q, k, cos_sin), params, indexes=True)
    return q, k


@custom_op(lambda x: (x.new_empty(x.shape), x.new_empty(x.shape, dtype=torch.int64)))
def sort(x: Tensor) -> tuple[Tensor, Tensor]:
    """Values in ascending order, with NaN last, and their indices. It is not stable."""
    values, indices = run("sort", x.dtype, x.shape, (x,))
    return values, indices


def _fake_choice(x: Tensor, k: int, *dtypes: torch.dtype) -> tuple[Tensor, ...]:
    return tuple(x.new_empty(_with_extent(x, -1, k), dtype=dtype) for dtype in dtypes)


@custom_op(lambda x, k: _fake_choice(x, k, x.dtype, torch.int64))
def topk(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k largest values in descending order, with NaN first, and their indices."""
    values, indices = run("topk", x.dtype, x.shape, (x,), {"k": operator.index(k)})
    return values, indices


@custom_op(lambda logits, k, *_: _fake_choice(logits, k, torch.float32, torch.int32))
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
    params = {
        "k": operator.index(k),
        "groups": operator.index(groups),
        "keep": operator.index(keep),
        "bias": bias is not None,
        "scoring": scoring,
        "renormalize": bool(renormalize),
        "scale": float(scale),
    }
    inputs = (logits,) if bias is None else (logits, bias.float())
    weights, ids = run("grouped_topk", logits.dtype, logits.shape, inputs, params)
    return weights, ids
