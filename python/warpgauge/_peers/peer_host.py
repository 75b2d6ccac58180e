"""The worker's implementations: the peers' libraries, and users' plugins."""

import contextlib
import functools
import json
import os
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from .. import ops
from .._library import UnsupportedError
from . import Function, arguments_for, find, outputs_of
from .graphs import time_in_graph_ms
from .host import Host, Runner
from .libraries import libraries, library_named
from .options import options
from .plugins import find_in_plugin

_FEWEST_TRIAL_CALLS = 4


class CaseRunner(Runner):
    """The parameters of `signature` say what the function is given."""

    def __init__(self, function: Function, signature: Function, case: dict[str, Any]) -> None:
        super().__init__(function)
        self._signature, self._case = signature, case

    def arguments_on(self, inputs: Sequence[Tensor]) -> tuple[Any, ...]:
        return arguments_for(self._signature, self._case, inputs)

    def outputs_in(self, inputs: Sequence[Tensor], returned: Any) -> list[Tensor]:
        return outputs_of(self._case, inputs, returned)


def _addresses(tensors: Sequence[Tensor]) -> tuple[int, ...]:
    return tuple(tensor.data_ptr() for tensor in tensors)


class LibraryRunner(CaseRunner):
    """A library may give new tensors where the operator works in place."""

    def __init__(self, function: Function, case: dict[str, Any]) -> None:
        super().__init__(function, function, case)
        self.preparation: Function | None = getattr(function, "prepare", None)
        only_in = getattr(function, "prepares_only_in", None)
        if only_in and only_in != case["params"]["dtype"]:
            self.preparation = None
        self._prepared: dict[tuple[int, ...], Any] = {}
        self._candidates: list[Function] = [function, *getattr(function, "candidates", ())]
        self._most_sets = 0

    def bind(self, inputs: list[list[Tensor]]) -> None:
        """The fastest candidate is chosen again on more sets, since one alone may stay in L2."""
        if len(self._candidates) > 1 and len(inputs) > self._most_sets:
            self._most_sets = len(inputs)
            trial = functools.partial(self.enqueue, max(len(inputs), _FEWEST_TRIAL_CALLS))
            times_ms = {}
            for candidate in self._candidates:
                self.function = candidate
                super().bind(inputs)
                with contextlib.suppress(UnsupportedError):
                    self.enqueue(1)
                    times_ms[candidate] = 0 if options.rehearsal else time_in_graph_ms(trial)
            self.function = min(times_ms, key=times_ms.__getitem__, default=self._candidates[0])
        super().bind(inputs)

    def prepare_for(self, inputs: Sequence[Tensor]) -> None:
        """A graph holds the addresses of a set's first result, so later ones are copied there."""
        assert self.preparation is not None
        key = _addresses(inputs)
        earlier = self._prepared.get(key)
        arguments = arguments_for(self.preparation, self._case, inputs, prepared=earlier)
        result = self.preparation(*arguments)
        first = self._prepared.setdefault(key, result)
        for old, new in zip(tree_leaves(first), tree_leaves(result), strict=True):
            if isinstance(old, Tensor):
                old.copy_(new)
            elif old is not new and old != new:
                raise TypeError(f"its preparation must update the {type(old).__name__} in place")

    def arguments_on(self, inputs: Sequence[Tensor]) -> tuple[Any, ...]:
        prepared = self._prepared.get(_addresses(inputs))
        return arguments_for(self.function, self._case, inputs, prepared=prepared)

    def outputs_in(self, inputs: Sequence[Tensor], returned: Any) -> list[Tensor]:
        if isinstance(returned, tuple) and len(returned) == len(self._case["outputs"]):
            return [*returned]
        return super().outputs_in(inputs, returned)


def runner_for(impl: str, plugin: str, case: dict[str, Any]) -> Runner:
    benchmark = case["benchmark"]
    if plugin:
        function = find_in_plugin(plugin, benchmark)
        group, name = benchmark.split("/")
        if group != "op":
            return CaseRunner(function, function, case)
        return CaseRunner(function, getattr(ops, name, None) or find("eager", benchmark), case)
    return LibraryRunner(library_named(impl).function_for(benchmark), case)


class PeerHost(Host):
    def __init__(self, device: int, impls: Sequence[str]) -> None:
        """`impls` are the peers and the plugins of the run."""
        super().__init__()
        if not torch.cuda.is_available():
            raise UnsupportedError(
                f"PyTorch {torch.__version__} cannot use the GPU; install a CUDA build of it"
            )
        torch.cuda.set_device(device)
        torch.set_grad_enabled(False)
        self.versions: dict[str, str] = {}
        self.missing: dict[str, str] = {}
        for name, library in libraries().items():
            if not library.is_installed:
                self.missing[name] = library.advice
                continue
            self.versions.update(library.versions())
            if name in impls:
                library.warm_up()

    def create(
        self,
        number: int,
        impl: bytes,
        plugin: bytes,
        case: bytes,
        rehearsal: int,
        pdl: int,
        traits: Any,
    ) -> None:
        options.pdl, options.rehearsal = bool(pdl), bool(rehearsal)
        described = json.loads(case)
        runner = runner_for(impl.decode(), os.fsdecode(plugin), described)
        self.runners[number] = runner
        if isinstance(runner, LibraryRunner):
            traits[0] = options.pdl and library_named(impl.decode()).uses_pdl(
                described["benchmark"]
            )
            traits[1] = runner.preparation is not None
