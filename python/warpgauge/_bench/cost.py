"""The bytes that one call touches, and the operations that it does."""

import random
from dataclasses import dataclass, field

import torch
from torch import Tensor

from .captured import wait
from .effects import Effects
from .flops import UNITS
from .footprint import Footprint
from .inputs import Function, Outcome, Slot
from .memory import Storage
from .plan import Plan
from .randomness import seed
from .verdict import comparable

_PROBES = 12
_PROBE_BYTES = 64
_LARGE_VALUES = (0x70, 0xF0)  # Bytes that make a large number of either sign, in any type.


@dataclass
class Cost:
    read_bytes: int = 0
    written_bytes: int = 0
    knows_bytes: bool = True
    flops: float = 0
    unit: str = ""
    notes: list[str] = field(default_factory=list)


def _by_slot(effects: Effects, footprints: dict[Storage, Footprint]) -> dict[int, int]:
    places = effects.places
    return {places[key]: each.size_bytes() for key, each in footprints.items() if key in places}


def _is_read_throughout(plan: Plan, fn: Function, place: int) -> bool:
    """Whether a large value changes the results, wherever in the slot it is put."""
    inputs = plan.inputs

    def results_with(start: int, value: int | None) -> list[Tensor]:
        spans = inputs.given()
        for each in {place, *plan.overwritten, *range(inputs.argument_count)}:
            spans[each] = spans[each].clone()
        if value is not None:
            spans[place][start : start + _PROBE_BYTES] = value
        seed(inputs.device)
        with inputs.calling(fn):
            call = inputs.bind(fn, spans)
            outcome = Outcome.of(call, fn(call))
        wait(inputs.device)
        return [comparable(each.of(outcome), inputs.device).clone() for each in plan.sources]

    def matters(start: int, value: int) -> bool:
        pairs = zip(usual, results_with(start, value), strict=True)
        return not all(
            torch.equal(a.double().nan_to_num(), b.double().nan_to_num()) for a, b in pairs
        )

    usual = results_with(0, None)
    stretches = range(0, len(inputs.slots[place].span), _PROBE_BYTES)
    starts = random.Random(0).choices(stretches, k=_PROBES)
    return all(any(matters(start, value) for value in _LARGE_VALUES) for start in starts)


def _is_touched_throughout(plan: Plan, fn: Function, own: Effects, place: int) -> bool:
    slot = plan.inputs.slots[place]
    if place in own.changed:
        changes = slot.span != own.outcome.call.spans[place]
        return 4 * int(changes.count_nonzero()) >= slot.layout.size_bytes
    # Wider integers may be indices, and must stay valid.
    holds_data = slot.is_inexact or slot.flat.dtype.itemsize == 1
    has_gaps = slot.layout.size_bytes < len(slot.span)
    return has_gaps or not holds_data or _is_read_throughout(plan, fn, place)


def _count_unseen_bytes(plan: Plan, fn: Function, own: Effects, right: Effects | None) -> Cost:
    """A kernel of the user's touches what its reference does, or else the whole of its tensors."""
    slots = plan.inputs.slots
    reads: dict[int, int] = {}
    writes: dict[int, int] = {}
    if right is not None and not right.trace.is_opaque:
        reads, writes = _by_slot(right, right.trace.reads), _by_slot(right, right.trace.writes)
    seen = {*own.trace.lent, *own.trace.reads, *own.trace.writes}
    used = [place for key, place in own.places.items() if key in seen or not own.trace.lent]
    cost = Cost()
    whole = {}
    for place in used:
        size = slots[place].layout.size_bytes
        is_only_written = slots[place].is_poisoned or (place in writes and place not in reads)
        read = 0 if is_only_written else reads.get(place, size)
        written = writes.get(place, size) if place in plan.overwritten else 0
        cost.read_bytes += read
        cost.written_bytes += written
        if max(read, written) == size and not slots[place].is_poisoned:
            whole[place] = size
    if any(slots[place].flat.dtype in (torch.int32, torch.int64) for place in used):
        large = [place for place, size in whole.items() if 8 * size > cost.read_bytes]
        cost.knows_bytes = all(_is_touched_throughout(plan, fn, own, place) for place in large)
    return cost


def _may_be_a_mask(slot: Slot) -> bool:
    """One that is added, or one that multiplies."""
    if not slot.is_inexact or slot.flat.dtype.is_complex:
        return False
    values = slot.layout.within(slot.span)
    return bool(values.min() <= -1e4) or 4 * int(values.count_nonzero()) < 3 * values.numel()


def cost_of(
    plan: Plan, fn: Function, counts_bytes: bool, own: Effects, right: Effects | None = None
) -> Cost:
    """Temporaries are left out: the score is against the least that the call has to move."""
    trace = own.trace
    if trace.is_opaque and counts_bytes:
        cost = _count_unseen_bytes(plan, fn, own, right)
    else:
        cost = Cost(
            sum(each.size_bytes() for each in trace.reads.values()),
            sum(each.size_bytes() for each in trace.writes.values()),
        )
    cost.written_bytes += sum(plan.new_sizes)
    cost.flops = sum(trace.flops.values())
    cost.unit = next((unit for unit in UNITS if trace.flops.get(unit)), "")
    # A reference computes what it then masks, which a kernel may skip.
    if trace.is_opaque and right is not None and not right.trace.has_masks:
        flops = sum(right.trace.flops.values())
        read = (plan.inputs.slots[place] for place in _by_slot(right, right.trace.reads))
        if flops > cost.flops and not any(map(_may_be_a_mask, read)):
            cost.flops, cost.unit = flops, ""
            cost.notes.append("its operations are counted in the reference")
    return cost
