"""Autotuning and launching, as all the Triton kernels do it.

A kernel takes `TILE`, the elements that one program handles at a time, and `PDL`. The autotuner
picks the tile and the number of warps for each shape and type. A size is annotated as `tl.tensor`,
since `int` would pin it to 32 bits.
"""

import os
from collections.abc import Callable, Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from ..graphs import capture
from ..options import options

# Pairs of tile and warps.
STREAMING = ((256, 2), (512, 4), (1024, 4), (2048, 4), (2048, 8), (4096, 4), (4096, 8), (8192, 8))
LOOPING = ((2048, 4), (4096, 8), (8192, 8), (8192, 16), (16384, 16), (16384, 32))
WHOLE_ROWS = tuple(
    (1 << bits, warps)
    for bits in range(8, 17)
    for warps in (1, 2, 4, 8, 16, 32)
    if 8 <= (1 << bits) // (32 * warps) <= 64
)

# The widest row that a program keeps in registers.
WIDEST_ROW = 32768


def _time_ms(call: Callable[[], None], quantiles: Sequence[float]) -> list[float]:
    """Times calls in a graph, as the run will. Triton's own timer takes 125 ms for a configuration,
    and cannot tell apart kernels that are shorter than a launch."""
    call()
    if options.rehearsal:
        return [0.0] * len(quantiles)
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]

    def timed_ms(action: Callable[[], None]) -> float:
        start.record()
        action()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop))

    calls = max(1, min(20, int(1 / timed_ms(call))))
    graph = capture(lambda: [call() for _ in range(calls)])
    return [min(timed_ms(graph.replay) for _ in range(4)) / calls] * len(quantiles)


def _holding_whole_rows(configs: list[Any], _: dict[str, Any], **constants: Any) -> list[Any]:
    """One row if it is wide, or a few narrow ones."""
    width = constants["WIDTH"]
    tiles = {width} | {tile for tile in (256, 1024, 4096, 8192) if tile > width >= tile // 4096}
    if width < 2048:
        tiles.discard(8192)
    return [config for config in configs if config.kwargs["TILE"] in tiles]


def tuned(choices: Sequence[tuple[int, int]], *key: str) -> Callable[[Any], Any]:
    """`key` names the arguments that give the shape. With WHOLE_ROWS, the kernel takes `WIDTH`."""
    configs = [triton.Config({"TILE": tile}, num_warps=warps) for tile, warps in choices]
    prune = _holding_whole_rows if choices is WHOLE_ROWS else None
    interpreted = os.environ.get("TRITON_INTERPRET") == "1"

    def candidates(configs: list[Any], arguments: dict[str, Any], **constants: Any) -> list[Any]:
        kept = prune(configs, arguments, **constants) if prune else configs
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
        pdl = {"PDL": True, "launch_pdl": True} if options.pdl else {"PDL": False}
        kernel[lambda meta: (programs(meta["TILE"]),)](*arguments, **constants, **pdl)


@triton.jit
def start(PDL: tl.constexpr) -> tl.tensor:
    """Waits for earlier kernels, and returns the program's number in 64 bits."""
    if PDL:
        gdc_launch_dependents()
        gdc_wait()
    return tl.program_id(0).to(tl.int64)


@triton.jit
def load(pointers: tl.tensor, mask: tl.tensor, other: tl.constexpr = 0.0) -> tl.tensor:
    return tl.load(pointers, mask, other).to(tl.float32)
