"""The generators of random numbers, and a check for functions that draw from them."""

import contextlib
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor

from .noise import BF16_ROUNDOFF
from .verdict import Answer, Insight, Noise, Traits

_FIRST_SEED = 0x5EED_1234  # Not one that the inputs were drawn with.
_MOST_BLOCKS = 64
_LEAST_BLOCK = 256
_DRAWS_FOR_A_MEAN = 8
_STATISTICS = ("mean", "mean square", "covariance", "share of zeros", "share of NaN and infinities")


def _generators(device: torch.device) -> list[torch.Generator]:
    on_gpu = [torch.cuda.default_generators[device.index]] if device.type == "cuda" else []
    return [torch.default_generator, *on_gpu]


def seed(device: torch.device, value: int = 0) -> None:
    """Functions that draw their random numbers alike then draw the same ones."""
    for generator in _generators(device):
        generator.manual_seed(_FIRST_SEED + value)
    random.seed(_FIRST_SEED + value)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(_FIRST_SEED + value)


def has_drawn(device: torch.device) -> bool:
    """Since `seed(device)`."""

    def states() -> list[object]:
        numpy = sys.modules.get("numpy")
        of_torch = [generator.get_state().tolist() for generator in _generators(device)]
        return [of_torch, random.random(), numpy and numpy.random.random()]

    after = states()
    seed(device)
    return states() != after


@contextlib.contextmanager
def keeping_generators(device: torch.device, objects: Iterable[object]) -> Iterator[None]:
    """The default ones, and those among `objects`."""
    own = [each for each in objects if isinstance(each, torch.Generator)]
    with contextlib.ExitStack() as undo:
        for generator in (*_generators(device), *own):
            undo.callback(generator.set_state, generator.get_state())
        undo.callback(random.setstate, random.getstate())
        if numpy := sys.modules.get("numpy"):
            undo.callback(numpy.random.set_state, numpy.random.get_state())
        yield


def _flat(tensor: Tensor) -> Tensor:
    return tensor.flatten().double().nan_to_num(0, 0, 0)


def is_the_same_draw(
    found: Sequence[Tensor], one: Sequence[Tensor], other: Sequence[Tensor]
) -> bool:
    """Whether `found` is much nearer to one draw of the reference than another draw is."""
    return all(
        4 * torch.dist(_flat(a), _flat(b)) <= torch.dist(_flat(b), _flat(c))
        for a, b, c in zip(found, one, other, strict=True)
        if not torch.equal(_flat(b), _flat(c))
    )


class StatisticalOracle:
    """A function may draw other numbers than its reference, so statistics of blocks of its results
    stand in for the elements. Other draws of the reference stand in for the noise of rounding."""

    def __init__(self, draw: Callable[[int], list[Tensor]], roundoff: float) -> None:
        self._draw, self._roundoff = draw, roundoff
        self._centres = self._mean_of(lambda n: [*map(_flat, draw(1 + n))])
        self._means = self._mean_of(lambda n: self._statistics(draw(100 + n)))

    @staticmethod
    def _mean_of(sample: Callable[[int], list[Tensor]]) -> list[Tensor]:
        totals = sample(0)
        for n in range(1, _DRAWS_FOR_A_MEAN):
            totals = [total + each for total, each in zip(totals, sample(n), strict=True)]
        return [total / _DRAWS_FOR_A_MEAN for total in totals]

    def _statistics(self, results: Sequence[Tensor], jitter: bool = False) -> list[Tensor]:
        """Jitter stands for rounding, and for events too rare to show in a few draws."""
        statistics = []
        for result, centre in zip(results, self._centres, strict=True):
            values = _flat(result)
            blocks = min(max(1, len(values) // _LEAST_BLOCK), _MOST_BLOCKS)
            length = max(1, -(-len(values) // blocks))
            elements = result.flatten().double()
            is_zero, is_special = (elements == 0).double(), (~elements.isfinite()).double()
            # Each with the size of one term. A stray zero may occur in any draw, and a NaN may not.
            moments = (values, values**2, values * (centre - centre.mean()))
            for terms, one_term in (
                *((each, each.abs().mean()) for each in moments),
                (is_zero, is_zero.new_ones(())),
                (is_special, is_special.any()),
            ):
                rows = torch.nn.functional.pad(terms, (0, blocks * length - len(terms)))
                mean = rows.view(blocks, length).mean(1)
                if jitter:
                    size = one_term / max(length, _LEAST_BLOCK) + self._roundoff * mean.abs()
                    mean += size * torch.randn_like(mean)
                statistics.append(mean)
        return statistics

    def answers(self, own: Sequence[Answer]) -> list[Answer]:
        names = [f"the {name} of {each.name}'s block" for each in own for name in _STATISTICS]
        return [*map(Answer.of, names, self._statistics([each.values for each in own]))]

    def as_written(self) -> None:
        return None

    def exact(self) -> list[Tensor]:
        return self._means

    def traits(self) -> Traits:
        return Traits(Insight.OPERATIONS, BF16_ROUNDOFF, 1)

    def noisy(self, noise: Noise) -> list[Tensor]:
        drawn = self._statistics(self._draw(200 + noise.seed), jitter=True)
        pairs = zip(self._means, drawn, strict=True)
        return [mean.lerp(each, noise.amplification) for mean, each in pairs]
