"""`warpgauge.ops` on the kinds of input that have broken other libraries."""

import math

import pytest
import torch
from oracle import FLOATS, ROWS, SIMPLE, check_ordered, check_simple, random

import warpgauge
from warpgauge import ops

pytestmark = pytest.mark.gpu
each_type = pytest.mark.parametrize("dtype", FLOATS, ids=str)


def tensor(values, dtype=torch.float16):
    return torch.tensor(values, dtype=dtype, device="cuda")


def full(shape, value, dtype=torch.float16):
    return torch.full(shape, value, dtype=dtype, device="cuda")


def ids(*numbers):
    return tensor(numbers, torch.int64)


def is_all(x, value):
    least, most = x.aminmax()
    return least.item() == most.item() == value


@pytest.fixture
def big():
    """More than 2^32 elements of 1."""
    if torch.cuda.get_device_properties(0).total_memory < 70e9:
        pytest.skip("needs a card of 80 GB")
    yield full((2**23 + 1, 512), 1)
    torch.cuda.empty_cache()


def test_offsets_past_32_bits_in_rows(big):
    w = full((512,), 1)
    assert is_all(ops.rms_norm(big[: 2**22 + 1], w), 1)
    assert is_all(ops.gemma_rms_norm(big, w), 2)
    assert is_all(ops.rms_norm_without_weight(big), 1)
    assert is_all(ops.l2_norm(big.view(-1, 256)), 1 / 16)
    assert is_all(ops.softmax(big), 1 / 512)
    assert is_all(ops.reduce_sum(big), 512)
    assert is_all(ops.swi_glu(big), tensor(0.7310586).item())
    residual = ops.clone(big)
    ops.fused_add_rms_norm(big, residual, w)
    assert is_all(big, 1)
    assert is_all(residual, 2)
    del residual
    big[-1, -2] = 3
    for row in (big, big.view(1, -1)):
        assert ops.argmax(row)[-1].item() == row.shape[-1] - 2
        assert ops.reduce_max(row)[-1].item() == 3
        assert ops.topk(row, 2)[1][-1, 0].item() == row.shape[-1] - 2
    assert ops.sort(big)[1][-1, -1].item() == 510
    assert ops.grouped_topk(big, 2, 8, 4)[1][-1, 0].item() == 510


def test_offsets_past_32_bits_in_copies(big):
    assert is_all(ops.add(big, big), 2)
    assert is_all(ops.neg(big), -1)
    assert ops.ge(big, big).all()
    assert is_all(ops.expand(big[:1], big.shape), 1)
    assert is_all(ops.repeat(big, (1, 2)), 1)
    assert is_all(ops.concat([big, big], 1), 1)
    ops.index_put(ops.fill(big, 0), ids(-1), full((1, 512), 2))
    assert ops.sum(big).item() == 1024
    assert is_all(ops.embedding(ids(2**23), big), 2)
    assert is_all(ops.embedding(ids(2**23).repeat(len(big)), big), 2)
    heads = big.view(-1, 4, 128)
    quarter_turn = torch.cat([full((1, 64), 0), full((1, 64), 1)], 1)
    ops.rotary_embedding(ids(0).repeat(len(big)), heads[:, :3], heads[:, 3:], quarter_turn)
    assert is_all(heads[-1, :, :64], -2)
    assert ops.arange(2**32 + 5, torch.int64)[-1].item() == 2**32 + 4


def test_unaligned_halves():
    x = torch.cat([full((3, 3420), 1), full((3, 3420), 2)], 1)
    assert is_all(ops.swi_glu(x), tensor(1.4621).item())


def test_an_odd_number_of_warps():
    x, residual = full((5, 3584), 1), full((5, 3584), 1)
    ops.fused_add_rms_norm(x, residual, full((3584,), 1))
    assert is_all(x, 1)
    assert is_all(residual, 2)


def test_a_row_stride():
    y = ops.rms_norm(tensor([[3, 4, 9, 9]] * 2, torch.float32)[:, :2], full((2,), 1, torch.float32))
    assert y.flatten().tolist() == pytest.approx([0.8485, 1.1314] * 2, abs=1e-4)


def test_what_overflows_fp16_is_worked_out_in_fp32():
    assert ops.rms_norm(tensor([256]), tensor([1])).item() == 1
    assert ops.l2_norm(tensor([60_000] * 4)).tolist() == [0.5] * 4
    assert ops.reduce_sum(tensor([60_000, 60_000, -60_000, -59_008])).item() == 992
    x, residual = tensor([60_000]), tensor([60_000])
    ops.fused_add_rms_norm(x, residual, tensor([1]))
    assert (x.item(), residual.item()) == (1, math.inf)
    ones = ops.index_put(tensor([[0]]), ids(0).repeat(4096), full((4096, 1), 1), accumulate=True)
    assert ones.item() == 4096


def test_small_values():
    x = tensor([-20], torch.float32)
    assert ops.softplus(x).item() == pytest.approx(2.0612e-9, rel=1e-4)
    assert ops.sigmoid(x).item() == pytest.approx(2.0612e-9, rel=1e-4)
    assert ops.l2_norm(x * 1e-15).item() == pytest.approx(-0.02, rel=1e-5)
    assert ops.l2_norm(x * 0).item() == 0


@each_type
@pytest.mark.parametrize("width", [5, 4096, 50_257, 151_936, 700_000])
def test_masked_rows(dtype, width):
    x = full((2, width), -math.inf, dtype)
    x[0, -1] = 0
    y = ops.softmax(x)
    assert (y[0, -1].item(), y[0].count_nonzero().item()) == (1, 1)
    assert y[1].isnan().all()
    assert ops.argmax(x).tolist() == [width - 1, 0]
    assert ops.reduce_max(x).tolist() == [0, -math.inf]


def test_dropped_groups_are_not_masked_by_zero():
    bias = tensor([-1, -1, -2, -2], torch.float32)
    assert sorted(ops.grouped_topk(full((1, 4), 0), 2, 2, 1, bias)[1][0].tolist()) == [0, 1]


def test_weights_do_not_come_from_taking_the_bias_off_again():
    weights, chosen = ops.grouped_topk(tensor([[-17, -18]]), 2, 1, 1, full((2,), 12))
    found = dict(zip(chosen[0].tolist(), weights[0].tolist(), strict=True))
    assert found == pytest.approx({0: 0.7311, 1: 0.2689}, abs=1e-4)


@each_type
@pytest.mark.parametrize("width", [129, 3000, 40_000])
def test_nan_of_either_sign_is_greatest(dtype, width):
    x = random((2, width), dtype)
    bits = x.view(torch.int32 if dtype == torch.float32 else torch.int16)
    bits[0, :6] = -1
    bits[1, 70] = -1
    x[1, 90], x[1, 3] = math.nan, math.inf
    check_ordered(x)
    check_ordered(x, 9)
    assert ops.argmax(x).tolist() == [0, 70]
    assert ops.reduce_max(x).isnan().all()


@each_type
@pytest.mark.parametrize("name", SIMPLE)
def test_special_values_follow_pytorch(name, dtype):
    for width in (8, 301, 4096):
        for value in (math.nan, math.inf, -math.inf, -0.0, 60.0, -60.0):
            x = random((3, width), dtype)
            x[1, width // 2] = value
            check_simple(name, x)


def test_the_first_of_equal_maxima_wins():
    for width in (9, 4097, 151_936, 700_000):
        x = full((3, width), -1)
        x[1, width // 3 :] = 0
        x[2, 2], x[2, -1] = -0.0, 0
        assert ops.argmax(x).tolist() == [0, width // 3, 2]


def test_nothing_to_do_launches_nothing():
    x, w, none = full((0, 64), 1), full((64,), 1), ids()
    heads = x.view(0, 1, 64)
    graph = torch.cuda.CUDAGraph()
    with pytest.warns(UserWarning, match="empty"), torch.cuda.graph(graph):  # noqa: PT031
        for name, (_, letters) in SIMPLE.items():
            if name != "sum":
                inputs = [{"x": x, "m": x.bool(), "w": w}[letter] for letter in letters]
                assert len(getattr(ops, name)(*inputs)) == 0
        outputs = [
            *(ops.swi_glu(x), ops.fill(x, 1), ops.masked_fill(x, x.bool(), 1), ops.arange(0)),
            *(ops.expand(w, (0, 64)), ops.repeat(x, (1, 2)), ops.concat([x, x]), ops.stack([x], 1)),
            *(
                ops.embedding(none, w[None]),
                ops.index_select(w, 0, none),
                ops.index_put(x, none, x),
            ),
            *(*ops.fused_add_rms_norm(x, x, w), *ops.rotary_embedding(none, heads, heads, w[None])),
            *(*ops.sort(x), *ops.topk(x, 3), *ops.grouped_topk(x, 2, 4, 2)),
        ]
    assert all(len(output) == 0 for output in outputs)
    assert ops.sum(x).item() == 0
    assert ops.reduce_sum(full((2, 0), 1)).tolist() == [0, 0]


@pytest.mark.parametrize("bad", [4, -5, 2**40, -(2**63)])
@pytest.mark.parametrize("width", [3, 64, 301])
def test_an_index_out_of_range_is_an_error_and_no_stray_access(bad, width):
    memory = full((12, width), 1)
    table, values, where = memory[4:8], full((2, width), 1), ids(0, bad)
    heads = full((2, 1, 64), 1)
    for call in (
        lambda: ops.embedding(where, table),
        lambda: ops.index_select(table, 0, where),
        lambda: ops.index_put(table, where, values * tensor([[1], [7]])),
        lambda: ops.index_put(table, where, values * tensor([[0], [7]]), accumulate=True),
        lambda: ops.rotary_embedding(where, heads, heads.clone(), full((4, 64), 1)),
    ):
        with pytest.raises(IndexError, match="out of range"):
            call()
    assert is_all(memory, 1)


@pytest.mark.parametrize("name", ROWS)
def test_other_layouts_are_refused_by_name(name):
    inputs = [random((8, 8), torch.float16).t(), full((8,), 1)][: len(ROWS[name][1])]
    with pytest.raises(warpgauge.UsageError, match="x must have contiguous rows"):
        getattr(ops, name)(*inputs)


def test_mistakes_are_named():
    x = full((4, 8), 1)
    for call, cause in (
        (lambda: ops.add(x, x[0]), "b must have shape"),
        (lambda: ops.add(x, x.float()), "b must be fp16"),
        (lambda: ops.neg(x[:, ::2]), "x must be contiguous"),
        (lambda: ops.neg(x.double()), "does not take fp64"),
        (lambda: ops.neg(x.cpu()), "one GPU"),
        (lambda: ops.embedding(ids(0).int(), x), "ids must be int64"),
        (lambda: ops.topk(x, 9), "k must be at most 8"),
        (lambda: ops.swi_glu(x[:, :7]), "even"),
        (lambda: ops.rms_norm(x, x[0], eps=-1), "eps"),
        (lambda: ops.fused_add_rms_norm(x[:1].expand(4, 8), x + 1, x[1]), "rows must not overlap"),
        (lambda: ops.index_put(x, ids(1, 2, 3), x[:-1]), "must not overlap values"),
    ):
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.parametrize("shape", [(16, 4096), (4, 151_936), (2, 700_000), (300, 33), (9, 4098)])
def test_dependent_calls_see_each_others_results(shape):
    """Each call may start before the last has ended, and reads and overwrites what it used."""
    start, w = random(shape, torch.float32), random(shape[-1:], torch.float32)
    backwards = torch.arange(shape[0], device="cuda").flip(0)

    def chain(step):
        x, residual = step(ops.clone(start)), step(ops.clone(start))
        for _ in range(10):
            y = step(ops.softmax(step(ops.rms_norm(x, w))))
            x = step(ops.add(step(ops.swi_glu(step(ops.concat([x, x], 1)))), y))
            step(ops.fused_add_rms_norm(x, residual, w))
            x = step(ops.embedding(backwards, step(ops.sort(x))[0]))
        return x, step(ops.topk(residual, 5))[0], step(ops.sum(x))

    def one_at_a_time(result):
        torch.cuda.synchronize()
        return result

    expected = chain(one_at_a_time)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = chain(lambda result: result)
    for _ in range(20):
        graph.replay()
        assert all(map(torch.equal, found, expected))


def test_autograd_notices_a_write_in_place():
    y = full((4,), 1).requires_grad_().exp()
    ops.fill(y, 0)
    with pytest.raises(RuntimeError, match="inplace"):
        y.sum().backward()


def test_a_nan_makes_its_group_win():
    assert ops.grouped_topk(tensor([[math.nan, 0, 5, 5]]), 1, 2, 1)[1].item() == 0
