"""The CUDA examples, compiled by nvcc against a build folder."""

import json
import subprocess
from pathlib import Path

import pytest

from devtools import cuda
from devtools.cmake_settings import compilers

EXAMPLES = Path(__file__).parents[3] / "examples"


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
