"""Finds a Python that has the wanted modules."""

import os
import shutil
from pathlib import Path

from devtools.host import output_of, venv_dir

TEST_MODULES = ("pytest", "torch", "numpy")
PEER_MODULES = ("torch", "triton")

# Finding a module takes a millisecond, where importing PyTorch takes seconds.
_PROBE = """
import importlib.util, sys
if sys.version_info >= (3, 10) and all(map(importlib.util.find_spec, sys.argv[1:])):
    print("suitable")
"""
_RELEASE = "import importlib.metadata, sys; print(importlib.metadata.version(sys.argv[1]))"


def venv_python() -> Path:
    return venv_dir() / "bin/python"


def candidates() -> list[Path]:
    """In the order in which the warpgauge command tries them."""
    names = [os.environ.get("WARPGAUGE_PYTHON", "")]
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if prefix := os.environ.get(variable):
            names.append(f"{prefix}/bin/python")
    names += ["python3", "python", str(venv_python())]
    return [Path(found).absolute() for name in names if (found := shutil.which(name))]


def has_modules(python: Path, *modules: str) -> bool:
    return "suitable" in output_of(python, "-c", _PROBE, *modules).split()


def find_python(*modules: str) -> Path | None:
    return next((python for python in candidates() if has_modules(python, *modules)), None)


def find_python_with_release(package: str, release: str) -> Path | None:
    for python in candidates():
        if release in output_of(python, "-c", _RELEASE, package).split():
            return python
    return None
