"""Finds the tensors that a function takes from its modules and closures, by calling it."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .inputs import Call, Function, Inputs, Outcome
from .memory import (
    Layout,
    Storage,
    bits_of,
    bytes_of,
    is_plain,
    stand_in_for,
    storage_of,
    tensors_in,
)
from .randomness import seed
from .reachable import reachable_from
from .trace import Trace


def wait(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def traced(
    inputs: Inputs, function: Function, new_call: Callable[[], Call], trace: Trace
) -> Outcome:
    """A function that cannot be watched counts as opaque."""
    seed(inputs.device)
    try:
        call = new_call()
        with trace.watching():
            returned = function(call)
    except NotImplementedError:  # Higher-order operators, such as flex_attention, refuse a mode.
        trace.is_opaque = True
        call = new_call()
        returned = function(call)
    wait(inputs.device)
    trace.note_results(tensors_in(returned))
    return Outcome.of(call, returned)


class _Snapshots:
    """Of the user's own memory, which the first calls run on."""

    def __init__(self) -> None:
        self.saved: dict[Storage, tuple[Tensor, Tensor]] = {}
        self.exempt: set[Storage] = set()

    def take(self, tensor: Tensor) -> None:
        storage = storage_of(tensor)
        if storage not in self.saved and storage not in self.exempt:
            self.saved[storage] = (bytes_of(tensor), bytes_of(tensor).clone())

    def changed(self) -> set[Storage]:
        return {storage for storage, pair in self.saved.items() if not torch.equal(*pair)}

    def restore(self, storages: set[Storage]) -> None:
        for memory, before in map(self.saved.__getitem__, storages):
            memory.copy_(before)


@dataclass
class Captured:
    tensors: dict[Storage, list[Tensor]]
    fixed: set[Storage]  # In use at its own address, so that no copy can stand in for it.
    read_at_first: set[Storage]
    arguments_read: set[int]
    named: dict[Storage, list[Tensor]]  # All that it could reach, in use or not.


def _watch(inputs: Inputs, function: Function, snapshots: _Snapshots) -> tuple[Trace, set[int]]:
    """The trace, without the arguments, and those of them that it read."""
    copies: dict[Storage, int] = {}

    def new_call() -> Call:
        spans = [span.clone() for span in inputs.given()[: inputs.argument_count]]
        copies.update((storage_of(span), place) for place, span in enumerate(spans))
        snapshots.exempt.update(copies)
        return inputs.bind(function, spans)

    trace = Trace(inputs.device, snapshots.take)
    with inputs.calling(function):
        traced(inputs, function, new_call, trace)
    trace.older = {key: each for key, each in trace.older.items() if key not in copies}
    used = {*trace.reads, *trace.lent}
    return trace, {place for key, place in copies.items() if key in used or trace.is_opaque}


def _watch_first_call(
    inputs: Inputs, function: Function, snapshots: _Snapshots
) -> tuple[Trace, set[int]]:
    """Gradients are recorded only for a function that cannot do without them."""
    try:
        return _watch(inputs, function, snapshots)
    except RuntimeError as error:
        if "grad" not in str(error):
            raise
    snapshots.restore(snapshots.changed())
    function.needs_grad = True
    return _watch(inputs, function, snapshots)


def _those_in_use(inputs: Inputs, function: Function, groups: list[list[Tensor]]) -> set[Storage]:
    """Of tensors that a function might hand to an extension: those that it writes, or whose zeros
    change its answer."""

    def answer(hidden: Sequence[list[Tensor]]) -> list[Tensor]:
        tensors = [tensor for group in hidden for tensor in group]
        homes = [tensor.data for tensor in tensors]
        size = max((tensor.untyped_storage().nbytes() for tensor in tensors), default=0)
        zeros = torch.zeros(size, dtype=torch.uint8, device=inputs.device)
        spans = [span.clone() for span in inputs.given()[: inputs.argument_count]]
        try:
            for tensor in tensors:
                tensor.data = stand_in_for(tensor, Layout.of(tensor).within(zeros))
            seed(inputs.device)
            with inputs.calling(function):
                results = tensors_in(function(inputs.bind(function, spans)))
            wait(inputs.device)
            return [tensor.detach().clone() for tensor in (zeros.any(), *results, *spans)]
        finally:
            for tensor, home in zip(tensors, homes, strict=True):
                tensor.data = home

    def matter(hidden: list[list[Tensor]]) -> set[Storage]:
        pairs = zip(usual, answer(hidden), strict=True)
        if all(a.shape == b.shape and torch.equal(bits_of(a), bits_of(b)) for a, b in pairs):
            return set()
        half = len(hidden) // 2
        return matter(hidden[:half]) | matter(hidden[half:]) if half else {storage_of(hidden[0][0])}

    usual = answer([])
    return matter(groups)


def find_captured(inputs: Inputs, function: Function) -> Captured:
    """The user's tensors are left as they were, but for what the function sets up once."""
    arguments = {id(tensor) for tensor in tensors_in((inputs.args, inputs.kwargs))}
    roots = (function.call, inputs.args, inputs.kwargs)
    named = [each for each in reachable_from(*roots) if id(each) not in arguments]
    groups: dict[Storage, list[Tensor]] = {}
    first_snapshots, snapshots = _Snapshots(), _Snapshots()
    for tensor in named:
        if isinstance(tensor, Tensor) and tensor.device == inputs.device and is_plain(tensor):
            groups.setdefault(storage_of(tensor), []).append(tensor)
            if not isinstance(tensor, torch.nn.Parameter):
                first_snapshots.take(tensor)
    leaves = [t for group in groups.values() for t in group if t.requires_grad and t.is_leaf]
    gradients = [leaf.grad for leaf in leaves]
    one_time: set[Storage] = set()
    with contextlib.ExitStack() as undo:
        undo.callback(lambda: first_snapshots.restore(first_snapshots.changed() - one_time))
        undo.callback(lambda: snapshots.restore(snapshots.changed()))
        for leaf, gradient in zip(leaves, gradients, strict=True):
            undo.callback(setattr, leaf, "grad", gradient)
            leaf.grad = None
        first, arguments_read = _watch_first_call(inputs, function, first_snapshots)
        for storage in first_snapshots.changed():
            snapshots.take(first_snapshots.saved[storage][0])
        for leaf in leaves:
            leaf.grad = None
        trace, _ = _watch(inputs, function, snapshots)
        one_time = first.writes.keys() - trace.writes.keys() - snapshots.changed()
        found = Captured({}, set(), {*first.reads, *first.lent}, arguments_read, groups)
        for storage, references in trace.older.items():
            alive = [tensor for each in references.values() if (tensor := each()) is not None]
            if not storage.expired():  # type: ignore[no-untyped-call]
                found.tensors[storage] = alive
            if len(alive) < len(references):
                found.fixed.add(storage)
        unseen = [group for storage, group in groups.items() if storage not in found.tensors]
        if trace.is_opaque and unseen:
            # Without arguments, its results may be in any of them, and no answer would show.
            used = _those_in_use(inputs, function, unseen) if inputs.argument_count else groups
            found.tensors |= {key: groups[key] for key in used if key not in found.tensors}
            found.read_at_first.update(used)
    for storage, tensors in found.tensors.items():
        known = {id(tensor) for tensor in tensors}
        tensors.extend(tensor for tensor in groups.get(storage, ()) if id(tensor) not in known)
    if any(isinstance(each, torch.cuda.CUDAGraph) for each in named):
        found.fixed.update(found.tensors)
    return found
