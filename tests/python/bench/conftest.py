import functools

import pytest
import torch
from judging import DEVICES, bench_on


@pytest.fixture(params=DEVICES)
def device(request, seeded):
    return request.param


@pytest.fixture
def bench(device):
    return functools.partial(bench_on, device)


@pytest.fixture
def randn(device):
    return functools.partial(torch.randn, device=device)


@pytest.fixture
def x(randn):
    return randn(64, 256)
