"""Autotuning and launching, as all the Triton kernels do it.

A kernel takes `TILE`, the elements that one program handles at a time, and `PDL`. The autotuner
picks the tile and the number of warps for each shape and type. A size is annotated as `tl.tensor`,
since `int` would pin it to 32 bits.
"""

import os
from collections.abc import Callable, Sequence
from typing import Any

import triton
import triton.language as tl

from ..graphs import time_in_graph_ms, time_ms
from ..libraries.triton import has_pdl
from ..options import options

HAS_PDL = has_pdl()
if HAS_PDL:
    from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

# Pairs of tile and warps.
STREAMING = ((256, 2), (512, 4), (1024, 4), (2048, 4), (2048, 8), (4096, 4), (4096, 8), (8192, 8))
LOOPING = ((2048, 4), (4096, 8), (8192, 8), (8192, 16), (16384, 16), (16384, 32))
WHOLE_ROWS = tuple(
    (1 << bits, warps)
    for bits in range(8, 17)
    for warps in (1, 2, 4, 8, 16, 32)
    if 8 <= (1 << bits) // (32 * warps) <= 64
)

# A sorting network takes seconds to compile, so it has few.
SORTING = tuple(
    (tile, tile // (32 * items)) for tile in (512, 1024, 2048, 4096, 8192) for items in (8, 16)
)

# The widest row that a program keeps in registers.
WIDEST_ROW = 32768


def _time_ms(call: Callable[[], object], quantiles: Sequence[float]) -> list[float]:
    """Times calls in a graph, as the run will. Triton's own timer takes 125 ms for a configuration,
    and cannot tell apart kernels that are shorter than a launch."""
    call()
    if options.rehearsal:
        return [0.0] * len(quantiles)
    calls = max(1, min(20, int(1 / time_ms(call))))
    return [time_in_graph_ms(lambda: [call() for _ in range(calls)]) / calls] * len(quantiles)


def _holding_whole_rows(configs: list[Any], width: int) -> list[Any]:
    """One row if it is wide, or a few narrow ones."""
    tiles = {width, max(width, 256), max(width, 1024), max(width, 4096)}
    return [config for config in configs if config.kwargs["TILE"] in tiles]


def _narrowest_holding(configs: list[Any], width: int) -> list[Any]:
    return [config for config in configs if config.kwargs["TILE"] == max(width, 512)]


def tuned(choices: Sequence[tuple[int, int]], *key: str) -> Callable[[Any], Any]:
    """`key` names the arguments that give the shape. With WHOLE_ROWS or SORTING, the kernel takes
    `WIDTH`, a row's width as a power of two."""
    configs = [triton.Config({"TILE": tile}, num_warps=warps) for tile, warps in choices]
    prune = {WHOLE_ROWS: _holding_whole_rows, SORTING: _narrowest_holding}.get(tuple(choices))
    interpreted = os.environ.get("TRITON_INTERPRET") == "1"

    def candidates(configs: list[Any], arguments: dict[str, Any], **constants: Any) -> list[Any]:
        kept = prune(configs, constants["WIDTH"]) if prune else configs
        return kept[:1] if interpreted else kept

    def decorate(function: Any) -> Any:
        return triton.autotune(
            configs,
            key=[*key, "PDL"],
            prune_configs_by={"early_config_prune": candidates},
            do_bench=(lambda _, quantiles: [0.0]) if interpreted else _time_ms,
        )(triton.jit(function))

    return decorate


def launch(kernel: Any, programs: Callable[[int], int], *arguments: Any, **constants: Any) -> None:
    """`programs` gives the size of the grid for a tile."""
    if programs(1 << 16) > 0:
        pdl = {"PDL": True, "launch_pdl": True} if options.pdl and HAS_PDL else {"PDL": False}
        kernel[lambda meta: (programs(meta["TILE"]),)](*arguments, **constants, **pdl)


def launch_flat(kernel: Any, count: int, *arguments: Any, **constants: Any) -> None:
    """Calls `kernel(*arguments, count)` with a program for each tile of `count` elements."""
    launch(kernel, lambda tile: int(triton.cdiv(count, tile)), *arguments, count, **constants)


@triton.jit
def start(PDL: tl.constexpr) -> tl.tensor:
    """Waits for earlier kernels, and returns the program's number in 64 bits."""
    if PDL:
        gdc_launch_dependents()
        gdc_wait()
    return tl.program_id(0).to(tl.int64)


@triton.jit
def flat(count: tl.tensor, TILE: tl.constexpr, PDL: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """Starts, and returns the numbers of the program's elements and which of them exist."""
    i = start(PDL) * TILE + tl.arange(0, TILE)
    return i, i < count


@triton.jit
def load(pointers: tl.tensor, mask: tl.tensor, other: tl.constexpr = 0.0) -> tl.tensor:
    return tl.load(pointers, mask, other).to(tl.float32)
