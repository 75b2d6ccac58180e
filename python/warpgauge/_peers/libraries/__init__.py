"""A peer is a module here. It has a DESCRIPTOR, which the build embeds too, and either a function
with the short name of each benchmark or `function_for`. Any `set_up` precedes each case."""

import fnmatch
import functools
import importlib
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from ..._installed import Build, descriptors, find_build
from ..._library import UnsupportedError, UsageError
from .. import Function


@dataclass
class Library:
    name: str
    module: ModuleType
    descriptor: dict[str, Any]

    @functools.cached_property
    def build(self) -> Build | None:
        return find_build(self.descriptor)

    @property
    def is_installed(self) -> bool:
        return self.build is not None

    def uses_pdl(self, benchmark: str) -> bool:
        pdl = self.descriptor.get("pdl") or []
        is_wanted = pdl is True or any(fnmatch.fnmatchcase(benchmark, glob) for glob in pdl)
        return is_wanted and (not hasattr(self.module, "has_pdl") or self.module.has_pdl())

    @property
    def advice(self) -> str:
        command = self.descriptor.get("install", f"pip install {self.descriptor['package']}")
        return f"{self.descriptor['title']} is not installed; `{command}` brings it"

    def versions(self) -> dict[str, str]:
        """For a run's `software`, where peers that share a package share a key. An optional library
        is not imported for it, since that may take seconds."""
        build = self._installed_build()
        if hasattr(self.module, "version"):
            return {self.name: self.module.version()}
        key = build.imports if build.imports in libraries() else self.name
        if not self.descriptor.get("optional"):
            return {key: str(self.load().__version__)}
        is_own = build.package == self.descriptor["package"]
        return {key: build.version if is_own else f"{build.version} ({build.package})"}

    def load(self) -> Any:
        """Imports the build that is installed."""
        return importlib.import_module(self._installed_build().imports)

    def _installed_build(self) -> Build:
        if self.build is None:
            raise UnsupportedError(self.advice)
        return self.build

    def function_for(self, benchmark: str) -> Function:
        if hasattr(self.module, "set_up"):
            self.module.set_up()
        find = getattr(self.module, "function_for", None)
        name = benchmark.rpartition("/")[2]
        function: Function = find(benchmark) if find else getattr(self.module, name)
        return function

    def warm_up(self) -> None:
        if hasattr(self.module, "warm_up"):
            self.module.warm_up()


@functools.cache
def libraries() -> dict[str, Library]:
    return {
        name: Library(name, importlib.import_module(f"{__name__}.{name}"), descriptor)
        for name, descriptor in descriptors().items()
    }


def library_named(name: str) -> Library:
    if name not in libraries():
        raise UsageError(f"no peer is named {name!r}; there are {', '.join(libraries())}")
    return libraries()[name]
