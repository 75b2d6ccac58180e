"""Runs a user's function on the library's buffers, and holds its results against the reference."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._peers.host import Runner
from .._tensors import view
from .inputs import Call, Function, Outcome
from .memory import Layout, bytes_of, is_plain, storage_of
from .oracle import ReferenceOracle
from .plan import Plan, shape_fault
from .randomness import StatisticalOracle, is_the_same_draw, seed
from .verdict import Answer, comparable, doubt, judge, reject

_POISON = 0xFF  # NaN in every floating-point type.


class Referee(Runner):
    def __init__(self, plan: Plan, fn: Function, gives_corner: bool) -> None:
        super().__init__(lambda call: Outcome.of(call, fn(call)))
        self._plan, self._fn, self._gives_corner = plan, fn, gives_corner
        self._device = plan.inputs.device
        self._corner: list[Tensor] = []

    def arguments_on(self, inputs: Sequence[Tensor]) -> tuple[Call]:
        return (self._plan.inputs.bind(self._fn, [each.view(torch.uint8) for each in inputs]),)

    def outputs_in(self, inputs: Sequence[Tensor], returned: Any) -> list[Tensor]:
        """The library needs only the first, to record some of its values."""
        if self._gives_corner:
            self._corner = [comparable(self._plan.sources[0].of(returned), self._device)]
        return self._corner

    def prepare(self, place: int) -> None:
        """Wipes earlier answers, also from the free memory that the call is about to be given."""
        seed(self._device)
        if (outcome := self.returned[place]) is not None:
            for tensor in filter(is_plain, (source.of(outcome) for source in self._plan.new)):
                bytes_of(tensor).fill_(_POISON)
        blocks = [
            torch.full((size,), _POISON, dtype=torch.uint8, device=self._device)
            for size in self._plan.new_sizes
        ]
        blocks.clear()

    def _stray_write(
        self, results: Sequence[Tensor], call: Call, before: list[Tensor]
    ) -> str | None:
        """A change to an argument, beside the parts of it that are results."""
        slots = self._plan.inputs.slots
        for place in (each for each in self._plan.overwritten if slots[each].is_argument):
            span = call.spans[place]
            start = int(span.storage_offset())
            parts = [
                Layout.of(each, start)
                for each in results
                if is_plain(each) and storage_of(each) == storage_of(span)
            ]
            if any(part.size_bytes == len(span) for part in parts):
                continue
            changes = (span != before[place]).view(torch.uint8)
            for part in parts:
                part.as_bytes().within(changes).zero_()
            if changes.any():
                index = int(changes.argmax()) // slots[place].flat.dtype.itemsize
                return f"an input was changed: {slots[place].name}[{index}], which is no result"
        return None

    def judge(self, place: int, inputs: Any, verdict: int) -> None:
        plan, reference = self._plan, self._plan.reference
        assert reference is not None
        outcome: Outcome = self.returned[place]
        count, on_gpu = len(outcome.call.spans), self._device.type == "cuda"
        before = [view(each, on_gpu).view(torch.uint8) for each in inputs[:count]]
        results = [source.of(outcome) for source in plan.sources]
        fault = self._stray_write(results, outcome.call, before)
        answers = [
            Answer.of(name, result, self._device)
            for name, result in zip(plan.names, results, strict=True)
        ]
        for answer in answers[plan.result_count :]:
            answer.is_side_effect = True
        oracle = ReferenceOracle(plan, reference, before + plan.inputs.given()[count:])
        for answer, expected in zip(answers, oracle.written, strict=True):
            fault = fault or shape_fault(answer.name, answer.values, expected)
        if fault:
            return reject(verdict, fault)
        found = [answer.values for answer in answers]
        if reference.is_random and not is_the_same_draw(found, oracle.written, oracle.draw(1)):
            statistical = StatisticalOracle(oracle.draw, plan.roundoff)
            judge(verdict, statistical.answers(answers), statistical, self._device)
            if any(answer.stored_as in (torch.int32, torch.int64) for answer in answers):
                doubt(
                    verdict, "it draws other indices than its reference, and one draw says little"
                )
            return None
        return judge(verdict, answers + oracle.follow_choices(answers), oracle, self._device)
