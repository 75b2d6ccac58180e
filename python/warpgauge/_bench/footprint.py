"""The elements of a storage that a call reads, or that it writes."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from .memory import Layout
from .modes import Operation

# It sets the chosen elements of a mask that has the shape of the indexed tensor.
Marker = Callable[[Tensor], object]

_BY_LIST = {"index", "index_put", "_index_put_impl", "_unsafe_index"}
_ALONG_DIM = {"index_select", "index_copy", "index_fill", "index_add", "index_reduce"}
_BY_ELEMENT = {"gather", "scatter", "scatter_add", "scatter_reduce"}
_TABLES = {"embedding", "_embedding_bag", "_embedding_bag_forward_only"}
_GATHERS = {"index", "_unsafe_index", "index_select", "gather", "take", *_TABLES}


def marker_of(operation: Operation, argument: str) -> Marker | None:
    """For an argument of which the operation touches only the elements that its indices name."""
    kind = operation.kind
    if argument != ("weight" if kind in _TABLES else "self"):
        return None
    if kind not in _GATHERS and argument not in operation.written:
        return None
    if kind in _BY_LIST:
        indices = [each if each is None else each.clone() for each in operation.get("indices")]
        return lambda mask: torch.ops.aten.index_put_(mask, indices, mask.new_ones(()))
    if kind not in {*_ALONG_DIM, *_BY_ELEMENT, *_TABLES, "take"}:
        return None
    dim = operation.get("dim") or 0
    index = operation.get("indices" if kind in _TABLES else "index").to(torch.int64, copy=True)
    if kind in _BY_ELEMENT:
        return lambda mask: mask.scatter_(dim, index, True)
    if kind == "take":
        return lambda mask: mask.put_(index, mask.new_ones(index.shape))
    return lambda mask: mask.index_fill_(dim, index.flatten(), True)


@dataclass
class Footprint:
    device: torch.device
    touches: list[tuple[Layout, Marker | None]] = field(default_factory=list)

    def add(self, layout: Layout, marker: Marker | None = None) -> None:
        if marker is None or layout.may_overlap:
            layout, marker = layout.without_repeats(), None
        if (layout, marker) not in self.touches:
            self.touches.append((layout, marker))

    def mask(self) -> Tensor:
        """True at each element that is touched, as far as the last of them."""
        end = max(layout.offset + layout.reach for layout, _ in self.touches)
        mask = torch.zeros(end, dtype=torch.bool, device=self.device)
        for layout, marker in self.touches:
            if marker is not None:
                marker(layout.within(mask))
            elif layout.may_overlap:
                mask[layout.offset : layout.offset + layout.reach] = True
            else:
                layout.within(mask).fill_(True)
        return mask

    def size_bytes(self) -> int:
        layouts = [layout for layout, _ in self.touches]
        sizes = {layout.dtype.itemsize for layout in layouts}
        is_simple = len(layouts) == 1 and self.touches[0][1] is None
        if is_simple or len(sizes) != 1:
            return max((layout.size_bytes for layout in layouts), default=0)
        return int(self.mask().count_nonzero()) * sizes.pop()
