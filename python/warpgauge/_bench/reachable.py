"""The objects that a function could reach by name. A C++ extension takes tensors unseen."""

import functools
import gc
import types
from collections import deque
from collections.abc import Iterable
from typing import Any

import torch

# Beyond these it would be walking a library, or a user's data set.
_MOST_OBJECTS = 50_000
_MOST_DEPTH = 48
_LIBRARIES = {"torch", "triton", "numpy", "warpgauge", "builtins", "pytest", "_pytest"}


def _names_in(code: types.CodeType) -> set[str]:
    inner = [_names_in(each) for each in code.co_consts if isinstance(each, types.CodeType)]
    return set(code.co_names).union(*inner)


def _is_of_a_library(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).partition(".")[0] in _LIBRARIES


def _neighbours(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple):
        return value[:_MOST_OBJECTS]
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, types.MethodType):
        return value.__self__, value.__func__
    if isinstance(value, types.CellType):
        return gc.get_referents(value)
    if isinstance(value, types.FunctionType):
        names = () if _is_of_a_library(value) else _names_in(value.__code__)
        named = [value.__globals__.get(name) for name in names]
        return *named, *(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__
    if isinstance(value, torch.nn.Module):
        return vars(value), getattr(type(value), "forward", None)
    if isinstance(value, torch.optim.Optimizer):
        return (vars(value),)
    if isinstance(value, torch.Tensor):
        return (value.grad,) if value.is_leaf else ()
    if isinstance(value, type | types.ModuleType) or _is_of_a_library(type(value)):
        return ()
    return getattr(value, "__dict__", None), vars(type(value)).get("__call__")


def reachable_from(*roots: Any) -> list[Any]:
    """The nearest first, through closures, globals, attributes and containers."""
    seen: dict[int, Any] = {}
    queue = deque((root, 0) for root in roots)
    while queue and len(seen) < _MOST_OBJECTS:
        value, depth = queue.popleft()
        if id(value) in seen or isinstance(value, str | int | float | None):
            continue
        seen[id(value)] = value
        if depth < _MOST_DEPTH:
            queue.extend((each, depth + 1) for each in _neighbours(value))
    return [*seen.values()]
