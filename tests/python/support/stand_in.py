"""`warpgauge.ops` without a GPU. The library checks each launch, and PyTorch then computes it."""

import contextlib
import ctypes
import json
import struct
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from torch.utils._python_dispatch import _disable_current_modes

from warpgauge import _launch, _peers
from warpgauge._library import Status, library
from warpgauge._tensors import DTYPES


def tensor_at(address, form):
    shape, strides = form.shape[: form.rank], form.strides[: form.rank]
    dtype = list(DTYPES.values())[form.dtype]
    if 0 in shape:
        return torch.empty(shape, dtype=dtype)
    span = 1 + sum((extent - 1) * step for extent, step in zip(shape, strides, strict=True))
    memory = (ctypes.c_uint8 * (span * dtype.itemsize)).from_address(address)
    return torch.frombuffer(memory, dtype=dtype).as_strided(shape, strides)


def launch(handle, layout, packed, indexes):
    status = library().wg_ops_launch(handle, layout, packed, False)
    if status == Status.USAGE:
        return status
    call, case = layout._obj, json.loads(library().wg_case_describe(handle))
    forms = [*call.inputs[: call.input_count], *call.outputs[: call.output_count]]
    with _disable_current_modes(), torch._C.DisableTorchFunction():
        tensors = [*map(tensor_at, struct.unpack(f"{len(forms) + 2}P", packed), forms)]
        inputs, outputs = tensors[: call.input_count], tensors[call.input_count :]
        peer = _peers.find("eager", case["benchmark"])
        copies = [each.clone() for each in inputs]
        try:
            returned = peer(*_peers.arguments_for(peer, case, copies, "cpu"))
        except IndexError:
            assert indexes
            return Status.BAD_INDEX
        for output, result in zip(outputs, _peers.outputs_of(case, copies, returned), strict=True):
            output.copy_(result)
    return Status.OK


@contextlib.contextmanager
def kernels_on_the_cpu(stand_in=launch):
    assert not torch.cuda.is_available(), "a kernel would be launched on host memory"
    with (
        mock.patch.multiple(
            _launch,
            _plans={},
            device_of=lambda _: torch.device("cpu"),
            library=lambda: SimpleNamespace(wg_ops_launch=stand_in),
        ),
        mock.patch.multiple(torch.cuda, _exchange_device=lambda index: index),
        mock.patch.object(torch._C, "_cuda_getCurrentRawStream", return_value=0, create=True),
    ):
        yield


def kernels_on(device, find=_peers.find):
    """The body of a `device` fixture. On the CPU, `find` gives the function for each kernel."""
    if device == "cuda":
        yield device
    elif torch.cuda.is_available():
        pytest.skip("the kernels themselves are tested")
    else:
        with kernels_on_the_cpu(), mock.patch.object(_peers, "find", find):
            yield device
