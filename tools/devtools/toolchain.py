"""Finds the host compiler, the build programs and the C++ libraries."""

import os
from pathlib import Path

from devtools.cuda import WHEEL_PREFIX, Toolkit
from devtools.host import cache_dir, conda_dir, env_paths, find_program

LIBRARY_HEADERS = {
    "CLI11": "CLI/CLI.hpp",
    "fmt": "fmt/format.h",
    "nlohmann/json": "nlohmann/json.hpp",
    "GoogleTest": "gmock/gmock.h",
}


def find_compiler() -> Path | None:
    return find_program([*env_paths("CXX"), "g++", "g++-14", "g++-13", "g++-12"], (12,))


def find_cmake() -> Path | None:
    return find_program(["cmake"], (3, 25))


def find_ninja() -> Path | None:
    return find_program(["ninja", "ninja-build"])


def find_ccache() -> Path | None:
    return find_program(["ccache"])


def prefixes() -> list[Path]:
    """Where libraries may be installed, the user's choices first and set-up's own last."""
    beside_path = [folder.parent for folder in env_paths("PATH") if folder.name == "bin"]
    system = [Path("/usr/local"), Path("/usr")]
    chosen = [*env_paths("CMAKE_PREFIX_PATH"), *env_paths("CONDA_PREFIX")]
    return [*chosen, *beside_path, *system, conda_dir(), cache_dir() / "nvml" / WHEEL_PREFIX]


def find_library(name: str) -> Path | None:
    """The prefix under which it is installed."""
    header = LIBRARY_HEADERS[name]
    return next((p for p in prefixes() if os.access(p / "include" / header, os.R_OK)), None)


def find_nvml_include_dir(toolkit: Toolkit | None) -> Path | None:
    folders = [*(toolkit.include_dirs if toolkit else ()), *(p / "include" for p in prefixes())]
    return next((folder for folder in folders if os.access(folder / "nvml.h", os.R_OK)), None)
