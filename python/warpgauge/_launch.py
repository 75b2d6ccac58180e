"""Runs an operator's CUDA kernel on PyTorch's tensors and its current stream.

The host's time for a call is often more than the GPU's. So all that follows from shapes, strides,
types and parameters is worked out once, as a plan, and a call passes only addresses.
"""

import ctypes
import functools
import operator
import struct
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import torch
from torch import Tensor

from ._library import Case, Status, check, library, make_call
from ._tensors import DTYPES, Form, contiguous_form, describe, device_of, form_of

_NAMES = {dtype: name for name, dtype in DTYPES.items()}
_MOST_PLANS = 4096

# The name, type, shape and parameters of a case.
Described = tuple[str, torch.dtype, Sequence[int], Mapping[str, Any]]
_Source = Callable[[Sequence[Tensor]], Tensor]


@functools.lru_cache(maxsize=_MOST_PLANS)
def _case(name: str, params: tuple[tuple[str, Any], ...]) -> Case:
    return Case(name if "/" in name else f"op/{name}", **dict(params))


def _source_of(form: Form, inputs: Sequence[Tensor], device: torch.device) -> _Source:
    """What allocates an output, given inputs like these. It holds none of them."""
    # PyTorch takes longer to parse a shape, a type and a device than to allocate.
    forms = [*map(form_of, inputs)]
    if form in forms:
        place = forms.index(form)
        return lambda inputs: torch.empty_like(inputs[place])
    shape, strides, dtype = form
    return lambda _: torch.empty_strided(shape, strides, dtype=dtype, device=device)


class _Plan:
    """It does not change, so threads may share it."""

    def __init__(self, name: str, case: Case, inputs: Sequence[Tensor]) -> None:
        self.name = name
        self.case = case
        self.device = device_of(inputs)
        self.index: int = self.device.index
        self.sources: list[_Source] = []
        self.written: list[int] = []
        outputs = []
        for output in case.description["outputs"]:
            if (place := output["overwrites"]) is None:
                outputs.append(contiguous_form(output["shape"], DTYPES[output["dtype"]]))
                self.sources.append(_source_of(outputs[-1], inputs, self.device))
            else:
                outputs.append(form_of(inputs[place]))
                self.sources.append(operator.itemgetter(place))
                self.written.append(place)
        layout = make_call([describe(form_of(x)) for x in inputs], [*map(describe, outputs)])
        self.workspace_bytes = layout.workspace_bytes = case.description["workspace_bytes"]
        self.pack = struct.Struct(f"{len(inputs) + len(outputs) + 2}P").pack
        self.launch = functools.partial(library().wg_ops_launch, case._handle, ctypes.byref(layout))


_plans: dict[tuple[Any, ...], _Plan] = {}


def run(
    name: str,
    dtype: torch.dtype,
    shape: Sequence[int],
    inputs: Sequence[Tensor],
    params: Mapping[str, Any] = MappingProxyType({}),
    *,
    indexes: bool = False,
) -> list[Tensor]:
    """Returns the outputs. If the kernel `indexes`, it waits, and raises IndexError for an index
    out of range. A graph cannot wait, so there the kernel traps, as PyTorch's do."""
    key: tuple[Any, ...] = (name, dtype, tuple(shape), *params, *params.values())
    for x in inputs:
        key += (x.device, x.dtype, x.shape, x.stride())
    if not inputs:
        key += (torch.cuda.current_device(),)
    plan = _plans.get(key) or _new_plan(key, inputs, name, dtype, shape, params)
    return _launch(plan, inputs, indexes)


def look_up(describe: Callable[..., Described], inputs: Sequence[Tensor], *options: int) -> Tensor:
    """`run` for a kernel that indexes, and has one output. The wait leaves the host little time, so
    `describe(*inputs, *options)` checks and describes a call only if none was like it before."""
    key: tuple[Any, ...] = (describe, *options)
    for x in inputs:
        key += (x.device, x.dtype, x.shape, x.stride())
    plan = _plans.get(key) or _new_plan(key, inputs, *describe(*inputs, *options))
    return _launch(plan, inputs, True)[0]


def _new_plan(
    key: tuple[Any, ...],
    inputs: Sequence[Tensor],
    name: str,
    dtype: torch.dtype,
    shape: Sequence[int],
    params: Mapping[str, Any],
) -> _Plan:
    usual = ("dtype", _NAMES.get(dtype) or str(dtype)), ("shape", tuple(shape))
    if len(_plans) >= _MOST_PLANS:
        _plans.clear()
    plan = _plans[key] = _Plan(name, _case(name, (*usual, *params.items())), inputs)
    return plan


def _launch(plan: _Plan, inputs: Sequence[Tensor], indexes: bool) -> list[Tensor]:
    # Before Python 3.12, a comprehension costs a call.
    outputs, addresses = [], []
    for x in inputs:
        addresses.append(x.data_ptr())
    for source in plan.sources:
        outputs.append(output := source(inputs))
        addresses.append(output.data_ptr())
    if plan.workspace_bytes:
        workspace = torch.empty(plan.workspace_bytes, dtype=torch.uint8, device=plan.device)
    addresses.append(workspace.data_ptr() if plan.workspace_bytes else 0)
    # What torch.cuda.device and current_stream do, without the objects that they make.
    previous = torch.cuda._exchange_device(plan.index)
    try:
        stream = torch._C._cuda_getCurrentRawStream(plan.index)
        status = plan.launch(plan.pack(*addresses, stream), indexes)
    finally:
        if previous != plan.index:
            torch.cuda._maybe_exchange_device(previous)
    if status and status != Status.BAD_INDEX:
        check(status)
    for place in plan.written:
        # So that autograd notices if it had saved what was overwritten.
        if not inputs[place].is_inference():
            torch.autograd.graph.increment_version(inputs[place])
    if status:
        raise IndexError(f"{plan.name}: an index is out of range")
    return outputs
