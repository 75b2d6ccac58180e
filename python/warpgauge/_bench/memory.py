"""Tensors as stretches of memory, so that a copy keeps any type and layout."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._pytree import tree_leaves

Storage = StorageWeakRef

_BITS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def tensors_in(value: Any) -> list[Tensor]:
    """At any depth of tuples, lists and dicts."""
    return [item for item in tree_leaves(value) if isinstance(item, Tensor)]


def is_plain(tensor: Tensor) -> bool:
    """Whether it is elements at strides in a storage: not sparse, quantised or a wrapper."""
    return (
        tensor.layout == torch.strided
        and not (tensor.is_quantized or tensor.is_nested or tensor.is_meta)
        and not torch.nn.parameter.is_lazy(tensor)
        and type(tensor).__torch_dispatch__ is Tensor.__torch_dispatch__
    )


def storage_of(tensor: Tensor) -> Storage:
    return StorageWeakRef(tensor.untyped_storage())  # type: ignore[no-untyped-call]


def bytes_of(tensor: Tensor) -> Tensor:
    """Its whole storage."""
    whole = torch.empty(0, dtype=torch.uint8, device=tensor.device)
    return whole.set_(tensor.untyped_storage())


def bits_of(tensor: Tensor) -> Tensor:
    """Its elements as integers, which every operation takes."""
    real = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return real.detach().view(_BITS[real.dtype.itemsize])


def stand_in_for(tensor: Tensor, view: Tensor) -> Tensor:
    """`view` in a form that `tensor.data` can be set to."""
    if view.is_inference() == tensor.is_inference():
        return view
    with torch.inference_mode(tensor.is_inference()):
        return view.new_empty(0).set_(view)  # type: ignore[call-overload, no-any-return]


def has_arithmetic(dtype: torch.dtype) -> bool:
    """Whether it is a floating-point type that kernels compute in, which fp8 is not."""
    return dtype.is_complex or (dtype.is_floating_point and dtype.itemsize > 1)


@dataclass(frozen=True)
class Layout:
    """Where a tensor's elements are in a span of bytes."""

    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int  # In elements.

    @classmethod
    def of(cls, tensor: Tensor, start_bytes: int = 0) -> "Layout":
        offset = int(tensor.storage_offset()) - start_bytes // tensor.dtype.itemsize
        return cls(tensor.dtype, tuple(tensor.shape), tensor.stride(), offset)

    @property
    def count(self) -> int:
        return torch.Size(self.shape).numel()

    @property
    def reach(self) -> int:
        """The elements from its first to its last, with the gaps."""
        steps = zip(self.shape, self.strides, strict=True)
        return 1 + sum((extent - 1) * stride for extent, stride in steps) if self.count else 0

    @property
    def size_bytes(self) -> int:
        """Of its own elements: not the gaps of a slice, nor an expansion's copies."""
        return min(self.without_repeats().count, self.reach) * self.dtype.itemsize

    def without_repeats(self) -> "Layout":
        steps = zip(self.shape, self.strides, strict=True)
        shape = tuple(extent if stride else min(extent, 1) for extent, stride in steps)
        return Layout(self.dtype, shape, self.strides, self.offset)

    def as_bytes(self) -> "Layout":
        size = self.dtype.itemsize
        if size == 1:
            return Layout(torch.uint8, self.shape, self.strides, self.offset)
        strides = (*(size * stride for stride in self.strides), 1)
        return Layout(torch.uint8, (*self.shape, size), strides, size * self.offset)

    @property
    def may_overlap(self) -> bool:
        reach = 1
        for stride, extent in sorted(zip(self.strides, self.shape, strict=True)):
            if extent > 1 and stride < reach:
                return True
            reach += (extent - 1) * stride
        return False

    def within(self, span: Tensor) -> Tensor:
        """`span` holds bytes, or else these elements in a type of its own."""
        if span.dtype == torch.uint8:
            size = self.dtype.itemsize
            span = span[: span.numel() // size * size].view(self.dtype)
        offset = span.storage_offset() + self.offset
        return span.as_strided(self.shape, self.strides, offset).detach()
