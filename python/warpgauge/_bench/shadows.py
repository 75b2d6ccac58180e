"""Wider copies of tensors, which follow their views and live as long as their memory."""

import weakref
from dataclasses import dataclass

import torch
from torch import Tensor

from .memory import Layout, bytes_of, has_arithmetic, is_plain
from .noise import roundoff_of


@dataclass
class Shadow:
    values: Tensor  # The whole storage. A complex number is two of them.
    dtype: torch.dtype  # The real type that the storage holds.
    roundoff: float  # Of the coarsest type that a kernel may hold these values in.
    noise: float = 0  # The largest roundoff that they have been given as noise.

    def view(self, like: Tensor) -> Tensor:
        values = self.values
        if like.is_complex():
            values = torch.view_as_complex(values[: len(values) // 2 * 2].view(-1, 2))
        view = values.as_strided(like.shape, like.stride(), like.storage_offset())
        view = view.conj() if like.is_conj() else view
        return torch._neg_view(view) if like.is_neg() else view


def can_widen(tensor: Tensor) -> bool:
    return has_arithmetic(tensor.dtype) and is_plain(tensor)


class Shadows:
    def __init__(self, dtype: torch.dtype) -> None:
        self._dtype = dtype
        self._all: weakref.WeakKeyDictionary[object, Shadow] = weakref.WeakKeyDictionary()

    def widened(self, dtype: torch.dtype) -> torch.dtype:
        return self._dtype.to_complex() if dtype.is_complex else self._dtype

    def of(self, tensor: Tensor) -> Shadow:
        """Memory that is seen for the first time, or as another type, is read as it is."""
        storage, dtype = tensor.untyped_storage(), tensor.dtype.to_real()
        count = storage.nbytes() // dtype.itemsize
        shadow = self._all.get(storage)
        if shadow is None or shadow.dtype != dtype or len(shadow.values) != count:
            stored = Layout(dtype, (count,), (1,), 0).within(bytes_of(tensor))
            shadow = Shadow(stored.to(self._dtype, copy=True), dtype, roundoff_of(dtype))
            self._all[storage] = shadow
        return shadow

    def view(self, tensor: Tensor) -> Tensor:
        """Its values in the wide type, if it has any."""
        return self.of(tensor).view(tensor) if can_widen(tensor) else tensor

    def forget(self, tensor: Tensor) -> None:
        if is_plain(tensor):
            self._all.pop(tensor.untyped_storage(), None)

    def adopt(self, tensor: Tensor, wide: Tensor) -> Shadow:
        """Makes `wide` the values of a new tensor."""
        is_alike = (
            tensor.stride() == wide.stride()
            and tensor.storage_offset() == wide.storage_offset() == 0
            and tensor.untyped_storage().nbytes() == tensor.nbytes
            and wide.dtype == self._dtype
        )
        if is_alike:
            values = wide.as_strided((wide.numel(),), (1,))
            shadow = Shadow(values, tensor.dtype, roundoff_of(tensor.dtype))
            self._all[tensor.untyped_storage()] = shadow
        else:
            self.view(tensor).copy_(wide)
        return self.of(tensor)
