"""Compiles every Triton peer for a compute capability and a type, with no GPU and no launch.

The interpreter, which runs the peers in the other tests, never meets the compiler's faults.
"""

import itertools
import sys
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime import autotuner, jit

import warpgauge as wg
from warpgauge import _peers
from warpgauge._peers.options import options
from warpgauge._peers.triton.experts import Routing
from warpgauge._tensors import DTYPES


def pretend(capability):
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda _: 0,
            get_current_target=lambda: GPUTarget("cuda", capability, 32),
        )
    )
    run = jit.JITFunction.run
    jit.JITFunction.run = lambda *args, **named: run(*args, **named | {"warmup": True})
    autotuner.Autotuner._bench = lambda *_, **__: [0.0]  # Only the first configuration compiles.
    options.pdl = capability >= 90


def compile_experts():
    routing = Routing(torch.empty(300, 4, dtype=torch.int32), 6)
    x, gated = torch.empty(300, 384).bfloat16(), torch.empty(6, routing.rows, 256).bfloat16()
    for source, dtype in itertools.product((x, gated), (DTYPES["bf16"], DTYPES["fp8"])):
        routing.fill(source, dtype)
    routing.combine(gated, torch.empty(300, 4))


def main(capability, dtype):
    pretend(int(capability))
    for name in (entry["name"] for entry in wg.catalogue() if entry["name"].startswith("op/")):
        print(name, flush=True)
        if name == "op/quantize_fp8" and int(capability) < 89:
            continue
        shape = [5, 2, 32] if name == "op/rotary_embedding" else [5, 256]
        case = wg.Case(name, dtype=dtype, shape=shape).description
        inputs = [torch.empty(i["shape"], dtype=DTYPES[i["dtype"]]) for i in case["inputs"]]
        function = _peers.find("triton", name)
        function(*_peers.arguments_for(function, case, inputs, "cpu"))
    if capability == "90":
        compile_experts()


if __name__ == "__main__":
    main(*sys.argv[1:])
