"""Finds the tensors that a function takes from its modules and closures, by calling it."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from .bindings import Bindings
from .inputs import Call, Function, Inputs, Outcome
from .memory import (
    Layout,
    Storage,
    bits_of,
    bytes_of,
    stand_in_for,
    storage_of,
    tensors_in,
)
from .randomness import seed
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
    outcome = Outcome.of(call, returned)
    trace.note_results([*outcome.tensors.values()])
    return outcome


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
    read_at_first: set[Storage]
    arguments_read: set[int]
    named: dict[Storage, list[Tensor]]  # All that it could reach, in use or not.
    written: set[Storage]
    tensors: dict[Storage, list[Tensor]] = field(default_factory=dict)
    # In use at its own address, so that no copy can stand in for it.
    fixed: set[Storage] = field(default_factory=set)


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
    inputs: Inputs, function: Function, snapshots: _Snapshots, given: Bindings
) -> tuple[Trace, set[int]]:
    """Gradients are recorded only for a function that cannot do without them."""
    try:
        seen = _watch(inputs, function, snapshots)
    except RuntimeError as error:
        if "grad" not in str(error):
            raise
    else:
        gained = (leaf.grad is not None for leaf, was in given.gradients if was is None)
        function.needs_grad = any(gained)
        return seen
    snapshots.restore(snapshots.changed())
    function.needs_grad = True
    return _watch_afresh(inputs, function, snapshots, given)


def _watch_afresh(
    inputs: Inputs, function: Function, snapshots: _Snapshots, given: Bindings
) -> tuple[Trace, set[int]]:
    for leaf, _ in given.gradients if function.needs_grad else ():
        leaf.grad = None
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
                call = inputs.bind(function, spans)
                results = Outcome.of(call, function(call)).results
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


def _by_storage(inputs: Inputs, tensors: Iterable[Tensor]) -> dict[Storage, list[Tensor]]:
    """Those on the device that are not arguments."""
    arguments = {id(tensor) for tensor in tensors_in((inputs.args, inputs.kwargs))}
    groups: dict[Storage, list[Tensor]] = {}
    for key, tensor in {id(each): each for each in tensors}.items():
        if tensor.device == inputs.device and key not in arguments:
            groups.setdefault(storage_of(tensor), []).append(tensor)
    return groups


def _in_use(inputs: Inputs, function: Function, trace: Trace, found: Captured) -> None:
    """Fills in `found.tensors` in the order of their names, which twin modules share."""
    used: dict[Storage, list[Tensor]] = {}
    for storage, references in trace.older.items():
        alive = [tensor for each in references.values() if (tensor := each()) is not None]
        if not storage.expired():  # type: ignore[no-untyped-call]
            used[storage] = alive
        if len(alive) < len(references):
            found.fixed.add(storage)
    unseen = [group for storage, group in found.named.items() if storage not in used]
    if trace.is_opaque and unseen:
        # Without arguments, its results may be in any of them, and no answer would show.
        more = _those_in_use(inputs, function, unseen) if inputs.argument_count else found.named
        used |= {storage: [] for storage in more if storage not in used}
        found.read_at_first.update(more)
    for storage in (each for each in {**found.named, **used} if each in used):
        tensors = (*used[storage], *found.named.get(storage, ()))
        found.tensors[storage] = [*{id(tensor): tensor for tensor in tensors}.values()]


def find_captured(inputs: Inputs, function: Function) -> Captured:
    """The user's state is left as it was, but for what the function sets up once."""
    roots = (function.call, inputs.args, inputs.kwargs)
    given = Bindings(inputs.device, *roots)
    first_snapshots, snapshots = _Snapshots(), _Snapshots()
    for tensors in _by_storage(inputs, given.tensors).values():
        if not isinstance(tensors[0], torch.nn.Parameter):
            first_snapshots.take(tensors[0])
    one_time: set[Storage] = set()
    with contextlib.ExitStack() as undo:
        undo.callback(lambda: first_snapshots.restore(first_snapshots.changed() - one_time))
        undo.callback(lambda: snapshots.restore(snapshots.changed()))
        for leaf, gradient in given.gradients:
            undo.callback(setattr, leaf, "grad", gradient)
        first, arguments_read = _watch_first_call(inputs, function, first_snapshots, given)
        for storage in first_snapshots.changed():
            snapshots.take(first_snapshots.saved[storage][0])
        function.resets = [] if function.needs_grad else given.lost_gradients()
        warm = Bindings(inputs.device, *roots)
        trace, _ = _watch_afresh(inputs, function, snapshots, warm)
        if changes := warm.changes(given):
            function.resets += changes
            trace, _ = _watch_afresh(inputs, function, snapshots, warm)
        one_time = first.writes.keys() - trace.writes.keys() - snapshots.changed()
        found = Captured(
            read_at_first={*first.reads, *first.lent},
            arguments_read=arguments_read,
            named=_by_storage(inputs, given.tensors + warm.tensors),
            written={*trace.writes, *snapshots.changed()},
        )
        _in_use(inputs, function, trace, found)
    if any(isinstance(each, torch.cuda.CUDAGraph) for each in warm.objects):
        found.fixed.update(found.tensors)
    return found
