"""State that a call changes outside the GPU's memory, as when a cache is replaced by a longer one.

Each call has to start from the state that the user gave, and leave it so."""

import functools
import gc
import operator
import types
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .memory import bits_of, is_plain
from .reachable import reachable_from

Reset = Callable[[], object]

_LARGEST_COUNTER = 1024


def _entries(container: Any) -> dict[Any, Any]:
    if isinstance(container, types.CellType):
        return dict(enumerate(gc.get_referents(container)))
    return dict(container) if isinstance(container, dict) else dict(enumerate(container))


def _setter(container: Any, key: Any, value: Any) -> Reset:
    if isinstance(container, types.CellType):
        return functools.partial(setattr, container, "cell_contents", value)
    return functools.partial(operator.setitem, container, key, value)


class Bindings:
    """What a function can reach, at one moment."""

    def __init__(self, device: torch.device, *roots: Any) -> None:
        self.objects = reachable_from(*roots)
        self.tensors = [
            each for each in self.objects if isinstance(each, Tensor) and is_plain(each)
        ]
        self.gradients = [(t, t.grad) for t in self.tensors if t.requires_grad and t.is_leaf]
        self._containers = {
            id(each): (each, _entries(each))
            for each in self.objects
            if isinstance(each, dict | list | types.CellType)
        }
        # Such as an optimiser's count of steps.
        self._on_host = {
            id(each): (each.detach(), each.detach().clone())
            for each in self.tensors
            if each.device != device and each.numel() <= _LARGEST_COUNTER
        }

    def lost_gradients(self) -> list[Reset]:
        return [
            functools.partial(setattr, leaf, "grad", gradient)
            for leaf, gradient in self.gradients
            if gradient is not None and leaf.grad is None
        ]

    def changes(self, given: "Bindings") -> list[Reset]:
        """What has changed since this moment goes back to how it was `given`, if it was there."""
        resets = []
        for identity, (container, then) in self._containers.items():
            now = _entries(container)
            keys = [key for key in then if now.get(key, then[key]) is not then[key]]
            if not any(isinstance(then[key], Tensor) for key in keys):
                continue
            first = given._containers.get(identity, (None, then))[1]
            for key in keys:
                was_there = type(first.get(key)) is type(then[key])
                resets.append(_setter(container, key, first[key] if was_there else then[key]))
        for identity, (tensor, then_values) in self._on_host.items():
            if not torch.equal(bits_of(tensor), bits_of(then_values)):
                values = given._on_host.get(identity, (None, then_values))[1]
                resets.append(functools.partial(tensor.copy_, values))
        return resets
