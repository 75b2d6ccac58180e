"""Results that give a report each kind of section and remark. Every figure is made up."""

import json

RUN = {
    "type": "run",
    "format": 1,
    "id": "r1",
    "started": "2030-01-02T03:04:05Z",
    "command": ["warpgauge", "run"],
    "host": "node7",
    "device": {"name": "Card", "uuid": "GPU-0", "arch": "sm_90", "sms": 8, "max_clock_mhz": 1500},
    "software": {"cuda_driver": "13.0"},
}
OCCUPANCY = {"registers_per_thread": 40, "theoretical_occupancy_percent": 75}
COUNTERS_AND_ENERGY = {
    "achieved_occupancy_percent": 61.5,
    "dram_read_bytes": 1.25e8,
    "dram_written_bytes": 7.5e7,
    "energy_j": 0.0312,
    "operations_per_j": 3.2e9,
}


def row(benchmark, params, metrics, **more):
    fixed = {"type": "result", "run": "r1", "benchmark": benchmark, "impl": "cuda", "status": "ok"}
    return fixed | {"params": params, "metrics": metrics, "primary": next(iter(metrics), "")} | more


def kernel(benchmark, params, impl, time_us, metrics=OCCUPANCY, **more):
    rates = {
        "time_us": time_us,
        "bandwidth_gbs": 2e5 / time_us,
        "gops" if "format" in params else "gflops": 1e6 / time_us,
        "percent_of_ceiling": 7e3 / time_us,
        "percent_of_peak": 6e3 / time_us,
        "percent_of_peak_bandwidth": 6e3 / time_us,
        "percent_of_peak_compute": 1e3 / time_us,
    }
    samples = [time_us * (1 + step / 1000) for step in range(-4, 5)]
    fixed = {"impl": impl, "timing": "steady", "samples": samples, "size_class": "large"}
    return row(benchmark, params, rates | metrics, **(fixed | more))


def failed(benchmark, params, impl, status, reason):
    return row(benchmark, params, {}, impl=impl, status=status, reason=reason)


def operators(slowdown):
    def shape(tokens):
        return {"dtype": "fp16", "shape": [tokens, 4096]}

    name = "op/rms_norm"
    model = {"size_class": "model", "origins": [{"model": "M-1", "dims": ["tokens", "hidden"]}]}
    return [
        kernel(name, shape(16), "cuda", 100 * slowdown, **model),
        kernel(name, shape(16), "torch", 150, {}, throttle_reasons=["power_cap"], **model),
        kernel(name, shape(2), "cuda", 90 / slowdown, notes=["launch-bound"], size_class="small"),
        kernel(name, shape(4), "cuda", 95, timing="host", asked_timing="steady"),
        failed(name, shape(8), "cuda", "wrong", "y[3] is 1, expected 2; the largest error is 1"),
        failed(name, shape(9), "cuda", "timeout", "no answer in 5 s; --timeout sets the limit"),
        *(
            failed(name, shape(tokens), "triton", "unsupported", "it needs Python with PyTorch")
            for tokens in (2, 8, 16)
        ),
        kernel("op/add", shape(16), "cuda", 80, OCCUPANCY | COUNTERS_AND_ENERGY),
        kernel("op/add", shape(16), "torch", 85, COUNTERS_AND_ENERGY),
    ]


def products():
    gemm = {"dtype": "fp16", "shape": [64, 32, 16], "accumulate": "fp32", "cores": "tensor"}
    gemm |= {"layout": "nt", "batch": 2}
    heads = {"dtype": "bf16", "shape": [1, 8, 4, 64], "kv_heads": 2, "window": 4, "softcap": 9.0}
    heads |= {"scale": 0.125, "shortest": 0.5}
    cache = {"page": 16, "cache": "fp8", "k_scale": 2.0, "v_scale": 2.0, "pages": 1}
    lossy = "fast and lossy: the factors are rounded to fp16"
    token = {"shape": [151936, 4096], "format": "q4_0", "layer": "token", "batch": 1}
    token |= {"layers": [36, 4096, 1024, 12288]}
    stages = (
        "253 products in 145 stages, with the quantising of activations; "
        "attention and norms are not included"
    )
    svd = {"shape": [4096, 1024], "data": "dense", "rank": 16}
    tiers = [("naive", 900), ("warp", 200), ("ptx", 100)]
    return [
        kernel("attention/prefill", heads | {"keys": 9, "totals": [8, 9]}, "cuda", 90),
        kernel("attention/decode", heads | cache, "cuda", 90),
        kernel("gemm/gemm", gemm, "cuda", 90, corner=[[1, 2], [3, 4]]),
        kernel("gemm/gemm", gemm, "cublas", 100, {"candidate_kernels": 4}, notes=[lossy]),
        *(
            kernel("quant/mmvq", token, tier, us, OCCUPANCY | {"tokens_per_s": 1e6 / us})
            | {"notes": [stages]}
            for tier, us in tiers
        ),
        *(kernel("ternary/svd", svd, tier, us) for tier, us in tiers),
        kernel("ternary/svd", svd, "cusolver", 300, {}),
    ]


def probes():
    sweep = {"axis": "size_bytes", "case": {"params": {}, "rows": 4}}
    knee = {"finding": "L1: 30 cycles (20.0 ns) up to about 16 KiB", "case": sweep["case"]}
    return [
        row("memory/dram", {}, {"bandwidth_gbs": 3e3, "read_bytes": 1e9}, timing="steady"),
        row("instruction/fma", {"dtype": "fp32"}, {"gflops": 6e4}, timing="steady"),
        *(
            row("memory/latency", {"size_bytes": size}, {"latency_cycles": cycles}, **sweep)
            for size, cycles in [(512, 30), (2**14, 30), (2**21, 200)]
        ),
        row("memory/latency", {"finding": "l1"}, {"size_bytes": 2**14}, **knee),
    ]


def write_results(path, slowdown=1.0, more=()):
    rows = [RUN, *probes(), *operators(slowdown), *products(), *more]
    path.write_text("".join(json.dumps(each) + "\n" for each in rows))
    return path
