"""`warpgauge.ops` as PyTorch's custom operators, and the plans of its eager calls."""

import runpy
import threading
from pathlib import Path

import pytest
import torch
from judging import assert_ok, assert_wrong, bench_on
from stand_in import kernels_on
from torch._dynamo.testing import CompileCounterWithBackend
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

import warpgauge
from warpgauge import ops
from warpgauge._library import make_call
from warpgauge._peers import arguments_for
from warpgauge._tensors import DTYPES, borrow

OPERATORS = {b["name"][3:]: b for b in warpgauge.catalogue() if b["name"].startswith("op/")}
USUAL = {
    **{name: {"vocab": 7} for name in ("embedding", "index_select", "index_put")},
    "rotary_embedding": {"shape": [5, 4, 16], "max_positions": 9, "kv_heads": 2},
}
UNUSUAL = [
    ("arange", {"dtype": "bf16"}),
    ("concat", {"dim": 0, "inputs": 3, "extents": [2, 9]}),
    ("expand", {"from": [64]}),
    ("index_select", {"dim": -1}),
    ("repeat", {"reps": [2, 1, 3]}),
    ("stack", {"dim": -1}),
    ("topk", {"k": 1}),
    ("grouped_topk", {"bias": False, "shape": [2, 3, 64]}),
]
EXAMPLES = Path(__file__).parents[3] / "examples"

pytestmark = pytest.mark.usefixtures("seeded")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    yield from kernels_on(request.param)


def case_of(name, **params):
    return warpgauge.Case(name, **{"shape": [5, 64]} | USUAL.get(name, {}) | params)


def empty_inputs(case, device="cpu"):
    declared = case.description["inputs"]
    return [torch.empty(i["shape"], dtype=DTYPES[i["dtype"]], device=device) for i in declared]


def arguments_of(name, device):
    case = case_of(name)
    inputs = empty_inputs(case)
    case.fill_host(make_call([*map(borrow, inputs)]), 7)
    return arguments_for(getattr(ops, name), case.description, [x.to(device) for x in inputs])


@pytest.mark.parametrize(("name", "params"), [*((name, {}) for name in OPERATORS), *UNUSUAL])
def test_fake_tensors_get_the_outputs_that_the_kernel_declares(name, params):
    case, function = case_of(name, **params), getattr(ops, name)
    with FakeTensorMode():
        inputs = empty_inputs(case, "cuda")
        results = tree_leaves(function(*arguments_for(function, case.description, inputs)))
    for result, output in zip(results, case.description["outputs"], strict=True):
        assert (list(result.shape), result.dtype) == (output["shape"], DTYPES[output["dtype"]])
        assert result.is_cuda
        assert result.is_contiguous()
        assert output["overwrites"] is None or result is inputs[output["overwrites"]]


def test_meta_tensors_and_keywords():
    x = torch.empty(3, 8, device="meta")
    assert ops.topk(k=2, x=x)[1].shape == (3, 2)
    assert ops.fill(value=1, x=x) is x
    assert ops.concat([x] * 9, dim=-1).shape == (3, 72)


@pytest.mark.parametrize("name", OPERATORS)
def test_opcheck(device, name):
    if (device, name) == ("cpu", "arange"):
        pytest.skip("its result is always on a GPU")
    torch.library.opcheck(getattr(torch.ops.warpgauge, name), arguments_of(name, device))


def test_no_gradients_are_recorded(device):
    x, w = (torch.randn(8, device=device, requires_grad=True) for _ in range(2))
    assert not ops.rms_norm(x, w).requires_grad
    assert not torch.ops.warpgauge.rms_norm(x, w).requires_grad
    torch.library.opcheck(torch.ops.warpgauge.rms_norm, (x, w))


def layer(ids, table, w, cos_sin, residual, cache):
    """Many operators, with those in place on inputs, on intermediates and on slices of one."""
    x = ops.embedding(ids, table)
    ops.fused_add_rms_norm(x, residual, w, eps=1e-5)
    qkv = ops.concat([x, ops.sigmoid(x), ops.rmsnorm(x, w)], -1).view(x.shape[0], 12, 16)
    ops.rotary_embedding(ids, qkv[:, :4], qkv[:, 4:6], cos_sin)
    y = ops.silu_and_mul(ops.repeat(qkv.flatten(1) * 2, (1, 2)))
    y = ops.masked_fill(y, ops.ge(y, ops.neg(y)), 0.5)
    ops.index_put(cache, ids, ops.softmax(x), accumulate=True)
    joined = ops.stack([x, ops.expand(w, (x.shape[0], -1))], 1)
    picked = ops.index_select(joined, 0, ids // 100)
    counts = ops.arange(x.shape[0]) if x.is_cuda else None
    ranked = ops.topk(x, x.shape[0])[0], ops.sort(x)[0], ops.grouped_topk(x, 2, 4, 2, w)
    return y, picked, counts, ranked, ops.argmax(x), ops.sum(x), ops.fill(ops.clone(x), 2)


def test_one_compiled_graph_serves_every_size(device):
    # Inductor takes long to compile for a CPU.
    counter = CompileCounterWithBackend("inductor" if device == "cuda" else "aot_eager")
    compiled = torch.compile(layer, backend=counter, fullgraph=True, dynamic=True)
    for tokens in (5, 7, 30):
        ids = torch.randperm(40, dtype=torch.int32, device=device)[:tokens].clone()
        shapes = (40, 64), (64,), (40, 16), (tokens, 64), (40, 64)
        given = [ids, *(torch.randn(shape, device=device) for shape in shapes)]
        copies = [x.clone() for x in given]
        assert_close(compiled(*given), layer(*copies))
        assert_close(given, copies)
    assert counter.frame_count == 1
    with pytest.raises(IndexError, match="embedding: an index is out of range"):
        compiled(ids + 40, *given[1:])


def test_each_operator_compiles_alone_in_one_process():
    """More of them than the compiler's limit for one code object."""
    x = torch.empty(3, 8, device="meta")
    names = "abs neg sigmoid hardswish softplus clone softmax l2_norm rms_norm_without_weight"
    for name in names.split():
        assert torch.compile(getattr(ops, name), backend="eager", fullgraph=True)(x).shape == (3, 8)


def test_tracers_see_the_operator(device):
    class Model(torch.nn.Module):
        def forward(self, x):
            return ops.swi_glu(x)

    x = torch.randn(3, 8, device=device)
    for traced in (make_fx(Model())(x), torch.export.export(Model(), (x,)).module()):
        assert "warpgauge.swi_glu" in traced.code
        assert_close(traced(x + 1), ops.swi_glu(x + 1))


def test_the_example(device, capsys):
    runpy.run_path(EXAMPLES / "compiled_ops.py")["main"](device)
    assert capsys.readouterr().out.count("the same") == 3


@pytest.mark.parametrize("name", ["embedding", "index_select", "index_put", "rotary_embedding"])
def test_ids_may_be_int32(device, name):
    wide, narrow = arguments_of(name, device), arguments_of(name, device)
    narrow = [x.int() if getattr(x, "dtype", None) == torch.int64 else x for x in narrow]
    assert_close(getattr(ops, name)(*narrow), getattr(ops, name)(*wide), rtol=0, atol=0)


def test_other_libraries_names(warpgauge):
    named = {alias: name for name, entry in OPERATORS.items() for alias in entry["aliases"]}
    assert named["silu_and_mul"] == "swi_glu"
    for alias, name in named.items():
        assert getattr(ops, alias) is getattr(ops, name)
        assert case_of(alias, **USUAL.get(name, {})).description["benchmark"] == f"op/{name}"
    assert "also called silu_and_mul" in warpgauge("list", "op/SwiGLU").stdout
    assert "did you mean 'silu_and_mul'" in warpgauge("list", "silu_and_mull").stderr
    assert not hasattr(ops, "mul_and_silu")


def test_a_plan_serves_only_calls_like_its_own(device):
    x = torch.randn(4, 16, device=device)
    for view in (x[:, :8], x[:, 8:], x[:, :8].contiguous(), x[:, :8].bfloat16(), x[:2, :8]):
        for eps in (1e-6, 4):
            expected = torch.nn.functional.rms_norm(view, (8,), eps=eps)
            assert_close(ops.rms_norm_without_weight(view, eps), expected)
    assert [ops.fill(x, zero).signbit().all() for zero in (0.0, -0.0)] == [False, True]


def test_addresses_are_checked_at_every_call(device):
    x, w = torch.ones(8, 4, device=device), torch.ones(4, device=device)
    ops.fused_add_rms_norm(x[:4], x[4:], w)
    version = x._version
    with pytest.raises(warpgauge.UsageError, match="must not overlap"):
        ops.fused_add_rms_norm(x[:4], x[3:7], w)
    assert x._version == version


def test_a_write_counts_even_if_an_index_is_bad(device):
    x, ids = torch.zeros(2, 4, device=device), torch.tensor([0, 2], device=device)
    with pytest.raises(IndexError, match="index_put: an index is out of range"):
        ops.index_put(x, ids, x + 1)
    assert x._version > 0
    assert ops.index_put(x, ids // 2, torch.ones_like(x)).all()
    with torch.inference_mode():
        assert ops.fill(x.clone(), 2).sum() == 16


def test_the_dispatcher_gives_the_same_errors():
    with pytest.raises(warpgauge.UsageError, match="must all be on one GPU, and are on cpu"):
        torch.ops.warpgauge.neg(torch.ones(2))


@pytest.mark.parametrize("space", [ops, torch.ops.warpgauge], ids=["ops", "torch.ops"])
def test_bench_takes_the_operators_as_opaque_kernels(device, space):
    table, ids = torch.randn(64, 256, device=device), torch.randint(64, (32,), device=device)

    def right(ids, table):
        return table[ids].softmax(-1)

    def ours(ids, table):
        return space.softmax(space.embedding(ids, table))

    def spoilt(ids, table):
        return space.sigmoid(space.embedding(ids, table))

    assert_ok(bench_on(device, ours, ids, table, reference=right))
    assert_wrong(bench_on(device, spoilt, ids, table, reference=right))


@pytest.mark.gpu
def test_threads_have_their_own_streams_and_outcomes():
    table, outcomes = torch.randn(4, 64, device="cuda"), {}
    torch.cuda.synchronize()

    def work(index):
        with torch.cuda.stream(torch.cuda.Stream()):
            ids = torch.tensor([index], device="cuda")
            for _ in range(200):
                try:
                    outcome = torch.equal(ops.embedding(ids, table)[0], table[index % 4])
                except IndexError:
                    outcome = "refused"
                outcomes.setdefault(index, set()).add(outcome)

    threads = [threading.Thread(target=work, args=(index,)) for index in (1, 2, 9)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert outcomes == {1: {True}, 2: {True}, 9: {"refused"}}
