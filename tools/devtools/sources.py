"""Lists the files to lint, by language."""

from collections.abc import Iterable
from pathlib import Path

from devtools.host import ROOT, ToolError

UNIT_SUFFIXES = (".c", ".cpp", ".cu")
HEADER_SUFFIXES = (".h", ".hpp", ".cuh")
CODE_FOLDERS = ("src", "include", "tests", "python", "tools", "examples")
TYPED_FOLDERS = ("python", "tools")


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The files named and all files under the folders named, as absolute paths."""
    files: set[Path] = set()
    for path in paths:
        if not path.exists():
            raise ToolError(f"{path} does not exist")
        if not path.resolve().is_relative_to(ROOT):
            raise ToolError(f"{path} is outside {ROOT}")
        found = path.rglob("*") if path.is_dir() else [path]
        files.update(file.resolve() for file in found if file.is_file())
    return sorted(files)


def all_files() -> list[Path]:
    return files_in(ROOT / name for name in CODE_FOLDERS if (ROOT / name).is_dir())


def is_native(file: Path) -> bool:
    return file.suffix in UNIT_SUFFIXES + HEADER_SUFFIXES


def is_python(file: Path) -> bool:
    if file.suffix:
        return file.suffix in (".py", ".pyi")
    with file.open("rb") as stream:
        return stream.readline().startswith(b"#!/usr/bin/env python")


def is_typed_python(file: Path) -> bool:
    return is_python(file) and file.relative_to(ROOT).parts[0] in TYPED_FOLDERS
