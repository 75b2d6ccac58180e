"""The GEMMs of `warpgauge.ops`, and the quantiser that feeds one. The GEMMs need Hopper."""

import operator

import torch
from torch import Tensor

from ._custom_ops import custom_op
from ._launch import run
from ._library import Case, UsageError, make_call
from ._tensors import borrow, device_of

_BLOCK = 128
_PER_WORD = 8


def _need_rank(rank: int, **tensors: Tensor) -> None:
    for name, tensor in tensors.items():
        if tensor.ndim != rank:
            raise UsageError(f"{name} must have {rank} dimensions, not {tensor.ndim}")


def _empty_product(a: Tensor, b: Tensor) -> Tensor:
    dtype = torch.bfloat16 if a.dtype is torch.float8_e4m3fn else a.dtype
    return a.new_empty((a.shape[0], b.shape[0]), dtype=dtype)


def _is_column_major(x: Tensor) -> bool:
    return not x.is_contiguous() and x.t().is_contiguous()


@custom_op(_empty_product)
def gemm(a: Tensor, b: Tensor) -> Tensor:
    """a @ b.T, for a [M, K] and b [N, K]. In 16 bits either may be a transposed view. e4m3 gives
    bf16."""
    _need_rank(2, a=a, b=b)
    (m, k), n = a.shape, b.shape[0]
    if m == 0:
        return _empty_product(a, b)
    first, a = ("t", a.t()) if _is_column_major(a) else ("n", a)
    second, b = ("n", b.t()) if _is_column_major(b) else ("t", b)
    return run("gemm/gemm", a.dtype, (m, n, k), (a, b), {"layout": first + second})[0]


def _fake_quantized(x: Tensor) -> tuple[Tensor, Tensor]:
    blocks = (*x.shape[:-1], (x.shape[-1] + _BLOCK - 1) // _BLOCK)
    return x.new_empty(x.shape, dtype=torch.float8_e4m3fn), x.new_empty(blocks, dtype=torch.float32)


@custom_op(_fake_quantized)
def quantize_fp8(x: Tensor) -> tuple[Tensor, Tensor]:
    """e4m3 values, and an fp32 scale for each 128 of a row: max(amax, 1e-4) / 448."""
    y, scales = run("quantize_fp8", x.dtype, x.shape, (x,))
    return y, scales


@custom_op(lambda a, a_scale, b, b_scale: _empty_product(a, b))
def fp8_block(a: Tensor, a_scale: Tensor, b: Tensor, b_scale: Tensor) -> Tensor:
    """a @ b.T in bf16, from e4m3 with a scale for each 1 x 128 of a and each 128 x 128 of b."""
    _need_rank(2, a=a, b=b)
    (m, k), n = a.shape, b.shape[0]
    if m == 0:
        return _empty_product(a, b)
    return run("gemm/fp8_block", a.dtype, (m, n, k), (a, a_scale, b, b_scale))[0]


def _group_of(k: int, scales: Tensor) -> int:
    groups = scales.shape[0]
    if groups == 0 or k % groups:
        raise UsageError(f"scales has {groups} rows, which must divide K = {k} into groups")
    return k // groups


def _repacking(qweight: Tensor, scales: Tensor, packing: str) -> Case:
    _need_rank(2, qweight=qweight, scales=scales)
    k = operator.index(qweight.shape[0]) * (_PER_WORD if packing.lower() == "gptq" else 1)
    shape, group = [1, operator.index(scales.shape[1]), k], operator.index(_group_of(k, scales))
    dtype = str(scales.dtype)
    return Case("gemm/w4a16", dtype=dtype, shape=shape, group=group, packing=packing)


def _empty_repacked(qweight: Tensor, scales: Tensor, _: Tensor, packing: str) -> Tensor:
    return qweight.new_empty(_repacking(qweight, scales, packing).prepared_bytes, dtype=torch.uint8)


@custom_op(_empty_repacked)
def w4a16_repack(qweight: Tensor, scales: Tensor, qzeros: Tensor, packing: str = "gptq") -> Tensor:
    """A layer of a "gptq" or "awq" checkpoint as the bytes that `w4a16` takes. They are for this
    release alone. GPTQ's act-order, in which g_idx is out of order, is not covered."""
    case, weights = _repacking(qweight, scales, packing), (qweight, scales, qzeros)
    with torch.cuda.device(device_of(weights)):
        packed = qweight.new_zeros(case.prepared_bytes, dtype=torch.uint8)
        call = make_call([*map(borrow, weights)], [borrow(packed)])
        call.stream = torch.cuda.current_stream().cuda_stream
        case.prepare(call)
    return packed


def _empty_w4a16(a: Tensor, _: Tensor, scales: Tensor) -> Tensor:
    return a.new_empty((a.shape[0], scales.shape[1]))


@custom_op(_empty_w4a16)
def w4a16(a: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
    """a [M, K] times the weights that `w4a16_repack` gave. `scales` are those that it took: they
    give N, the group and the type, and are not read."""
    _need_rank(2, a=a, scales=scales)
    (m, k), n = a.shape, scales.shape[1]
    if m == 0:
        return _empty_w4a16(a, packed, scales)
    params = {"group": _group_of(k, scales)}
    return run("gemm/w4a16", scales.dtype, (m, n, k), (a, packed), params)[0]


@custom_op()
def moe(
    x: Tensor,
    ids: Tensor,
    weights: Tensor,
    w13: Tensor,
    w2: Tensor,
    w13_scale: Tensor | None = None,
    w2_scale: Tensor | None = None,
) -> Tensor:
    """A layer of SwiGLU experts on bf16 x [T, H], with the int32 ids and fp32 weights [T, k] that
    `grouped_topk` gives. w13 [E, 2 F, H] holds gate and then up, and w2 is [E, H, F]. They are
    bf16, or e4m3 with a scale for each 128 x 128. It does not wait, so a bad id traps."""
    _need_rank(2, x=x, ids=ids)
    _need_rank(3, w2=w2)
    scales = [scale for scale in (w13_scale, w2_scale) if scale is not None]
    if len(scales) != (2 if w13.dtype is torch.float8_e4m3fn else 0):
        raise UsageError("e4m3 weights need w13_scale and w2_scale, and bf16 weights take neither")
    if x.shape[0] == 0:
        return x.new_empty(x.shape)
    params = {"experts": w2.shape[0], "k": ids.shape[1]}
    inputs = (x, ids, weights, w13, w2, *scales)
    return run("gemm/moe", w13.dtype, (*x.shape, w2.shape[2]), inputs, params)[0]
