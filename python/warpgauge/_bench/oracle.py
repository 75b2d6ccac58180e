"""A user's reference on the inputs of one call: as it is written, exactly, and with noise."""

import contextlib
from collections.abc import Sequence

import torch
from torch import Tensor

from .choices import Choices, follow
from .inputs import Outcome
from .modes import uncompiled
from .noise import NoiseSource, roundoff_of
from .plan import Plan, Reference
from .randomness import seed
from .rounding import Noisy, Widened
from .verdict import Answer, Insight, Noise, Traits, comparable


class ReferenceOracle:
    def __init__(self, plan: Plan, reference: Reference, spans: Sequence[Tensor]) -> None:
        """`spans` has one for each slot."""
        self._plan, self._reference, self._spans = plan, reference, spans
        self._inputs, self._device = plan.inputs, plan.inputs.device
        self._forced: dict[int, Tensor] = {}
        self._picked: list[Tensor] = []
        self._exact: Widened | None = None  # Once the reference has run exactly.
        self.written = self.draw(0)

    def _copies(self) -> list[Tensor]:
        """Of the slots that the reference may write."""
        return [
            span.clone() if slot.is_argument or place in self._reference.changed else span
            for place, (slot, span) in enumerate(zip(self._inputs.slots, self._spans, strict=True))
        ]

    def _run(
        self,
        spans: Sequence[Tensor],
        widened: Widened | None = None,
        choices: Choices | None = None,
        draw: int = 0,
    ) -> list[Tensor]:
        """Its results, then for each forced choice the scores that it should have picked."""
        function = self._reference.function
        if choices is None and self._forced:
            choices = Choices(self._forced)
        seed(self._device, draw)
        with self._inputs.calling(function), contextlib.ExitStack() as modes:
            call = self._inputs.bind(function, spans)
            if widened is not None:
                modes.enter_context(widened.running())
            if choices is not None:
                modes.enter_context(uncompiled())
                modes.enter_context(choices)
            outcome = Outcome.of(call, function(call))
        results = [source.of(outcome) for source in self._reference.sources]
        scores = [*choices.picked, *choices.best] if choices else []
        wide = [widened.shadows.view(each) if widened else each for each in results + scores]
        values = [comparable(each, self._device) for each in wide]
        return values[: len(results)] + self._fair_scores(values[len(results) :])

    def _fair_scores(self, scores: Sequence[Tensor]) -> list[Tensor]:
        """The picked ones as written, plus what they lack to the best ones in this run."""
        finite = [each.double().clamp(-1e9, 1e9) for each in scores]
        picked, best = finite[: len(finite) // 2], finite[len(finite) // 2 :]
        self._picked = self._picked or picked
        return [first + (b - p) for first, b, p in zip(self._picked, best, picked, strict=False)]

    def draw(self, number: int) -> list[Tensor]:
        """As it is written, with a seed."""
        return self._run(self._copies(), draw=number)

    def follow_choices(self, answers: Sequence[Answer]) -> list[Answer]:
        """If the kernel's indices are not the reference's, gives the scores that they pick."""
        expected = dict(zip((answer.name for answer in answers), self.written, strict=True))
        found = {
            answer.name: answer.values
            for answer in answers
            if not (answer.values.is_floating_point() or expected[answer.name].is_floating_point())
            if not torch.equal(answer.values.long(), expected[answer.name].long())
        }
        if not found:
            return []
        choices = Choices({})
        self._run(self._copies(), choices=choices)
        followed = follow(choices.made, expected, found)
        self._forced = {place: indices for place, (_, indices) in followed.items()}
        self.written = self.draw(0)
        names = [f"the scores at {name}" for name, _ in followed.values()]
        return [*map(Answer.of, names, self._picked)]

    def as_written(self) -> list[Tensor]:
        return self.written

    def _fits(self, results: Sequence[Tensor]) -> bool:
        """A shape may depend on the values."""
        return [each.shape for each in results] == [each.shape for each in self.written]

    def exact(self) -> list[Tensor] | None:
        if not self._reference.is_transparent:
            return None
        widened = Widened()
        try:
            results = self._run(self._copies(), widened)
        except RuntimeError:  # Such as a lack of memory. Its inputs can still be given noise.
            return None
        if not self._fits(results):
            return None
        self._exact = widened
        return results

    def traits(self) -> Traits:
        if self._exact is not None:
            return Traits(Insight.OPERATIONS, max(self._exact.coarsest, self._plan.roundoff), 1)
        slots = [self._inputs.slots[i] for i in self._inputs.slots_of(self._reference.function)]
        inexact = [roundoff_of(slot.flat.dtype) for slot in slots if slot.is_inexact]
        # Noise in their scales would not show where the terms of 8-bit data cancel.
        is_quantised = any(
            slot.flat.dtype.itemsize == 1 and slot.flat.dtype != torch.bool for slot in slots
        )
        insight = Insight.NONE if is_quantised or not inexact else Insight.INPUTS
        terms = max((max((1, *slot.layout.shape)) for slot in slots), default=1)
        return Traits(insight, max([self._plan.roundoff, *inexact]), terms)

    def noisy(self, noise: Noise) -> list[Tensor]:
        source = NoiseSource(noise.seed, noise.amplification)
        spans, widened = self._copies(), None
        if self._exact is None:
            for place in self._inputs.slots_of(self._reference.function):
                if (slot := self._inputs.slots[place]).is_inexact:
                    spans[place] = spans[place].clone()
                    values = slot.flat.within(spans[place])
                    source.add_to(values, noise.input_roundoff, keeps_whole=True)
        else:
            widened = Noisy(self._exact, self._plan.roundoff, source, noise.product_roundoff)
        results = self._run(spans, widened)
        return results if self._fits(results) else self.written
