"""Finds out what a user's function does to its tensors, by calling it on copies of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from ._library import MAX_RANK, UsageError
from ._peers import Function
from ._tensors import DTYPES


def _span_of(tensor: Tensor) -> Tensor:
    """All the memory from its first element to its last, in a type that the library has."""
    reach = sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
    span = tensor.detach().as_strided((reach + 1 if tensor.numel() else 0,), (1,))
    return span if span.dtype in DTYPES.values() else span.view(torch.int8)


class Arguments:
    """The library rotates through copies of each tensor's span, so any layout stays as it is."""

    def __init__(self, given: Sequence[Any]) -> None:
        self.given = given
        tensors = {id(tensor): tensor for tensor in tensors_in(given)}
        self.tensors = list(tensors.values())
        self._places = {key: place for place, key in enumerate(tensors)}
        self.spans = [_span_of(tensor) for tensor in self.tensors]
        self.only_written: set[int] = set()

    def view(self, place: int, span: Tensor) -> Tensor:
        like = self.tensors[place]
        return span.view(like.dtype).as_strided(like.shape, like.stride())

    def on(self, spans: Sequence[Tensor]) -> tuple[Any, ...]:
        views = [self.view(place, span) for place, span in enumerate(spans)]
        return tuple(tree_map_only(Tensor, lambda t: views[self._places[id(t)]], tuple(self.given)))

    def with_poison(self, place: int) -> list[Tensor]:
        spans = [*self.spans]
        spans[place] = spans[place].clone()
        view = self.view(place, spans[place])
        view.copy_(math.nan * view.float() if view.is_floating_point() else ~view)
        return spans

    def size_bytes(self, place: int) -> int:
        """Of its own elements: not the gaps of a slice, nor an expansion's copies."""
        return min(self.tensors[place].nbytes, self.spans[place].nbytes)


def tensors_in(value: Any) -> list[Tensor]:
    """At any depth of tuples, lists and dicts."""
    return [item for item in tree_leaves(value) if isinstance(item, Tensor)]


@dataclass
class Effects:
    spans: list[Tensor]  # After the call.
    changed: list[int]
    returned: list[Tensor]

    def holder_of(self, tensor: Tensor) -> int | None:
        """The input that it is a view of."""
        address = tensor.untyped_storage().data_ptr()
        addresses = [span.untyped_storage().data_ptr() for span in self.spans]
        return addresses.index(address) if tensor.numel() and address in addresses else None


def effects_of(function: Function, arguments: Arguments, start: Sequence[Tensor] = ()) -> Effects:
    start = start or arguments.spans
    spans = [span.clone() for span in start]
    returned = tensors_in(function(*arguments.on(spans)))
    if spans and spans[0].is_cuda:
        torch.cuda.synchronize()
    changed = [
        place
        for place, (before, after) in enumerate(zip(start, spans, strict=True))
        if not torch.equal(before.view(torch.int8), after.view(torch.int8))
    ]
    return Effects(spans, changed, returned)


def _effects_after_poisoning(
    fn: Function, reference: Function, arguments: Arguments
) -> tuple[Effects, Effects]:
    """Those of `fn` and of the reference, once the arguments that are only written are poisoned.
    Such an argument may hold the answer from an earlier call, and would pass unwritten."""
    own = effects_of(fn, arguments)
    right = effects_of(reference, arguments)
    written = {*own.changed, *right.changed, *map(own.holder_of, own.returned)}
    is_silent = not own.returned and not own.changed
    suspects = [
        place
        for place, tensor in enumerate(arguments.tensors)
        if place in written or (is_silent and tensor.is_floating_point())
        if 0 not in tensor.stride() and not tensor.is_complex()
    ]
    if not suspects:
        return own, right
    for place in suspects:
        spans = arguments.with_poison(place)
        if place not in written and place not in effects_of(fn, arguments, spans).changed:
            continue
        again = effects_of(reference, arguments, spans)
        given = {*right.changed} if right.returned else {place, *right.changed}
        answers = [
            [*effects.returned, *(arguments.view(i, effects.spans[i]) for i in given)]
            for effects in (right, again)
        ]
        if all(
            a.shape == b.shape and torch.allclose(a.double(), b.double(), 1e-3, 0, equal_nan=True)
            for a, b in zip(*answers, strict=True)
        ):
            arguments.spans = spans
            arguments.only_written.add(place)
    # Even if no poison stays, a call on it may have spoilt a buffer that a function reuses.
    return effects_of(fn, arguments), effects_of(reference, arguments)


@dataclass
class Output:
    dtype: torch.dtype
    shape: tuple[int, ...]
    expected: Tensor | None
    overwrites: int | None = None
    returned_at: int | None = None
    order: tuple[int, ...] = ()  # Its dimensions, as they lie in memory.


def _fresh_output(place: int, tensor: Tensor, expected: Tensor | None) -> Output:
    order = tuple(sorted(range(tensor.ndim), key=lambda d: -tensor.stride()[d]))
    if not tensor.permute(order).is_contiguous():
        raise UsageError("fn returns a tensor with gaps or repeats; return a dense one")
    if expected is not None:
        expected = expected.to(tensor.device).permute(order).contiguous()
    return Output(tensor.dtype, tuple(tensor.permute(order).shape), expected, None, place, order)


def _refuse_misfit(tensor: Tensor, expected: Tensor | None) -> None:
    for each in (tensor, expected):
        if each is not None and (each.dtype not in DTYPES.values() or each.ndim > MAX_RANK):
            raise UsageError(
                f"a result in {each.dtype} of {each.ndim} dimensions cannot be checked"
            )
    if expected is not None and expected.shape != tensor.shape:
        shapes = f"{list(tensor.shape)}, and the reference {list(expected.shape)}"
        raise UsageError(f"fn gives a tensor of shape {shapes}")


def find_outputs(fn: Function, reference: Function | None, arguments: Arguments) -> list[Output]:
    """A function's results are the tensors that it returns, or else the arguments that it changes.
    Any other argument may change only as the reference changes it."""
    if reference is None:
        own, right = effects_of(fn, arguments), None
    else:
        own, right = _effects_after_poisoning(fn, reference, arguments)
    written = own.changed or (right.changed if right else [])
    results = own.returned or [arguments.view(place, own.spans[place]) for place in written]
    if not results:
        raise UsageError("fn returns no tensor, and changes none; have it return its output")
    answers: Sequence[Tensor | None] = [None] * len(results)
    if right is not None:
        answers = right.returned or [arguments.view(i, right.spans[i]) for i in right.changed]
    if len(answers) != len(results):
        raise UsageError(f"fn gives {len(results)} tensors, and the reference {len(answers)}")

    outputs = []
    in_place = dict.fromkeys((right or own).changed)
    for place, (tensor, expected) in enumerate(zip(results, answers, strict=True)):
        _refuse_misfit(tensor, expected)
        if (holder := own.holder_of(tensor)) is None:
            outputs.append(_fresh_output(place, tensor, expected))
            continue
        in_place[holder] = None
        if right is not None and expected is not None:
            where = right.spans[holder].view(tensor.dtype)
            where.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset()).copy_(
                expected.clone()
            )
    for holder in in_place:
        span = (right or own).spans[holder]
        outputs.append(Output(span.dtype, tuple(span.shape), span if right else None, holder))
    return outputs


def traffic_bytes(arguments: Arguments, outputs: Sequence[Output]) -> int:
    read = set(range(len(arguments.tensors))) - arguments.only_written
    return sum(map(arguments.size_bytes, read)) + sum(
        math.prod(output.shape) * output.dtype.itemsize
        if output.overwrites is None
        else arguments.size_bytes(output.overwrites)
        for output in outputs
    )
