"""What every operator must have."""

import json
import math

import pytest

import warpgauge as package
from warpgauge import _peers, ops

OPERATORS = [b for b in package.catalogue() if b["name"].startswith("op/")]
SIZES = {"fp16": 2, "bf16": 2, "fp32": 4, "int32": 4, "int64": 8}


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda b: b["name"])
def test_it_has_peers_formulas_and_a_python_function(operator):
    assert operator["impls"][:4] == ["cuda", "torch", "torch_compile", "triton"]
    assert {"fp16", "bf16", "fp32"} <= set(operator["dtypes"])
    assert operator["bytes"]
    assert operator["flops"]
    assert callable(_peers.find("eager", operator["name"]))
    assert callable(_peers.find("triton", operator["name"]))
    assert callable(getattr(ops, operator["name"].removeprefix("op/")))


@pytest.mark.parametrize("dtype", ["fp16", "fp32"])
def test_no_operator_lacks_a_size_class(warpgauge, dtype):
    sizes = {}
    for size_class in ("quick", "reference", "small", "large", "model"):
        done = warpgauge(
            "run", "op", "--sizes", size_class, "--dtype", dtype, "--dry-run", "--json"
        )
        assert size_class == "model" or "skipped" not in done.stderr
        for case in map(json.loads, done.stdout.splitlines()):
            size_bytes = math.prod(case["params"]["shape"]) * SIZES[case["params"]["dtype"]]
            sizes.setdefault((case["benchmark"], size_class), []).append(size_bytes)
    for name in (operator["name"] for operator in OPERATORS):
        small, large = sizes[name, "small"], sizes[name, "large"]
        assert len(sizes[name, "quick"]) >= 2
        assert len(sizes[name, "reference"]) >= 2
        assert sizes[name, "model"]
        assert min(len(small), len(large)) >= 25
        assert len(small) + len(large) <= 65
        assert max(small) < 5e9 <= min(large) < 6e9
        assert 39e9 < max(large) <= 40e9


def test_a_sample_is_drawn_by_the_seed_and_the_benchmark_alone(warpgauge):
    def planned(*words):
        return warpgauge("run", *words, "--sizes", "small", "--dry-run").stdout.splitlines()

    sample = planned("add", "--sample", "3")
    assert len(set(sample)) == 3
    assert set(sample) < set(planned("add"))
    assert planned("mul", "add", "--sample", "3")[3:] == sample
    assert planned("add", "--sample", "3", "--seed", "1") != sample
    assert planned("add", "--sample", "99") == planned("add")
    assert "--sample" in warpgauge("run", "add", "--sample", "0", "--dry-run").stderr
