"""Runs a reference without rounding, or with random errors in place of a kernel's roundings.

Each operator runs twice: as it is written, which gives the types and layouts that the reference
sees, and on wide copies of its operands, which gives the values."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from .._library import library
from . import operators
from .memory import has_arithmetic
from .modes import Mode, Operation, tensors_of, uncompiled
from .noise import BF16_ROUNDOFF, FP16_ROUNDOFF, FP32_ROUNDOFF, NoiseSource, step_of
from .shadows import Shadows, can_widen

# An operator writes to these, or finds one of them through another's address.
_UNTOUCHED = {"running_mean", "running_var", "weight_buf"}
_INDEX_TYPES = (torch.int32, torch.int64)


@contextlib.contextmanager
def _unfused() -> Iterator[None]:
    """PyTorch's fused attention would hide the roundings that are inside it."""
    was_enabled = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with uncompiled(), sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_enabled)


class Widened(Mode):
    """Every operator works in `dtype`. A value that comes from 16-bit ones counts as 16-bit, since
    a kernel may round it anywhere."""

    def __init__(self, dtype: torch.dtype = torch.float64, least_roundoff: float = 0) -> None:
        super().__init__()
        self.shadows = Shadows(dtype)
        self.coarsest = self._least_roundoff = least_roundoff
        self.index_ranges: list[tuple[Tensor, Tensor]] = []

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with _unfused(), self:
            yield

    def operand(self, step: "Step", name: str, tensor: Tensor) -> Tensor:
        return self.shadows.view(tensor)

    def finish(self, step: "Step", tensor: Tensor) -> None:
        """Comes after a result has been given its wide values."""

    def convert_to_indices(self, indices: Tensor) -> None:
        self.index_ranges.append(indices.aminmax())

    def _argument(self, step: "Step", name: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._argument(step, name, item) for item in value]
        if isinstance(value, Tensor):
            return self.operand(step, name, value) if can_widen(value) else value
        if isinstance(value, torch.dtype) and has_arithmetic(value):
            return self.shadows.widened(value)
        return False if name == "half_to_float" else value

    def _settle(self, step: "Step", tensor: Tensor) -> None:
        shadow = self.shadows.of(tensor)
        shadow.roundoff = max(shadow.roundoff, step.roundoff)
        self.coarsest = max(self.coarsest, shadow.roundoff)
        self.finish(step, tensor)
        tensor.copy_(shadow.view(tensor))

    def _join(self, step: "Step", real: Any, wide: Any) -> Any:
        if isinstance(wide, list | tuple):
            return type(wide)(map(functools.partial(self._join, step), real, wide))
        if not isinstance(wide, Tensor) or real is None or not can_widen(real):
            return wide
        if real.shape != wide.shape:
            real = wide.to(real.dtype, copy=True)
        self.shadows.adopt(real, wide)
        self._settle(step, real)
        return real

    def handle(self, operation: Operation) -> Any:
        if not operation.reads_values:
            return operation.run()
        operands = [tensor for _, tensor in operation.tensors()]
        written = [tensor for name, tensor in operation.tensors() if name in operation.written]
        shadows = [self.shadows.of(tensor) for tensor in operands if can_widen(tensor)]
        has_fp8 = any(each.is_floating_point() and not can_widen(each) for each in operands)
        for tensor in written:
            if not can_widen(tensor):
                self.shadows.forget(tensor)
        if not shadows and not has_fp8:
            return operation.run()
        least = BF16_ROUNDOFF if has_fp8 else self._least_roundoff
        roundoff = max([least, *(shadow.roundoff for shadow in shadows)])
        self.coarsest = max(self.coarsest, roundoff)
        runs_twice = operation.has_new_results or not all(each.numel() for each in written)
        real = operation.run() if runs_twice else operation.written_results()
        step = Step(operation, real, roundoff, min((each.noise for each in shadows), default=0))
        arguments = {key: self._argument(step, key, v) for key, v in operation.arguments.items()}
        try:
            wide = operation.on(arguments).run()
        except RuntimeError as error:  # It has no wide form, as a product in fp8 has none.
            if isinstance(error, torch.OutOfMemoryError) or not operation.has_new_results:
                raise
            wide, step.is_opaque = real, True
        if operation.kind in operators.CASTS and wide.dtype in _INDEX_TYPES and wide.numel():
            self.convert_to_indices(wide)
        for tensor in filter(can_widen, written):
            self._settle(step, tensor)
        return self._join(step, real, wide) if operation.has_new_results else real


class Step:
    """One operation, and how a kernel may round it."""

    def __init__(self, operation: Operation, result: Any, roundoff: float, noise: float) -> None:
        self.operation, self._result, self.roundoff = operation, result, roundoff
        self.noise = noise  # The least that its operands have.
        self.is_opaque = False

    @functools.cached_property
    def is_exact(self) -> bool:
        return operators.is_exact(self.operation)

    @functools.cached_property
    def is_product(self) -> bool:
        return operators.is_product(self.operation)

    @functools.cached_property
    def sum_roundoff(self) -> float:
        """What the order of its sums adds."""
        if self.is_exact or operators.is_pointwise(self.operation) or not tensors_of(self._result):
            return 0
        terms = operators.terms_of(self.operation, self._result)
        steps = library().wg_worker_steps_of_a_sum(terms, self.is_product)
        return float(steps) * step_of(self.roundoff)


class Noisy(Widened):
    """Results get noise, and so do operands that have none yet: a kernel may scale or sum them in
    another order, and an error in a term shows where terms cancel."""

    def __init__(
        self, exact: Widened, own_roundoff: float, noise: NoiseSource, product_roundoff: float
    ) -> None:
        """`own_roundoff` is that of the kernel's types. Where the reference has 16-bit values too,
        they show which of its steps may be so coarse."""
        is_coarse = exact.coarsest >= FP16_ROUNDOFF
        super().__init__(
            torch.float32 if is_coarse or own_roundoff >= FP16_ROUNDOFF else torch.float64,
            min(own_roundoff, FP32_ROUNDOFF) if is_coarse else own_roundoff,
        )
        self._noise, self._product_roundoff = noise, product_roundoff
        self._exact_ranges = iter(exact.index_ranges)

    def convert_to_indices(self, indices: Tensor) -> None:
        """One that noise had pushed out of range would be a fault on the GPU."""
        if bounds := next(self._exact_ranges, None):
            indices.clamp_(*bounds)

    def _logits(self, step: Step, values: Tensor, has_noise: bool) -> Tensor:
        """A softmax subtracts the largest first, so an offset of them all costs it nothing."""
        largest = values.amax(step.operation.get("dim"), keepdim=True).nan_to_num(0, 0, 0)
        if step.roundoff < FP16_ROUNDOFF:
            values = self._noise.add_to(values.clone(), 2 * step_of(step.roundoff))
        return self._noise.add_to(values - largest, step.roundoff / (4 if has_noise else 2))

    def operand(self, step: Step, name: str, tensor: Tensor) -> Tensor:
        operation, shadow = step.operation, self.shadows.of(tensor)
        values = shadow.view(tensor)
        is_untouched = name in _UNTOUCHED or ("rnn" in operation.name and name == "weight")
        if step.is_exact or is_untouched or name in operation.written or not tensor.numel():
            return values
        has_noise = shadow.noise >= step.roundoff
        if operation.name in operators.SOFTMAXES:
            return self._logits(step, values, has_noise)
        relative = step.sum_roundoff + (0 if has_noise else step.roundoff)
        relative += self._product_roundoff if step.is_product else 0
        if relative < step.roundoff / 4:
            return values
        return self._noise.add_to(values.clone(), relative, keeps_whole=not step.is_product)

    def _absolute_error(self, step: Step, values: Tensor) -> float:
        if step.is_opaque and values.numel():
            return step.roundoff * float(values.abs().nan_to_num(0, 0, 0).square().mean().sqrt())
        if step.operation.name == "_log_softmax":
            return step.roundoff + step.sum_roundoff
        return min(step.roundoff, FP32_ROUNDOFF) if step.operation.kind in operators.NEAR_ONE else 0

    def _add_errors_of_other_formulas(
        self, operation: Operation, values: Tensor, roundoff: float
    ) -> None:
        def errors_like(tensor: Tensor) -> Tensor:
            return self._noise.add_to(torch.zeros_like(tensor), 0, absolute=roundoff)

        if operation.name in operators.GATES:
            x = self.shadows.view(operation.get("self"))
            values.addcmul_(errors_like(values), x.clamp(-4, 0), value=0.5)
        elif operation.name == "_softmax_backward_data":
            # Fused attention takes each row's sum of weight x gradient from its rounded output.
            gradient, weights = (self.shadows.view(each) for _, each in operation.tensors())
            dim = operation.get("dim")
            size = gradient.norm(dim=dim, keepdim=True) * weights.norm(dim=dim, keepdim=True)
            values.addcmul_(weights, size * errors_like(size), value=values.shape[dim] ** -0.5)

    def finish(self, step: Step, tensor: Tensor) -> None:
        operation, shadow = step.operation, self.shadows.of(tensor)
        values, roundoff = shadow.view(tensor), shadow.roundoff
        if step.is_exact and not self._narrows(operation, roundoff):
            shadow.noise = step.noise
            return
        shadow.noise = roundoff
        self._add_errors_of_other_formulas(operation, values, roundoff)
        absolute = self._absolute_error(step, values)
        self._noise.add_to(
            values,
            roundoff + step.sum_roundoff,
            absolute=absolute,
            in_fp16=roundoff == FP16_ROUNDOFF,
            keeps_whole=not (step.is_product or absolute),
        )

    def _narrows(self, operation: Operation, roundoff: float) -> bool:
        if operation.kind not in operators.CASTS:
            return False
        source = operation.get("src" if operation.kind == "copy" else "self")
        return can_widen(source) and self.shadows.of(source).roundoff < roundoff
