"""Finds the CUDA toolkit, and chooses the architectures to compile for."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from devtools.host import (
    ToolError,
    Version,
    cache_dir,
    env_paths,
    find_program,
    output_of,
    version_of,
)
from devtools.toolchain import find_compiler, prefixes

ALL_ARCHS = "sm_75 sm_80 sm_86 sm_89 sm_90a sm_100 sm_120"
DEFAULT_ARCH = "sm_90a"
OLDEST_ARCH = 75
OLDEST_NVCC = (12, 8)  # The first whose runtime loads a cubin.
OLDEST_NVDISASM = (13, 0)
OLDEST_CUTLASS = (4, 2)
WHEEL_PREFIX = "nvidia/cu13"


@dataclass(frozen=True)
class Toolkit:
    nvcc: Path
    root: Path
    include_dirs: tuple[Path, ...]

    def has(self, header: str) -> bool:
        return any((folder / header).is_file() for folder in self.include_dirs)


def toolkit_of(nvcc: Path) -> Toolkit | None:
    """Asks nvcc for its folders, since the one on PATH may be a wrapper script."""
    plan = output_of(
        nvcc, "--dryrun", "-ccbin", find_compiler() or "g++", "-x", "cu", "-E", os.devnull
    )
    here = re.search(r"^#\$ _HERE_=(.*)$", plan, re.MULTILINE)
    if here is None:
        return None
    settings = "\n".join(re.findall(r"^#\$ (?:SYSTEM_)?INCLUDES=.*", plan, re.MULTILINE))
    folders = [Path(folder).resolve() for folder in re.findall(r'"(?:-I)?(/[^"]+)"', settings)]
    return Toolkit(nvcc, Path(here[1]).resolve().parent, tuple(folders or [Path("/usr/include")]))


def find_toolkit() -> Toolkit | None:
    """The first toolkit that is new enough and has the runtime, CCCL and NVTX."""
    homes = [*env_paths("CUDA_HOME"), *env_paths("CUDA_PATH"), Path("/usr/local/cuda")]
    homes.append(cache_dir() / "cuda" / WHEEL_PREFIX)
    for name in [*env_paths("CUDACXX"), Path("nvcc"), *(home / "bin/nvcc" for home in homes)]:
        nvcc = find_program([name], OLDEST_NVCC)
        toolkit = toolkit_of(nvcc) if nvcc else None
        headers = ("cuda_runtime.h", "cub/cub.cuh", "nvtx3/nvToolsExt.h")
        if toolkit and all(map(toolkit.has, headers)):
            return toolkit
    return None


def _find_include_dir(toolkit: Toolkit | None, part: str, header: str) -> Path | None:
    folders = [*toolkit.include_dirs, toolkit.root / "extras/CUPTI/include"] if toolkit else []
    folders += [prefix / "include" for prefix in (*prefixes(), cache_dir() / part / WHEEL_PREFIX)]
    return next((folder for folder in folders if os.access(folder / header, os.R_OK)), None)


def find_nvml_include_dir(toolkit: Toolkit | None) -> Path | None:
    return _find_include_dir(toolkit, "nvml", "nvml.h")


def find_cublas_include_dir(toolkit: Toolkit | None) -> Path | None:
    return _find_include_dir(toolkit, "cublas", "cublasLt.h")


def find_cusolver_include_dir(toolkit: Toolkit | None) -> Path | None:
    return _find_include_dir(toolkit, "cusolver", "cusolverDn.h")


def find_cupti_include_dir(toolkit: Toolkit | None) -> Path | None:
    return _find_include_dir(toolkit, "cupti", "cupti_range_profiler.h")


def _macros(header: Path, *names: str) -> Version:
    """The numbers that a header defines them as, or () if it is missing."""
    text = header.read_text(errors="replace") if os.access(header, os.R_OK) else ""
    found = (re.search(rf"^ *#define {name} +(\d+)", text, re.MULTILINE) for name in names)
    return tuple(int(each[1]) for each in found if each)


def _is_cutlass(root: Path) -> bool:
    version = _macros(root / "include/cutlass/version.h", "CUTLASS_MAJOR", "CUTLASS_MINOR")
    # Its convolutions include this utility, which a checkout keeps apart.
    utility = "include/cutlass/util/packed_stride.hpp"
    has_utility = any((folder / utility).is_file() for folder in (root, root / "tools/util"))
    return version >= OLDEST_CUTLASS and has_utility


def find_cutlass() -> Path | None:
    """The checkout or the prefix that has it under include/."""
    installed = cache_dir() / "cutlass/cutlass_library/source"
    return next(filter(_is_cutlass, [*env_paths("CUTLASS_PATH"), *prefixes(), installed]), None)


def _run_time_roots(part: str) -> list[Path]:
    """Where the product looks for a part of the toolkit. The last is set-up's own."""
    homes = [*env_paths("CUDA_HOME"), *env_paths("CUDA_PATH"), *env_paths("CONDA_PREFIX")]
    return [*homes, Path("/usr/local/cuda"), cache_dir() / part / WHEEL_PREFIX]


def _find_run_time_library(part: str, pattern: str) -> Path | None:
    folders = ("lib64", "lib", "extras/CUPTI/lib64")
    places = [root / folder for root in _run_time_roots(part) for folder in folders]
    return next((file for place in places for file in place.glob(pattern)), None)


def find_nvrtc() -> Path | None:
    return _find_run_time_library("nvrtc", "libnvrtc.so.1[3-9]")


def _find_matching_library(part: str, stem: str, header: Path | None, macro: str) -> Path | None:
    """The library of the header's major version, which is the one that the product loads."""
    major = _macros(header, macro) if header else ()
    if not major:
        return None
    # CUDA_VERSION is 1,000 times the major version, plus the minor.
    name = f"{stem}.so.{major[0] // 1000 or major[0]}"
    # A toolkit in a place of its own, such as a cluster's module, leaves it to the loader.
    on_path = (place / name for place in env_paths("LD_LIBRARY_PATH"))
    return _find_run_time_library(part, name) or next(filter(Path.is_file, on_path), None)


def find_cublas(toolkit: Toolkit | None) -> Path | None:
    folder = find_cublas_include_dir(toolkit)
    header = folder / "cublas_api.h" if folder else None
    return _find_matching_library("cublas", "libcublasLt", header, "CUBLAS_VER_MAJOR")


def find_cusolver(toolkit: Toolkit | None) -> Path | None:
    folder = find_cusolver_include_dir(toolkit)
    header = folder / "cusolver_common.h" if folder else None
    return _find_matching_library("cusolver", "libcusolver", header, "CUSOLVER_VER_MAJOR")


def find_cupti(toolkit: Toolkit | None) -> Path | None:
    folder = find_cupti_include_dir(toolkit) and _find_include_dir(toolkit, "cuda", "cuda.h")
    header = folder / "cuda.h" if folder else None
    return _find_matching_library("cupti", "libcupti", header, "CUDA_VERSION")


def find_disassembler() -> Path | None:
    """One that is older than the compiler may misread its cubins."""
    *others, installed = (root / "bin/nvdisasm" for root in _run_time_roots("nvdisasm"))
    names = [str(installed), "nvdisasm", *map(str, others)]
    first = next(filter(None, map(shutil.which, names)), None)
    return Path(first) if first and version_of(Path(first)) >= OLDEST_NVDISASM else None


def present_archs() -> list[str]:
    """One entry for each GPU of this machine, such as "sm_90"."""
    listing = output_of("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    found = re.findall(r"^(\d+)\.(\d)\s*$", listing, re.MULTILINE)
    return [f"sm_{major}{minor}" for major, minor in found]


def default_archs() -> str:
    usable = [arch for arch in present_archs() if int(arch.removeprefix("sm_")) >= OLDEST_ARCH]
    return " ".join(usable) or DEFAULT_ARCH


def cmake_archs(text: str) -> str:
    """Turns "sm_80,sm_90" into "80-real;90a-real"."""
    archs = set()
    for word in re.findall(r"[^\s,;]+", ALL_ARCHS if text == "all" else text) or [text]:
        found = re.fullmatch(r"(?:sm_?)?(\d{1,2})\.?(\d)([af]?)", word.lower())
        if found is None:
            raise ToolError(f"ARCH: {word!r} is not an architecture; try sm_89, sm_80,sm_90 or all")
        number = int(found[1] + found[2])
        if number < OLDEST_ARCH:
            raise ToolError(f"ARCH: {word} is too old; the oldest is sm_{OLDEST_ARCH} (Turing)")
        # Hopper's own instructions assemble only for 90a, which runs on every sm_90 card.
        archs.add((number, "a" if number == 90 else found[3]))
    return ";".join(f"{number}{suffix}-real" for number, suffix in sorted(archs))
