import functools
import importlib.util
import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest
import torch

from devtools.cuda import find_run_time_library, find_toolkit
from warpgauge._versions import release_of

HAS_GPU = torch.cuda.is_available()
BUILD = Path(os.environ.get("WARPGAUGE_BUILD_DIR") or Path(__file__).parents[2] / "build")


def interpret_triton():
    """Runs Triton's kernels on the CPU."""
    os.environ["TRITON_INTERPRET"] = "1"
    interpreter = importlib.import_module("triton.runtime.interpreter")
    convert = interpreter._convert_float

    # Its own rounding to e4m3 takes ties up, and loses the carry into the exponent.
    def convert_as_a_gpu(values, source, target, rounding):
        if not (source.is_fp32() and target.is_fp8e4nv()):
            return convert(values, source, target, rounding)
        return torch.tensor(values).to(torch.float8_e4m3fn).view(torch.uint8).numpy()

    interpreter._convert_float = convert_as_a_gpu
    if release_of(importlib.import_module("triton").__version__) < (3, 6):
        return
    patch = interpreter._patch_lang_tensor

    # Triton 3.6 turns a loop's bounds into numbers in a way that NumPy 2.4 refuses.
    def patch_with_index(tensor, scope):
        patch(tensor, scope)
        scope.set_attr(tensor, "__index__", lambda self: int(self.handle.data.item()))

    interpreter._patch_lang_tensor = patch_with_index


if not HAS_GPU and importlib.util.find_spec("triton"):
    interpret_triton()


def pytest_collection_modifyitems(items):
    # They come before any test that gives this process a CUDA context, which it keeps.
    items.sort(key=lambda item: item.get_closest_marker("idle_gpu") is None)
    for item in items:
        if item.get_closest_marker("gpu") and not HAS_GPU:
            item.add_marker(pytest.mark.skip(reason="needs a GPU"))


class Command:
    """A built program, run in a test's own folder."""

    def __init__(self, program, folder):
        self.program, self.folder = program, folder

    def __call__(self, *words, **options):
        command = [self.program, *map(str, words)]
        return subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, check=False, **options
        )

    def start(self, *words):
        command = [self.program, *map(str, words)]
        return subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)

    def planned(self, *words):
        """The parameters of each case of a run."""
        done = self("run", *words, "--dry-run", "--json")
        assert done.returncode == 0, done.stderr
        return [json.loads(line)["params"] for line in done.stdout.splitlines()]

    def rows(self, out="out", kind="result"):
        path = self.folder / out / "results.jsonl"
        lines = path.read_text().splitlines(keepends=True) if path.exists() else []
        rows = [json.loads(line) for line in lines if line.endswith("\n")]
        return [row for row in rows if row["type"] == kind]


@functools.cache
def cuda_of_build():
    with tempfile.TemporaryDirectory() as folder:
        command = Command(BUILD / "bin/warpgauge", Path(folder))
        done = command("run", "device/limits", "--out", "out")
        assert done.returncode == 0, done.stderr
        return int(command.rows(kind="run")[0]["software"]["cuda_runtime"].split(".")[0])


def _lack_of(part):
    """Why the build cannot use nvcc, nvrtc, cublas or cusolver on this GPU machine, if so."""
    if part == "nvcc":
        return None if find_toolkit() else "needs nvcc"
    major = cuda_of_build()
    variable, name = {
        "nvrtc": ("WARPGAUGE_NVRTC", f"libnvrtc.so.{major}"),
        "cublas": ("WARPGAUGE_CUBLASLT", f"libcublasLt.so.{major}"),
        "cusolver": ("WARPGAUGE_CUSOLVER", f"libcusolver.so.{major - 1}"),
    }[part]
    if os.environ.get(variable) or find_run_time_library(major == 12, part, name):
        return None
    known = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True, check=False)
    return None if name in known.stdout else f"needs {name}"


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        if HAS_GPU and (reason := _lack_of(*marker.args)):
            pytest.skip(reason)


@pytest.fixture
def has_library():
    """For a test of which only a part needs one."""
    return lambda part: _lack_of(part) is None


@pytest.fixture
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def warpgauge(tmp_path):
    return Command(BUILD / "bin/warpgauge", tmp_path)


@pytest.fixture
def selftest(tmp_path):
    return Command(BUILD / "tests/selftest", tmp_path)


@pytest.fixture(scope="module")
def shared_warpgauge(tmp_path_factory):
    """For a run that the tests of a module share."""
    return Command(BUILD / "bin/warpgauge", tmp_path_factory.mktemp("shared"))
