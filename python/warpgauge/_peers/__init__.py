"""The operators in PyTorch and in Triton. A peer is a function with the operator's name."""

import functools
import importlib
import inspect
import math
import pkgutil
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch

from .._library import UnsupportedError
from .._tensors import DTYPES

Function = Callable[..., Any]
_F = TypeVar("_F", bound=Function)

_registered: dict[tuple[str, str], Function] = {}


def peer(function: _F) -> _F:
    """Enters a function of a package such as `eager` or `triton`."""
    _registered[function.__module__.split(".")[-2], function.__name__] = function
    return function


@functools.cache
def _load(package: str) -> None:
    parent = importlib.import_module(f"{__name__}.{package}")
    for module in pkgutil.iter_modules(parent.__path__):
        importlib.import_module(f"{parent.__name__}.{module.name}")


def find(package: str, benchmark: str) -> Function:
    _load(package)
    try:
        return _registered[package, benchmark.rpartition("/")[2]]
    except KeyError:
        raise UnsupportedError(f"{benchmark} has no {package} peer") from None


def arguments_for(
    function: Function,
    case: dict[str, Any],
    inputs: Sequence[torch.Tensor],
    device: str = "cuda",
    **more: Any,
) -> tuple[Any, ...]:
    """Gives each of the function's parameters the case's input or parameter of that name. It may
    also ask for `device`, `xs` (all the inputs), `tensors` (the same by name), `params`, `n` (the
    elements of the shape) and `type_name`, for a type that PyTorch lacks."""
    params = case["params"]
    type_name = params.get("dtype", "")
    known = {**params, "dtype": DTYPES.get(type_name), "n": math.prod(params.get("shape", ()))}
    known.update(device=device, xs=tuple(inputs), type_name=type_name, **more)
    tensors = dict(zip((declared["name"] for declared in case["inputs"]), inputs, strict=True))
    known.update(tensors, tensors=tensors, params=params)

    def value_of(parameter: inspect.Parameter) -> Any:
        value = known.get(parameter.name, parameter.default)
        if value is parameter.empty:
            names = ", ".join([*(each["name"] for each in case["inputs"]), *params])
            raise TypeError(f"its parameter {parameter.name} is none of the case's: {names}")
        # A switch that is off stands for an optional input that is absent.
        return None if value is False and parameter.default is None else value

    return tuple(map(value_of, inspect.signature(function).parameters.values()))


def prepared_by(prepare: Function, only_in: str | None = None) -> Callable[[_F], _F]:
    """Gives a peer an untimed step, whose result comes to it as `prepared`. With `only_in`, a case
    of another dtype has no such step, and gets None."""

    def attach(function: _F) -> _F:
        function.__dict__.update(prepare=prepare, prepares_only_in=only_in)
        return function

    return attach


def with_candidates(*others: Function) -> Callable[[_F], _F]:
    """Gives a peer other ways to do the same, of which the fastest that takes the case is kept.
    They share its preparation, and may not write to their inputs."""

    def attach(function: _F) -> _F:
        function.__dict__["candidates"] = others
        return function

    return attach


def demand(holds: object, rule: str) -> None:
    """A case that breaks a library's rule is unsupported."""
    if not holds:
        raise UnsupportedError(rule)


def sm_of(tensor: torch.Tensor) -> int:
    """90 on Hopper."""
    major, minor = torch.cuda.get_device_capability(tensor.device)
    return 10 * major + minor


def outputs_of(case: dict[str, Any], inputs: Sequence[torch.Tensor], returned: Any) -> list[Any]:
    """What a peer returned, in the case's order. An output written in place is its input."""
    items = returned if isinstance(returned, tuple | list) else [returned]
    count = sum(declared["overwrites"] is None for declared in case["outputs"])
    if len(items) < count or not all(isinstance(item, torch.Tensor) for item in items[:count]):
        wanted = "a tensor" if count == 1 else f"{count} tensors"
        raise TypeError(f"it must return {wanted}, and returned {type(returned).__name__}")
    fresh = iter(items)
    return [
        next(fresh) if declared["overwrites"] is None else inputs[declared["overwrites"]]
        for declared in case["outputs"]
    ]
