"""warpgauge's kernels and references from Python. Importing it needs neither a GPU nor PyTorch."""

import importlib
from types import ModuleType

from ._library import Case, Error, UnsupportedError, UsageError, WrongResultError, catalogue

__all__ = ["Case", "Error", "UnsupportedError", "UsageError", "WrongResultError", "catalogue"]


def __getattr__(name: str) -> ModuleType:
    """`warpgauge.ops` imports PyTorch, so it is loaded on first use."""
    if name != "ops":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.ops")
