"""The C API, through ctypes."""

import ctypes
import functools
import json
import math
import os
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_int64, c_uint64, c_void_p
from enum import IntEnum
from pathlib import Path
from typing import Any

MAX_RANK = 8
TAKE_TEXT = ctypes.CFUNCTYPE(None, c_char_p)


class Status(IntEnum):
    BAD_INDEX = -1  # Only from wg_ops_launch.
    OK = 0
    USAGE = 1
    NO_GPU = 2
    UNSUPPORTED = 3
    OUT_OF_MEMORY = 4
    FAILED = 5
    WRONG = 6


class Error(RuntimeError):
    """Any failure of the library."""


class UsageError(Error, ValueError):
    """A bad name, parameter or tensor."""


class MismatchError(UsageError):
    """A function gives other results than its reference, in number or in shape."""


class UnsupportedError(Error):
    """Valid, but this implementation or card cannot take it."""


class WrongResultError(Error):
    """A result failed its check."""


class CTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int32),
        ("rank", c_int32),
        ("shape", c_int64 * MAX_RANK),
        ("strides", c_int64 * MAX_RANK),
    )


class CCall(ctypes.Structure):
    _fields_ = (
        ("inputs", POINTER(CTensor)),
        ("outputs", POINTER(CTensor)),
        ("input_count", c_int32),
        ("output_count", c_int32),
        ("stream", c_void_p),
        ("workspace", c_void_p),
        ("workspace_bytes", c_int64),
        ("flags", c_uint64),
        ("bad_index", c_void_p),
    )


class COutput(ctypes.Structure):
    _fields_ = (("expected", CTensor), ("dtype", c_int32), ("overwrites", c_int32))


class CBench(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("inputs", POINTER(CTensor)),
        ("outputs", POINTER(COutput)),
        ("input_count", c_int32),
        ("output_count", c_int32),
        ("size_bytes", c_int64),
        ("flops", c_double),
        ("unit", c_char_p),
        ("timing", c_char_p),
        ("settings", c_char_p),
    )


def make_call(inputs: Sequence[CTensor], outputs: Sequence[CTensor] = ()) -> CCall:
    arrays = [(CTensor * len(tensors))(*tensors) for tensors in (inputs, outputs)]
    return CCall(*arrays, len(inputs), len(outputs))


def _library_path() -> Path:
    if chosen := os.environ.get("WARPGAUGE_LIBRARY"):
        return Path(chosen)
    package = Path(__file__).resolve().parent
    root = package.parent.parent
    # A wheel, a build folder, a checkout, and PREFIX/share/warpgauge/python/warpgauge.
    build = root / os.environ.get("WARPGAUGE_BUILD_DIR", "build")
    for prefix in (package, root, build, root.parent.parent):
        if (path := prefix / "lib/libwarpgauge.so").is_file():
            return path
    raise Error("libwarpgauge.so was not found: run `make`, or set WARPGAUGE_LIBRARY")


def command_path() -> Path:
    """The `warpgauge` program that belongs to the library."""
    return _library_path().resolve().parent.parent / "bin/warpgauge"


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(_library_path()))
    on_host = [c_void_p, POINTER(CCall), c_uint64, c_int]
    signatures: dict[str, tuple[Any, Any]] = {
        "wg_last_error": (c_char_p, []),
        "wg_catalogue": (c_char_p, []),
        "wg_case_create": (c_int, [c_char_p, c_char_p, POINTER(c_void_p)]),
        "wg_case_destroy": (None, [c_void_p]),
        "wg_case_describe": (c_char_p, [c_void_p]),
        "wg_case_prepared_bytes": (c_int64, [c_void_p]),
        "wg_case_prepare": (c_int, [c_void_p, POINTER(CCall)]),
        "wg_case_launch": (c_int, [c_void_p, POINTER(CCall)]),
        "wg_case_fill_host": (c_int, on_host),
        "wg_case_check_host": (c_int, on_host),
        # Converting by declared types would double the time of this call.
        "wg_ops_launch": (c_int, None),
        "wg_results_load": (c_int, [POINTER(c_char_p), ctypes.c_size_t, TAKE_TEXT]),
        "wg_worker_begin_capture": (None, [c_void_p]),
        "wg_worker_bench": (c_int, [POINTER(CBench), c_void_p, c_void_p, c_int32, c_void_p]),
        "wg_worker_bench_settings": (c_char_p, []),
        "wg_worker_watched_stream": (c_int, [POINTER(c_void_p)]),
        "wg_worker_watch_streams": (c_int, [c_void_p, POINTER(c_int32)]),
        "wg_worker_compare_times": (c_int32, [c_void_p, c_int64, c_void_p, c_int64]),
        "wg_worker_describe_row": (c_int, [c_char_p, c_void_p]),
        "wg_worker_doubt": (None, [c_void_p, c_char_p]),
        "wg_worker_judge": (c_int, [c_void_p, c_void_p, c_int64, c_void_p]),
        "wg_worker_perturb": (c_int, [POINTER(CTensor), c_void_p, c_int32, c_void_p]),
        "wg_worker_reject": (None, [c_void_p, c_char_p]),
        "wg_worker_save_rows": (c_int, [c_char_p, c_char_p]),
        "wg_worker_steps_of_a_sum": (c_double, [c_double, c_int32]),
        "wg_worker_set_error": (None, [c_char_p]),
        "wg_worker_serve": (c_int, [c_int32, c_void_p]),
    }
    for name, (result, arguments) in signatures.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


def check(status: int) -> None:
    if status == Status.OK:
        return
    kinds: dict[int, type[Error]] = {
        Status.USAGE: UsageError,
        Status.UNSUPPORTED: UnsupportedError,
        Status.WRONG: WrongResultError,
    }
    raise kinds.get(status, Error)(library().wg_last_error().decode(errors="replace"))


def _for_json(value: object) -> object:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def catalogue() -> list[dict[str, Any]]:
    """What `warpgauge list --json` prints, less the libraries that were found."""
    return list(json.loads(library().wg_catalogue()))


class Case:
    """A benchmark with its parameters: `Case("rms_norm", dtype="fp16", shape=[16, 4096])`.
    `impl` chooses one of its CUDA kernels, in place of the first."""

    def __init__(self, benchmark: str, **params: object) -> None:
        self._handle = c_void_p()
        self._destroy = library().wg_case_destroy
        text = json.dumps({name: _for_json(value) for name, value in params.items()}).encode()
        check(library().wg_case_create(benchmark.encode(), text, ctypes.byref(self._handle)))
        self.description: dict[str, Any] = json.loads(library().wg_case_describe(self._handle))

    def __del__(self) -> None:
        if self._handle:
            self._destroy(self._handle)

    @property
    def prepared_bytes(self) -> int:
        return int(library().wg_case_prepared_bytes(self._handle))

    def prepare(self, call: CCall) -> None:
        check(library().wg_case_prepare(self._handle, call))

    def launch(self, call: CCall) -> None:
        check(library().wg_case_launch(self._handle, call))

    def fill_host(self, call: CCall, seed: int, sparse: bool = False) -> None:
        check(library().wg_case_fill_host(self._handle, call, seed, sparse))

    def check_host(self, call: CCall, seed: int, sparse: bool = False) -> None:
        check(library().wg_case_check_host(self._handle, call, seed, sparse))
