"""A wheel and `cmake --install`, both made of the objects that the build folder already has."""

import importlib.util
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from devtools import cuda, toolchain
from devtools.cmake_settings import compilers
from devtools.host import ROOT

VERSION = re.search(r'(?m)^version = "(.*)"', (ROOT / "pyproject.toml").read_text())[1]
LEADS_BACK = ("PYTHONPATH", "WARPGAUGE_BUILD_DIR", "WARPGAUGE_LIBRARY", "WARPGAUGE_PYTHON")
ENV = {name: value for name, value in os.environ.items() if name not in LEADS_BACK}
ENV |= {"CUDA_VISIBLE_DEVICES": "", "PIP_NO_INDEX": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}

# It stands in for the project, so that pip compiles nothing.
REUSE_BUILD = """
cmake_minimum_required(VERSION 3.25)
project(reuse NONE)
file(WRITE "{log}" "${{CMAKE_CUDA_ARCHITECTURES}} ${{WARPGAUGE_BUILD_TESTS}}")
install(SCRIPT "{build}/cmake_install.cmake" ALL_COMPONENTS)
"""

PRINT_WORKER_COMMAND = """
#include <iostream>
#include "run/launcher.hpp"
int main(int, char** argv) {
  for (const auto& word : warpgauge::python_worker_command(argv[1], 0)) std::cout << word << '\\0';
}
"""

# It stands where a plugin would: in a module that the worker imports.
SPYING_TORCH = """
import json, os, sys, warpgauge
print(json.dumps([warpgauge.__file__, len(warpgauge.catalogue()), sys.path]), flush=True)
os._exit(0)
"""

C_USER = {
    "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.25)
project(user C)
find_package(warpgauge ${WANTED} REQUIRED)
add_executable(user user.c)
target_link_libraries(user PRIVATE warpgauge::warpgauge)
""",
    "user.c": """
#include <stdio.h>
#include <warpgauge/warpgauge.h>
int main(void) { return puts(wg_catalogue()) < 0; }
""",
}


def run(*command, cwd="/", code=0, **env):
    done = subprocess.run(
        command, cwd=cwd, env=ENV | env, capture_output=True, text=True, check=False
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr if code else done.stdout


@dataclass
class Installation:
    command: Path
    prefix: Path
    package: Path
    python: Path


@pytest.fixture(scope="module")
def build(shared_warpgauge):
    folder = shared_warpgauge.program.absolute().parents[1]
    if not (folder / "cmake_install.cmake").is_file():
        pytest.skip("needs a whole build folder")
    return folder


@pytest.fixture(scope="module")
def wheel(build, tmp_path_factory):
    if not importlib.util.find_spec("scikit_build_core"):
        pytest.skip("needs scikit-build-core; `tools/setup packaging` installs it")
    folder = tmp_path_factory.mktemp("wheel")
    (folder / "CMakeLists.txt").write_text(REUSE_BUILD.format(build=build, log=folder / "settings"))
    run(
        *(sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "-w", folder, ROOT),
        SKBUILD_CMAKE_SOURCE_DIR=str(folder),
        SKBUILD_BUILD_DIR=str(folder / "build"),
        WARPGAUGE_ARCH="sm_80,sm_90",
        PATH=f"{ENV['PATH']}:{Path(sys.executable).parent}",
    )
    [file] = folder.glob("*.whl")
    return file


@pytest.fixture(scope="module")
def by_pip(wheel):
    venv = wheel.parent / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", wheel)
    [package] = venv.glob("lib/*/site-packages/warpgauge")
    return Installation(venv / "bin/warpgauge", package, package, venv / "bin/python")


@pytest.fixture(scope="module")
def by_cmake(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(toolchain.find_cmake(), "--install", build, "--prefix", folder / "first")
    prefix = (folder / "first").rename(folder / "moved here")
    package = prefix / "share/warpgauge/python/warpgauge"
    return Installation(prefix / "bin/warpgauge", prefix, package, Path(sys.executable))


@pytest.fixture(params=["by_pip", "by_cmake"])
def installed(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def worker_command_printer(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("printer")
    (folder / "main.cpp").write_text(PRINT_WORKER_COMMAND)
    options = ["-std=c++20", f"-I{ROOT}/src", f"-L{build}/lib", "-lwarpgauge"]
    run(toolchain.find_compiler(), "main.cpp", *options, cwd=folder)
    return folder / "a.out"


def test_the_wheel_suits_any_python_and_takes_its_architectures(wheel):
    assert re.fullmatch(rf"warpgauge-{VERSION}-py3-none-linux_\w+\.whl", wheel.name)
    assert (wheel.parent / "settings").read_text() == "80-real;90a-real OFF"
    names = zipfile.ZipFile(wheel).namelist()
    sources = [*ROOT.glob("python/**/*.py"), ROOT / "python/warpgauge/py.typed"]
    assert {str(file.relative_to(ROOT / "python")) for file in sources} <= set(names)
    assert not [name for name in names if re.search(r"\.pyc$|/share/", name)]


def test_the_command_uses_its_own_parts(installed, tmp_path):
    assert run(installed.command, "--version").split()[:2] == ["warpgauge", VERSION]
    assert run(installed.command, "--prefix") == f"{installed.prefix}\n"
    assert (installed.prefix / "include/warpgauge/plugin.h").is_file()
    assert "op/rms_norm" in run(installed.command, "run", "rms_norm", "--dry-run")
    assert "H100" in run(installed.command, "report", "ref:h100", "--format", "md")
    run(installed.command, "run", "rms_norm", cwd=tmp_path, code=3)
    run(installed.command, "no_such", code=2)


def test_python_finds_the_library_and_the_command(installed):
    path = {"PYTHONPATH": str(installed.package.parent)}
    script = "import warpgauge; warpgauge.catalogue(); print(open('/proc/self/maps').read())"
    assert f"{installed.prefix}/lib/libwarpgauge.so" in run(installed.python, "-c", script, **path)
    assert run(installed.python, "-m", "warpgauge", "--prefix", **path) == f"{installed.prefix}\n"


def test_ops_and_bench_load_in_a_python_that_has_pytorch(by_pip):
    script = "from warpgauge import bench, ops; print(ops.rms_norm.__name__, ops.__file__)"
    shown = run(sys.executable, "-c", script, PYTHONPATH=str(by_pip.package.parent))
    assert shown == f"rms_norm {by_pip.package}/ops.py\n"


def test_the_worker_brings_only_its_package_to_another_python(
    installed, worker_command_printer, tmp_path
):
    (tmp_path / "torch.py").write_text(SPYING_TORCH)
    (tmp_path / "warpgauge.py").write_text("raise SystemExit('another version')")
    printed = run(worker_command_printer, sys.executable, LD_LIBRARY_PATH=f"{installed.prefix}/lib")
    worker = ["sh", "-c", 'exec "$@" 3>/dev/null', "sh", *printed.split("\0")[:-1]]
    file, benchmarks, search_path = json.loads(run(*worker, PYTHONPATH=str(tmp_path)))
    assert file == f"{installed.package}/__init__.py"
    assert benchmarks > 0
    assert not {"", str(installed.package.parent)} & set(search_path)


def test_the_script_becomes_the_program(by_pip, tmp_path):
    (tmp_path / "torch.py").touch()
    words = [by_pip.command, "run", "add", "--dry-run", "--shapes", "/dev/stdin"]
    env = ENV | {"PYTHONPATH": str(tmp_path)}
    with subprocess.Popen(words, stdin=subprocess.PIPE, env=env) as started:
        process = Path(f"/proc/{started.pid}")
        deadline = time.monotonic() + 30
        while (process / "exe").resolve() != by_pip.prefix / "bin/warpgauge":
            assert time.monotonic() < deadline
            time.sleep(0.02)
        ignored = int(re.search(r"SigIgn:\s*(\w+)", (process / "status").read_text())[1], 16)
        assert not ignored & 1 << (signal.SIGPIPE - 1)
        while not (variables := (process / "environ").read_text()):
            assert time.monotonic() < deadline
        assert f"WARPGAUGE_PYTHON={by_pip.python}\0" in variables
        started.terminate()
        assert started.wait(10) in (-signal.SIGTERM, 128 + signal.SIGTERM)


def test_no_library_is_loaded_from_the_current_folder(build, by_cmake, tmp_path):
    (tmp_path / "libm.so.6").write_text("not a library")
    for command in (build / "bin/warpgauge", by_cmake.command):
        assert VERSION in run(command, "--version", cwd=tmp_path, LD_LIBRARY_PATH="/none")


def test_cmake_installs_the_completion_scripts(by_cmake):
    places = {
        "bash": "bash-completion/completions/warpgauge",
        "zsh": "zsh/site-functions/_warpgauge",
        "fish": "fish/vendor_completions.d/warpgauge.fish",
    }
    for shell, place in places.items():
        script = (by_cmake.prefix / "share" / place).read_text()
        assert script == run(by_cmake.command, "completion", shell)


def configure(source, folder, installation, *options, code=0):
    return run(
        *(toolchain.find_cmake(), "-S", source, "-B", folder, "-GNinja", *options),
        f"-DCMAKE_MAKE_PROGRAM={toolchain.find_ninja()}",
        f"-DCMAKE_PREFIX_PATH={run(installation.command, '--prefix').strip()}",
        code=code,
        **compilers(cuda.find_toolkit()),
    )


def test_a_c_project_finds_the_package_in_a_wheel_by_version(by_pip, tmp_path):
    for name, text in C_USER.items():
        (tmp_path / name).write_text(text)
    out = tmp_path / "build"
    assert f"version: {VERSION}" in configure(tmp_path, out, by_pip, "-DWANTED=99", code=1)
    configure(tmp_path, out, by_pip, f"-DWANTED={VERSION}")
    run(toolchain.find_cmake(), "--build", out)
    assert "op/rms_norm" in run(out / "user")


@pytest.mark.unsanitized("links plain code to the library")
def test_the_cuda_example_builds_against_an_installation(by_cmake, tmp_path):
    source = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    configure(source, tmp_path / "build", by_cmake)
    run(toolchain.find_cmake(), "--build", tmp_path / "build")
    assert re.search("driver|GPU", run(tmp_path / "build/bench", cwd=tmp_path, code=3))
