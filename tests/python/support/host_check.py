"""Runs code on the library's inputs, and has the library's reference judge it on the CPU."""

import torch

import warpgauge
from warpgauge import _peers
from warpgauge._library import make_call
from warpgauge._peers.peer_host import runner_for
from warpgauge._tensors import DTYPES, borrow


def check(package, name, dtype, params, sparse, device="cpu", spoil=lambda outputs: None):
    case = warpgauge.Case(name, dtype=dtype, **params)
    described = case.description
    inputs = [torch.empty(i["shape"], dtype=DTYPES[i["dtype"]]) for i in described["inputs"]]
    case.fill_host(make_call([borrow(t) for t in inputs]), 7, sparse)
    inputs = [t.to(device) for t in inputs]
    function = _peers.find(package, name)
    returned = function(*_peers.arguments_for(function, described, inputs, device))
    outputs = [t.cpu() for t in _peers.outputs_of(described, inputs, returned)]
    inputs = [t.cpu() for t in inputs]
    spoil(outputs)
    case.check_host(make_call([*map(borrow, inputs)], [*map(borrow, outputs)]), 7, sparse)


def run_library(impl, described, inputs):
    """As the worker calls a peer."""
    runner = runner_for(impl, "", described)
    if runner.preparation:
        runner.prepare_for(inputs)
    runner.bind([inputs])
    runner.enqueue(1)
    return runner.outputs_in(inputs, runner.returned[0])


def check_library(impl, name, device, **params):
    case = warpgauge.Case(name, **params)
    described = case.description
    inputs = [torch.empty(i["shape"], dtype=DTYPES[i["dtype"]]) for i in described["inputs"]]
    case.fill_host(make_call([*map(borrow, inputs)]), 7)
    inputs = [tensor.to(device) for tensor in inputs]
    outputs = [tensor.cpu() for tensor in run_library(impl, described, inputs)]
    inputs = [tensor.cpu() for tensor in inputs]
    case.check_host(make_call([*map(borrow, inputs)], [*map(borrow, outputs)]), 7)


def judge(name, function, sparse=False, **params):
    """`function` takes the inputs, and gives the outputs as tensors or arrays of any type."""
    case = warpgauge.Case(name, **params)
    described = case.description
    inputs = [torch.empty(i["shape"], dtype=DTYPES[i["dtype"]]) for i in described["inputs"]]
    case.fill_host(make_call([*map(borrow, inputs)]), 3, sparse)
    returned = function(*inputs)
    results = returned if isinstance(returned, tuple) else (returned,)
    outputs = [
        torch.as_tensor(result).to(DTYPES[output["dtype"]]).reshape(output["shape"]).contiguous()
        for result, output in zip(results, described["outputs"], strict=True)
    ]
    case.check_host(make_call([*map(borrow, inputs)], [*map(borrow, outputs)]), 3, sparse)


def drawn(name, seed=3, **params):
    """A case's inputs, on the CPU."""
    case = warpgauge.Case(name, **params)
    inputs = [torch.empty(i["shape"], dtype=DTYPES[i["dtype"]]) for i in case.description["inputs"]]
    case.fill_host(make_call([*map(borrow, inputs)]), seed)
    return inputs
