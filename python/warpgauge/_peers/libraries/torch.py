"""Eager PyTorch, with the functions of the package `eager`."""

from .. import Function, find

DESCRIPTOR = """{
  "title": "PyTorch", "imports": "torch", "package": "torch", "aliases": ["pytorch", "eager"],
  "benchmarks": ["op/*", "gemm/gemm", "gemm/gemv", "gemm/fir", "gemm/conv2d", "gemm/fp8_block",
                 "gemm/w4a16", "gemm/moe", "step/*", "ternary/svd"]
}"""


def function_for(benchmark: str) -> Function:
    return find("eager", benchmark)
