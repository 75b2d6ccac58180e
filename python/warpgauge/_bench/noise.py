"""Random errors as large as those that rounding makes."""

import ctypes
import itertools
from ctypes import c_double

import torch
from torch import Tensor

from .._library import check, library
from .._tensors import borrow

FP16_ROUNDOFF = 2.0**-11
BF16_ROUNDOFF = 2.0**-8
FP32_STEP = 2.0**-24
FP64_STEP = 2.0**-53
# As kStepsOfAnOperation in judge.hpp.
FP32_ROUNDOFF = 8 * FP32_STEP
FP64_ROUNDOFF = 8 * FP64_STEP
_FP16_SUBNORMAL_ERROR = 2.0**-25


class _Perturbation(ctypes.Structure):
    _fields_ = (
        ("relative", c_double),
        ("subnormal", c_double),
        ("absolute", c_double),
        ("largest_whole", c_double),
        ("amplification", c_double),
        ("key", ctypes.c_uint64),
    )


def roundoff_of(dtype: torch.dtype) -> float:
    """The relative error of an operation on a floating-point type. Kernels widen fp8 to 16 bits."""
    size = dtype.itemsize // (2 if dtype.is_complex else 1)
    if size > 2:
        return FP32_ROUNDOFF if size == 4 else FP64_ROUNDOFF
    return FP16_ROUNDOFF if dtype in (torch.float16, torch.complex32) else BF16_ROUNDOFF


def step_of(roundoff: float) -> float:
    """Of the type that accumulates."""
    return FP32_STEP if roundoff >= FP32_STEP else FP64_STEP


class NoiseSource:
    """With the same seed, the same calls give the same errors, times `amplification`."""

    def __init__(self, seed: int, amplification: float) -> None:
        self._keys = itertools.count(seed << 32)
        self._amplification = amplification

    def add_to(
        self,
        tensor: Tensor,
        relative: float,
        *,
        absolute: float = 0,
        in_fp16: bool = False,
        keeps_whole: bool = False,
    ) -> Tensor:
        """In place. `keeps_whole` spares the whole numbers that the type holds exactly."""
        real = torch.view_as_real(tensor) if tensor.is_complex() else tensor
        in_order = real.permute(sorted(range(real.ndim), key=lambda d: -real.stride()[d]))
        dense = in_order.contiguous()
        perturbation = _Perturbation(
            relative,
            _FP16_SUBNORMAL_ERROR if in_fp16 else 0,
            absolute,
            1 / relative if keeps_whole else -1,
            self._amplification,
            next(self._keys),
        )
        stream = torch.cuda.current_stream(dense.device).cuda_stream if dense.is_cuda else None
        flat = borrow(dense.view(-1))
        check(library().wg_worker_perturb(flat, ctypes.byref(perturbation), dense.is_cuda, stream))
        if dense is not in_order:
            in_order.copy_(dense)
        return tensor
