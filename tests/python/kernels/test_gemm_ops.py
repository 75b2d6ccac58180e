"""The GEMMs of `warpgauge.ops` and `quantize_fp8`, and the preparations of the C API."""

from unittest import mock

import plain_layers as plain
import pytest
import torch
from host_check import drawn, judge
from stand_in import kernels_on
from torch._subclasses import FakeTensorMode
from torch.testing import assert_close

import warpgauge
from warpgauge import ops
from warpgauge._library import make_call
from warpgauge._tensors import borrow

IS_HOPPER = torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)
ON_HOPPER = [pytest.mark.gpu, pytest.mark.skipif(not IS_HOPPER, reason="needs Hopper")]
SHAPE = [24, 256, 384]
CASES = [
    ("gemm", {"dtype": "bf16"}),
    ("gemm", {"dtype": "fp8"}),
    ("fp8_block", {}),
    ("moe", {"dtype": "bf16", "experts": 6, "k": 2}),
    ("moe", {"dtype": "fp8", "experts": 6, "k": 2}),
]


def plain_function(_, benchmark):
    def gemm(a, b, layout):
        return (a.T if layout[0] == "t" else a).float() @ (b.T if layout[1] == "t" else b).float()

    return getattr(plain, benchmark.removeprefix("gemm/"), gemm)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=ON_HOPPER)])
def device(request):
    yield from kernels_on(request.param, plain_function)


def on(device, function):
    return lambda *inputs: function(*(x.to(device) for x in inputs)).cpu()


@pytest.mark.parametrize(("name", "params"), CASES)
def test_a_result_passes_the_reference(device, name, params):
    judge(f"gemm/{name}", on(device, getattr(ops, name)), shape=SHAPE, **params)


@pytest.mark.parametrize(("name", "params"), CASES)
def test_opcheck_and_no_rows(device, name, params):
    inputs = [x.to(device) for x in drawn(f"gemm/{name}", shape=SHAPE, **params)]
    # opcheck looks for changed inputs with allclose, which takes no fp8.
    with mock.patch.object(torch, "allclose", lambda a, b, **_: torch.equal(a.float(), b.float())):
        torch.library.opcheck(getattr(torch.ops.warpgauge, name), tuple(inputs))
    empty = getattr(ops, name)(*(x[:0] if len(x) == SHAPE[0] else x for x in inputs))
    assert (empty.shape, empty.dtype) == ((0, 256), torch.bfloat16)


@pytest.mark.parametrize("layout", ["nn", "tn", "tt"])
def test_gemm_takes_transposed_views(device, layout):
    def product(a, b):
        return ops.gemm(a.T if layout[0] == "t" else a, b if layout[1] == "t" else b.T)

    judge("gemm/gemm", on(device, product), shape=SHAPE, layout=layout)


def test_a_tensor_that_does_not_fit_is_named(device):
    x, ids, weights, w13, w2 = (t.to(device) for t in drawn("moe", shape=SHAPE, experts=3, k=2))
    for call, cause in [
        (lambda: ops.gemm(x[None], x), "a must have 2 dimensions, not 3"),
        (lambda: ops.gemm(x, w2[0]), r"b must have shape \[256, 256\], not \[256, 384\]"),
        (lambda: ops.gemm(x[:, :64], x[:, :64].clone()), "a must be contiguous"),
        (lambda: ops.moe(x, ids.long(), weights, w13, w2), "ids must be int32, not int64"),
        (lambda: ops.moe(x, ids, weights, w13[:, :384], w2), "w13 must have shape"),
        (lambda: ops.moe(x, ids, weights, w13, w2, weights), "bf16 weights take neither"),
        (lambda: ops.w4a16(x, ids, x[:3]), "scales has 3 rows, which must divide K = 256"),
    ]:
        with pytest.raises(warpgauge.UsageError, match=cause):
            call()


def test_fake_tensors_get_the_size_of_the_repacked_weights():
    case = warpgauge.Case("w4a16", shape=SHAPE)
    inputs = drawn("w4a16", shape=SHAPE)
    with FakeTensorMode() as mode:
        a, *weights = map(mode.from_tensor, inputs)
        packed = ops.w4a16_repack(*weights)
        assert ops.w4a16(a, packed, weights[1]).shape == (24, 256)
    assert packed.shape == (case.prepared_bytes,)
    assert case.prepared_bytes >= 256 * 384 // 2


def test_the_c_api_refuses_weights_that_are_not_as_prepared():
    case = warpgauge.Case("w4a16", shape=SHAPE)
    a, *weights = drawn("w4a16", shape=SHAPE)
    c, spare = a.new_empty(24, 256), torch.empty(case.prepared_bytes + 1, dtype=torch.uint8)
    other_case = warpgauge.Case("neg", shape=[1])
    for function, inputs, output, cause in [
        (case.launch, [a, *weights], c, "expected 2 inputs, not 4"),
        (case.launch, [a, spare], c, "the prepared weights must have shape"),
        (case.launch, [a, spare[1:]], c, "must be aligned to 16 bytes"),
        (case.launch, [a.half(), spare[:-1]], c, "a must be bf16, not fp16"),
        (case.prepare, weights[::-1], spare[:-1], "qweight must have shape"),
        (case.prepare, weights, spare[1:], "must be aligned to 16 bytes"),
        (other_case.prepare, [], spare, "nothing to prepare"),
    ]:
        with pytest.raises(warpgauge.UsageError, match=cause):
            function(make_call([*map(borrow, inputs)], [borrow(output)]))


class TestOnHopper:
    pytestmark = ON_HOPPER

    @pytest.mark.parametrize(
        ("name", "shape", "params"),
        [
            ("gemm", [1, 8, 16], {}),
            ("gemm", [264, 520, 72], {}),
            ("gemm", [8, 200, 2056], {}),
            ("gemm", [136, 24, 8264], {}),
            ("fp8_block", [7, 136, 144], {}),
            ("fp8_block", [136, 72, 2576], {}),
            ("w4a16", [3, 264, 256], {"group": 32}),
            ("w4a16", [16, 64, 7168], {}),
            ("w4a16", [130, 72, 1152], {"group": 96}),
            ("moe", [65, 136, 72], {"experts": 16, "k": 3, "routing": "skewed"}),
            ("moe", [131, 128, 256], {"dtype": "fp8", "experts": 3, "k": 2}),
        ],
    )
    def test_edges_of_tiles_and_splits_of_k(self, name, shape, params):
        def w4a16(a, *weights):
            return ops.w4a16(a, ops.w4a16_repack(*weights), weights[1])

        function = w4a16 if name == "w4a16" else getattr(ops, name)
        judge(f"gemm/{name}", on("cuda", function), shape=shape, **params)

    def test_a_long_gemm_runs_without_the_workspace_that_it_asks_for(self):
        case = warpgauge.Case("gemm/gemm", dtype="bf16", shape=[64, 64, 65_536])
        a, b = torch.randint(-1, 2, (2, 64, 65_536), device="cuda").bfloat16()
        c = a.new_empty(64, 64)
        assert case.description["workspace_bytes"] > 0
        case.launch(make_call([borrow(a), borrow(b)], [borrow(c)]))
        assert torch.equal(c, (a.double() @ b.double().T).bfloat16())

    @pytest.mark.parametrize("rows", [1, 70])
    @pytest.mark.parametrize(
        ("packing", "dtype", "group"), [("gptq", "bf16", 128), ("awq", "fp16", 32)]
    )
    def test_w4a16_reads_only_what_was_repacked(self, rows, packing, dtype, group):
        def product(a, *weights):
            packed = ops.w4a16_repack(*weights, packing)
            for each in weights:
                each.zero_()
            return ops.w4a16(a, packed, weights[1])

        case = {"shape": [rows, 264, 384], "packing": packing, "dtype": dtype, "group": group}
        judge("w4a16", on("cuda", product), **case)

    def test_a_stored_zero_point_of_15_wraps_as_in_autogptq(self):
        a, qweight, scales, qzeros = (x.cuda() for x in drawn("w4a16", shape=SHAPE))
        weights = qweight, scales, qzeros.fill_(-1)
        c = ops.w4a16(a, ops.w4a16_repack(*weights), scales)
        assert_close(c, plain.w4a16(a, *weights), rtol=0.02, atol=0.05)

    def test_opcheck_of_w4a16(self):
        a, *weights = (x.cuda() for x in drawn("w4a16", shape=SHAPE))
        torch.library.opcheck(torch.ops.warpgauge.w4a16_repack, tuple(weights))
        packed = ops.w4a16_repack(*weights)
        torch.library.opcheck(torch.ops.warpgauge.w4a16, (a, packed, weights[1]))

    def test_a_captured_layer_follows_new_routing(self):
        inputs = [x.cuda() for x in drawn("moe", shape=SHAPE, experts=6, k=2)]
        ops.moe(*inputs)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            y = ops.moe(*inputs)
        inputs[1].add_(1).remainder_(6)
        graph.replay()
        assert_close(y, plain.moe(*inputs), rtol=0.02, atol=0.02)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize(
    ("first", "width"), [(0, 1024), (8, 200), (1, 256), (0, 1), (0, 1001), (0, 0)]
)
def test_quantize_fp8_gives_the_bits_of_pytorch_on_a_cpu(dtype, first, width):
    x = (torch.randn(37, 1024) * torch.logspace(-7, 3, 37)[:, None]).to(dtype)
    x[3, 8], x[4, 8], x[5] = torch.nan, torch.inf, 0
    columns = slice(first, first + width)
    found = [each.cpu().float() for each in ops.quantize_fp8(x.cuda()[:, columns])]
    expected = [each.float() for each in plain.quantize_fp8(x[:, columns])]
    assert_close(found, expected, rtol=0, atol=0, equal_nan=True)
