"""Finds the linters. Their verdicts change between releases, so only one release will do."""

from pathlib import Path

from devtools.host import find_program

LLVM_MAJOR = 22  # The first whose clang-tidy skips system headers, which makes it 3 times as fast.
PYTHON_LINTERS = {"ruff": "0.17.8", "mypy": "2.5.0"}


def find_linter(name: str) -> Path | None:
    """Takes ruff, mypy, clang, clang-format or clang-tidy."""
    if name in PYTHON_LINTERS:
        major, minor, _ = map(int, PYTHON_LINTERS[name].split("."))
        return find_program([name], (major, minor), (major, minor + 1))
    return find_program([f"{name}-{LLVM_MAJOR}", name], (LLVM_MAJOR,), (LLVM_MAJOR + 1,))
