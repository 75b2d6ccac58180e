"""The fp64 references against PyTorch on the CPU, and the Triton peers against the references."""

import pytest
import torch

import warpgauge
from warpgauge import _peers
from warpgauge._library import make_call
from warpgauge._tensors import DTYPES, borrow

OPERATORS = {b["name"]: b for b in warpgauge.catalogue() if b["name"].startswith("op/")}
TYPED = [(name, dtype) for name, b in OPERATORS.items() for dtype in b["dtypes"]]
SHAPES = [[1, 2], [5, 34], [2, 3, 256], [3, 4098], [2, 70002]]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def check(package, name, dtype, shape, sparse, device="cpu", spoil=lambda outputs: None):
    case = warpgauge.Case(name, dtype=dtype, shape=shape)
    described = case.description
    inputs = [torch.empty(i["shape"], dtype=DTYPES[i["dtype"]]) for i in described["inputs"]]
    case.fill_host(make_call([borrow(t) for t in inputs]), 7, sparse)
    inputs = [t.to(device) for t in inputs]
    function = _peers.find(package, name)
    returned = function(*_peers.arguments_for(function, described, inputs))
    outputs = [t.cpu() for t in _peers.outputs_of(described, inputs, returned)]
    inputs = [t.cpu() for t in inputs]
    spoil(outputs)
    case.check_host(make_call([*map(borrow, inputs)], [*map(borrow, outputs)]), 7, sparse)


@pytest.mark.parametrize(("name", "dtype"), TYPED)
def test_the_reference_agrees_with_pytorch(name, dtype):
    for shape in SHAPES:
        for sparse in (False, True):
            check("eager", name, dtype, shape, sparse)


@pytest.mark.parametrize(("name", "dtype"), TYPED)
def test_the_reference_notices_one_element_that_is_off(name, dtype):
    def spoil(outputs):
        last = outputs[0].view(-1)[-1:]
        last.copy_(last * 1.05 + 0.01 if last.is_floating_point() else last == 0)

    with pytest.raises(warpgauge.WrongResultError):
        check("eager", name, dtype, [5, 34], False, spoil=spoil)


@pytest.mark.parametrize("name", OPERATORS)
def test_the_triton_peer_is_right(name):
    with torch.cuda.stream(torch.cuda.Stream() if DEVICE == "cuda" else None):
        for shape in SHAPES:
            for sparse in (False, True):
                check("triton", name, OPERATORS[name]["dtypes"][0], shape, sparse, DEVICE)
