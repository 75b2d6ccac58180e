"""The quantised and the grouped GEMMs of a model's layers."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._versions import require
from .. import demand, peer, prepared_by, sm_of
from .products import sum_as_asked
from .transformer import swi_glu

_PLACES = {"gptq": (0, 1, 2, 3, 4, 5, 6, 7), "awq": (0, 4, 1, 5, 2, 6, 3, 7)}
_BLOCK_SIZES = "PyTorch's block scales need M a multiple of 4, N of 16 and K of 128"


def weight_scales(b: Tensor, b_scale: Tensor) -> Tensor:
    """As cuBLAS takes them: column-major, with columns padded to 16 bytes."""
    require("PyTorch", torch.__version__, (2, 10))
    cuda = tuple(map(int, str(torch.version.cuda or 0).split(".")))
    demand(sm_of(b) == 90 and cuda >= (12, 9), "PyTorch's block scales need sm_90 and CUDA 12.9")
    demand(len(b) % 16 == 0 and b.shape[1] % 128 == 0, _BLOCK_SIZES)
    return F.pad(b_scale, (0, -b_scale.shape[1] % 4)).T


def column_major(x: Tensor) -> Tensor:
    return x.new_empty(x.shape[::-1]).T.copy_(x)


def _scales_for_cublas(a_scale: Tensor, b: Tensor, b_scale: Tensor) -> tuple[Tensor, Tensor]:
    of_weights = weight_scales(b, b_scale)
    demand(len(a_scale) % 4 == 0, _BLOCK_SIZES)
    return column_major(a_scale), of_weights


@peer
@prepared_by(_scales_for_cublas)
def fp8_block(a: Tensor, b: Tensor, prepared: tuple[Tensor, Tensor]) -> Tensor:
    blocks = F.ScalingType
    return F.scaled_mm(
        a, b.T, prepared[0], blocks.BlockWise1x128, prepared[1], blocks.BlockWise128x128
    )


def _nibbles(words: Tensor, packing: str) -> Tensor:
    """Each word of a row becomes eight columns."""
    return torch.stack([(words >> 4 * i & 15).byte() for i in _PLACES[packing]], -1).flatten(1)


def repack_int4(
    qweight: Tensor, scales: Tensor, qzeros: Tensor, group: int, packing: str
) -> tuple[Tensor, Tensor]:
    """PyTorch's weight is (q - 8) scale + offset, so a zero point is rounded into a bf16 offset."""
    require("PyTorch", torch.__version__, (2, 5))
    demand(scales.dtype == torch.bfloat16, "PyTorch's int4 GEMM is bf16 only")
    demand(sm_of(scales) >= 80, "PyTorch's int4 GEMM needs sm_80")
    demand(group in (32, 64, 128, 256), "PyTorch's int4 GEMM takes groups of 32, 64, 128 or 256")
    is_gptq = packing == "gptq"
    q = _nibbles(qweight.T, packing) if is_gptq else _nibbles(qweight, packing).T
    zeros = (_nibbles(qzeros, packing) + is_gptq) & 15
    offsets = (8 - zeros.to(scales.dtype)) * scales
    k_tiles = next(count for count in (8, 4, 2) if q.shape[1] % (16 * count) == 0)
    pairs = (q[:, ::2] << 4 | q[:, 1::2]).contiguous()
    return torch._convert_weight_to_int4pack(pairs, k_tiles), torch.stack((scales, offsets), -1)


@peer
@prepared_by(repack_int4)
def w4a16(a: Tensor, group: int, prepared: tuple[Tensor, Tensor]) -> Tensor:
    return torch._weight_int4pack_mm(a, prepared[0], group, prepared[1])


def _dense_experts(tensors: Mapping[str, Tensor], name: str) -> Tensor:
    """The matrices [..., K, N / 8] of that name, in AWQ's packing, as bf16 [..., N, K]."""
    words, scales, zeros = (tensors[name + suffix] for suffix in ("", "_scale", "_zeros"))
    k, (groups, n) = words.shape[-2], scales.shape[-2:]
    dense = scales.new_empty((*words.shape[:-2], n, k))
    for to, *own in zip(*(x.flatten(0, -3) for x in (dense, words, zeros, scales)), strict=True):
        q, zero = (_nibbles(x, "awq").to(scales.dtype).view(groups, -1, n) for x in own[:2])
        to.copy_(((q - zero) * own[2][:, None]).view(k, n).T)
    return dense


def _dequantized(tensors: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
    return _dense_experts(tensors, "w13"), _dense_experts(tensors, "w2")


@peer
@prepared_by(_dequantized, only_in="int4")
def moe(
    x: Tensor,
    ids: Tensor,
    weights: Tensor,
    w13: Tensor,
    w2: Tensor,
    prepared: tuple[Tensor, Tensor] | None = None,
) -> Tensor:
    require("PyTorch", torch.__version__, (2, 9))
    w13, w2 = prepared or (w13, w2)
    demand(w13.dtype == x.dtype, "PyTorch's grouped GEMM has no block scales")
    demand(sm_of(x) >= 80, "PyTorch's grouped GEMM needs sm_80")
    demand(
        len(w2) < 1024 and w2.shape[1] % 8 == w2.shape[2] % 8 == 0,
        "PyTorch's grouped GEMM takes up to 1,023 experts, and sides that are multiples of 8",
    )
    sum_as_asked()
    experts, order = ids.flatten().sort()
    each = torch.arange(len(w2), dtype=ids.dtype, device=x.device)
    ends = torch.searchsorted(experts, each, right=True, out_int32=True)
    hidden = swi_glu(torch._grouped_mm(x.index_select(0, order // ids.shape[1]), w13.mT, ends))
    by_expert = torch._grouped_mm(hidden, w2.mT, ends)
    places = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=x.device))
    by_token = by_expert.index_select(0, places).view(*ids.shape, -1)
    return torch.bmm(weights.to(x.dtype)[:, None], by_token)[:, 0]
