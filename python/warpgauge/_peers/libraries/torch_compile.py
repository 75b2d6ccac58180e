"""The functions of the package `eager`, under torch.compile."""

import contextlib
import importlib
from typing import Any

import torch

from ..._library import UnsupportedError
from .. import Function, find

DESCRIPTOR = """{
  "title": "Triton", "imports": "triton", "package": "triton", "compiles": true,
  "aliases": ["compile", "torch.compile", "torch-compile"], "benchmarks": ["op/*"],
  "family": "PyTorch", "rare_spread": 1.2
}"""


def warm_up() -> None:
    """The first compilation takes seconds longer than the rest. If it fails, so will the peers, and
    their rows give the cause."""
    with contextlib.suppress(Exception):
        torch.compile(torch.cos, fullgraph=True)(torch.ones(3, device="cuda"))


def function_for(benchmark: str) -> Function:
    if benchmark == "op/quantize_fp8" and torch.cuda.get_device_capability() < (8, 9):
        raise UnsupportedError("Triton has e4m3 only from sm_89")
    # A process that has seen many shapes would turn to dynamic ones, and then to eager.
    torch.compiler.reset()
    # Rehearsals share the card, so the configuration that wins in one must not be kept.
    inductor: Any = importlib.import_module("torch._inductor.config")
    inductor.autotune_local_cache = False
    return torch.compile(find("eager", benchmark), dynamic=False, fullgraph=True)
