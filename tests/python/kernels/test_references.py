"""The fp64 references against PyTorch on the CPU, and the Triton peers against the references."""

import pytest
import torch
from host_check import check

import warpgauge

OPERATORS = {b["name"]: b for b in warpgauge.catalogue() if b["name"].startswith("op/")}
TYPED = [(name, dtype) for name, b in OPERATORS.items() for dtype in b["dtypes"]]
SHAPES = [[1, 16], [5, 40], [2, 3, 256], [3, 1048], [2, 70008]]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def cases_of(name, shapes=SHAPES):
    """The parameters of each case: the defaults, and then each that takes another path."""
    small_table = {"vocab": 7}
    variants = {
        "op/softplus": [{}, {"beta": 2.5, "threshold": 3.0}],
        "op/expand": [{}, {"from": [1]}],
        "op/repeat": [{}, {"reps": [2, 1, 3]}],
        "op/concat": [{}, {"dim": 0, "inputs": 3}],
        "op/stack": [{}, {"dim": -1}],
        "op/embedding": [small_table],
        "op/index_select": [small_table, {"vocab": 70008, "dim": -1}],
        "op/index_put": [small_table, {"vocab": 2, "accumulate": True}],
        "op/topk": [{"k": 5}],
        "op/grouped_topk": [
            {},
            {"bias": False, "scoring": "softmax", "renormalize": False, "scale": 2.5},
            {"groups": 1, "keep": 1, "k": 3},
        ],
        "op/rotary_embedding": [
            {"max_positions": 9, "kv_heads": 1},
            {"max_positions": 9, "neox": False, "rotary_dim": 6},
        ],
    }
    for shape in shapes:
        if name == "op/grouped_topk" and shape[-1] > 256:
            continue
        given = [*shape[:-1], 2, shape[-1] // 2][-3:] if name == "op/rotary_embedding" else shape
        for variant in variants.get(name, [{}]):
            yield {"shape": given, **variant}


@pytest.mark.parametrize(("name", "dtype"), TYPED)
def test_the_reference_agrees_with_pytorch(name, dtype):
    for params in cases_of(name):
        for sparse in (False, True):
            check("eager", name, dtype, params, sparse)


@pytest.mark.parametrize(("name", "dtype"), TYPED)
def test_the_reference_notices_one_element_that_is_off(name, dtype):
    params = next(cases_of(name, [[5, 40]]))
    for output in range(len(warpgauge.Case(name, dtype=dtype, **params).description["outputs"])):

        def spoil(outputs, output=output):
            last = outputs[output].view(-1)[-1:]
            wide = last.double()
            last.copy_(wide + 0.1 + 0.1 * wide.abs() if last.is_floating_point() else last == 0)

        with pytest.raises(warpgauge.WrongResultError):
            check("eager", name, dtype, params, False, spoil=spoil)


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_triton_peer_is_right(name):
    # The interpreter is slow, and only the operators that reduce have a path for wide rows.
    has_wide_path = any(word in name for word in ("norm", "sum", "_max", "argmax", "softmax"))
    shapes = SHAPES if has_wide_path else [*SHAPES[:3], *([[1, 4200]] if name == "op/topk" else [])]
    with torch.cuda.stream(torch.cuda.Stream() if DEVICE == "cuda" else None):
        for params in cases_of(name, shapes):
            check("triton", name, OPERATORS[name]["dtypes"][0], params, False, DEVICE)
