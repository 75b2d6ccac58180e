"""The CUDA examples, compiled by nvcc against a build folder."""

import json
import subprocess
from pathlib import Path

import pytest

from devtools import cuda
from devtools.cmake_settings import compilers

EXAMPLES = Path(__file__).parents[3] / "examples"

WITH_EXPECTED_VALUES = """
#include <cmath>
#include <iostream>
#include <vector>
#include <warpgauge/warpgauge.hpp>
__global__ void grow(const float* x, float* y, float factor) {
  y[threadIdx.x] = factor * __expf(x[threadIdx.x]);
}
int main() {
  std::vector<float> x(1024), y(1024);
  for (int i = 0; i < 1024; ++i) y[i] = std::exp(x[i] = 3 * std::sin(float(i)));
  for (const float factor : {1.0F, 1.001F}) {
    const auto launch = [=](const wg_call& call) {
      grow<<<1, 1024, 0, (cudaStream_t)call.stream>>>(
          (float*)call.inputs[0].data, (float*)call.outputs[0].data, factor);
    };
    std::cout << wg::bench("grow", launch, {wg::tensor(x.data(), WG_FP32, {1024})},
                           {wg::expect(wg::tensor(y.data(), WG_FP32, {1024}))}).json() << '\\n';
  }
}
"""


@pytest.fixture
def nvcc(warpgauge):
    toolkit = cuda.find_toolkit() or pytest.skip("needs nvcc")
    prefix = Path(warpgauge("--prefix").stdout.strip())

    def compile_example(name, output, *options):
        command = [toolkit.nvcc, "-ccbin", compilers(toolkit)["CXX"], f"-I{prefix}/include"]
        command += [f"-L{prefix}/lib", f"-Xlinker=-rpath,{prefix}/lib", f"-L{toolkit.root}/lib"]
        command += [EXAMPLES / name, "-o", output, *options]
        subprocess.run(command, cwd=warpgauge.folder, check=True)

    return compile_example


def test_the_plugin_as_a_shared_library_is_planned(warpgauge, nvcc):
    nvcc("my_kernel.cu", "mine.so", "-shared", "-Xcompiler=-fPIC")
    words = ["--plugin", "mine.so", "--shape", "16x64", "--dry-run", "--json"]
    done = warpgauge("run", "rms_norm", "softmax", *words)
    assert done.returncode == 0, done.stderr
    cases = map(json.loads, done.stdout.splitlines())
    assert {case["benchmark"]: "mine" in case["impls"] for case in cases} == {
        "op/rms_norm": True,
        "op/softmax": False,
    }


@pytest.mark.gpu
def test_the_bench_example_checks_and_times_its_kernel(warpgauge, nvcc):
    nvcc("bench.cu", "bench", "-arch=native", "-lwarpgauge")
    done = subprocess.run(
        ["./bench"], cwd=warpgauge.folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "checked" in done.stdout
    assert [row["status"] for row in warpgauge.rows("results/square")][-1] == "ok"


@pytest.mark.gpu
def test_expected_values_in_place_of_a_reference(warpgauge, nvcc):
    source = warpgauge.folder / "expected.cu"
    source.write_text(WITH_EXPECTED_VALUES)
    nvcc(source, "expected", "-arch=native", "-lwarpgauge")
    printed = subprocess.check_output([warpgauge.folder / "expected"], text=True)
    right, wrong = map(json.loads, printed.splitlines())
    assert (right["status"], wrong["status"]) == ("ok", "wrong"), printed
    assert "checked on the given inputs only" in right["notes"]
