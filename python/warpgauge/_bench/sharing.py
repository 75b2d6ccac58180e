"""Gives slots to the tensors that two functions capture, and says which inputs get new values."""

from dataclasses import dataclass
from enum import IntEnum

import torch
from torch import Tensor

from .bindings import Bindings
from .captured import Captured, find_captured
from .inputs import Function, Inputs
from .memory import Storage, storage_of


class Basis(IntEnum):
    """As Referee::Basis."""

    NOTHING = 0
    EXPECTED_VALUES = 1
    REFERENCE = 2


@dataclass
class Sharing:
    basis: Basis
    may_vary: set[int]
    has_derived_inputs: bool  # fn reads what the reference does not, such as repacked weights.
    keeps_state: bool  # fn captures more than weights that the reference does not.
    captured: list[Tensor]  # By fn, one for each storage.
    fixed: list[Tensor]  # Those of either function that cannot be replaced by copies.
    has_fixed_memory: bool  # Whether fn uses any such memory.


def _give_slots(inputs: Inputs, functions: list[tuple[Function, Captured]]) -> dict[Storage, int]:
    """Those of the first function come first."""
    fixed = {storage for _, found in functions for storage in found.fixed}
    in_use = [storage for _, found in functions for storage in found.tensors]
    places = {}
    for storage in dict.fromkeys(in_use):
        groups = [found.tensors.get(storage, []) for _, found in functions]
        groups += [found.named.get(storage, []) for _, found in functions]
        tensors = {id(tensor): tensor for group in groups for tensor in group}
        if storage not in fixed and tensors:
            places[storage] = inputs.capture([*tensors.values()])
    for function, found in functions:
        function.slots = {places[storage] for storage in found.tensors if storage in places}
    return places


def share(inputs: Inputs, fn: Function, reference: Function | None) -> Sharing:
    """Arguments get new values. Without any, so do the captured tensors that are not weights."""
    own = find_captured(inputs, fn)
    functions = [(fn, own)]
    captured = [tensors[0] for tensors in own.tensors.values() if tensors]
    right = own
    if reference is not None:
        right = find_captured(inputs, reference)
        functions.append((reference, right))
        # A function that keeps its answer names its inputs, and reads them no more. One that fails
        # to write a tensor in an argument's object touches it neither.
        in_arguments = Bindings(inputs.device, inputs.args, inputs.kwargs).tensors
        due = right.written & {*map(storage_of, in_arguments)}
        for storage in right.tensors:
            if (storage in due or not inputs.argument_count) and storage in own.named:
                own.tensors.setdefault(storage, own.named[storage])
    places = _give_slots(inputs, functions)
    if inputs.argument_count:
        own_reads, shared = own.arguments_read, right.arguments_read
    else:
        data = {key: place for key, place in places.items() if not inputs.slots[place].is_weight}
        own_reads = {place for key, place in data.items() if key in own.read_at_first}
        shared = {data[key] for key in right.tensors if key in data and data[key] in fn.slots}
    basis = Basis.REFERENCE if shared or not own_reads else Basis.EXPECTED_VALUES
    fixed = [
        tensor
        for _, found in functions
        for storage, tensors in found.tensors.items()
        for tensor in tensors[:1]
        if storage not in places
    ]
    return Sharing(
        basis if reference is not None else Basis.NOTHING,
        shared or own_reads,
        bool(shared and own_reads - shared),
        any(
            storage not in right.tensors and not isinstance(tensors[0], torch.nn.Parameter)
            for storage, tensors in own.tensors.items()
            if tensors
        ),
        captured,
        fixed,
        any(storage not in places for storage in own.tensors),
    )
