"""One call of `bench`: it studies the two functions, and then hands them to the library."""

import contextlib
import ctypes
import dataclasses
import json
from collections.abc import Iterator, Sequence
from ctypes import CFUNCTYPE, POINTER, c_int, c_int32, c_int64, c_void_p
from typing import Any

import torch
from torch import Tensor

from .._callbacks import guarded, provider_for
from .._library import MAX_RANK, CBench, COutput, CTensor, UsageError, check, library
from .._measurement import Measurement
from .._peers.host import Host
from .._tensors import DTYPES, borrow
from .cost import cost_of
from .effects import observe
from .inputs import Function, Inputs, Slot
from .labels import params_of, software
from .memory import bits_of, bytes_of
from .plan import Plan, plan_of
from .randomness import keeping_generators
from .reachable import reachable_from
from .referee import Referee
from .sharing import Sharing, share

_PREPARE = CFUNCTYPE(c_int, c_int64)
_JUDGE = CFUNCTYPE(c_int, c_int64, POINTER(CTensor), c_void_p)


class _CReferee(ctypes.Structure):
    _fields_ = (
        ("basis", c_int32),
        ("has_derived_inputs", c_int32),
        ("keeps_state", c_int32),
        ("values", POINTER(CTensor)),
        ("prepare", _PREPARE),
        ("judge", _JUDGE),
    )


class _BenchHost(Host):
    referee: Referee | None = None

    def create(self, number: int, *_: Any) -> None:
        assert self.referee is not None
        self.runners[number] = self.referee

    def release_spare_memory(self) -> None:
        """Checks may leave much in PyTorch's cache, where the library cannot use it."""
        if self._on_gpu:
            spare = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
            if (
                8 * spare
                > torch.cuda.get_device_properties(torch.cuda.current_device()).total_memory
            ):
                self.release_memory()

    def prepare(self, place: int) -> None:
        assert self.referee is not None
        self.referee.prepare(place)

    def judge(self, *arguments: Any) -> None:
        assert self.referee is not None
        self.referee.judge(*arguments)


# PyTorch keeps memory for each graph pool, so all calls on a GPU share one.
_hosts: dict[torch.device, _BenchHost] = {}


def _values_of(slot: Slot) -> CTensor:
    """Its elements in a type that the library has. Other types count as plain bits."""
    layout = slot.layout.without_repeats()
    if layout.may_overlap or layout.offset or len(layout.shape) >= MAX_RANK:
        layout = slot.flat
    values = layout.within(slot.span)
    values = torch.view_as_real(values) if values.is_complex() else values
    if values.dtype not in DTYPES.values():
        is_narrow = values.dtype.itemsize <= 2
        values = (
            layout.as_bytes().within(slot.span).view(torch.int8) if is_narrow else bits_of(values)
        )
    return borrow(values)


def _array(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)


def _describe_memory(spec: CBench, plan: Plan, slots: Sequence[Slot]) -> None:
    """The library sees bytes: each slot, and one output for all that the call allocates."""
    spans = [borrow(slot.span.view(torch.int8)) for slot in slots]
    new = borrow(torch.empty(sum(plan.new_sizes), dtype=torch.int8, device="meta"))
    outputs = [COutput(new, new.dtype, -1)]
    outputs += [COutput(spans[place], new.dtype, place) for place in plan.overwritten]
    spec.inputs, spec.input_count = _array(CTensor, spans), len(spans)
    spec.outputs, spec.output_count = _array(COutput, outputs), len(outputs)


@contextlib.contextmanager
def _restoring(tensors: Sequence[Tensor]) -> Iterator[None]:
    saved = [(bytes_of(tensor), bytes_of(tensor).clone()) for tensor in tensors]
    try:
        yield
    finally:
        for memory, before in saved:
            memory.copy_(before)


def _study(
    inputs: Inputs, fn: Function, reference: Function | None, sharing: Sharing, spec: CBench
) -> tuple[Plan, dict[str, Any]]:
    """The plan, and all that the library is told beside `spec`."""
    effects = observe(inputs, fn, reference)
    plan = plan_of(reference, *effects)
    slots = [inputs.slots[place] for place in inputs.slots_of(fn)]
    if not slots and not plan.new and not sharing.has_fixed_memory:
        raise UsageError("fn has no tensor on a GPU")
    cost = cost_of(plan, fn, not spec.size_bytes, *effects)
    if spec.flops:
        cost.notes.clear()
    if sharing.has_fixed_memory:
        cost.notes.append("some tensors that it captures cannot be copied, and may stay in L2")
    may_vary = [place in sharing.may_vary and not s.is_poisoned for place, s in enumerate(slots)]
    return plan, {
        **dataclasses.asdict(cost),
        "inputs": [{"name": s.name, "may_vary": v} for s, v in zip(slots, may_vary, strict=True)],
        "params": params_of(inputs, sharing.captured, plan.sources[0].of(effects[0].outcome)),
        "software": software(),
    }


def _hand_over(
    plan: Plan, fn: Function, sharing: Sharing, spec: CBench, about: dict[str, Any]
) -> Measurement:
    inputs = plan.inputs
    on_gpu = inputs.device.type == "cuda"
    slots = [inputs.slots[place] for place in inputs.slots_of(fn)]
    _describe_memory(spec, plan, slots)
    host = _hosts.setdefault(inputs.device, _BenchHost(on_gpu))
    errors: list[BaseException] = []
    provider = provider_for(host, json.dumps(about).encode(), errors.append)
    referee = _CReferee(
        sharing.basis,
        sharing.has_derived_inputs,
        sharing.keeps_state,
        _array(CTensor, [*map(_values_of, slots)]),
        _PREPARE(guarded(host.prepare, errors.append)),
        _JUDGE(guarded(host.judge, errors.append)),
    )
    host.referee = Referee(plan, fn, b"corner=" in spec.settings)
    host.release_spare_memory()
    handle = c_void_p()
    # The host turns to the library's stream, and this turns back.
    stream = torch.cuda.stream(torch.cuda.current_stream() if on_gpu else None)
    with stream, inputs.calling(fn):
        tables = ctypes.byref(provider), ctypes.byref(referee)
        status = library().wg_worker_bench(spec, *tables, not on_gpu, ctypes.byref(handle))
    host.referee = None
    host.release_spare_memory()
    measurement = Measurement(handle, about["software"]) if handle else None
    is_interrupted = errors and isinstance(errors[-1], KeyboardInterrupt)
    if is_interrupted or (errors and (measurement is None or measurement.status == "crashed")):
        raise errors[-1]
    errors.clear()
    check(status)
    assert measurement is not None
    return measurement


def run(inputs: Inputs, fn: Function, reference: Function | None, spec: CBench) -> Measurement:
    """With inputs on the CPU, it checks and does not time."""
    gpu = inputs.device if inputs.device.type == "cuda" else -1
    reachable = reachable_from(fn.call, reference and reference.call, inputs.args, inputs.kwargs)
    with torch.cuda.device(gpu), keeping_generators(inputs.device, reachable):
        sharing = share(inputs, fn, reference)
        with _restoring(sharing.fixed):
            plan, about = _study(inputs, fn, reference, sharing, spec)
            return _hand_over(plan, fn, sharing, spec, about)
