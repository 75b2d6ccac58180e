"""Everything the project depends on: how to find it, and which version to install if it is not."""

import fcntl
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from devtools import cuda, target, toolchain
from devtools.host import ToolError, cache_dir
from devtools.installers import (
    Cuda12Packages,
    SystemPackage,
    Wheels,
    install_cuda_12,
    install_system_packages,
    install_wheels,
)
from devtools.linters import LLVM_MAJOR, PYTHON_LINTERS, find_linter
from devtools.pythons import TEST_MODULES, find_peers_python, find_python, find_python_with_release

# data/architectures.json is held against this release, and others know other models.
TRANSFORMERS_RELEASE = "5.27.1"


@dataclass(frozen=True)
class Need:
    name: str
    find: Callable[[], Path | None]
    source: SystemPackage | Wheels
    for_cuda_12: Cuda12Packages | Wheels | None = None

    def chosen_source(self) -> SystemPackage | Wheels | Cuda12Packages:
        """A part of CUDA follows the toolkit, and PyTorch follows the driver and the card."""
        if isinstance(self.for_cuda_12, Cuda12Packages):
            return self.for_cuda_12 if cuda.is_cuda_12(cuda.find_toolkit()) else self.source
        if self.for_cuda_12 and target.current().why_cuda_12:
            return self.for_cuda_12
        return self.source


_CUDA = Wheels(
    (
        "nvidia-cuda-nvcc==13.0.88",
        "nvidia-cuda-crt==13.0.88",
        "nvidia-nvvm==13.0.88",
        "nvidia-cuda-runtime==13.0.96",
        "nvidia-cuda-culibos==13.0.85",
        "nvidia-cuda-cccl==13.0.85",
        "nvidia-nvtx==13.0.85",
    ),
    folder="cuda",
)
_NVML = Wheels(("nvidia-nvml-dev==13.0.87",), folder="nvml")
_NVDISASM = Wheels(("nvidia-cuda-nvdisasm==13.2.86",), folder="nvdisasm")
_NVRTC = Wheels(("nvidia-cuda-nvrtc==13.0.88",), folder="nvrtc")
_CUBLAS = Wheels(("nvidia-cublas==13.1.0.3",), folder="cublas")
_CUSOLVER = Wheels(
    (
        "nvidia-cusolver==12.0.4.66",
        "nvidia-cusparse==12.6.3.3",
        "nvidia-nvjitlink==13.0.88",
        *_CUBLAS.pins,
    ),
    folder="cusolver",
)
_CUBLAS_12 = "libcublas-dev=12.9.2.10"
_CUSOLVER_12 = f"libcusolver-dev=11.7.5.82 libcusparse-dev=12.5.10.65 {_CUBLAS_12}"
_CUPTI = Wheels(("nvidia-cuda-cupti==13.0.85",), folder="cupti")
_CUTLASS = Wheels(("nvidia-cutlass==4.2.0.0",), folder="cutlass")
_WEASYPRINT = SystemPackage("weasyprint", "weasyprint=69.0")
# PyPI's 2.11 is built for CUDA 13, and its 2.10 for CUDA 12.8, from sm_70 on.
_TORCH, _TORCH_FOR_CUDA_12 = "torch==2.11.0", "torch==2.10.0"
_WITH_TORCH = (
    "triton==3.6.0",
    "numpy==2.4.6; python_version >= '3.11'",
    "numpy==2.2.6; python_version < '3.11'",
)
_PANDAS = ("pandas==3.1.2; python_version >= '3.11'", "pandas==2.3.3; python_version < '3.11'")
_MATPLOTLIB = (
    "matplotlib==3.11.2; python_version >= '3.11'",
    "matplotlib==3.10.9; python_version < '3.11'",
)


def _nvcc_of(toolkit: cuda.Toolkit | None) -> Path | None:
    return toolkit.nvcc if toolkit else None


def _cuda_part(
    name: str, find: Callable[[cuda.Toolkit | None], Path | None], wheels: Wheels, conda: str
) -> Need:
    packages = Cuda12Packages(tuple(conda.split()))
    return Need(name, lambda: find(cuda.find_toolkit()), wheels, packages)


def _with_torch(name: str, find: Callable[[], Path | None], *pins: str) -> Need:
    sources = (Wheels((*pins, torch, *_WITH_TORCH)) for torch in (_TORCH, _TORCH_FOR_CUDA_12))
    return Need(name, find, *sources)


def _library(name: str, apt: str, conda: str) -> Need:
    return Need(name, partial(toolchain.find_library, name), SystemPackage(apt, conda))


def _llvm_program(name: str, conda: str) -> Need:
    package = SystemPackage(f"{name}-{LLVM_MAJOR}", f"{conda}={LLVM_MAJOR}.1.0")
    return Need(f"{name} {LLVM_MAJOR}", partial(find_linter, name), package)


def _python_linter(name: str) -> Need:
    return Need(name, partial(find_linter, name), Wheels((f"{name}=={PYTHON_LINTERS[name]}",)))


def _program(name: str, apt: str) -> Need:
    return Need(name, partial(toolchain.find_system_program, name), SystemPackage(apt, ""))


BUILD_PROGRAMS = [
    Need("CMake 3.25 or newer", toolchain.find_cmake, Wheels(("cmake==3.31.10",))),
    Need("Ninja", toolchain.find_ninja, Wheels(("ninja==1.13.2",))),
]

GROUPS: dict[str, list[Need]] = {
    "build": [
        Need("g++ 12 or newer", toolchain.find_compiler, SystemPackage("g++ g++-12", "gxx=13")),
        *BUILD_PROGRAMS,
        _cuda_part(
            "the CUDA toolkit", _nvcc_of, _CUDA, "cuda-nvcc-impl=12.9.86 cuda-nvtx-dev=12.9.79"
        ),
        Need("nvml.h", lambda: cuda.find_nvml_include_dir(cuda.find_toolkit()), _NVML),
        _library("CLI11", "libcli11-dev", "cli11=2.3.2"),
        _library("fmt", "libfmt-dev", "fmt=10.2.1"),
        _library("nlohmann/json", "nlohmann-json3-dev", "nlohmann_json=3.11.3"),
        _library("utfcpp", "libutfcpp-dev", "utfcpp=4.0.8"),
        _library(
            "cmark-gfm", "libcmark-gfm-dev libcmark-gfm-extensions-dev", "cmark-gfm=0.29.0.gfm.8"
        ),
    ],
    "probes": [
        _cuda_part("nvdisasm", cuda.find_disassembler, _NVDISASM, "cuda-nvdisasm=12.9.88"),
        _cuda_part("NVRTC", cuda.find_nvrtc, _NVRTC, "cuda-nvrtc=12.9.86"),
    ],
    "gemm": [
        Need("CUTLASS", cuda.find_cutlass, _CUTLASS),
        _cuda_part("cuBLASLt", cuda.find_cublas, _CUBLAS, _CUBLAS_12),
    ],
    "svd": [_cuda_part("cuSOLVER", cuda.find_cusolver, _CUSOLVER, _CUSOLVER_12)],
    "counters": [_cuda_part("CUPTI", cuda.find_cupti, _CUPTI, "cuda-cupti-dev=12.9.79")],
    "peers": [_with_torch("PyTorch and Triton", find_peers_python)],
    "test": [
        _library("GoogleTest", "libgmock-dev", "gmock=1.14.0"),
        _with_torch("pytest and PyTorch", partial(find_python, *TEST_MODULES), "pytest==9.2.0"),
        Need("Liger", partial(find_python, "liger_kernel"), Wheels(("liger-kernel==0.8.7",))),
        Need("pandas", partial(find_python, "pandas"), Wheels(_PANDAS)),
        Need("Matplotlib", partial(find_python, "matplotlib"), Wheels(_MATPLOTLIB)),
        Need(
            "Prometheus's client",
            partial(find_python, "prometheus_client"),
            Wheels(("prometheus-client==0.26.0",)),
        ),
    ],
    "browser": [
        Need("Chromium", toolchain.find_chromium, SystemPackage("chromium", "")),
        Need("Playwright", partial(find_python, "playwright"), Wheels(("playwright==1.66.1",))),
    ],
    "pdf": [Need("a PDF engine", toolchain.find_pdf_engine, _WEASYPRINT)],
    "pdf-chinese": [
        Need(
            "a Chinese font",
            toolchain.find_chinese_font,
            SystemPackage("fontconfig fonts-noto-cjk", ""),
        )
    ],
    "pdf-test": [
        Need("WeasyPrint", toolchain.find_weasyprint, _WEASYPRINT),
        Need("pypdf", partial(find_python, "pypdf"), Wheels(("pypdf==7.4.2",))),
    ],
    "models-test": [
        Need(
            f"Transformers {TRANSFORMERS_RELEASE}",
            partial(find_python_with_release, "transformers", TRANSFORMERS_RELEASE),
            Wheels((f"transformers=={TRANSFORMERS_RELEASE}",)),
        )
    ],
    "packaging": [
        Need(
            "scikit-build-core",
            partial(find_python, "scikit_build_core"),
            Wheels(("scikit-build-core==1.2.1",)),
        )
    ],
    "parallel-test": [
        Need("pytest-xdist", partial(find_python, "xdist"), Wheels(("pytest-xdist==3.9.0",)))
    ],
    "shells": [_program("zsh", "zsh"), _program("fish", "fish")],
    "mpi": [_program("mpirun", "openmpi-bin")],
    "slurm": [
        _program("slurmctld", "slurmctld"),
        _program("slurmd", "slurmd"),
        _program("srun", "slurm-client"),
        _program("munged", "munge"),
        _program("ip", "iproute2"),
    ],
    "lint": [
        _llvm_program("clang-format", "clang-format"),
        _llvm_program("clang-tidy", "clang-tools"),
        _llvm_program("clang", "clang"),
        _python_linter("ruff"),
        _python_linter("mypy"),
    ],
    "ccache": [Need("ccache", toolchain.find_ccache, SystemPackage("ccache", "ccache=4.10.1"))],
}


def _names(needs: Sequence[Need]) -> str:
    return ", ".join(need.name for need in needs)


def _missing(needs: Sequence[Need]) -> list[Need]:
    return [need for need in needs if need.find() is None]


def _install_system_packages(needs: Sequence[Need]) -> None:
    """Goes on while new ones turn up missing: conda's compiler needs conda's libraries."""
    untried = {need.source: need for need in needs if isinstance(need.source, SystemPackage)}
    while packages := [package for package, need in untried.items() if need.find() is None]:
        install_system_packages(packages)
        for package in packages:
            del untried[package]


def satisfy(needs: Sequence[Need]) -> None:
    """Installs those that are missing. If none is, it writes nothing and needs no network."""
    missing = _missing(needs)
    if not missing:
        return
    print(f"setup: missing {_names(missing)}", flush=True)
    if any(need.for_cuda_12 for need in missing) and (why := target.current().why_cuda_12):
        print(f"setup: choosing for CUDA 12, since {why}", flush=True)
    cache_dir().mkdir(parents=True, exist_ok=True)
    with (cache_dir() / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # These go first: if they need the user's help, no download has been waited for.
        _install_system_packages(needs)
        for need in needs:
            source = None if need.find() else need.chosen_source()
            if isinstance(source, Wheels):
                install_wheels(source)
            elif isinstance(source, Cuda12Packages):
                install_cuda_12(source)
    if missing := _missing(needs):
        raise ToolError(f"still not found after installing: {_names(missing)}")
