"""CUDA graphs of PyTorch's calls on the current stream."""

import contextlib
import gc
from collections.abc import Callable
from typing import Any

import torch

from .._library import UnsupportedError


def capture(enqueue: Callable[[], object], pool: Any = None) -> torch.cuda.CUDAGraph:
    """The `torch.cuda.graph` wrapper would cost ten times as much: it empties the caches first."""
    graph = torch.cuda.CUDAGraph()
    was_collecting = gc.isenabled()
    gc.disable()  # Collecting an old graph would spoil the capture.
    try:
        graph.capture_begin(pool=pool, capture_error_mode="thread_local")
        try:
            enqueue()
        except BaseException as error:
            with contextlib.suppress(RuntimeError):
                graph.capture_end()
            if isinstance(error, torch.OutOfMemoryError) or not isinstance(error, Exception):
                raise
            raise UnsupportedError(str(error)) from error
        graph.capture_end()
    finally:
        if was_collecting:
            gc.enable()
    return graph
