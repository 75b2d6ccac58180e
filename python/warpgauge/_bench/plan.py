"""Pairs the results of a function with those of its reference."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .._library import UsageError
from .effects import Effects, Source
from .inputs import Function, Inputs
from .memory import has_arithmetic
from .noise import FP32_ROUNDOFF, roundoff_of
from .verdict import comparable


@dataclass
class Reference:
    function: Function
    sources: list[Source]
    changed: list[int]
    is_random: bool
    is_transparent: bool  # Whether it can be run exactly, operator by operator.


@dataclass
class Plan:
    inputs: Inputs
    names: list[str]
    sources: list[Source]
    new: list[Source]  # Those that the call allocates,
    new_sizes: list[int]  # and their bytes.
    overwritten: list[int]
    roundoff: float  # Of the coarsest type in its signature.
    reference: Reference | None


def shape_fault(name: str, found: Tensor, expected: Tensor) -> str | None:
    """Of comparable tensors."""
    if found.shape == expected.shape:
        return None
    return f"{name} has the shape {list(found.shape)}, and the reference {list(expected.shape)}"


def _pairs(own: Effects, right: Effects) -> dict[str, tuple[Source, Source]]:
    """Beside its results, a function has to do what its reference does to arguments and gradients."""
    slots = own.inputs.slots
    results = own.results()
    expected = right.results()
    if not own.outcome.has_tensors and expected and expected[0].kind == "slot":
        results = expected if expected[0].index < own.inputs.argument_count else results
    if len(results) != len(expected):
        raise UsageError(f"fn gives {len(results)} tensors, and the reference {len(expected)}")
    pairs = {f"output{i}": pair for i, pair in enumerate(zip(results, expected, strict=True))}
    for source in right.slots(right.changed):
        place = source.index
        is_judged = right.gives_whole(place) and (
            place not in own.changed or own.gives_whole(place)
        )
        if slots[place].is_argument and not is_judged and (source, source) not in pairs.values():
            pairs[slots[place].name] = source, source
    for source in right.gradients():
        if source.index in own.outcome.gradients and source not in results:
            pairs[f"the gradient of {slots[source.index].name}"] = source, source
    return pairs


def plan_of(reference: Function | None, own: Effects, right: Effects | None = None) -> Plan:
    """An argument may change only where it holds a result, or as the reference changes it."""
    inputs, device = own.inputs, own.inputs.device
    if right is None:
        pairs = {f"output{i}": (each, each) for i, each in enumerate(own.results())}
    else:
        pairs = _pairs(own, right) if own.results() or right.changed else {}
    if not pairs:
        raise UsageError("fn returns no tensor, and changes none; have it return its output")
    sources = [source for source, _ in pairs.values()]
    results = [source.of(own.outcome) for source in sources]
    checker = None
    if reference is not None and right is not None:
        for (name, (_, source)), result in zip(pairs.items(), results, strict=True):
            expected = comparable(source.of(right.outcome), device)
            if fault := shape_fault(name, comparable(result, device), expected):
                raise UsageError(fault)
        is_transparent = not right.trace.is_opaque and not right.is_random
        expected_sources = [source for _, source in pairs.values()]
        checker = Reference(
            reference, expected_sources, right.changed, right.is_random, is_transparent
        )
    # A view of an argument that neither function writes is no write.
    holders = {own.holder_of(result) for result in results} & {
        *own.changed,
        *(right or own).changed,
    }
    overwritten = [
        place
        for place in own.places.values()
        if place in holders
        or (place in own.changed and (right is None or not inputs.slots[place].is_argument))
    ]
    made = {*sources, *own.gradients()}
    new = [each for each in made if each.layout is None and own.is_new(each.of(own.outcome))]
    new = [each for each in new if each.of(own.outcome).device == device]
    new_sizes = [_size_bytes(each.of(own.outcome)) for each in new]
    arguments = [slot.flat.dtype for slot in inputs.slots[: inputs.argument_count]]
    dtypes = [each for each in arguments if each.is_floating_point or each.is_complex]
    dtypes += [result.dtype for result in results if has_arithmetic(result.dtype)]
    roundoff = max(map(roundoff_of, dtypes), default=FP32_ROUNDOFF)
    return Plan(inputs, [*pairs], sources, new, new_sizes, overwritten, roundoff, checker)


def _size_bytes(tensor: Tensor) -> int:
    if tensor.layout != torch.strided or tensor.is_nested:
        return tensor.values().nbytes
    return min(tensor.nbytes, tensor.untyped_storage().nbytes())
