"""The C API on a benchmark's other kernels, and on a step that repacks some of its weights."""

import pytest
import torch
from host_check import drawn

import warpgauge as wg
from warpgauge._library import make_call
from warpgauge._tensors import DTYPES, borrow


def test_impl_chooses_the_kernel():
    """Only ours splits this K, and so needs a workspace."""
    cases = [wg.Case("gemm/gemm", shape=[16, 64, 8192], impl=name) for name in ("cuda", "cutlass")]
    ours, cutlass = (case.description for case in cases)
    assert ours["params"] == cutlass["params"]
    assert ours["workspace_bytes"] > cutlass["workspace_bytes"]


@pytest.mark.parametrize("impl", ["torch", 3])
def test_impl_must_be_one_of_the_librarys_kernels(impl):
    with pytest.raises(wg.UsageError, match=f"op/neg has no kernel .?{impl}.?; it has cuda$"):
        wg.Case("neg", shape=[8], impl=impl)


def test_a_step_takes_all_its_inputs_beside_the_repacked_weights():
    sizes = {"layers": 1, "hidden": 128, "heads": 2, "kv_heads": 1, "ffn": 128, "vocab": 32}
    params = {"shape": [1, 3], "weights": "w4a16", **sizes}
    case, inputs = wg.Case("step/decode", **params), drawn("step/decode", **params)
    outputs = [
        torch.empty(each["shape"], dtype=DTYPES[each["dtype"]])
        if each["overwrites"] is None
        else inputs[each["overwrites"]]
        for each in case.description["outputs"]
    ]
    prepared = torch.empty(case.prepared_bytes, dtype=torch.uint8)
    for given, cause in [
        ([inputs[0], prepared], f"expected {len(inputs) + 1} inputs, not 2"),
        ([*inputs, prepared[1:]], "the prepared weights must have shape"),
        ([*inputs, prepared], "the workspace must have"),
    ]:
        with pytest.raises(wg.UsageError, match=cause):
            case.launch(make_call([*map(borrow, given)], [*map(borrow, outputs)]))


def test_4_bit_experts_are_prepared_without_their_routing_and_launched_with_it():
    params = {"dtype": "int4", "shape": [3, 128, 128], "experts": 4, "k": 2}
    case, inputs = wg.Case("gemm/moe", **params), [*map(borrow, drawn("gemm/moe", **params))]
    prepared = torch.empty(case.prepared_bytes, dtype=torch.uint8)
    with pytest.raises(wg.UsageError, match="expected 6 inputs, not 8"):
        case.prepare(make_call(inputs[1:], [borrow(prepared)]))
    with pytest.raises(wg.UsageError, match="the prepared weights must have shape"):
        case.prepare(make_call(inputs[3:], [borrow(prepared[1:])]))
    with pytest.raises(wg.UsageError, match="the workspace must have"):
        case.launch(make_call([*inputs[:3], borrow(prepared)], inputs[:1]))
