"""`warpgauge.ops` against PyTorch, on shapes that reach every kernel and on seeded random ones."""

import math
from random import Random

import pytest
import torch
from oracle import (
    ELEMENTWISE,
    FLOATS,
    ROWS,
    SIMPLE,
    check_fused,
    check_lookups,
    check_ordered,
    check_puts,
    check_rotary,
    check_routing,
    check_simple,
    check_swi_glu,
    random,
)

from warpgauge import ops

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.usefixtures("seeded"),
    pytest.mark.parametrize("dtype", FLOATS, ids=str),
]

WIDTHS = [1, 2, 7, 8, 33, 128, 129, 250, 257, 1000, 1025, 3420, 3584, 4096, 4097, 5000, 8200]
EDGES = [
    *((3, width) for width in WIDTHS),
    *[(2, 15_361), (2, 50_257), (2, 151_936), (1, 600_001), (2, 3, 5, 24), (65_537, 8)],
]
# Enough rows for the plans that stream.
STREAMED = [(70_000, 136), (9000, 1025), (1500, 4096), (130, 40_008), (100, 50_257)]


def drawn(seed, count=6):
    """Up to three dimensions and a million elements, even in the logarithm."""
    rng = Random(seed)
    for _ in range(count):
        width = int(2 ** rng.uniform(0, 17))
        rows = int(2 ** rng.uniform(0, 20 - math.log2(width)))
        yield (rows, width) if rng.random() < 0.7 else (2, (rows + 1) // 2, width)


def shapes_for(name):
    return [*EDGES, *drawn(name)]


@pytest.mark.parametrize("name", SIMPLE)
def test_edges(name, dtype):
    for shape in shapes_for(name):
        check_simple(name, random(shape, dtype))


@pytest.mark.parametrize("name", SIMPLE)
def test_streamed(name, dtype):
    for shape in STREAMED:
        check_simple(name, random(shape, dtype))


@pytest.mark.parametrize("name", ROWS)
def test_many_short_rows(name, dtype):
    for shape in [(400_001, 2), (300_003, 5), (200_003, 7), (50_001, 13), (280_001, 31)]:
        check_simple(name, random(shape, dtype))
    check_simple(name, random((50_001, 7), dtype, offset=1))
    check_simple(name, random((50_001, 7), dtype, padding=2))


@pytest.mark.parametrize("name", SIMPLE)
def test_edges_with_misaligned_starts(name, dtype):
    for width in (1, 8, 264, 4096, 70_000):
        check_simple(name, random((3, width), dtype, offset=1), offset=3)
        if name not in ELEMENTWISE:
            check_simple(name, random((3, width), dtype), offset=1)


@pytest.mark.parametrize("name", ROWS)
def test_edges_with_a_row_stride(name, dtype):
    for width in (2, 64, 300, 4096, 70_000):
        for padding in (1, 8):
            check_simple(name, random((2, 3, width), dtype, padding=padding))


def test_edges_of_swi_glu(dtype):
    for *rows, width in shapes_for("swi_glu"):
        check_swi_glu(random((*rows, 2 * width), dtype))
        check_swi_glu(random((*rows, 2 * width), dtype, offset=1, padding=3))


def test_edges_of_the_fused_norm(dtype):
    for shape in [*shapes_for("fused"), *STREAMED[:3]]:
        for offset, padding in ((0, 0), (1, 8)):
            residual = random(shape, dtype, offset, padding)
            check_fused(random(shape, dtype), residual, random(shape[-1:], dtype))


def test_edges_of_fills(dtype):
    for shape in shapes_for("fill"):
        memory = random((math.prod(shape) + 16,), dtype)
        for start in (8, 1):
            expected = memory.clone()
            x, y = (t[start : start + math.prod(shape)].view(shape) for t in (memory, expected))
            mask = random(shape, torch.bool)
            assert ops.masked_fill(x, mask, -math.inf) is x
            y.masked_fill_(mask, -math.inf)
            assert torch.equal(memory, expected)
            assert ops.fill(x, 0.1) is x
            y.fill_(0.1)
            assert torch.equal(memory, expected)


def test_edges_of_arange(dtype):
    for n in (0, 1, 7, 4097, 1_000_003, *map(math.prod, drawn("arange"))):
        for kind in (dtype, torch.int32, torch.int64):
            assert torch.equal(ops.arange(n, kind), torch.arange(n, device="cuda").to(kind))


def test_edges_of_expand_and_repeat(dtype):
    rng = Random(1)
    for _ in range(60):
        shape = [rng.choice([1, 1, 2, 3]) for _ in range(rng.randrange(4))]
        x = random((*shape, rng.choice([1, 1, *WIDTHS[:12]])), dtype, rng.randrange(2))
        reps = [rng.choice([1, 1, 2, 5]) for _ in range(x.ndim + rng.randrange(2))]
        assert torch.equal(ops.repeat(x, reps), x.repeat(reps))
        target = [2, *(rng.choice([1, 4]) if extent == 1 else -1 for extent in x.shape[:-1])]
        target.append(rng.choice([1, 8, 131]) if x.shape[-1] == 1 else x.shape[-1])
        expanded = ops.expand(x, target)
        assert expanded.is_contiguous()
        assert torch.equal(expanded, x.expand(target))


@pytest.mark.parametrize("offset", [0, 1])
@pytest.mark.parametrize(
    ("rows", "copies", "width"),
    [(1, 70001, 8), (3, 17, 16392), (1, 131, 4096), (5, 7, 4096), (2, 1031, 257), (700, 33, 24)],
)
def test_edges_of_many_copies_of_a_row(dtype, rows, copies, width, offset):
    x = random((rows, 1, width), dtype, offset)
    assert torch.equal(ops.expand(x, [rows, copies, width]), x.expand(rows, copies, width))


def test_edges_of_concat_and_stack(dtype):
    rng = Random(2)
    for _ in range(60):
        shape = [*(rng.choice([1, 2, 3]) for _ in range(rng.randrange(3))), rng.choice(WIDTHS)]
        dim = rng.randrange(-len(shape), len(shape))
        xs = [random(shape, dtype, rng.choice([0, 0, 1])) for _ in range(rng.choice([1, 2, 3, 11]))]
        assert torch.equal(ops.stack(xs, dim), torch.stack(xs, dim))
        assert torch.equal(ops.concat(xs, dim), torch.cat(xs, dim))
        shape[dim] = rng.choice([0, 1, 8, 9])
        xs.insert(1, random(shape, dtype))
        assert torch.equal(ops.concat(xs, dim), torch.cat(xs, dim))


def test_edges_of_whole_copies(dtype):
    for shape in shapes_for("copies"):
        x, y = random(shape, dtype), random(shape, dtype, offset=1)
        assert torch.equal(ops.concat([x, y], -1), torch.cat([x, y], -1))
        assert torch.equal(ops.stack([x, y], -2), torch.stack([x, y], -2))
        assert torch.equal(ops.repeat(y, (2, 3)), y.tile(2, 3))


def test_edges_of_many_ids(dtype):
    for *rows, width in shapes_for("indexing"):
        count = math.prod(rows)
        for offset in (0, 1):
            table, values = (random((n, width), dtype, offset) for n in (count + 3, count))
            ids = torch.randint(len(table), (count,), device="cuda")
            check_lookups(table, ids.view(rows))
            check_puts(table, values, torch.randperm(len(table), device="cuda")[:count], ids)


def test_edges_of_indexing(dtype):
    for width in WIDTHS:
        for padding in (0, 3):
            table = random((13, width), dtype, padding=padding)
            ids = torch.randint(13, (2, 20), device="cuda")
            check_lookups(table, ids)

            values = random((20, width), dtype, offset=padding)
            once = torch.randperm(13, device="cuda")[:9] - 13 * (ids[0, :9] % 2)
            check_puts(table, values, once, ids[1] - 13)
        x = random((2, 13, width), dtype)
        assert torch.equal(ops.index_select(x, 1, ids[0]), x[:, ids[0]])
        assert torch.equal(ops.index_select(x, -1, ids[0] % width), x[..., ids[0] % width])


def drawn_heads(count=6):
    """Tokens, heads of q and of k, the width of a head, and how much of it rotates."""
    rng = Random("rotary_embedding")
    for _ in range(count):
        dim = rng.randint(2, 260)
        rot = 2 * rng.randint(1, dim // 2)
        yield int(2 ** rng.uniform(0, 9)), rng.randint(1, 40), rng.randint(1, 8), dim, rot


@pytest.mark.parametrize("offset", [0, 1])
@pytest.mark.parametrize("neox", [True, False])
def test_edges_of_rotary_embedding(dtype, neox, offset):
    for tokens, heads, kv_heads, dim, rot in [
        (1, 1, 1, 2, 2),
        (5, 32, 8, 128, 128),
        (7, 3, 1, 192, 64),
        (9, 4, 0, 70, 70),
        (3, 2, 2, 81, 20),
        (3000, 4, 2, 64, 64),
        (65_537, 1, 1, 16, 16),
        *drawn_heads(),
    ]:
        fused = random((tokens, (heads + 2 * kv_heads) * dim), dtype, offset)
        q, k, v = fused.view(tokens, -1, dim).split([heads, kv_heads, kv_heads], 1)
        untouched = v.clone()
        check_rotary(
            torch.randint(50, (tokens,), device="cuda"), q, k, random((50, rot), dtype), neox
        )
        assert torch.equal(v, untouched)


def test_edges_of_sort(dtype):
    for shape in [*shapes_for("sort"), (3000, 4), (3000, 40), (300, 2100), (2, 15_360)]:
        check_ordered(random(shape, dtype))
    check_ordered(random((5, 1500), dtype, offset=1, padding=3))


def test_edges_of_topk(dtype):
    for shape in [*shapes_for("topk"), (300, 20_001)]:
        x = random(shape, dtype, offset=shape[-1] % 3, padding=shape[-1] % 2)
        for k in {min(k, shape[-1]) for k in (1, 50, 1024, 1500)}:
            check_ordered(x, k)
    ramp = torch.linspace(-1, 1, 100_003, device="cuda").to(dtype)
    for x in (ramp, -ramp, ramp.round(), torch.full_like(ramp, -math.inf)):
        check_ordered(x, 50)


def drawn_routings(count=6):
    """Experts, groups, groups kept, and k."""
    rng = Random("grouped_topk")
    for _ in range(count):
        groups, size = rng.randint(1, 16), rng.randint(2, 40)
        keep = rng.randint(1, groups)
        yield groups * size, groups, keep, rng.randint(1, min(keep * size, 16))


@pytest.mark.parametrize("scoring", ["sigmoid", "softmax"])
def test_edges_of_grouped_topk(dtype, scoring):
    for experts, groups, keep, k in [
        (2, 1, 1, 1),
        (8, 1, 1, 2),
        (60, 3, 2, 4),
        (128, 1, 1, 8),
        (160, 8, 3, 6),
        (256, 8, 4, 8),
        (384, 1, 1, 32),
        (1024, 32, 5, 16),
        (256, 64, 20, 40),
        (3000, 3, 2, 5),
        *drawn_routings(),
    ]:
        logits = random((137, experts), dtype, padding=experts % 3)
        check_routing(logits, k, groups, keep, None, scoring, False, 2.5)
        check_routing(logits[:5], k, groups, keep, random((experts,), dtype) / 20, scoring)
    check_routing(random((65_537, 16), dtype, offset=1), 2, 4, 2, None, scoring)
