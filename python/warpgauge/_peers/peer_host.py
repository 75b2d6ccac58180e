"""The worker's implementations: PyTorch, torch.compile, Triton and users' plugins."""

import contextlib
import importlib
import importlib.util
import json
import os
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import ops
from .._library import UnsupportedError
from . import Function, arguments_for, find, outputs_of
from .host import Host, Runner
from .options import options
from .plugins import find_in_plugin


class CaseRunner(Runner):
    """The parameters of `signature` say what the function is given."""

    def __init__(self, function: Function, signature: Function, case: dict[str, Any]) -> None:
        super().__init__(function)
        self._signature, self._case = signature, case

    def arguments_on(self, inputs: Sequence[Tensor]) -> tuple[Any, ...]:
        return arguments_for(self._signature, self._case, inputs)

    def outputs_in(self, inputs: Sequence[Tensor], returned: Any) -> list[Tensor]:
        return outputs_of(self._case, inputs, returned)


def _runner_for(impl: str, plugin: str, case: dict[str, Any]) -> Runner:
    benchmark = case["benchmark"]
    if plugin:
        signature = getattr(ops, benchmark.rpartition("/")[2], None) or find("eager", benchmark)
        return CaseRunner(find_in_plugin(plugin, benchmark), signature, case)
    plain = find("triton" if impl == "triton" else "eager", benchmark)
    if impl != "torch_compile":
        return CaseRunner(plain, plain, case)
    # A process that has seen many shapes would turn to dynamic ones, and then to eager.
    torch.compiler.reset()
    # Rehearsals share the card, so the configuration that wins in one must not be kept.
    inductor: Any = importlib.import_module("torch._inductor.config")
    inductor.autotune_local_cache = False
    return CaseRunner(torch.compile(plain, dynamic=False, fullgraph=True), plain, case)


class PeerHost(Host):
    def __init__(self, device: int) -> None:
        super().__init__()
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

    def load_compiler(self) -> None:
        """The first compilation takes seconds longer than the rest. If it fails, so will the peers,
        and their rows give the cause."""
        with contextlib.suppress(Exception):
            torch.compile(torch.cos, fullgraph=True)(torch.ones(3, device="cuda"))

    def create(
        self,
        number: int,
        impl: bytes,
        plugin: bytes,
        case: bytes,
        rehearsal: int,
        pdl: int,
        uses_pdl: Any,
    ) -> None:
        options.pdl, options.rehearsal = bool(pdl), bool(rehearsal)
        self.runners[number] = _runner_for(impl.decode(), os.fsdecode(plugin), json.loads(case))
        uses_pdl[0] = options.pdl and impl == b"triton"
