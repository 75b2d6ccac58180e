"""Measures a Triton kernel of your own: python examples/bench.py"""

import torch
import triton
import triton.language as tl

import warpgauge

BLOCK = 1024


@triton.jit
def saxpy_kernel(x, y, out, a, count, block: tl.constexpr):
    i = tl.program_id(0) * block + tl.arange(0, block)
    inside = i < count
    tl.store(out + i, a * tl.load(x + i, inside) + tl.load(y + i, inside), inside)


def saxpy(a: float, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    saxpy_kernel[(triton.cdiv(x.numel(), BLOCK),)](x, y, out, a, x.numel(), BLOCK)
    return out


def reference(a: float, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return a * x.double() + y.double()


if __name__ == "__main__":
    x, y = torch.randn(2, 2**24, device="cuda")
    result = warpgauge.bench(saxpy, 2.0, x, y, reference=reference, flops=2 * x.numel())
    print(result)
    result.save("results/saxpy")
