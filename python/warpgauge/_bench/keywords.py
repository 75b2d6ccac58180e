"""Tells the keywords for a user's function from the settings of the measurement."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch

from .._library import UsageError, library


def _settings() -> list[str]:
    return str(library().wg_worker_bench_settings().decode()).split()


def split(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
    """Those for the function, and the settings as `--set` has them."""
    settings = _settings()
    chosen = [f"{k}={v}" for k, v in keywords.items() if k in settings and v is not None]
    return {k: v for k, v in keywords.items() if k not in settings}, ",".join(chosen)


def for_reference(reference: Callable[..., Any], keywords: Mapping[str, Any]) -> frozenset[str]:
    """It need not take those that only tune the kernel, nor `out`."""
    if isinstance(reference, torch.nn.Module):
        reference = reference.forward
    try:
        parameters = inspect.signature(reference).parameters
    except (TypeError, ValueError):  # PyTorch's own functions have no signature.
        return frozenset(keywords)
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    return frozenset(name for name in keywords if takes_any or name in parameters)


def explain(error: TypeError, keywords: Mapping[str, Any]) -> UsageError | None:
    """If a function has refused a keyword that is nearly the name of a setting."""
    settings = _settings()
    for name in keywords:
        near = difflib.get_close_matches(name, [*settings, "reference", "flops", "bytes"], 1, 0.75)
        if near and name in str(error):
            return UsageError(f"fn takes no keyword '{name}'; did you mean '{near[0]}'?")
    return None
