"""Makes a function of ops.py a PyTorch custom operator, `torch.ops.warpgauge.NAME`.

The dispatcher costs the host time, so a call goes through it only where something traces it or
stands in for its tensors. Other modes, such as those of `bench`, see an allocation and addresses.
"""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast

import torch
from torch import Tensor
from torch._C import _get_dispatch_mode, _len_torch_dispatch_stack, _TorchDispatchModeKey
from torch.compiler import is_compiling

_Function = TypeVar("_Function", bound=Callable[..., Any])

_LIBRARY: Any = torch.library.Library("warpgauge", "DEF")  # type: ignore[no-untyped-call]
# PyTorch's own `infer_schema` refuses these annotations in its older releases.
_TYPES: dict[Any, str] = {
    Tensor: "Tensor",
    Tensor | None: "Tensor?",
    Sequence[Tensor]: "Tensor[]",
    tuple[Tensor, Tensor]: "(Tensor, Tensor)",
    int: "SymInt",
    Sequence[int]: "SymInt[]",
    float: "float",
    float | None: "float?",
    bool: "bool",
    str: "str",
    torch.dtype: "ScalarType",
}
_PLAIN = frozenset({Tensor, torch.nn.Parameter})
_SCALARS = frozenset({int, float, bool, str, type(None)})
_TRACERS = tuple(_TorchDispatchModeKey.__members__.values())


def _has_stand_in(values: Iterable[Any]) -> bool:
    for value in values:
        kind = type(value)
        if kind in _PLAIN:
            if value.is_meta:
                return True
        elif kind not in _SCALARS and (
            _has_stand_in(value) if kind in (list, tuple) else isinstance(value, Tensor)
        ):
            return True
    return False


def _schema_of(signature: inspect.Signature, writes: Sequence[str]) -> str:
    def declared(each: inspect.Parameter) -> str:
        kind = f"Tensor({each.name}!)" if each.name in writes else _TYPES[each.annotation]
        default = "long" if each.default is torch.int64 else repr(each.default)
        return f"{kind} {each.name}" + ("" if each.default is each.empty else f"={default}")

    # The compiler takes no operator that returns one of its arguments.
    results = "()" if writes else _TYPES[signature.return_annotation]
    return f"({', '.join(map(declared, signature.parameters.values()))}) -> {results}"


def _define(kernel: Callable[..., Any], fake: Callable[..., Any], writes: Sequence[str]) -> Any:
    name, signature = kernel.__name__, inspect.signature(kernel)

    def write(*args: Any) -> None:
        kernel(*args)

    def describe(*args: Any) -> Any:
        bound = signature.bind(*args)
        bound.apply_defaults()
        return None if writes else fake(*bound.args)

    schema = _schema_of(signature, writes)
    torch.library.define(
        f"warpgauge::{name}", schema, lib=_LIBRARY, tags=(torch.Tag.pt2_compliant_tag,)
    )
    # For every device, so that a tensor on the wrong one gets the kernel's own error.
    _LIBRARY.impl(name, write if writes else kernel, "CompositeExplicitAutograd")
    _LIBRARY.impl(name, torch.library.fallthrough_kernel, "Autograd")
    torch.library.register_fake(f"warpgauge::{name}", describe, lib=_LIBRARY)
    return getattr(torch.ops.warpgauge, name).default


def _like_first(x: Tensor, *_: Any) -> Tensor:
    return x.new_empty(x.shape)


def custom_op(
    fake: Callable[..., Any] = _like_first, writes: Sequence[str] = ()
) -> Callable[[_Function], _Function]:
    """`fake` gives empty results for all the arguments, whose sizes may be symbolic. A function
    that `writes` some of its arguments returns those, and needs none."""

    def decorate(kernel: _Function) -> _Function:
        operator = _define(kernel, fake, writes)
        names = list(inspect.signature(kernel).parameters)
        places = [(names.index(name), name) for name in writes]

        def call(*args: Any, **kwargs: Any) -> Any:
            if not (
                is_compiling()
                or _has_stand_in(args)
                or (kwargs and _has_stand_in(kwargs.values()))
                or (_len_torch_dispatch_stack() and any(map(_get_dispatch_mode, _TRACERS)))
            ):
                return kernel(*args, **kwargs)
            results = operator(*args, **kwargs)
            if not places:
                return results
            written = [args[place] if place < len(args) else kwargs[name] for place, name in places]
            return written[0] if len(written) == 1 else tuple(written)

        # The compiler allows a code object eight compilations, which the operators must not share.
        call.__code__ = call.__code__.replace(co_name=kernel.__name__)
        return cast(_Function, functools.wraps(kernel)(call))

    return decorate
