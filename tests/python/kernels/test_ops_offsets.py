"""`warpgauge.ops` on tensors whose offsets do not fit in 32 bits."""

import pytest
import torch
import torch.nn.functional as F
from oracle import ELEMENTWISE, assert_matches, expected_of, full, ids, is_all, rms, tensor

from warpgauge import ops

pytestmark = [pytest.mark.gpu, pytest.mark.alone]


@pytest.fixture
def big():
    """Rows of 1, of which the last two lie past element 2^32."""
    if torch.cuda.get_device_properties(0).total_memory < 70e9:
        pytest.skip("needs a card of 80 GB")
    yield full((2**23 + 2, 512), 1)
    torch.cuda.empty_cache()


@pytest.fixture
def marked(big):
    """The last row differs, so an offset that wraps is seen."""
    big[-1] = torch.linspace(-2, 3, 512)
    return big


def assert_rows(found, usual, last):
    """`found` ends with `last`, and all before that is `usual`."""
    assert is_all(found[: -len(last)], usual)
    assert_matches(found[-len(last) :], last)


def test_norms(marked):
    w, last = full((512,), 1), marked[-1:].double()
    assert is_all(ops.rms_norm(marked[: 2**22 + 1], w), 1)
    assert_rows(ops.rms_norm(marked, w), 1, rms(last))
    assert_rows(ops.gemma_rms_norm(marked, w), 2, 2 * rms(last))
    assert_rows(ops.rms_norm_without_weight(marked), 1, rms(last))
    assert_rows(ops.l2_norm(marked.view(-1, 256)), 1 / 16, F.normalize(last.view(-1, 256)))
    residual = ops.clone(marked)
    ops.fused_add_rms_norm(marked, residual, w)
    assert_rows(marked, 1, rms(2 * last))
    assert_rows(residual, 2, 2 * last)


def test_other_rows(marked):
    last = marked[-1:].double()
    assert_rows(ops.softmax(marked), 1 / 512, last.softmax(-1))
    assert_rows(ops.reduce_sum(marked), 512, last.sum(-1))
    gate, up = last.chunk(2, -1)
    assert_rows(ops.swi_glu(marked), tensor(0.7310586).item(), F.silu(gate) * up)


def test_selection(big):
    big[-1, -2] = 3
    for row in (big, big.view(1, -1)):
        assert ops.argmax(row)[-1].item() == row.shape[-1] - 2
        assert ops.reduce_max(row)[-1].item() == 3
        assert ops.topk(row, 2)[1][-1, 0].item() == row.shape[-1] - 2
    assert ops.sort(big)[1][-1, -1].item() == 510
    assert ops.grouped_topk(big, 2, 8, 4)[1][-1, 0].item() == 510


def test_copies(marked):
    last = marked[-1:]
    assert is_all(ops.expand(marked[:1], marked.shape), 1)
    assert_rows(ops.repeat(marked, (1, 2)), 1, last.repeat(1, 2))
    assert_rows(ops.concat([marked, marked], 1), 1, last.repeat(1, 2))
    assert_rows(ops.stack([marked, marked], 1), 1, last.repeat(1, 2, 1))


def test_a_row_that_is_put_last(big):
    ops.index_put(ops.fill(big, 0), ids(-1), full((1, 512), 2))
    assert ops.sum(big).item() == 1024
    assert is_all(ops.embedding(ids(len(big) - 1), big), 2)
    assert is_all(ops.embedding(ids(len(big) - 1).repeat(len(big)), big), 2)
    heads = big.view(-1, 4, 128)
    quarter_turn = torch.cat([full((1, 64), 0), full((1, 64), 1)], 1)
    ops.rotary_embedding(ids(0).repeat(len(big)), heads[:, :3], heads[:, 3:], quarter_turn)
    assert is_all(heads[-1, :, :64], -2)


@pytest.mark.usefixtures("big")
def test_arange():
    assert ops.arange(2**32 + 5, torch.int64)[-1].item() == 2**32 + 4


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise(name, marked):
    letters = ELEMENTWISE[name][1]
    inputs = [marked > 0] if "m" in letters else []
    inputs.append(marked)
    if "xx" in letters:
        inputs.append(marked.clone())
        inputs[-1][-1] = marked[-1].flip(0)
    found = getattr(ops, name)(*inputs)
    expected = expected_of(name, [x[-2:] for x in inputs])
    assert_rows(found, expected[0, 0].to(found.dtype).item(), expected[1:])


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
