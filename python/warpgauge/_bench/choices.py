"""Lets a reference make the kernel's choices where scores tie, as in top-k, a sort or an argmax.

The indices then agree, and it is the scores that they pick that are judged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .modes import Mode, Operation

_WITH_VALUES = {"topk", "sort", "max", "min", "kthvalue", "median"}
_WITHOUT_VALUES = {"argmax", "argmin"}


@dataclass
class Choice:
    indices: Tensor  # With as many dimensions as the scores.
    dim: int
    candidates: int

    def in_place_of(self, expected: Tensor, found: Tensor) -> Tensor | None:
        """`found` as indices of this choice, if they are valid and `expected` is its start."""
        rows = self.indices.numel() // max(1, self.indices.shape[self.dim])
        count = expected.numel() // max(1, rows)
        start = self.indices.narrow(self.dim, 0, min(count, self.indices.shape[self.dim]))
        if not torch.equal(start.flatten(), expected.flatten().to(start)):
            return None
        found = found.to(start).view(start.shape)
        is_in_range = bool(((found >= 0) & (found < self.candidates)).all())
        has_repeats = bool((found.sort(self.dim).values.diff(dim=self.dim) == 0).any())
        return found if is_in_range and not has_repeats else None


class Choices(Mode):
    """`forced` has indices for some choices, by their places in `made`."""

    def __init__(self, forced: Mapping[int, Tensor]) -> None:
        super().__init__()
        self._forced = forced
        self.made: list[Choice] = []
        self.picked: list[Tensor] = []  # The scores at the forced indices,
        self.best: list[Tensor] = []  # and at the reference's own.

    def handle(self, operation: Operation) -> Any:
        result = operation.run()
        has_values = operation.name in _WITH_VALUES and isinstance(result, tuple | list)
        if not (has_values or operation.name in _WITHOUT_VALUES) or operation.get("stable"):
            return result
        scores, dim = operation.get("self"), operation.get("dim")
        if dim is None or not scores.ndim:
            scores, dim = scores.reshape(-1), 0
        given = result[1] if has_values else result
        shape = [*scores.shape]
        shape[dim] = -1 if given.numel() else 0
        indices = given.reshape(shape)
        forced = self._forced.get(len(self.made))
        self.made.append(Choice(indices.clone(), dim, scores.shape[dim]))
        if forced is None:
            return result
        start = indices.narrow(dim, 0, forced.shape[dim])
        for kept, places in ((self.best, start), (self.picked, forced)):
            values = scores.gather(dim, places)
            kept.append(values.sort(dim)[0] if operation.get("sorted") is False else values)
        start.copy_(forced)
        values, indices = (
            each.view(given.shape) for each in (scores.gather(dim, indices), indices)
        )
        return (values, indices) if has_values else indices


def follow(
    made: Sequence[Choice], expected: Mapping[str, Tensor], found: Mapping[str, Tensor]
) -> dict[int, tuple[str, Tensor]]:
    """For each choice that one of the named outputs comes from, that output and its indices."""
    followed: dict[int, tuple[str, Tensor]] = {}
    for name, indices in found.items():
        for place, choice in reversed([*enumerate(made)]):
            if (forced := choice.in_place_of(expected[name], indices)) is not None:
                followed.setdefault(place, (name, forced))
                break
    return dict(sorted(followed.items()))
