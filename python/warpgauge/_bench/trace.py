"""Watches one call: the tensors that it reaches, what it touches of them, and what it computes."""

import contextlib
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from .flops import count_flops
from .footprint import Footprint, marker_of
from .memory import Layout, Storage, is_plain, storage_of
from .modes import Mode, Operation, tensors_of, uncompiled

_EMPTY = {
    "empty",
    "empty_like",
    "empty_strided",
    "empty_permuted",
    "new_empty",
    "new_empty_strided",
}
_OVERWRITES = {
    *("copy", "fill", "zero", "normal", "uniform", "bernoulli"),
    *("index_put", "_index_put_impl", "index_copy", "index_fill", "scatter"),
}
_MASKS = {"masked_fill", "where", "tril", "triu", "diag_embed", "topk"}
_POINTERS = {"data_ptr", "__dlpack__"}
_EXPORTS = {"numpy", "tolist", "__array__"}


class _PointerWatch(TorchFunctionMode):
    """Triton and ctypes ask a tensor for its address, and then run no operator."""

    def __init__(self, trace: "Trace") -> None:
        super().__init__()
        self._trace = trace

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name in _POINTERS or (name in _EXPORTS and args[0].is_floating_point()):
            self._trace.lend(args[0])
        return func(*args, **(kwargs or {}))


class Trace(Mode):
    """Older tensors are those whose memory was there before the call."""

    def __init__(self, device: torch.device, on_older: Callable[[Tensor], None] | None = None):
        super().__init__()
        self.device = device
        self.older: dict[Storage, dict[int, weakref.ref[Tensor]]] = {}
        self.reads: dict[Storage, Footprint] = {}
        self.writes: dict[Storage, Footprint] = {}
        self.lent: set[Storage] = set()
        self.flops: dict[str, float] = defaultdict(float)
        self.is_opaque = False  # It ran a kernel that is none of PyTorch's operators.
        self.has_masks = False
        self.has_generator = False
        self._on_older = on_older
        self._made: set[Storage] = set()
        self._unwritten: set[Storage] = set()
        self._derived: set[Storage] = set()  # Computed from older tensors.
        self._views: dict[
            int, Tensor
        ] = {}  # Of older tensors. They are kept, so that no id recurs.

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        try:
            with uncompiled(), _PointerWatch(self), self:
                yield
        finally:
            self.is_opaque |= bool(self._unwritten)

    def note_results(self, results: list[Tensor]) -> None:
        """An extension may fill in what `torch::zeros` gave it."""
        for tensor in filter(self._is_ours, results):
            storage = self._meet(tensor)
            self.is_opaque |= storage in self._made and storage not in self._derived
        self._views.clear()

    def lend(self, tensor: Tensor) -> None:
        self.is_opaque = True
        if self._is_ours(tensor):
            with torch.utils._python_dispatch._disable_current_modes():
                self.lent.add(self._meet(tensor))

    def _is_ours(self, tensor: Tensor) -> bool:
        return tensor.device == self.device and is_plain(tensor) and tensor.numel() > 0

    def _meet(self, tensor: Tensor) -> Storage:
        storage = storage_of(tensor)
        if storage not in self._made and id(tensor) not in self._views:
            if storage not in self.older and self._on_older is not None:
                self._on_older(tensor)
            self.older.setdefault(storage, {})[id(tensor)] = weakref.ref(tensor)
        return storage

    def _touch(self, operation: Operation, argument: str, tensor: Tensor) -> bool:
        """Whether what the operation reads of it comes from older tensors."""
        storage = self._meet(tensor)
        if not operation.reads_values:
            return False
        is_written = argument in operation.written
        is_read = not is_written or (
            argument == "self"
            and (operation.kind not in _OVERWRITES or bool(operation.get("accumulate")))
        )
        self.is_opaque |= is_read and not is_written and storage in self._unwritten
        self._unwritten.discard(storage)
        if storage in self._made:
            return is_read and storage in self._derived
        marker = marker_of(operation, argument)
        for footprints, applies in ((self.reads, is_read), (self.writes, is_written)):
            if applies:
                footprints.setdefault(storage, Footprint(self.device)).add(
                    Layout.of(tensor), marker
                )
        return is_read

    def handle(self, operation: Operation) -> Any:
        operands = [(name, tensor) for name, tensor in operation.tensors() if self._is_ours(tensor)]
        is_derived = sum(self._touch(operation, *operand) for operand in operands) > 0
        if operation.func.namespace not in ("aten", "prims", "profiler"):
            for _, tensor in operands:
                self.lend(tensor)
        self.has_masks |= operation.kind in _MASKS or operation.get("attn_bias") is not None
        self.has_masks |= any(tensor.dtype in (torch.bool, torch.int64) for _, tensor in operands)
        self.has_generator |= operation.get("generator") is not None
        result = operation.run()
        given = {storage_of(tensor) for _, tensor in operands}
        for tensor in filter(self._is_ours, tensors_of(result)):
            storage = storage_of(tensor)
            if storage in given and storage not in self._made:
                if id(tensor) not in self.older.get(storage, ()):
                    self._views[id(tensor)] = tensor
                continue
            self._made.add(storage)
            if is_derived:
                self._derived.add(storage)
            if operation.name in _EMPTY:
                self._unwritten.add(storage)
        if operands and (counted := count_flops(operation, result)):
            self.flops[counted[0]] += counted[1]
        return result
