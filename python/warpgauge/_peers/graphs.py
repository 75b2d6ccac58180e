"""CUDA graphs of PyTorch's calls on the current stream."""

import contextlib
import gc
import warnings
from collections.abc import Callable
from typing import Any

import torch

from .._library import UnsupportedError, library


def stream_at(address: int | None) -> Any:
    if not address:
        return torch.cuda.default_stream()
    return torch.cuda.ExternalStream(address)  # type: ignore[no-untyped-call]


def _end(graph: torch.cuda.CUDAGraph) -> None:
    """PyTorch's allocator and generators leave their capturing state only when a capture ends well,
    so one that fails is followed by an empty one."""
    try:
        graph.capture_end()
    except RuntimeError as error:
        library().wg_worker_begin_capture(torch.cuda.current_stream().cuda_stream)
        with contextlib.suppress(RuntimeError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            graph.capture_end()
        raise UnsupportedError(str(error)) from error


def capture(enqueue: Callable[[], object], pool: Any = None) -> torch.cuda.CUDAGraph:
    """The `torch.cuda.graph` wrapper would cost ten times as much: it empties the caches first."""
    if not torch.cuda.current_stream().cuda_stream:
        raise UnsupportedError("no graph can hold work on the default stream")
    graph = torch.cuda.CUDAGraph()
    was_collecting = gc.isenabled()
    gc.disable()  # Collecting an old graph would spoil the capture.
    try:
        graph.capture_begin(pool=pool, capture_error_mode="thread_local")
        try:
            enqueue()
        except BaseException as error:
            with contextlib.suppress(UnsupportedError):
                _end(graph)
            if isinstance(error, torch.OutOfMemoryError) or not isinstance(error, Exception):
                raise
            raise UnsupportedError(str(error)) from error
        _end(graph)
    finally:
        if was_collecting:
            gc.enable()
    return graph


def time_ms(action: Callable[[], object]) -> float:
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]
    start.record()
    action()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop))


def time_in_graph_ms(enqueue: Callable[[], object]) -> float:
    graph = capture(enqueue)
    return min(time_ms(graph.replay) for _ in range(4))
