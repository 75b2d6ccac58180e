"""Machine code for cards that the build itself need not be for."""

import os
import re
import subprocess
import sys

import pytest

from devtools import cuda
from devtools.cmake_settings import compilers
from devtools.host import ROOT

COPIES = """
#include "gpu/device/clusters.cuh"
#include "gpu/device/tma.cuh"
using namespace warpgauge;
extern __shared__ uint64_t memory[];
__global__ void copy(const __grid_constant__ CUtensorMap map, uint4* global, int n) {
  const Barrier done(memory);
  const uint32_t place = shared_address(memory + 16);
  load_bulk(place, global, n, done);
  load_box(place, map, BoxAt{n, n, n}, done);
  load_box(place, map, int4{n, n, n, n}, done);
  load_box_once(place, map, BoxAt{n, n, n}, done);
  load_box_once(place, map, int4{n, n, n, n}, done);
  multicast_box(place, map, {n, n, n}, done, 3);
  store_box(map, BoxAt{n, n, n}, place);
  store_box(map, int4{n, n, n, n}, place);
  send_to_block(n, reinterpret_cast<uint32_t*>(memory + 1), n, memory);
  done.arrive_in_block(n);
  store_async(address_in_block(n, place), float4{}, address_in_block(n, done.address()));
#ifdef TO_CLUSTER
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
               "[%0], [%1], 16, [%0];" :: "r"(n), "l"(global));
#endif
}
"""


@pytest.fixture(scope="module")
def toolkit():
    return cuda.find_toolkit() or pytest.skip("needs nvcc")


@pytest.mark.parametrize(
    ("options", "calls"),
    [("-arch=sm_120", False), ("-arch=sm_121", False), ("-arch=sm_120 -DTO_CLUSTER", True)],
)
def test_the_kernels_copies_call_nothing_in_the_driver(toolkit, tmp_path, options, calls):
    if "121" in options and toolkit.version < (12, 9):
        pytest.skip("needs CUDA 12.9")
    (tmp_path / "copies.cu").write_text(COPIES)
    command = [toolkit.nvcc, "-ccbin", compilers(toolkit)["CXX"], "-std=c++20", f"-I{ROOT}/src"]
    subprocess.run([*command, "-cubin", *options.split(), "copies.cu"], cwd=tmp_path, check=True)
    assert (b"__cuda_syscall" in (tmp_path / "copies.cubin").read_bytes()) == calls


def test_no_kernel_has_a_bulk_copy_of_its_own():
    """The test above and those of the probes' cubins then see every one."""
    files = {file.name for file in ROOT.glob("src/**/*.cu*") if "cp.async.bulk" in file.read_text()}
    assert {name for name in files if not name.endswith(".cubin.cu")} == {"tma.cuh"}


def test_voltas_loops_are_proved_with_cuda_12(toolkit, warpgauge):
    root = cuda.find_volta_toolkit(toolkit)
    nvrtc = next(root.glob("lib*/libnvrtc.so.12"), None) if root else None
    tests = warpgauge.program.parents[1] / "tests/loops_tests"
    if not (nvrtc and tests.is_file()):
        pytest.skip("needs loops_tests, and `WARPGAUGE_CUDA=12 tools/setup build probes`")
    chosen = {"WARPGAUGE_NVRTC": str(nvrtc), "WARPGAUGE_NVDISASM": str(root / "bin/nvdisasm")}
    command = [tests, "--gtest_filter=Sm/Tables.*/70"]
    env = {**os.environ, **chosen}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert re.search(r"PASSED +\] 2 tests", done.stdout), done.stdout


@pytest.mark.parametrize(("capability", "dtype"), [("70", "bf16"), ("90", "fp16")])
def test_every_triton_peer_compiles(capability, dtype):
    env = {**os.environ, "TRITON_INTERPRET": "0", "PYTHONPATH": str(ROOT / "python")}
    command = [sys.executable, ROOT / "tests/python/support/compile_triton.py", capability, dtype]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-40:] + done.stderr[-2000:]
    assert "op/grouped_topk" in done.stdout
