"""Checks and times a user's own function, as `warpgauge run` does the built-in ones."""

import ctypes
import json
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from ._callbacks import provider_for
from ._effects import Arguments, Output, find_outputs, tensors_in, traffic_bytes
from ._library import CBench, COutput, CTensor, UnsupportedError, check, library
from ._measurement import Measurement
from ._peers import Function
from ._peers.host import Host, Runner
from ._tensors import DTYPES, borrow, device_of

# PyTorch keeps memory for each graph pool, so all calls on a GPU share one.
_hosts: dict[torch.device, "_BenchHost"] = {}


class _UsersRunner(Runner):
    def __init__(self, fn: Function, arguments: Arguments, outputs: Sequence[Output]) -> None:
        super().__init__(fn)
        self._given, self._outputs = arguments, outputs

    def arguments_on(self, inputs: Sequence[Tensor]) -> tuple[Any, ...]:
        return self._given.on(inputs)

    def outputs_in(self, inputs: Sequence[Tensor], returned: Any) -> list[Tensor]:
        tensors = tensors_in(returned)
        return [
            inputs[output.overwrites]
            if output.overwrites is not None
            else tensors[output.returned_at or 0].permute(output.order)
            for output in self._outputs
        ]


class _BenchHost(Host):
    next_runner: Runner | None = None

    def create(self, number: int, *_: Any) -> None:
        assert self.next_runner is not None
        self.runners[number], self.next_runner = self.next_runner, None


def _c_output(output: Output) -> COutput:
    if output.expected is not None:
        expected = borrow(output.expected)
    else:
        expected = borrow(torch.empty(output.shape, dtype=output.dtype, device="meta"))
    overwrites = -1 if output.overwrites is None else output.overwrites
    return COutput(expected, list(DTYPES.values()).index(output.dtype), overwrites)


def _about(tensors: Sequence[Tensor]) -> bytes:
    """The library sees only spans, so it is told the shape for the row."""
    about: dict[str, Any] = {"impl": "python"}
    if tensors:
        about["shape"] = list(tensors[0].shape) or [1]
    return json.dumps(about).encode()


def bench(
    fn: Function,
    *tensors: Any,
    reference: Function | None = None,
    bytes: int | None = None,
    flops: float = 0,
    unit: str | None = None,
    name: str | None = None,
    timing: Literal["steady", "cold", "hot", "host"] = "steady",
    **settings: float | bool | None,
) -> Measurement:
    """Checks `fn(*tensors)` against `reference(*tensors)`, times it on rotating copies of the
    tensors, and scores it against this card's measured ceilings. The tensors are left as they are,
    and other arguments among them are passed on. docs/own-kernels.md has the rules.

    `bytes` is what one call reads and writes: by default, all of its tensors. `flops` are held
    against `unit`, such as "fp32" or "tensor_bf16". `settings` are the keys of `--set`, such as
    `rtol` and `atol`. A wrong result is a status, and an exception in `fn` is raised.
    """
    arguments = Arguments(tensors)
    if not torch.cuda.is_available():
        raise UnsupportedError(f"PyTorch {torch.__version__} finds no GPU that it can use")
    device = device_of(arguments.tensors)
    with torch.cuda.device(device), torch.no_grad():
        outputs = find_outputs(fn, reference, arguments)
        spec = CBench(
            name=(name or getattr(fn, "__name__", type(fn).__name__)).strip("<>").encode(),
            inputs=(CTensor * len(arguments.spans))(*map(borrow, arguments.spans)),
            outputs=(COutput * len(outputs))(*map(_c_output, outputs)),
            input_count=len(arguments.spans),
            output_count=len(outputs),
            size_bytes=int(bytes or traffic_bytes(arguments, outputs)),
            flops=flops,
            unit=(unit or "").encode(),
            timing=timing.encode(),
            settings=",".join(f"{k}={v}" for k, v in settings.items() if v is not None).encode(),
        )
        host = _hosts.setdefault(device, _BenchHost())
        host.next_runner = _UsersRunner(fn, arguments, outputs)
        errors: list[BaseException] = []
        provider = provider_for(host, _about(arguments.tensors), errors.append)
        handle = ctypes.c_void_p()
        # The host turns to the library's stream, and this turns back.
        with torch.cuda.stream(torch.cuda.current_stream()):
            status = library().wg_worker_bench(spec, ctypes.byref(provider), ctypes.byref(handle))
        host.next_runner = None
    measurement = Measurement(handle) if handle else None
    if errors and (measurement is None or measurement.status == "crashed"):
        raise errors[-1]
    check(status)
    assert measurement is not None
    return measurement
