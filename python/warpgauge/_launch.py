"""Runs an operator's CUDA kernel on PyTorch's tensors and its current stream."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ._library import Case, make_call
from ._tensors import DTYPES, borrow, device_of

_NAMES = {dtype: name for name, dtype in DTYPES.items()}


@functools.lru_cache(maxsize=4096)
def _case(name: str, params: tuple[tuple[str, Any], ...]) -> Case:
    return Case(f"op/{name}", **dict(params))


def run(
    name: str,
    dtype: torch.dtype,
    shape: Sequence[int],
    inputs: Sequence[Tensor],
    params: Mapping[str, Any] | None = None,
    *,
    indexes: bool = False,
) -> list[Tensor]:
    """Returns the outputs. If the kernel `indexes`, it waits, and raises IndexError for an index
    out of range. A graph cannot wait, so there the kernel traps, as PyTorch's do."""
    type_name = _NAMES.get(dtype) or str(dtype)
    case = _case(name, (("dtype", type_name), ("shape", tuple(shape)), *(params or {}).items()))
    device = device_of(inputs)
    outputs = [
        torch.empty(output["shape"], dtype=DTYPES[output["dtype"]], device=device)
        if output["overwrites"] is None
        else inputs[output["overwrites"]]
        for output in case.description["outputs"]
    ]
    call = make_call([*map(borrow, inputs)], [*map(borrow, outputs)])
    with torch.cuda.device(device):
        call.stream = torch.cuda.current_stream().cuda_stream
        if size_bytes := case.description["workspace_bytes"]:
            workspace = torch.empty(size_bytes, dtype=torch.uint8, device=device)
            call.workspace, call.workspace_bytes = workspace.data_ptr(), size_bytes
        bad_index = None
        if indexes and not torch.cuda.is_current_stream_capturing():
            bad_index = torch.zeros((), dtype=torch.int32, device=device)
            call.bad_index = bad_index.data_ptr()
        case.launch(call)
    for output, declared in zip(outputs, case.description["outputs"], strict=True):
        # So that autograd notices if it had saved what was overwritten.
        if declared["overwrites"] is not None and not output.is_inference():
            torch.autograd.graph.increment_version(output)
    if bad_index is not None and bad_index.item():
        raise IndexError(f"{name}: an index is out of range")
    return outputs
