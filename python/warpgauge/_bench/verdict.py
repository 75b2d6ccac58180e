"""The library's judge, in src/measure/referee, and the form in which it takes tensors."""

import ctypes
import math
from collections.abc import Callable, Sequence
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_int, c_int32, c_int64, c_uint64
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Protocol

import torch
from torch import Tensor

from .._callbacks import guarded
from .._library import MAX_RANK, CTensor, check, library
from .._tensors import DTYPES, borrow
from .memory import bits_of

_WIDER = {
    torch.int16: torch.int32,
    torch.uint16: torch.int32,
    torch.uint32: torch.int64,
}


class Insight(IntEnum):
    OPERATIONS = 0
    INPUTS = 1
    NONE = 2


class Traits(ctypes.Structure):
    _fields_ = (("insight", c_int32), ("roundoff", c_double), ("terms", c_double))


class Noise(ctypes.Structure):
    _fields_ = (
        ("seed", c_uint64),
        ("amplification", c_double),
        ("product_roundoff", c_double),
        ("input_roundoff", c_double),
    )


class _NumberFormat(ctypes.Structure):
    _fields_ = (("digits", c_int32), ("min_exponent", c_int32), ("largest", c_double))


class _CAnswer(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("values", CTensor),
        ("format", _NumberFormat),
        ("is_side_effect", c_int32),
    )


_ORACLE = {
    "as_written": CFUNCTYPE(c_int, POINTER(CTensor), POINTER(c_int32)),
    "exact": CFUNCTYPE(c_int, POINTER(CTensor), POINTER(c_int32)),
    "traits": CFUNCTYPE(c_int, POINTER(Traits)),
    "noisy": CFUNCTYPE(c_int, POINTER(Noise), POINTER(CTensor)),
    "allocate": CFUNCTYPE(c_int, c_int64, POINTER(ctypes.c_void_p)),
}


class _COracle(ctypes.Structure):
    _fields_ = tuple(_ORACLE.items())


class Oracle(Protocol):
    """As in judge.hpp. Its tensors are comparable."""

    def as_written(self) -> list[Tensor] | None: ...
    def exact(self) -> list[Tensor] | None: ...
    def traits(self) -> Traits: ...
    def noisy(self, noise: Noise) -> list[Tensor]: ...


def _holds_numbers(dtype: torch.dtype) -> bool:
    """One to an element, where packed types hold two."""
    return (dtype.is_floating_point or dtype.is_complex) and not str(dtype).endswith("_x2")


def _strided(tensor: Tensor) -> Tensor:
    if tensor.is_quantized:
        return tensor.dequantize()
    if tensor.is_nested:
        return torch.cat([each.flatten() for each in tensor.unbind()])
    return tensor if tensor.layout == torch.strided else tensor.to_dense()


def comparable(tensor: Tensor, device: torch.device) -> Tensor:
    """The same values, contiguous and in a type that the library has."""
    values = _strided(tensor.detach()).to(device).resolve_conj().resolve_neg()
    if values.is_complex():
        values = torch.view_as_real(values)
    if values.dtype not in DTYPES.values():
        if not _holds_numbers(values.dtype) and values.dtype not in _WIDER:
            values = bits_of(values)
        wider = torch.float32 if values.is_floating_point() else values.dtype
        values = values.to(_WIDER.get(values.dtype, wider))
    return (values.flatten(0, -MAX_RANK) if values.ndim > MAX_RANK else values).contiguous()


@dataclass
class Answer:
    name: str
    values: Tensor  # Comparable.
    stored_as: torch.dtype
    is_side_effect: bool = False

    @classmethod
    def of(cls, name: str, tensor: Tensor, device: torch.device | None = None) -> "Answer":
        """A copy, since the reference may write the same buffer or replay the same graph."""
        values = comparable(tensor, device or tensor.device).clone()
        return cls(name, values, tensor.dtype if _holds_numbers(tensor.dtype) else values.dtype)

    def for_library(self) -> _CAnswer:
        number_format = _NumberFormat()
        if _holds_numbers(self.stored_as):
            info = torch.finfo(self.stored_as)
            digits, min_exponent = 1 - round(math.log2(info.eps)), round(math.log2(info.tiny))
            number_format = _NumberFormat(digits, min_exponent, info.max)
        return _CAnswer(self.name.encode(), borrow(self.values), number_format, self.is_side_effect)


class _Callbacks:
    """It keeps alive what the library is lent."""

    def __init__(self, oracle: Oracle, device: torch.device) -> None:
        self._oracle, self._device = oracle, device
        self._kept: list[Any] = []
        self._last_noisy: list[Tensor] = []

    def _lend(self, run: Callable[[], list[Tensor] | None], outputs: Any, has_run: Any) -> None:
        tensors = run()
        has_run[0] = tensors is not None
        self._kept.append(tensors)
        for i, tensor in enumerate(tensors or ()):
            outputs[i] = borrow(tensor)

    def as_written(self, outputs: Any, has_run: Any) -> None:
        self._lend(self._oracle.as_written, outputs, has_run)

    def exact(self, outputs: Any, has_run: Any) -> None:
        self._lend(self._oracle.exact, outputs, has_run)

    def traits(self, traits: Any) -> None:
        traits[0] = self._oracle.traits()

    def noisy(self, noise: Any, outputs: Any) -> None:
        self._last_noisy.clear()
        self._last_noisy += self._oracle.noisy(noise[0])
        for i, tensor in enumerate(self._last_noisy):
            outputs[i] = borrow(tensor)

    def allocate(self, count: int, data: Any) -> None:
        self._kept.append(torch.zeros(max(count, 1), dtype=torch.float64, device=self._device))
        data[0] = self._kept[-1].data_ptr()


def judge(verdict: int, answers: Sequence[Answer], oracle: Oracle, device: torch.device) -> None:
    errors: list[BaseException] = []
    methods = _Callbacks(oracle, device)
    table = _COracle(
        *(kind(guarded(getattr(methods, name), errors.append)) for name, kind in _ORACLE.items())
    )
    array = (_CAnswer * len(answers))(*(answer.for_library() for answer in answers))
    status = library().wg_worker_judge(verdict, array, len(answers), ctypes.byref(table))
    vars(methods).clear()  # ctypes' callbacks are freed only by the garbage collector.
    if errors:
        raise errors[0]
    check(status)


def reject(verdict: int, reason: str) -> None:
    library().wg_worker_reject(verdict, reason.encode())


def doubt(verdict: int, reason: str) -> None:
    """After `judge`: a pass proves nothing."""
    library().wg_worker_doubt(verdict, reason.encode())
