"""The folders of a synthetic fleet. No card has measured these figures."""

import json
import random

MODELS = {"Synthetic A": (3000, 700e3), "Synthetic B": (4400, 720e3)}
NOISE = 0.008


def uuid_of(rank):
    return f"GPU-synthetic-{rank:05}"


def host_of(rank):
    return f"node{rank // 8:04}"


def rows_of(rank, ranks, slow="", verdict="pass", job="1.0"):
    """`slow` names a benchmark in which this card is 10% slow."""
    draw = random.Random(rank)
    model = list(MODELS)[rank // 8 % 2]
    run = f"{job}-{rank}"
    device = {"name": model, "uuid": uuid_of(rank), "sms": 132}
    start = {"started": f"2030-01-01T00:00:0{job[0]}Z", "command": ["warpgauge", "check"]}
    yield {"type": "run", "format": 1, "id": run, "host": host_of(rank), "device": device} | start
    yield {"type": "rank", "run": run, "job": job, "rank": rank, "ranks": ranks}
    dram, tensor = MODELS[model]
    cases = [("memory/dram", {"mix": mix}, dram, NOISE) for mix in ("read", "copy", "write")]
    cases += [("transfer/host_copy", {"direction": d}, 48, 0.06) for d in ("to_device", "to_host")]
    for benchmark, params, usual, noise in [*cases, ("health/tensor", {}, tensor, NOISE)]:
        value = usual * draw.gauss(1, noise) * (0.9 if benchmark == slow else 1)
        primary = "gflops" if benchmark == "health/tensor" else "bandwidth_gbs"
        yield {
            "type": "result",
            "run": run,
            "benchmark": benchmark,
            "impl": "cuda",
            "params": params,
            "status": "ok",
            "metrics": {primary: value} | {f"other_{i}": i + 0.5 for i in range(10)},
            "primary": primary,
            "better": "higher",
            "samples": [round(value * draw.gauss(1, 0.003), 2) for _ in range(15)],
        }
    findings = [{"part": f"p{i}", "verdict": "pass", "evidence": "made up " * 12} for i in range(8)]
    findings.append({"part": "ecc", "verdict": verdict, "evidence": "a made-up count"})
    yield {"type": "check", "run": run, "verdict": verdict, "findings": findings}


def write(folder, rank, ranks, **how):
    path = folder / host_of(rank) / uuid_of(rank) / "results.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as stream:
        stream.writelines(json.dumps(row) + "\n" for row in rows_of(rank, ranks, **how))
    return path
