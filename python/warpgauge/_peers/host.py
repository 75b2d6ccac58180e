"""Runs peers on the library's buffers and stream, with the methods that the library calls back."""

import contextlib
import gc
import importlib
import importlib.util
import json
import warnings
from typing import Any

import torch

from .._library import UnsupportedError
from .._tensors import borrow, view
from . import Function, arguments_for, find, outputs_of
from .graphs import capture
from .options import options


class _Peer:
    """One implementation of one case."""

    def __init__(self, impl: str, case: dict[str, Any]) -> None:
        self.case = case
        self.plain = find("triton" if impl == "triton" else "eager", case["benchmark"])
        self.function: Function = self.plain
        if impl == "torch_compile":
            # A process that has seen many shapes would turn to dynamic ones, and then to eager.
            torch.compiler.reset()
            # Rehearsals share the card, so the configuration that wins in one must not be kept.
            inductor: Any = importlib.import_module("torch._inductor.config")
            inductor.autotune_local_cache = False
            self.function = torch.compile(self.plain, dynamic=False, fullgraph=True)
        self.inputs: list[list[torch.Tensor]] = []
        self.arguments: list[tuple[Any, ...]] = []
        self.returned: list[Any] = []
        self.graph: torch.cuda.CUDAGraph | None = None

    def bind(self, inputs: list[list[torch.Tensor]]) -> None:
        self.inputs = inputs
        self.arguments = [arguments_for(self.plain, self.case, tensors) for tensors in inputs]
        self.returned = [None] * len(inputs)
        self.graph = None

    def enqueue(self, count: int) -> None:
        """Each set's outputs stay alive until its next call, or all would share one address."""
        function, arguments, returned = self.function, self.arguments, self.returned
        for i in range(count):
            place = i % len(arguments)
            returned[place] = None
            returned[place] = function(*arguments[place])


class PeerHost:
    def __init__(self, device: int) -> None:
        if not torch.cuda.is_available():
            raise UnsupportedError(
                f"PyTorch {torch.__version__} cannot use the GPU; install a CUDA build of it"
            )
        torch.cuda.set_device(device)
        torch.set_grad_enabled(False)
        self.versions = {"torch": str(torch.__version__)}
        self.missing: dict[str, str] = {}
        if importlib.util.find_spec("triton") is None:
            advice = "Triton is not installed; `pip install triton` brings it"
            self.missing = {"triton": advice, "torch_compile": advice}
        else:
            self.versions["triton"] = importlib.import_module("triton").__version__
        self._peers: dict[int, _Peer] = {}
        self._views: dict[bytes, torch.Tensor] = {}
        self._pool_keeper: torch.cuda.CUDAGraph | None = None

    def load_compiler(self) -> None:
        """The first compilation takes seconds longer than the rest. If it fails, so will the peers,
        and their rows give the cause."""
        with contextlib.suppress(Exception):
            torch.compile(torch.cos, fullgraph=True)(torch.ones(3, device="cuda"))

    def create(
        self, number: int, impl: bytes, case: bytes, rehearsal: int, pdl: int, uses_pdl: Any
    ) -> None:
        options.pdl, options.rehearsal = bool(pdl), bool(rehearsal)
        self._peers[number] = _Peer(impl.decode(), json.loads(case))
        uses_pdl[0] = options.pdl and impl == b"triton"

    def bind(self, number: int, sets: Any, count: int) -> None:
        torch.cuda.set_stream(torch.cuda.ExternalStream(sets[0].stream))  # type: ignore[no-untyped-call]
        calls = sets[:count]
        inputs = [[self._view(t) for t in call.inputs[: call.input_count]] for call in calls]
        self._peers[number].bind(inputs)

    def enqueue(self, number: int, count: int) -> None:
        self._peers[number].enqueue(count)

    def record(self, number: int, count: int) -> None:
        peer = self._peers[number]
        peer.returned = [None] * len(peer.returned)
        peer.graph = capture(lambda: peer.enqueue(count), self._pool())

    def replay(self, number: int) -> None:
        graph = self._peers[number].graph
        assert graph is not None
        graph.replay()

    def outputs(self, number: int, place: int, outputs: Any) -> None:
        peer = self._peers[number]
        for i, tensor in enumerate(outputs_of(peer.case, peer.inputs[place], peer.returned[place])):
            outputs[i] = borrow(tensor)

    def destroy(self, number: int) -> None:
        del self._peers[number]
        if not self._peers:
            self._views.clear()

    def release_memory(self) -> None:
        self._pool_keeper = None
        gc.collect()
        torch.cuda.empty_cache()

    def _view(self, tensor: Any) -> torch.Tensor:
        key = bytes(tensor)
        if key not in self._views:
            self._views[key] = view(tensor)
        return self._views[key]

    def _pool(self) -> Any:
        """Graphs share one pool of memory, which an empty graph keeps from case to case: allocating
        anew would cost more than measuring does. Each graph is checked right after its own replay,
        so it does no harm that one's temporaries may be another's outputs."""
        if self._pool_keeper is None:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._pool_keeper = capture(lambda: None)
        return self._pool_keeper.pool()
