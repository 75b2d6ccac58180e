"""Each operator of `warpgauge.ops` beside what PyTorch gives for it in fp64."""

import torch
import torch.nn.functional as F

from warpgauge import ops

FLOATS = [torch.float16, torch.bfloat16, torch.float32]
RTOL = {torch.float16: 1e-3, torch.bfloat16: 8e-3, torch.float32: 1e-5}


def assert_matches(found, expected, dtype=None, atol=0.0):
    """To one rounding. `atol` is for results in which terms cancel."""
    dtype = dtype or (found.dtype if expected.is_floating_point() else expected.dtype)
    assert (found.dtype, found.shape) == (dtype, expected.shape)
    floor = (
        torch.finfo(dtype).tiny * (RTOL[dtype] if dtype == torch.float16 else 1)
        if dtype in RTOL
        else 0
    )
    torch.testing.assert_close(
        found.double(),
        expected.to(dtype).double(),
        rtol=RTOL.get(dtype, 0),
        atol=atol + floor,
        equal_nan=True,
    )


def rms(x):
    return x * (x.square().mean(-1, keepdim=True) + 1e-6).rsqrt()


# By name: PyTorch's function, and a letter for each input. x is like the first, m a mask like it,
# and w one row.
ELEMENTWISE = {
    "abs": (torch.abs, "x"),
    "neg": (torch.neg, "x"),
    "sigmoid": (torch.sigmoid, "x"),
    "hardswish": (F.hardswish, "x"),
    "softplus": (F.softplus, "x"),
    "clone": (torch.clone, "x"),
    "add": (torch.add, "xx"),
    "mul": (torch.mul, "xx"),
    "div": (torch.div, "xx"),
    "max": (torch.maximum, "xx"),
    "ge": (torch.ge, "xx"),
    "where": (torch.where, "mxx"),
}
ROWS = {
    "softmax": (lambda x: x.softmax(-1), "x"),
    "rms_norm": (lambda x, w: rms(x) * w, "xw"),
    "gemma_rms_norm": (lambda x, w: rms(x) * (1 + w), "xw"),
    "rms_norm_without_weight": (rms, "x"),
    "l2_norm": (lambda x: F.normalize(x, dim=-1), "x"),
    "reduce_sum": (lambda x: x.sum(-1), "x"),
    "reduce_max": (lambda x: x.amax(-1), "x"),
    "argmax": (lambda x: x.argmax(-1), "x"),
}
SIMPLE = {**ELEMENTWISE, **ROWS, "sum": (torch.sum, "x")}


def tensor(values, dtype=torch.float16):
    return torch.tensor(values, dtype=dtype, device="cuda")


def full(shape, value, dtype=torch.float16):
    return torch.full(shape, value, dtype=dtype, device="cuda")


def ids(*numbers):
    return tensor(numbers, torch.int64)


def is_all(x, value):
    least, most = x.aminmax()
    return least.item() == most.item() == value


def random(shape, dtype, offset=0, padding=0):
    """With `offset` elements before it in memory, and `padding` after each row."""
    padded = (*shape[:-1], shape[-1] + padding)
    memory = torch.randn(torch.Size(padded).numel() + offset, device="cuda")
    memory = memory > 0 if dtype == torch.bool else memory.to(dtype)
    return memory[offset:].view(padded)[..., : shape[-1]]


def draw_inputs(letters, shape, dtype, offset=0):
    kinds = {"x": (shape, dtype), "m": (shape, torch.bool), "w": (shape[-1:], dtype)}
    return [random(*kinds[letter], offset) for letter in letters]


def expected_of(name, inputs):
    return SIMPLE[name][0](*(t.double() if t.is_floating_point() else t for t in inputs))


def check_simple(name, x, offset=0):
    """`x` is the first floating-point input, and the others are drawn."""
    letters = SIMPLE[name][1]
    inputs = draw_inputs(letters.replace("x", "", 1), x.shape, x.dtype, offset)
    inputs.insert(letters.index("x"), x)
    check_inputs(name, inputs)


def check_inputs(name, inputs):
    x = next(t for t in inputs if t.is_floating_point())
    expected = expected_of(name, inputs)
    atol = {"sum": 1e-6 * x.numel() ** 0.5, "reduce_sum": 2e-6 * x.shape[-1] ** 0.5}.get(name, 0)
    found = getattr(ops, name)(*inputs)
    assert found.dtype == (x.dtype if expected.is_floating_point() else expected.dtype)
    assert_matches(found, expected, atol=1e-6 if name == "gemma_rms_norm" else atol)


def check_swi_glu(x):
    gate, up = x.double().split([x.shape[-1] // 2] * 2, -1)
    assert_matches(ops.swi_glu(x), F.silu(gate) * up, x.dtype)


def check_fused(x, residual, w):
    total = x.double() + residual.double()
    ops.fused_add_rms_norm(x, residual, w)
    assert_matches(residual, total)
    assert_matches(x, rms(total) * w.double())


def check_lookups(table, ids):
    assert torch.equal(ops.embedding(ids, table), table[ids])
    assert torch.equal(ops.index_select(table, 0, ids.flatten()), table[ids.flatten()])


def check_puts(table, values, distinct, repeated):
    """Puts the first of the values at the `distinct` ids, then adds them all at the `repeated`."""
    first = values[: len(distinct)]
    expected = table.clone().index_put_((distinct,), first)
    assert torch.equal(ops.index_put(table, distinct, first), expected)
    expected = table.double().index_put_((repeated,), values.double(), accumulate=True)
    assert_matches(ops.index_put(table, repeated, values, True), expected, atol=2e-6)


def check_ordered(x, k=None):
    """sort, or with `k` topk. The oracle sorts on the CPU: on the GPU, PyTorch misplaces -NaN."""
    values, indices = ops.sort(x) if k is None else ops.topk(x, k)
    expected = x.cpu().float().sort(descending=k is not None).values[..., :k]
    exactly = {"rtol": 0, "atol": 0, "equal_nan": True}
    torch.testing.assert_close(values.cpu().float(), expected, **exactly)
    assert indices.dtype == torch.int64
    assert ((indices >= 0) & (indices < x.shape[-1])).all()
    torch.testing.assert_close(x.gather(-1, indices), values, **exactly)
    assert (indices.sort().values.diff() > 0).all()


def check_rotary(positions, q, k, cos_sin, neox):
    cos, sin = cos_sin.double()[positions].unsqueeze(1).chunk(2, -1)
    rot = cos_sin.shape[-1]
    first, second = (
        (slice(0, rot // 2), slice(rot // 2, rot)) if neox else (slice(0, rot, 2), slice(1, rot, 2))
    )
    expected = [q.double(), k.double()]
    for heads in expected:
        a, b = heads[..., first].clone(), heads[..., second].clone()
        heads[..., first], heads[..., second] = a * cos - b * sin, b * cos + a * sin
    ops.rotary_embedding(positions, q, k, cos_sin, neox)
    assert_matches(q, expected[0], atol=2e-6)
    assert_matches(k, expected[1], atol=2e-6)


def check_routing(logits, k, groups, keep, bias=None, scoring="sigmoid", renormalize=True, scale=1):
    weights, ids = ops.grouped_topk(logits, k, groups, keep, bias, scoring, renormalize, scale)
    assert ids.dtype == torch.int32
    ids = ids.long()
    scores = logits.double().sigmoid() if scoring == "sigmoid" else logits.double().softmax(-1)
    choices = (scores if bias is None else scores + bias.double()).unflatten(-1, (groups, -1))
    strength = choices.amax(-1) if bias is None else choices.topk(2).values.sum(-1)
    ranked = strength.sort(descending=True).values
    # Where two groups tie for the last place, either is right.
    clear = ranked[..., keep - 1] - ranked[..., min(keep, groups - 1)] > (
        1e-6 if keep < groups else -1
    )
    dropped = strength < ranked[..., keep - 1 : keep]
    best = choices.masked_fill(dropped.unsqueeze(-1), -torch.inf).flatten(-2)
    torch.testing.assert_close(
        best.gather(-1, ids)[clear], best.topk(k).values[clear], rtol=0, atol=1e-6
    )
    assert (ids.sort().values.diff() > 0).all()
    expected = scores.gather(-1, ids)
    expected = expected / expected.sum(-1, keepdim=True) if renormalize else expected
    assert_matches(weights, expected * scale, torch.float32)
