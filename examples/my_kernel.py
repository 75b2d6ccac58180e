"""A plugin in Triton: warpgauge run rms_norm --plugin examples/my_kernel.py"""

import torch
import triton
import triton.language as tl

from warpgauge import UnsupportedError


@triton.jit
def norm_kernel(x, w, y, width, eps, block: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * width
    i = tl.arange(0, block)
    row = tl.load(x + start + i, i < width, 0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / width + eps)
    tl.store(y + start + i, row * scale * tl.load(w + i, i < width).to(tl.float32), i < width)


def rms_norm(x: torch.Tensor, w: torch.Tensor, eps: float = 1e-6) -> torch.Tensor:
    width = x.shape[-1]
    if width > 32768:
        raise UnsupportedError("a row must fit in one block")
    y = torch.empty_like(x)
    norm_kernel[(x.numel() // width,)](x, w, y, width, eps, triton.next_power_of_2(width))
    return y
