"""`ops.attention_prefill` and `ops.attention_decode` against PyTorch in fp64. Without a GPU, the
library checks each launch and PyTorch computes it."""

import functools
import itertools

import plain_attention
import pytest
import torch
from stand_in import kernels_on
from torch._dynamo.testing import CompileCounterWithBackend

import warpgauge
from warpgauge import ops

pytestmark = pytest.mark.usefixtures("seeded")
TYPES = [torch.bfloat16, torch.float16]
OPTIONS = [{}, {"window": 40, "softcap": 3.0}, {"scale": 3.0}]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    yield from kernels_on(request.param, find_plain)


def find_plain(_, benchmark):
    return getattr(plain_attention, benchmark.replace("/", "_"))


def offsets(lengths, device):
    return torch.tensor([0, *itertools.accumulate(lengths)], dtype=torch.int32, device=device)


def assert_near(found, expected):
    eps = torch.finfo(found.dtype).eps
    torch.testing.assert_close(found.double(), expected, rtol=2 * eps, atol=4 * eps)


def ragged(queries, keys, device, dtype=torch.bfloat16, dim=64, spare=0):
    """q, k and v, which have gaps as slices of a fused tensor do, and their offsets."""
    q = torch.randn(sum(queries) + spare, 9, dim, dtype=dtype, device=device)[:, 1:7]
    k, v = torch.randn(sum(keys) + spare, 2, 2, dim, dtype=dtype, device=device).unbind(1)
    return q, k, v, offsets(queries, device), offsets(keys, device)


def paged(lengths, page, device, dtype=torch.bfloat16, dim=64, cache_dtype=None):
    """The same for decode. All that lies past a length is NaN, or a page that does not exist."""
    width = -(-max(lengths) // page)
    pool = torch.full((len(lengths) * width, 2, page, 2, dim), torch.nan, dtype=dtype)
    table = torch.randperm(len(pool), dtype=torch.int32).view(-1, width)
    for pages, length in zip(table, lengths, strict=True):
        tokens = torch.arange(length)
        pool[pages[tokens // page], :, tokens % page] = torch.randn(length, 2, 2, dim).to(dtype)
        pages[-(-length // page) :] = -1
    q = torch.randn(len(lengths), 9, dim, dtype=dtype, device=device)[:, 1:7]
    caches = pool.to(cache_dtype or dtype).to(device).unbind(1)
    return q, *caches, table.to(device), torch.tensor(lengths, dtype=torch.int32, device=device)


@pytest.mark.parametrize("options", [*OPTIONS, {"causal": False}, {"causal": False, "window": 9}])
@pytest.mark.parametrize(("dtype", "dim"), [(TYPES[0], 64), (TYPES[1], 128), (TYPES[0], 256)])
def test_prefill_with_odd_lengths_and_nan_past_the_last_offset(device, dtype, dim, options):
    inputs = ragged([0, 1, 130, 5, 70, 3, 1], [4, 1, 130, 300, 20, 0, 65], device, dtype, dim, 50)
    for tensor in inputs[:3]:
        tensor[-50:] = torch.nan
    found = ops.attention_prefill(*inputs, **options)
    assert_near(found[:-50], plain_attention.prefill(*inputs, **options)[:-50])


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("dim", [64, 128, 256])
def test_nan_in_one_sequence_stays_out_of_its_neighbours(device, dim, causal):
    inputs = ragged([70, 30, 150], [70, 30, 150], device, dim=dim)
    for tensor in inputs[:3]:
        tensor[70:100] = torch.nan
    found = ops.attention_prefill(*inputs[:4], causal=causal)
    expected = plain_attention.prefill(*inputs, causal=causal)
    assert_near(found[:70], expected[:70])
    assert_near(found[100:], expected[100:])


@pytest.mark.parametrize("causal", [False, True])
def test_a_plain_batch_equals_pytorchs_attention(device, causal):
    q, k, v = torch.randn(3, 150, 12, 128, device=device).half().split([8, 2, 2], 2)
    wide = q, k.repeat_interleave(4, 2), v.repeat_interleave(4, 2)
    expected = torch.nn.functional.scaled_dot_product_attention(
        *(x.double().transpose(1, 2) for x in wide), is_causal=causal
    ).transpose(1, 2)
    assert_near(ops.attention_prefill(q, k, v, causal=causal), expected)
    last = q[:, -7:].contiguous()
    assert_near(ops.attention_prefill(last, k, v, causal=causal), expected[:, -7:])


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(
    ("dtype", "dim", "page"), [(TYPES[0], 64, 1), (TYPES[1], 128, 48), (TYPES[0], 256, 64)]
)
def test_decode_with_odd_lengths_and_nan_in_the_unused_cache(device, dtype, dim, page, options):
    inputs = paged([0, 1, 63, 64, 65, 1500], page, device, dtype, dim)
    assert_near(
        ops.attention_decode(*inputs, **options), plain_attention.decode(*inputs, **options)
    )


@pytest.mark.parametrize("dtype", TYPES)
def test_decode_from_fp8(device, dtype):
    inputs = paged([0, 1, 700], 16, device, dtype, 128, torch.float8_e4m3fn)
    scales = {"k_scale": 1.5, "v_scale": 0.3}
    assert_near(ops.attention_decode(*inputs, **scales), plain_attention.decode(*inputs, **scales))


def test_an_infinite_query_spoils_no_other_head(device):
    inputs = paged([70], 16, device, cache_dtype=torch.float8_e4m3fn)
    inputs[0][0, 0, 0] = torch.inf
    assert_near(ops.attention_decode(*inputs)[:, 1:], plain_attention.decode(*inputs)[:, 1:])


@pytest.mark.gpu
def test_a_cache_past_2_to_the_32_elements():
    pages = 2**16 + 8
    if torch.cuda.mem_get_info()[0] < 10e9:
        pytest.skip("needs 10 GB of free memory")
    pool = torch.empty(pages + 1, 64, 8, 128, dtype=torch.bfloat16, device="cuda")
    for part in (pool[:9], pool[2**15 : 2**15 + 2], pool[-9:]):
        part.normal_()
    table = torch.tensor([[pages - 1, 3, 2**16], [2**15, pages - 5, 7]]).int().cuda()
    q = torch.randn(2, 32, 128, dtype=torch.bfloat16, device="cuda")
    inputs = q, pool[:-1], pool[1:], table, torch.tensor([190, 129]).int().cuda()
    found, expected = ops.attention_decode(*inputs), plain_attention.decode(*inputs)
    del inputs, pool, part
    torch.cuda.empty_cache()
    assert_near(found, expected)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "which", "place", "value"),
    [
        ("decode", 3, (1, 2), 14),
        ("decode", 3, (0, 0), -1),
        ("decode", 4, 1, 113),
        ("decode", 4, 0, -1),
        ("prefill", 3, 2, 106),
        ("prefill", 4, 2, 2**31 - 1),
        ("prefill", 4, 0, -1),
        ("prefill", 3, 2, 4),
    ],
)
def test_a_bad_page_length_or_offset_raises_and_does_no_harm(name, which, place, value):
    inputs = paged([5, 100], 16, "cuda") if name == "decode" else ragged([5, 100], [5, 100], "cuda")
    function, spoilt = getattr(ops, f"attention_{name}"), [*inputs]
    spoilt[which] = inputs[which].clone()
    spoilt[which][place] = value
    with pytest.raises(IndexError, match=f"attention/{name}: an index is out of range"):
        function(*spoilt)
    assert_near(function(*inputs), getattr(plain_attention, name)(*inputs))


@pytest.mark.gpu
def test_a_graph_follows_new_lengths():
    inputs = paged([900, 300], 16, "cuda")
    ops.attention_decode(*inputs)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = ops.attention_decode(*inputs)
    for lengths in ([900, 300], [17, 0], [1, 299]):
        inputs[4].copy_(torch.tensor(lengths))
        graph.replay()
        assert_near(found, plain_attention.decode(*inputs))


@pytest.mark.gpu
def test_empty_tensors():
    q, k, v, *both = ragged([3, 4], [0, 0], "cuda")
    assert not ops.attention_prefill(q, k, v, *both).any()
    assert ops.attention_prefill(q[:0], k, v, both[1]).shape == (0, 6, 64)
    q, k, v, table, lengths = paged([5], 16, "cuda")
    assert ops.attention_decode(q[:0], k, v, table[:0], lengths[:0]).shape == (0, 6, 64)


def test_opcheck(device):
    q, k, v, *both = ragged([5, 70], [9, 70], device)
    operators = torch.ops.warpgauge
    torch.library.opcheck(operators.attention_prefill, (q, k, v, *both), {"scale": 0.5})
    torch.library.opcheck(operators.attention_prefill, (q[None], k[None], v[None]))
    q, k, v, *indices = paged([5, 70], 16, device)
    # It takes NaN in an argument for a change to it.
    torch.library.opcheck(operators.attention_decode, (q, k.nan_to_num(), v.nan_to_num(), *indices))


def test_one_compiled_graph_serves_every_size(device):
    def step(prompt, cached):
        return ops.attention_prefill(*prompt, window=9) * 2, ops.attention_decode(*cached) * 2

    counter = CompileCounterWithBackend("inductor" if device == "cuda" else "aot_eager")
    compiled = torch.compile(step, backend=counter, fullgraph=True, dynamic=True)
    for lengths in ([5, 70, 11], [130, 1, 0, 9, 40]):
        arguments = ragged(lengths, lengths, device), paged(lengths, 16, device)
        arguments = [[x.clone() for x in inputs] for inputs in arguments]
        torch.testing.assert_close(compiled(*arguments), step(*arguments))
    assert counter.frame_count == 1


def test_bad_arguments_are_named(device):
    refuses = functools.partial(pytest.raises, warpgauge.UsageError)
    q, k, v, first, second = ragged([5, 7], [5, 7], device)
    with refuses(match="cu_seqlens_q must say where"):
        ops.attention_prefill(q, k, v)
    with refuses(match="cu_seqlens_k must be int32, not int64"):
        ops.attention_prefill(q, k, v, first, second.long())
    with refuses(match="kv_heads, 2, must divide the 5 heads"):
        ops.attention_prefill(q[:, :5], k, v, first)
    with refuses(match="scale and the count of KV heads must be positive"):
        ops.attention_prefill(q, k, v, first, scale=0.0)
    with refuses(match="q must have its tokens an equal step apart"):
        ops.attention_prefill(*(x.unflatten(0, (2, 6))[:, :4] for x in (q, k, v)))
    q, k, v, table, lengths = paged([5, 70], 16, device)
    with refuses(match="v_cache must be bf16, not fp16"):
        ops.attention_decode(q, k, v.half(), table, lengths)
    with refuses(match=r"lengths must have shape \[2\]"):
        ops.attention_decode(q, k, v, table, lengths[:1])
