"""gemm/fp8_block, gemm/w4a16 and gemm/moe on the CPU: their references, inputs and cases."""

from functools import partial

import plain_layers as plain
import pytest
import torch
from host_check import drawn, judge

import warpgauge as package

FP8, W4, MOE = "gemm/fp8_block", "gemm/w4a16", "gemm/moe"
LAYER = {"shape": [12, 256, 256], "experts": 12, "k": 8}


def assert_caught(name, function, **params):
    with pytest.raises(package.WrongResultError):
        judge(name, function, **params)


def changing(function, place, change):
    """`function` with a wrong copy of one argument."""

    def faulty(*inputs):
        return function(*inputs[:place], change(inputs[place].clone()), *inputs[place + 1 :])

    return faulty


def with_next_block(scales):
    """Only the first scale of a matrix is wrong."""
    scales[..., 0, 0] = scales[..., 0, 1]
    return scales


@pytest.mark.parametrize("shape", [[1, 8, 16], [9, 130, 400], [3, 300, 4096]])
@pytest.mark.parametrize("sparse", [False, True])
def test_fp8_block_is_a_product_of_scaled_values(shape, sparse):
    judge(FP8, plain.fp8_block, sparse, shape=shape)


@pytest.mark.parametrize("place", [1, 3])
def test_fp8_block_notices_one_scale_from_the_next_block(place):
    assert_caught(FP8, changing(plain.fp8_block, place, with_next_block), shape=[9, 130, 2048])


@pytest.mark.parametrize("packing", ["gptq", "awq"])
@pytest.mark.parametrize("dtype", ["bf16", "fp16"])
@pytest.mark.parametrize("group", [32, 128, -1])
def test_w4a16_allows_rounded_weights_and_offsets(packing, dtype, group):
    def with_offsets(a, *weights):
        q, zeros, scales = plain.unpacked(*weights, packing)
        return a.float() @ ((q - 8) * scales + (8 - zeros) * scales).float()

    case = {"shape": [16, 264, 256], "dtype": dtype, "group": group, "packing": packing}
    judge(W4, partial(plain.w4a16, packing=packing), **case)
    judge(W4, with_offsets, **case)


def test_a_word_is_unpacked_as_checkpoints_have_it():
    """These are what AutoGPTQ 0.7.1 and AutoAWQ 0.2.6 make of 0x76543210."""
    word, ones = torch.tensor([[0x76543210]], dtype=torch.int32), torch.ones(1, 8)
    q, zeros, _ = plain.unpacked(word.expand(1, 8), ones, word, "gptq")
    assert (q[:, 0].tolist(), zeros[0].tolist()) == ([*range(8)], [*range(1, 9)])
    q, zeros, _ = plain.unpacked(word.expand(8, 1), ones, word, "awq")
    assert q[0].tolist() == zeros[0].tolist() == [0, 4, 1, 5, 2, 6, 3, 7]


@pytest.mark.parametrize("packing", ["gptq", "awq"])
@pytest.mark.parametrize(
    ("place", "change"),
    [(1, lambda q: q ^ 1 << 28), (2, lambda s: s.roll(1, 0)), (3, lambda z: z ^ 1)],
    ids=["weight", "scale", "zero"],
)
def test_w4a16_notices_a_lowest_bit_and_the_next_group(packing, place, change):
    faulty = changing(partial(plain.w4a16, packing=packing), place, change)
    assert_caught(W4, faulty, shape=[4, 256, 1024], packing=packing)


@pytest.mark.parametrize(("packing", "values"), [("gptq", range(1, 16)), ("awq", range(16))])
def test_every_zero_point_is_drawn_but_the_one_that_gptqs_readers_disagree_on(packing, values):
    q, zeros, scales = plain.unpacked(*drawn(W4, shape=[1, 512, 256], packing=packing)[1:], packing)
    assert zeros.unique().tolist() == [*values]
    assert q.unique().tolist() == [*range(16)]
    assert scales.min() > 0


@pytest.mark.parametrize("dtype", ["bf16", "fp8"])
@pytest.mark.parametrize("unfused", [False, True])
@pytest.mark.parametrize(
    "params",
    [
        LAYER,
        {"shape": [33, 200, 72], "experts": 4, "k": 2, "routing": "skewed"},
        {"shape": [500, 64, 1], "experts": 2, "k": 1},
    ],
)
def test_moe_allows_the_roundings_of_kernels_and_of_unfused_code(dtype, unfused, params):
    judge(MOE, partial(plain.moe, unfused=unfused), dtype=dtype, **params)


def another_expert(ids):
    ids[5, 7] = min(set(range(LAYER["experts"])) - set(ids[5].tolist()))
    return ids


def without_the_least_slot(weights):
    weights.view(-1)[weights.argmin()] = 0
    return weights


def swap_halves(w):
    return torch.cat(w.chunk(2, 1)[::-1], 1)


FAULTS = {
    "a wrong expert for one token": (1, another_expert),
    "a dropped slot": (2, without_the_least_slot),
    "weights in another order": (2, lambda weights: weights.roll(1, 1)),
    "a result 8% too large": (2, lambda weights: weights * 1.08),
    "gate and up swapped": (3, swap_halves),
}
SCALE_FAULTS = {
    "w13's scales from the next block": (5, lambda scales: scales.roll(1, 2)),
    "w2's scales from the next block": (6, lambda scales: scales.roll(1, 2)),
    "one scale of each w2 from the next block": (6, with_next_block),
}


@pytest.mark.parametrize(
    ("dtype", "fault"),
    [*(("bf16", name) for name in FAULTS), *(("fp8", name) for name in FAULTS | SCALE_FAULTS)],
)
def test_moe_notices(dtype, fault):
    faulty = changing(plain.moe, *(FAULTS | SCALE_FAULTS)[fault])
    assert_caught(MOE, faulty, dtype=dtype, **LAYER)


@pytest.mark.parametrize("unfused", [False, True])
@pytest.mark.parametrize(
    "params",
    [
        LAYER,
        {"shape": [200, 128, 128], "experts": 3, "k": 1},
        {"shape": [33, 192, 96], "experts": 4, "k": 2, "routing": "skewed", "group": 32},
        {"shape": [500, 64, 8], "experts": 2, "k": 1, "group": 8},
    ],
)
def test_moe_allows_4_bit_weights_to_be_rounded(unfused, params):
    judge(MOE, partial(plain.moe_int4, unfused=unfused), dtype="int4", **params)


INT4_FAULTS = FAULTS | {
    "gate and up swapped": (3, lambda w13: swap_halves(w13.mT).mT),
    "a lowest bit of w13": (3, lambda w13: w13 ^ 1),
    "a lowest bit of w2": (4, lambda w2: w2 ^ 1 << 28),
    "w13's scales from the next group": (5, lambda scales: scales.roll(1, 1)),
    "w2's scales from the next expert": (6, lambda scales: scales.roll(1, 0)),
    "one scale of each w2 from the next column": (6, with_next_block),
    "a lowest bit of w13's zero points": (7, lambda zeros: zeros ^ 1),
    "w2's zero points from the next group": (8, lambda zeros: zeros.roll(1, 1)),
}


@pytest.mark.parametrize("fault", INT4_FAULTS)
def test_moe_in_int4_notices(fault):
    assert_caught(MOE, changing(plain.moe_int4, *INT4_FAULTS[fault]), dtype="int4", **LAYER)


def test_only_int4_has_a_group_and_its_bytes_are_those_of_active_experts():
    params = {"shape": [1, 256, 128], "experts": 16, "k": 3, "group": 64}
    assert "group" not in package.Case(MOE, **params).description["params"]
    described = package.Case(MOE, dtype="int4", **params).description
    assert described["params"]["group"] == 64
    weights = 3 * 3 * 256 * 128
    assert described["read_bytes"] == weights / 2 + weights / 64 * 2.5 + 256 * 2 + 8 * 3


def test_the_activations_of_an_fp8_layer_lose_nothing_by_being_quantised():
    x = drawn(MOE, dtype="fp8", shape=[50, 328, 8], experts=1, k=1)[0]
    y, scales = plain.quantize_fp8(x)
    assert torch.equal(plain.scaled(y, scales, 1), x.float())
    assert len(scales.unique()) > 5


@pytest.mark.parametrize("routing", ["even", "skewed"])
@pytest.mark.parametrize(
    ("tokens", "experts", "k"), [(1, 1, 1), (16, 128, 8), (300, 128, 8), (7, 5, 5), (40, 33, 1)]
)
def test_the_bytes_are_those_of_the_experts_that_get_a_token(routing, tokens, experts, k):
    params = {"shape": [tokens, 16, 8], "experts": experts, "k": k, "routing": routing}
    read_bytes = package.Case(MOE, **params).description["read_bytes"]
    for seed in range(3):
        ids = drawn(MOE, seed, **params)[1]
        assert 0 <= ids.min() <= ids.max() < experts
        assert (ids.sort().values.diff() > 0).all()
        assert read_bytes == len(ids.unique()) * 3 * 16 * 8 * 2 + tokens * (16 * 2 + 8 * k)


def test_even_routing_is_a_uniform_draw_and_skewed_has_hot_and_idle_experts():
    def loads(routing, seed=3):
        ids = drawn(MOE, seed, shape=[4096, 1, 1], routing=routing)[1]
        return ids.flatten().bincount(minlength=128)

    # A binomial count of 4,096 draws at 1 in 16 has a standard deviation of 15.5.
    assert 12 < loads("even").float().std() < 19
    skewed = loads("skewed")
    assert skewed.topk(8).values.sum() == 4096 * 4
    assert (skewed == 0).sum() == 32
    assert not torch.equal(skewed == 0, loads("skewed", 4) == 0)


def test_a_model_gives_its_experts_and_its_linear_layers(warpgauge):
    model = ["--model", "qwen3-30b-a3b", "--tokens", "16"]
    (case,) = warpgauge.planned("moe", *model)
    assert (case["shape"], case["experts"], case["k"]) == ([16, 2048, 768], 128, 8)
    dense = [case["shape"] for case in warpgauge.planned("gemm/gemm", *model)]
    for name in (FP8, W4):
        assert [case["shape"] for case in warpgauge.planned(name, *model)] == dense


@pytest.mark.parametrize("name", [FP8, W4, MOE])
def test_no_size_class_has_a_case_that_cannot_be(warpgauge, name):
    for size_class in ("quick", "reference", "small", "large"):
        done = warpgauge("run", name, "--sizes", size_class, "--dtype", "all", "--dry-run")
        assert done.returncode == 0, done.stderr
        assert "skipped" not in done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("fp8_block --shape 8x8", "MxNxK"),
        ("fp8_block --shape 4000000000x4000000000x8", "does not fit in 64 bits"),
        ("w4a16 --shape 1x12x128", "N and K must be multiples of 8, not 12 and 128"),
        ("w4a16 --shape 1x8x192", "group must divide K = 192, or be -1, not 128"),
        ("w4a16 --shape 1x8x128 --set group=0", "group must divide"),
        ("w4a16 --set packing=marlin", "packing"),
        ("moe --shape 128x128", "tokens x hidden x ffn"),
        ("moe --shape 1x128x128 --set experts=4", "k must be at most experts = 4, not 8"),
        ("moe --dtype int4 --shape 1x256x192", "must divide hidden = 256 and ffn = 192, not 128"),
        ("moe --dtype int4 --set group=4", "group must be a multiple of 8"),
        ("moe --shape 1x4000000000x4000000000", "does not fit in 64 bits"),
    ],
)
def test_a_case_that_cannot_be_is_refused_with_its_cause(warpgauge, words, cause):
    done = warpgauge("run", *words.split(), "--dry-run")
    assert done.returncode == 2
    assert cause in done.stderr
