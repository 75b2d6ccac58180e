"""The reference of the group attention against PyTorch on the CPU, and the rules of its cases."""

import functools
import itertools

import plain_attention
import pytest
from host_check import judge

import warpgauge as package
from warpgauge._tensors import DTYPES

OPTIONS = ("causal", "window", "softcap", "scale", "k_scale", "v_scale")
CASES = [
    ("prefill", {"shape": [1, 1, 1, 64]}),
    ("prefill", {"shape": [4, 70, 8, 64], "shortest": 0}),
    ("prefill", {"shape": [3, 33, 14, 32], "kv_heads": 2, "keys": 150, "shortest": 0.3}),
    ("prefill", {"shape": [2, 90, 4, 128], "keys": 20}),
    ("prefill", {"shape": [2, 90, 4, 64], "keys": 40, "causal": False, "window": 9}),
    ("prefill", {"shape": [1, 200, 2, 256], "window": 50, "softcap": 50}),
    ("prefill", {"shape": [1, 300, 4, 64], "causal": False, "softcap": 2}),
    ("prefill", {"shape": [1, 300, 4, 128], "scale": 4}),
    ("prefill", {"shape": [1, 300, 4, 128], "scale": 100}),
    ("prefill", {"shape": [1, 200, 4, 128], "scale": 2, "softcap": 30}),
    ("prefill", {"shape": [3, 20, 4, 64], "totals": [45, 70]}),
    ("decode", {"shape": [4, 3, 8, 64], "shortest": 0}),
    ("decode", {"shape": [3, 100, 14, 128], "kv_heads": 2, "page": 48, "shortest": 0.1}),
    ("decode", {"shape": [3, 100, 4, 64], "page": 1, "window": 17, "softcap": 5, "pages": 1000}),
    ("decode", {"shape": [2, 130, 8, 64], "cache": "fp8", "k_scale": 0.5, "v_scale": 3}),
    ("decode", {"shape": [1, 20_000, 8, 64], "scale": 1}),
]


def judge_plain(name, params, **more):
    options = {key: params[key] for key in OPTIONS if key in params}
    function = functools.partial(getattr(plain_attention, name), **options, **more)
    judge(f"attention/{name}", function, **params)


def inputs_of(name, **params):
    drawn = []

    def keep(*inputs):
        drawn.extend(inputs)
        return getattr(plain_attention, name)(*inputs)

    judge(f"attention/{name}", keep, **params)
    return drawn


@pytest.mark.parametrize("dtype", ["bf16", "fp16"])
@pytest.mark.parametrize(("name", "params"), CASES)
def test_the_reference_takes_pytorchs_result_and_that_of_a_fused_kernel(name, params, dtype):
    judge_plain(name, {**params, "dtype": dtype})
    judge_plain(name, {**params, "dtype": dtype}, rounds=DTYPES[dtype])


@pytest.mark.parametrize(
    ("fault", "name", "params"),
    [
        ("sees one more", "prefill", {"shape": [1, 200, 4, 64]}),
        ("sees one fewer", "prefill", {"shape": [1, 200, 4, 64]}),
        ("sees one more", "prefill", {"shape": [1, 16, 4, 64], "keys": 4096}),
        ("wide window", "prefill", {"shape": [1, 200, 4, 64], "window": 128}),
        ("narrow window", "prefill", {"shape": [1, 200, 4, 64], "window": 128, "causal": False}),
        ("wide window", "decode", {"shape": [2, 2000, 32, 64], "window": 1024}),
        ("narrow window", "decode", {"shape": [2, 2000, 32, 64], "window": 1024}),
        ("last page dropped", "decode", {"shape": [1, 32_768, 4, 64]}),
        ("last page dropped", "decode", {"shape": [2, 1025, 32, 64]}),
        ("sees one fewer", "decode", {"shape": [1, 131_072, 4, 64]}),
        ("sees one fewer", "decode", {"shape": [1, 8192, 16, 64], "kv_heads": 8, "softcap": 50}),
        ("wide window", "decode", {"shape": [1, 20_000, 4, 64], "window": 16_384, "page": 48}),
        (
            "narrow window",
            "decode",
            {"shape": [1, 20_000, 4, 64], "window": 16_384, "cache": "fp8"},
        ),
        ("cap ignored", "prefill", {"shape": [1, 200, 2, 256], "softcap": 50}),
        ("cap ignored", "decode", {"shape": [1, 1000, 4, 256], "softcap": 50}),
        ("heads interleaved", "decode", {"shape": [1, 100, 8, 64]}),
    ],
)
def test_a_planted_fault_is_caught(fault, name, params):
    with pytest.raises(package.WrongResultError):
        judge_plain(name, params, fault=fault)


@pytest.mark.parametrize("value", [2**31 - 1, -(2**31)])
@pytest.mark.parametrize("spoilt", [3, 4])
@pytest.mark.parametrize("name", ["prefill", "decode"])
def test_a_kernel_that_writes_over_its_indices_is_wrong(name, spoilt, value):
    def scribble(*inputs):
        inputs[spoilt].flatten()[1] = value
        return inputs[0]

    with pytest.raises(package.WrongResultError):
        judge(f"attention/{name}", scribble, shape=[2, 100, 2, 64])


def test_lengths_are_evenly_spaced_and_shuffled_and_so_are_pages():
    *_, table, lengths = inputs_of("decode", shape=[10, 100, 1, 8], shortest=0.1, page=16)
    assert sorted(lengths.tolist()) == list(range(10, 101, 10))
    assert lengths.tolist() not in (sorted(lengths.tolist()), sorted(lengths.tolist())[::-1])
    pages = table.flatten().tolist()
    assert sorted(pages) == list(range(70)) != pages


def cost_of(name, **params):
    return package.Case(f"attention/{name}", **params).description


@pytest.mark.parametrize(
    ("keys", "causal", "window"), list(itertools.product([1, 9, 30, 70], [False, True], [0, 1, 12]))
)
def test_the_cost_of_a_prefill_counts_what_is_visible(keys, causal, window):
    params = {"shape": [5, 30, 4, 8], "keys": keys, "shortest": 0}
    *_, query_offsets, key_offsets = inputs_of("prefill", **params)
    lengths = zip(query_offsets.diff().tolist(), key_offsets.diff().tolist(), strict=True)
    masks = [plain_attention.mask_of(*each, causal, window) for each in lengths]
    cost = cost_of("prefill", causal=causal, window=window, **params)
    assert cost["flops"] == 4 * 4 * 8 * sum(mask.sum() for mask in masks)
    seen = sum(mask.any(0).sum() for mask in masks)
    assert cost["read_bytes"] == 2 * 8 * (4 * query_offsets[-1] + 2 * seen) + 2 * 4 * 6


def test_a_decode_reads_only_the_keys_inside_lengths_and_windows():
    cost = cost_of("decode", shape=[3, 100, 8, 64], shortest=0, window=70, page=16, cache="fp8")
    keys, pages = 70 + 50, 6 + 4
    assert cost["read_bytes"] == 3 * 8 * 64 * 2 + 2 * keys * 2 * 64 + 4 * (pages + 3)
    assert cost["flops"] == 4 * 8 * 64 * keys


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("prefill", {"shape": [4, 64]}, "batch x length x heads x head_dim"),
        ("decode", {"shape": [1, 0, 4, 64]}, "each at least 1"),
        ("decode", {"shape": [2**21, 1, 4, 64]}, "at most 2.20 sequences"),
        ("prefill", {"shape": [2**16, 2**15, 4, 64]}, "fewer than 2.31 tokens"),
        ("decode", {"shape": [2**16, 2**15, 4, 64], "page": 1}, "fewer than 2.31 pages"),
        ("prefill", {"kv_heads": 3}, "kv_heads, 3, must divide the 8 heads"),
        ("prefill", {"totals": [5]}, "totals is queries x keys"),
        ("prefill", {"window": -1}, "window must be from 0"),
        ("prefill", {"scale": -1}, "scale must be from"),
        ("prefill", {"softcap": "nan"}, "softcap must be from"),
        ("decode", {"shortest": 1.5}, "shortest must be from 0 to 1"),
        ("decode", {"page": 0}, "page must be from 1"),
        ("decode", {"v_scale": 0}, "v_scale must be from"),
    ],
)
def test_a_bad_case_is_refused_with_its_cause(name, params, message):
    with pytest.raises(ValueError, match=message):
        package.Case(f"attention/{name}", **{"shape": [1, 8, 8, 64], **params})
