"""`warpgauge.ops` on tensors whose offsets do not fit in 32 bits."""

import pytest
import torch
from oracle import ELEMENTWISE, assert_matches, expected_of, full, ids, is_all, tensor

from warpgauge import ops

pytestmark = pytest.mark.gpu


@pytest.fixture
def big():
    """More than 2^32 elements of 1."""
    if torch.cuda.get_device_properties(0).total_memory < 70e9:
        pytest.skip("needs a card of 80 GB")
    yield full((2**23 + 1, 512), 1)
    torch.cuda.empty_cache()


def test_rows(big):
    w = full((512,), 1)
    assert is_all(ops.rms_norm(big[: 2**22 + 1], w), 1)
    assert is_all(ops.rms_norm(big, w), 1)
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


def test_copies(big):
    assert is_all(ops.add(big, big), 2)
    assert is_all(ops.neg(big), -1)
    assert ops.ge(big, big).all()
    assert is_all(ops.expand(big[:1], big.shape), 1)
    assert is_all(ops.repeat(big, (1, 2)), 1)
    assert is_all(ops.concat([big, big], 1), 1)
    assert is_all(ops.stack([big, big], 1), 1)
    ops.index_put(ops.fill(big, 0), ids(-1), full((1, 512), 2))
    assert ops.sum(big).item() == 1024
    assert is_all(ops.embedding(ids(2**23), big), 2)
    assert is_all(ops.embedding(ids(2**23).repeat(len(big)), big), 2)
    heads = big.view(-1, 4, 128)
    quarter_turn = torch.cat([full((1, 64), 0), full((1, 64), 1)], 1)
    ops.rotary_embedding(ids(0).repeat(len(big)), heads[:, :3], heads[:, 3:], quarter_turn)
    assert is_all(heads[-1, :, :64], -2)
    assert ops.arange(2**32 + 5, torch.int64)[-1].item() == 2**32 + 4


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise(name, big):
    """The last row differs, so an offset that wraps reads another value."""
    letters = ELEMENTWISE[name][1]
    big[-1] = -2
    inputs = [big > 0] if "m" in letters else []
    inputs += [big, torch.full_like(big, 0.5)] if "xx" in letters else [big]
    found = getattr(ops, name)(*inputs)
    assert_matches(found[-2:], expected_of(name, [x[-2:] for x in inputs]))
    assert is_all(found[:-1], found[-2, 0].item())


def test_masked_fill(big):
    mask = torch.ones_like(big, dtype=torch.bool)
    mask[-1, 1:] = False
    ops.masked_fill(big, mask, 3)
    assert is_all(big[:-1], 3)
    assert big[-1].tolist() == [3] + [1] * 511


def test_indexing(big):
    big[-1] = 2
    backwards = torch.arange(len(big), device="cuda").flip(0)
    flipped = ops.index_select(big, 0, backwards)
    assert is_all(flipped[0], 2)
    assert is_all(flipped[1:], 1)
    assert ops.index_select(big, 1, ids(511))[-2:].tolist() == [[1], [2]]
    ops.index_put(big, backwards, flipped, accumulate=True)
    assert is_all(big[:-1], 2)
    assert is_all(big[-1], 4)
    ops.index_put(flipped, backwards, big)
    assert is_all(flipped[0], 4)
    assert is_all(flipped[1:], 2)
