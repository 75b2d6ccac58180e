"""A row of a results file, which no card has measured."""

ROW = {
    "type": "result",
    "run": "r1",
    "benchmark": "op/add",
    "impl": "cuda",
    "params": {"dtype": "fp16", "shape": [16, 8]},
    "status": "ok",
    "timing": "steady",
    "metrics": {"time_us": 12.5},
    "primary": "time_us",
}
