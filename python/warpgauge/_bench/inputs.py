"""All that a call reads: its arguments, and the tensors of its modules and closures."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from .._library import UsageError
from .memory import Layout, bytes_of, has_arithmetic, is_plain, stand_in_for, tensors_in


@dataclass
class Slot:
    """Memory that is copied as a whole, and the tensors that are in it."""

    name: str
    span: Tensor  # The given values, as bytes.
    tensors: list[Tensor]
    layouts: list[Layout]
    is_argument: bool
    is_poisoned: bool = False  # It is only written, and its given values have been wiped.

    @classmethod
    def of(cls, name: str, tensors: Sequence[Tensor], is_argument: bool) -> "Slot":
        """The tensors share a storage."""
        extents = [
            (layout.offset * layout.dtype.itemsize, layout.reach * layout.dtype.itemsize)
            for layout in map(Layout.of, tensors)
        ]
        widest = max(tensor.dtype.itemsize for tensor in tensors)
        start = min(offset for offset, _ in extents) // widest * widest
        span = bytes_of(tensors[0])[start : max(map(sum, extents))]
        return cls(name, span, [*tensors], [Layout.of(t, start) for t in tensors], is_argument)

    @property
    def layout(self) -> Layout:
        """That of its one tensor, or else of all its elements in a row."""
        first = self.layouts[0]
        return first if len(set(self.layouts)) == 1 else self.flat

    @property
    def flat(self) -> Layout:
        dtypes = {layout.dtype for layout in self.layouts}
        dtype = dtypes.pop() if len(dtypes) == 1 else torch.uint8
        return Layout(dtype, (self.span.numel() // dtype.itemsize,), (1,), 0)

    @property
    def is_inexact(self) -> bool:
        return has_arithmetic(self.flat.dtype)

    @property
    def is_weight(self) -> bool:
        return any(isinstance(tensor, torch.nn.Parameter) for tensor in self.tensors)


@dataclass
class Call:
    """The arguments of a call on one copy of each slot."""

    spans: Sequence[Tensor]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    # A captured tensor is reached by name, so it has to be pointed at its copy.
    captured: list[tuple[Tensor, Tensor]]
    leaves: dict[int, Tensor]  # By slot, the tensors that a backward pass gives a gradient.


Path = tuple[Any, ...]


def _items_in(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """At any depth of tuples, lists, mappings and dataclasses."""
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _items_in(item, (*path, key))
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        yield from _items_in(
            {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}, path
        )
    else:
        yield path, value


@dataclass
class Outcome:
    """What one call gave."""

    call: Call
    returned: Any
    gradients: dict[int, Tensor]

    @classmethod
    def of(cls, call: Call, returned: Any) -> "Outcome":
        """Right after the call, since the next one points a captured tensor at other memory, and
        replaces the gradients of a module."""
        gradients = {key: leaf.grad for key, leaf in call.leaves.items() if leaf.grad is not None}
        outcome = cls(call, returned, gradients)
        if call.captured:
            copies = {id(tensor): copy for tensor, copy in call.captured}
            outcome.tensors = {at: copies.get(id(t), t) for at, t in outcome.tensors.items()}
        return outcome

    @functools.cached_property
    def tensors(self) -> dict[Path, Tensor]:
        return {at: item for at, item in _items_in(self.returned) if isinstance(item, Tensor)}

    @property
    def results(self) -> list[Tensor]:
        """The returned tensors, or else the numbers and NumPy arrays."""
        return [*self.tensors.values()] or [
            torch.as_tensor(item, dtype=torch.float64 if isinstance(item, float) else None)
            for _, item in _items_in(self.returned)
            if isinstance(item, int | float) or hasattr(item, "__array__")
        ]


@dataclass
class Function:
    """One of a user's two functions, and how it is to be called."""

    call: Any
    keywords: frozenset[str]
    needs_grad: bool = False
    slots: set[int] = field(default_factory=set)  # Those of the captured tensors that it reaches.
    resets: list[Callable[[], object]] = field(default_factory=list)  # See bindings.py.

    def __call__(self, call: Call) -> Any:
        for reset in self.resets:
            reset()
        for tensor, copy in call.captured:
            tensor.data = copy
        for leaf in call.leaves.values():
            leaf.grad = None
        return self.call(*call.args, **call.kwargs)


def _own_copy(tensor: Tensor) -> Tensor:
    if not is_plain(tensor):
        return tensor
    return torch.empty_like(tensor, pin_memory=tensor.is_pinned()).copy_(tensor.detach())


class Inputs:
    """Arguments on `device` get slots. Other tensors, such as lengths on the CPU, are passed on."""

    def __init__(self, args: Sequence[Any], kwargs: Mapping[str, Any], device: torch.device):
        self.args, self.kwargs, self.device = tuple(args), dict(kwargs), device
        self.slots: list[Slot] = []
        self._places: dict[int, int] = {}
        self._others: dict[int, Tensor] = {}
        self._homes: dict[int, tuple[Tensor, Tensor, Tensor | None]] = {}
        names = {id(value): name for name, value in kwargs.items()}
        for key, tensor in {id(t): t for t in tensors_in((self.args, self.kwargs))}.items():
            if tensor.is_cuda and tensor.device != device:
                raise UsageError(f"the tensors are on two GPUs, {device} and {tensor.device}")
            if tensor.device != device or not is_plain(tensor):
                self._others[key] = _own_copy(tensor)
                continue
            self._places[key] = len(self.slots)
            name = names.get(key, f"input{len(self.slots)}")
            self.slots.append(Slot.of(name, [tensor.resolve_conj().resolve_neg()], True))
        self.argument_count = len(self.slots)

    def capture(self, tensors: Sequence[Tensor]) -> int:
        """Gives a slot to tensors that share a storage."""
        self.slots.append(
            Slot.of(f"captured{len(self.slots) - self.argument_count}", tensors, False)
        )
        for tensor in tensors:
            self._homes[id(tensor)] = (tensor, tensor.data, tensor.grad if tensor.is_leaf else None)
        return len(self.slots) - 1

    def slots_of(self, function: Function) -> list[int]:
        return [*range(self.argument_count), *sorted(function.slots)]

    def given(self) -> list[Tensor]:
        return [slot.span for slot in self.slots]

    def bind(self, function: Function, spans: Sequence[Tensor]) -> Call:
        arguments, captured, leaves = [], [], {}
        for place in self.slots_of(function):
            slot = self.slots[place]
            for tensor, layout in zip(slot.tensors, slot.layouts, strict=True):
                view = layout.within(spans[place])
                if slot.is_argument:
                    arguments.append(view.requires_grad_(tensor.requires_grad))
                else:
                    captured.append((tensor, stand_in_for(tensor, view)))
                if (
                    function.needs_grad
                    and tensor.requires_grad
                    and (slot.is_argument or tensor.is_leaf)
                ):
                    leaves[place] = view if slot.is_argument else tensor

        def copy_of(tensor: Tensor) -> Tensor:
            key = id(tensor)
            return arguments[self._places[key]] if key in self._places else self._others[key]

        kwargs = {name: value for name, value in self.kwargs.items() if name in function.keywords}
        args, kwargs = tree_map_only(Tensor, copy_of, (self.args, kwargs))
        return Call(spans, args, kwargs, captured, leaves)

    @contextlib.contextmanager
    def calling(self, function: Function) -> Iterator[None]:
        """After its calls, the user's tensors point at their own memory and gradients again."""
        try:
            with torch.set_grad_enabled(function.needs_grad):
                yield
        finally:
            for reset in function.resets:
                reset()
            for place in function.slots:
                for tensor, home, gradient in (
                    self._homes[id(t)] for t in self.slots[place].tensors
                ):
                    tensor.data = home
                    if function.needs_grad and tensor.is_leaf:
                        tensor.grad = gradient
