"""Functions with state outside their arguments: it is checked, and left as it was."""

import copy
import functools
from dataclasses import dataclass

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from judging import assert_ok, assert_wrong
from torch import nn


@dataclass
class Cache:
    keys: torch.Tensor
    length: int = 0


def test_a_result_in_a_captured_tensor(bench, x):
    state = x + 1

    def step(x):
        return state.mul_(0.9).add_(x)

    assert_ok(bench(lambda x: 0.9 * state + x, x, reference=lambda x: 0.9 * state + x))
    assert_ok(bench(step, x, reference=step))
    assert_wrong(bench(lambda x: state.clone(), x, reference=step))
    assert torch.equal(state, x + 1)


@pytest.mark.parametrize(("row", "status"), [(5, "ok"), (6, "wrong"), (None, "wrong")])
def test_a_cache_in_an_object_must_be_written(bench, x, row, status):
    def append(key, cache, row=5):
        if row is not None:
            cache.keys[row] = key
        return 2 * key

    fn = functools.partial(append, row=row)
    assert bench(fn, x[0] + 1, Cache(x), reference=append).status == status


def test_a_cache_that_grows_starts_each_call_as_it_was_given(bench, x):
    def decode(key, cache):
        assert (len(cache.keys), cache.length) in [(64, 64), (65, 65)]
        cache.keys, cache.length = torch.cat([cache.keys, key[None]]), cache.length + 1
        return cache.keys @ key

    cache = Cache(x, 64)
    assert_ok(bench(decode, x[0] + 1, cache, reference=decode))
    assert (cache.keys is x, cache.length) == (True, 64)


def test_gradients_are_checked_beside_a_result(bench, x):
    layer = nn.Linear(256, 8).to(x)
    twin = copy.deepcopy(layer)

    def step(forward, after=lambda: None):
        def run(x):
            y = forward(x)
            y.square().sum().backward()
            after()
            return y

        return run

    frozen = step(lambda x: F.linear(x, layer.weight.detach(), layer.bias))
    assert_ok(bench(step(twin), x, reference=step(layer)))
    assert_wrong(bench(frozen, x, reference=step(layer)), "the gradient of")
    assert_wrong(bench(step(twin, lambda: twin.weight.grad.mul_(5)), x, reference=step(layer)))


def test_the_step_of_an_optimiser(bench, x):
    def stepper(**options):
        torch.manual_seed(1)
        layer = nn.Linear(256, 8).to(x)
        optimiser = torch.optim.AdamW(layer.parameters(), **options)
        layer(x).square().sum().backward()
        optimiser.step()
        return layer, lambda: optimiser.step() or optimiser.zero_grad()

    layer, fused = stepper(fused=True)
    before = layer.weight.detach().clone(), layer.weight.grad
    assert_ok(bench(fused, reference=stepper()[1]))
    assert_wrong(bench(fused, reference=stepper(betas=(0.9, 0.999), weight_decay=0.5)[1]))
    assert torch.equal(layer.weight, before[0])
    assert layer.weight.grad is before[1]


def test_generators_are_left_as_they_were(bench, device, x):
    def noisy(x, generator):
        return x + torch.randn(x.shape, generator=generator, device=device) + np.random.rand()

    generator = torch.Generator(device)
    before = generator.get_state(), np.random.get_state()[1].copy()
    assert bench(noisy, x, generator).status == "unverified"
    assert torch.equal(generator.get_state(), before[0])
    assert (np.random.get_state()[1] == before[1]).all()


def test_a_lazy_module(bench, device, x):
    layer = nn.LazyLinear(8, device=device)
    assert_ok(bench(layer, x, reference=layer))
