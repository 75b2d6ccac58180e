"""Finds out what a function gives and what it changes, by calling it on copies of its tensors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from .captured import traced
from .inputs import Function, Inputs, Outcome
from .memory import Layout, Storage, bits_of, is_plain, storage_of
from .randomness import has_drawn
from .trace import Trace
from .verdict import comparable


@dataclass(frozen=True)
class Source:
    """Where a call leaves one of its results."""

    kind: Literal["returned", "slot", "gradient"]
    index: int
    layout: Layout | None = None  # Of a slot.

    def of(self, outcome: Outcome) -> Tensor:
        if self.layout is not None:
            return self.layout.within(outcome.call.spans[self.index])
        if self.kind == "returned":
            return outcome.results[self.index]
        gradient = outcome.gradients.get(self.index)
        return torch.zeros_like(outcome.call.leaves[self.index]) if gradient is None else gradient


@dataclass
class Effects:
    inputs: Inputs
    outcome: Outcome
    trace: Trace
    places: dict[Storage, int]
    changed: list[int]
    is_random: bool

    def holder_of(self, tensor: Tensor) -> int | None:
        """The slot that it is a view of."""
        return self.places.get(storage_of(tensor)) if is_plain(tensor) and tensor.numel() else None

    def is_new(self, tensor: Tensor) -> bool:
        return not is_plain(tensor) or storage_of(tensor) not in self.trace.older

    def slots(self, places: Sequence[int]) -> list[Source]:
        return [Source("slot", place, self.inputs.slots[place].layout) for place in places]

    def gradients(self) -> list[Source]:
        return [Source("gradient", place) for place in self.outcome.gradients]

    def results(self) -> list[Source]:
        """The first of these that there are."""
        returned = [Source("returned", i) for i in range(len(self.outcome.results))]
        arguments = [place for place in self.changed if place < self.inputs.argument_count]
        return (
            (returned if self.outcome.tensors else [])
            or self.slots(arguments)
            or self.gradients()
            or self.slots([place for place in self.changed if self.inputs.slots[place].is_weight])
            or self.slots(self.changed)
            or returned
        )

    def gives_whole(self, place: int) -> bool:
        tensors = [source.of(self.outcome) for source in self.results()]
        count = self.inputs.slots[place].layout.count
        return any(self.holder_of(each) == place and each.numel() == count for each in tensors)


def effects_of(inputs: Inputs, function: Function, start: Sequence[Tensor] = ()) -> Effects:
    start = start or inputs.given()
    own = inputs.slots_of(function)
    trace = Trace(inputs.device)

    def copies() -> list[Tensor]:
        return [span.clone() if place in own else span for place, span in enumerate(start)]

    with inputs.calling(function):
        outcome = traced(inputs, function, lambda: inputs.bind(function, copies()), trace)
    spans = outcome.call.spans
    places = {storage_of(spans[place]): place for place in own}
    changed = [
        place
        for storage, place in places.items()
        if storage in trace.writes or not torch.equal(start[place], spans[place])
    ]
    is_random = has_drawn(inputs.device) or trace.has_generator
    return Effects(inputs, outcome, trace, places, changed, is_random)


def _with_poison(inputs: Inputs, place: int) -> list[Tensor]:
    spans = inputs.given()
    spans[place] = spans[place].clone()
    view = inputs.slots[place].layout.within(spans[place])
    if inputs.slots[place].is_inexact:
        view.fill_(math.nan)
    else:
        view = view if view.dtype == torch.bool else bits_of(view)
        view.bitwise_not_()
    return spans


def _agree(one: Tensor, other: Tensor) -> bool:
    one, other = (comparable(each, one.device).double() for each in (one, other))
    return one.shape == other.shape and torch.allclose(one, other, 1e-3, 0, equal_nan=True)


def _poison_outputs(fn: Function, reference: Function, own: Effects, right: Effects) -> bool:
    """An argument that is only written may hold the answer from an earlier call, and would pass
    unwritten. Whether there was any call on poison."""
    inputs = own.inputs
    written = {*right.changed, *(own.holder_of(each.of(own.outcome)) for each in own.results())}
    is_silent = not own.outcome.tensors and not own.changed
    suspects = [
        place
        for place, slot in enumerate(inputs.slots[: inputs.argument_count])
        if place in written or (is_silent and slot.is_inexact)
        if not slot.layout.may_overlap
    ]
    for place in suspects:
        is_read = any(right.places.get(storage) == place for storage in right.trace.reads)
        if is_read and not right.trace.is_opaque:
            continue
        spans = _with_poison(inputs, place)
        on_poison = effects_of(inputs, fn, spans)
        if place not in written and place not in on_poison.changed:
            continue
        # Zeros are no earlier answer, and a kernel may add to them.
        (slot,) = own.slots([place])
        adds = place in own.changed and not _agree(slot.of(own.outcome), slot.of(on_poison.outcome))
        if adds and not inputs.slots[place].span.any():
            continue
        again = effects_of(inputs, reference, spans)
        sources = (right.results() or right.slots([place])) + right.slots(right.changed)
        if all(_agree(each.of(right.outcome), each.of(again.outcome)) for each in sources):
            inputs.slots[place].span = spans[place]
            inputs.slots[place].is_poisoned = True
    return bool(suspects)


def observe(inputs: Inputs, fn: Function, reference: Function | None) -> tuple[Effects, ...]:
    """The effects of `fn`, and of the reference if there is one."""
    if reference is None:
        return (effects_of(inputs, fn),)
    own, right = effects_of(inputs, fn), effects_of(inputs, reference)
    # Even if no poison stays, a call on it may have spoilt a buffer that a function reuses.
    if _poison_outputs(fn, reference, own, right):
        return effects_of(inputs, fn), effects_of(inputs, reference)
    return own, right
