"""warpgauge's kernels and references from Python. Importing it needs neither a GPU nor PyTorch."""

from ._library import Case, Error, UnsupportedError, UsageError, WrongResultError, catalogue

__all__ = ["Case", "Error", "UnsupportedError", "UsageError", "WrongResultError", "catalogue"]
