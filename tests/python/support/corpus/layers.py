"""Products, MLPs, norms, convolutions and scans."""

import torch
import torch.nn.functional as F

from .family import BF16, FP16, FP32, doubles, family, weight


def with_mantissa(x, bits):
    """As tensor cores truncate fp32 to tf32."""
    return (x.view(torch.int32) & -(1 << (23 - bits))).view(FP32)


@family(lambda: (torch.randn(48, 4096), torch.randn(4096, 64)))
def product(a, b):
    return a.double() @ b.double()


@product.right
def library(a, b):
    return a @ b


@product.right
def split_k(a, b):
    return sum(x.float() @ y.float() for x, y in zip(a.chunk(8, 1), b.chunk(8), strict=True)).to(a)


@product.right(only=[FP32])
def one_accumulator_backwards(a, b):
    total = a.new_zeros(48, 64)
    for k in reversed(range(0, 4096, 16)):
        total += a[:, k : k + 16] @ b[k : k + 16]
    return total


@product.right(only=[FP32])
def three_tf32_products(a, b):
    a_high, b_high = with_mantissa(a, 10), with_mantissa(b, 10)
    a_low, b_low = with_mantissa(a - a_high, 10), with_mantissa(b - b_high, 10)
    return a_low @ b_high + a_high @ b_low + a_high @ b_high


@product.wrong
def loses_two_terms(a, b):
    return a[:, :-2] @ b[:-2]


@product.wrong
def loses_a_tile(a, b):
    c = a @ b
    c[32:40, 48:56] = 0
    return c


@product.wrong
def one_tile_loses_a_step(a, b):
    c = a @ b
    c[:16, :16] = a[:16, 32:] @ b[32:, :16]
    return c


@product.wrong(only=[FP32])
def one_tf32_product(a, b):
    return with_mantissa(a, 10) @ with_mantissa(b, 10)


@product.wrong(only=[BF16, FP16])
def accumulates_in_16_bits(a, b):
    total = a.new_zeros(48, 64)
    for k in range(0, 4096, 16):
        total += a[:, k : k + 16] @ b[k : k + 16]
    return total


@family(lambda: (torch.randn(32, 128), weight(448, 128), weight(448, 128), weight(128, 448)))
def swiglu(*tensors):
    x, gate, up, down = doubles(*tensors)
    return (F.silu(x @ gate.T) * (x @ up.T)) @ down.T


@swiglu.right
def three_layers(x, gate, up, down, activation=F.silu):
    return F.linear(activation(F.linear(x, gate)) * F.linear(x, up), down)


@swiglu.right
def fused_gate_and_up(x, gate, up, down):
    g, u = (x @ torch.cat([gate, up]).T).chunk(2, -1)
    return (g * u * g.sigmoid()) @ down.T


@swiglu.wrong
def gelu_for_silu(*tensors):
    return three_layers(*tensors, activation=F.gelu)


@swiglu.wrong
def clamps_the_gate(*tensors):
    return three_layers(*tensors, activation=lambda g: F.silu(g.clamp(max=3)))


@swiglu.wrong
def loses_a_hidden_unit(x, gate, up, down):
    return three_layers(x, gate[:-1], up[:-1], down[:, :-1])


@family(lambda: [2 * torch.randn(32, 512)])
def gelu(x):
    return F.gelu(x.double())


@gelu.right
def from_erf(x):
    return 0.5 * x * (1 + torch.erf(x * 0.5**0.5))


@gelu.wrong(only=[FP32])
def tanh_approximation(x):
    return F.gelu(x, approximate="tanh")


@gelu.wrong(only=[FP32, FP16])
def sigmoid_approximation(x):
    return x * (1.702 * x).sigmoid()


@family(lambda: (torch.randn(24, 512) * torch.logspace(-2, 1, 24)[:, None], torch.randn(512)))
def rms_norm(x, w):
    return F.rms_norm(x.double(), [512], w.double(), 1e-5)


@rms_norm.right
def rounds_before_the_weight(x, w, eps=1e-5, columns=512):
    mean_square = x.float()[:, :columns].square().mean(-1, keepdim=True)
    return w * (x.float() * torch.rsqrt(mean_square + eps)).to(x.dtype)


@rms_norm.right
def from_the_norm(x, w):
    return x * w / (x.float().norm(dim=-1, keepdim=True) ** 2 / 512 + 1e-5).sqrt().to(x.dtype)


@rms_norm.wrong
def another_epsilon(x, w):
    return rounds_before_the_weight(x, w, eps=1e-6)


@rms_norm.wrong(only=[FP32, FP16])
def mean_misses_a_warp(x, w):
    return rounds_before_the_weight(x, w, columns=480)


@family(lambda: (torch.randn(32, 256) + 0.5, torch.randn(256), torch.randn(256)))
def layer_norm(x, w, b):
    return F.layer_norm(x.double(), [256], w.double(), b.double())


@layer_norm.right
def one_pass_variance(x, w, b):
    mean = x.float().mean(-1, keepdim=True)
    variance = x.float().square().mean(-1, keepdim=True) - mean**2
    return ((x - mean) * torch.rsqrt(variance + 1e-5) * w + b).to(x.dtype)


@layer_norm.right
def every_step_rounded(x, w, b, correction=0):
    deviation = (x.var(-1, keepdim=True, correction=correction) + 1e-5).sqrt()
    return (x - x.mean(-1, keepdim=True)) / deviation * w + b


@layer_norm.wrong(only=[FP32])
def unbiased_variance(x, w, b):
    return every_step_rounded(x, w, b, correction=1)


@layer_norm.wrong
def last_bias_is_missing(x, w, b):
    return F.layer_norm(x, [256], w, F.pad(b[:-4], (0, 4)))


@family(lambda: (torch.randn(32, 256).requires_grad_(), torch.randn(32, 256)))
def layer_norm_backward(x, gradient):
    return torch.autograd.grad(F.layer_norm(x.double(), [256]), x, gradient.double())


@layer_norm_backward.right
def closed_form(x, gradient, subtracts_mean=True):
    x, g = x.detach().float(), gradient.float()
    scale = torch.rsqrt(x.var(-1, keepdim=True, correction=0) + 1e-5)
    y = (x - x.mean(-1, keepdim=True)) * scale
    centred = g - g.mean(-1, keepdim=True) if subtracts_mean else g
    return (scale * (centred - y * (g * y).mean(-1, keepdim=True))).to(gradient.dtype)


@layer_norm_backward.wrong
def forgets_the_mean(x, gradient):
    return closed_form(x, gradient, subtracts_mean=False)


def as_a_product(x, w, b, mode="constant"):
    patches = F.unfold(F.pad(x, (1, 1, 1, 1), mode), 3)
    return (w.flatten(1) @ patches + b[:, None]).unflatten(-1, x.shape[2:])


@family(lambda: (torch.randn(2, 8, 16, 16), weight(16, 8, 3, 3), torch.randn(16)))
def convolution(x, w, b):
    return F.conv2d(*doubles(x, w, b), padding=1).relu()


@convolution.right
def im2col(x, w, b):
    return as_a_product(x, w, b).relu()


@convolution.right(only=[BF16, FP16])
def channels_last(x, w, b):
    return F.conv2d(x.to(memory_format=torch.channels_last), w, b, padding=1).relu()


@convolution.right
def by_fft(x, w, b):
    spectra = [torch.fft.rfft2(each.float(), (18, 18)) for each in (x, w.flip(2, 3))]
    full = torch.fft.irfft2((spectra[0][:, None] * spectra[1]).sum(2), (18, 18))
    return (full[..., 1:-1, 1:-1] + b[:, None, None]).relu().to(x.dtype)


@convolution.wrong
def pads_with_the_edge(x, w, b):
    return as_a_product(x, w, b, "replicate").relu()


@convolution.wrong
def loses_one_tap(x, w, b):
    w = w.clone()
    w[:, -1, -1, -1] = 0
    return im2col(x, w, b)


@convolution.wrong
def leaks_a_little(x, w, b):
    return F.leaky_relu(as_a_product(x, w, b), 0.001)


@family(lambda: [torch.randn(8, 2048)])
def scan(x):
    return x.double().cumsum(-1)


@scan.right
def in_blocks(x, carried=32):
    local = x.float().view(8, 32, 64).cumsum(-1)
    carry = F.pad(local[:, :-1, -1].cumsum(-1), (1, 0))
    carry[:, carried:] -= local[:, carried - 1 : carried, 0]
    return (local + carry[..., None]).view_as(x).to(x.dtype)


@scan.wrong
def last_carry_misses_an_element(x):
    return in_blocks(x, carried=31) if x.dtype != BF16 else in_blocks(x, carried=2)
