"""The worker for runs with peers. The library drives, and calls back for PyTorch and Triton."""

import ctypes
import json
import os
import platform
import sys
import traceback
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int32, c_int64
from typing import Any

from ._library import CCall, CTensor, Status, UnsupportedError, library

_CHANNEL = 3
_LONGEST_REASON = 300

# The members of wg_provider in src/api/python_worker.cpp.
_CALLBACKS = {
    "create": CFUNCTYPE(c_int, c_int64, c_char_p, c_char_p, c_int32, c_int32, POINTER(c_int32)),
    "bind": CFUNCTYPE(c_int, c_int64, POINTER(CCall), c_int64),
    "enqueue": CFUNCTYPE(c_int, c_int64, c_int64),
    "record": CFUNCTYPE(c_int, c_int64, c_int64),
    "replay": CFUNCTYPE(c_int, c_int64),
    "outputs": CFUNCTYPE(c_int, c_int64, c_int64, POINTER(CTensor)),
    "destroy": CFUNCTYPE(c_int, c_int64),
    "release_memory": CFUNCTYPE(c_int),
}


class _Provider(ctypes.Structure):
    _fields_ = (("description", c_char_p), *_CALLBACKS.items())


def reason_for(error: BaseException) -> str:
    lines = str(error).strip().splitlines() or [""]
    kind = "" if isinstance(error, UnsupportedError) else f"{type(error).__name__}: "
    return (kind + lines[0])[:_LONGEST_REASON]


def status_for(error: BaseException) -> Status:
    """Compilers wrap what they catch, so the causes count too."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, UnsupportedError):
            return Status.UNSUPPORTED
        if type(cause).__name__ == "OutOfMemoryError":
            return Status.OUT_OF_MEMORY
        cause = cause.__cause__ or cause.__context__
    return Status.FAILED


def _guarded(method: Callable[..., None]) -> Callable[..., int]:
    def call(*arguments: Any) -> int:
        try:
            method(*arguments)
        except Exception as error:
            traceback.print_exc()
            library().wg_worker_set_error(reason_for(error).encode(errors="replace"))
            return status_for(error)
        return Status.OK

    return call


def main(device: int, *impls: str) -> int:
    os.set_inheritable(_CHANNEL, False)
    # Compilers share the cores as whole workers, and a pool of them could outlive this process.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    try:
        from ._peers.host import PeerHost

        host = PeerHost(device)
        if "torch_compile" in impls:
            host.load_compiler()
    except Exception as error:
        traceback.print_exc()
        failure = {"type": "failed", "kind": Status.UNSUPPORTED - 1, "message": reason_for(error)}
        os.write(_CHANNEL, json.dumps(failure).encode() + b"\n")
        return 1

    software = {"python": platform.python_version(), **host.versions}
    description = json.dumps({"software": software, "missing": host.missing}).encode()
    callbacks = [kind(_guarded(getattr(host, name))) for name, kind in _CALLBACKS.items()]
    provider = _Provider(description, *callbacks)
    code = int(library().wg_worker_serve(device, ctypes.byref(provider)))
    sys.stdout.flush()
    return code
