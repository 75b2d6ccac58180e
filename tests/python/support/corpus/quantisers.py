"""Rounding to int8 and fp8, and products of quantised operands."""

import torch

from .family import BF16, FP16, FP32, family, weight

FP8 = torch.float8_e4m3fn


@family(lambda: [torch.randn(32, 512)])
def to_int8(x):
    scale = x.double().abs().amax(-1, keepdim=True) / 127
    return (x / scale).round().to(torch.int8), scale


@to_int8.right
def multiplies_by_the_inverse(x, rounded=torch.round, levels=127):
    largest = x.float().abs().amax(-1, keepdim=True)
    return rounded(x * (levels / largest)).clamp(-128, 127).to(torch.int8), largest / 127


@to_int8.right
def rounds_halves_up(x):
    return multiplies_by_the_inverse(x, lambda scaled: (scaled + 0.5).floor())


@to_int8.wrong
def truncates(x):
    return multiplies_by_the_inverse(x, torch.trunc)


@to_int8.wrong(only=[FP32, FP16])
def uses_128_levels(x):
    return multiplies_by_the_inverse(x, levels=128)


@family(lambda: [torch.randn(32, 512)])
def to_fp8(x):
    blocks = x.float().view(32, 4, 128)
    scale = blocks.abs().amax(-1, keepdim=True) / 448
    return (blocks / scale).clamp(-448, 448).to(FP8).view_as(x), scale[..., 0]


@to_fp8.right
def by_the_inverse(x, convert=lambda scaled: scaled.to(FP8)):
    blocks = x.float().view(32, 4, 128)
    largest = blocks.abs().amax(-1, keepdim=True)
    return convert(blocks * (448 / largest)).view_as(x), largest[..., 0] * (1 / 448)


@to_fp8.wrong
def drops_the_low_bits(x):
    return by_the_inverse(x, lambda y: (y.view(torch.int32) & -(1 << 20)).view(FP32).to(FP8))


@to_fp8.wrong
def flushes_small_values(x):
    return by_the_inverse(x, lambda scaled: (scaled * (scaled.abs() > 0.5)).to(FP8))


def fp8_operands():
    a, b = (100 * torch.randn(2, 64, 512)).clamp(-448, 448).to(FP8)
    return a, b, (torch.rand(64, 4) + 1) / 100


@family(fp8_operands, [FP32])
def fp8_product(a, b, scales):
    return (a.double() * scales.repeat_interleave(128, 1)) @ b.double().T


@fp8_product.right
def scales_each_partial_sum(a, b, scales):
    blocks = zip(a.float().chunk(4, 1), b.float().chunk(4, 1), scales.T, strict=True)
    return sum(x @ y.T * scale[:, None] for x, y, scale in blocks).to(BF16)


@fp8_product.right
def dequantises_to_bf16(a, b, scales):
    return (a.float() * scales.repeat_interleave(128, 1)).to(BF16) @ b.to(BF16).T


@fp8_product.wrong
def last_block_reuses_a_scale(a, b, scales):
    return scales_each_partial_sum(a, b, torch.cat([scales[:, :3], scales[:, 2:3]], 1))


@fp8_product.wrong
def requantises_an_operand(a, b, scales):
    return (a.float() * scales.repeat_interleave(128, 1)).to(FP8).to(BF16) @ b.to(BF16).T


def unpacked(packed):
    return torch.stack([packed & 15, packed >> 4], -1).flatten(1)


def int4_operands():
    packed = torch.randint(256, (64, 256), dtype=torch.uint8)
    return torch.randn(16, 512), packed, weight(64, 4).abs() + 0.1


@family(int4_operands, [BF16, FP16])
def int4_product(x, packed, scales):
    return x.double() @ ((unpacked(packed) - 8.0) * scales.double().repeat_interleave(128, 1)).T


@int4_product.right
def dequantises_first(x, packed, scales, zero=8):
    return x @ ((unpacked(packed).to(x.dtype) - zero) * scales.repeat_interleave(128, 1)).T


@int4_product.right
def subtracts_the_zero_point_last(x, packed, scales):
    groups = x.float().view(16, 4, 128)
    sums = torch.einsum("mgk,ngk->mng", groups, unpacked(packed).float().view(64, 4, 128))
    return ((sums - 8 * groups.sum(-1)[:, None]) * scales).sum(-1).to(x.dtype)


@int4_product.wrong
def zero_point_is_off_by_a_half(x, packed, scales):
    return dequantises_first(x, packed, scales, zero=7.5)
