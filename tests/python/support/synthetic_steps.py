"""Results for the cases that `warpgauge step` plans. Every figure is made up."""

import json
import math

from every_section import RUN, row

TINY = {
    "model_type": "qwen3",
    "hidden_size": 256,
    "intermediate_size": 512,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "num_hidden_layers": 2,
    "vocab_size": 1000,
}
CARD = RUN["device"] | {"memory_bytes": 80 * 10**9}
# Each implementation's time, over the floor.
OF_PARTS = {"cuda": 1.25, "ptx": 1.25, "torch": 2.0, "cudnn": 1.2}
OF_WHOLE = {"cuda": 1.3, "fused": 1.1, "torch": 2.2}


def write_config(warpgauge, **keys):
    (warpgauge.folder / "m.json").write_text(json.dumps(TINY | keys))


def floor_of(case):
    """It grows with the two largest extents, as a matrix's or a cache's does."""
    shape = sorted(case["params"]["shape"])
    return 1 + math.prod(shape[-2:]) / 2e6 * (1 + math.prod(shape[:-2]) / 64)


def step_key(use):
    return use["phase"], use["batch"], use["length"]


def rows_for(cases, slowdown=1.0):
    floors = {}
    for case in cases:
        for use in case["steps"]:
            if "part" in use:
                use["floor_us"] = floor_of(case)
                floors[step_key(use)] = (
                    floors.get(step_key(use), 0) + use["calls_run"] * use["floor_us"]
                )
    rows = []
    for case in cases:
        use = case["steps"][0]
        floor_us = use["floor_us"] if "part" in use else floors[step_key(use)]
        for impl, factor in (OF_PARTS if "part" in use else OF_WHOLE).items():
            if impl not in case["impls"]:
                continue
            time_us = floor_us * factor * slowdown
            metrics = {"time_us": time_us, "percent_of_ceiling": 100 * floor_us / time_us}
            more = {"impl": impl, "timing": "steady", "better": "lower", "steps": case["steps"]}
            more["samples"] = [time_us * (1 + i / 1000) for i in range(-4, 5)]
            rows.append(row(case["benchmark"], case["params"], metrics, **more))
    return rows


def write_steps(warpgauge, name, options, slowdown=1.0, change=lambda rows: rows):
    """Writes NAME/results.jsonl, and returns its rows."""
    done = warpgauge("step", *options.split(), "--dry-run", "--json")
    assert done.returncode == 0, done.stderr
    rows = change(rows_for([json.loads(line) for line in done.stdout.splitlines()], slowdown))
    run = RUN | {"id": name, "device": CARD, "command": ["warpgauge", "step", *options.split()]}
    lines = [run, *(each | {"run": name} for each in rows)]
    (warpgauge.folder / name).mkdir()
    text = "".join(json.dumps(line) + "\n" for line in lines)
    (warpgauge.folder / name / "results.jsonl").write_text(text)
    return rows
