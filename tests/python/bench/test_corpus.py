"""No right function of the corpus is refused, and no wrong one passes."""

import pytest
import torch
from corpus import FAMILIES
from judging import DEVICES, bench_on

MEMBERS = [
    pytest.param(
        family, fn, dtype, status, id=f"{family.reference.__name__}-{fn.__name__}-{str(dtype)[6:]}"
    )
    for family in FAMILIES
    for fn, dtype, status in family.members
]


@pytest.mark.parametrize("status", ["ok", "wrong"])
def test_there_are_forty_of_each_kind(status):
    assert len({each.values[1] for each in MEMBERS if each.values[3] == status}) >= 40


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("family", "fn", "dtype", "status"), MEMBERS)
def test_verdict(family, fn, dtype, status, device):
    torch.manual_seed(0)
    result = bench_on(device, fn, *family.arguments(dtype, device), reference=family.reference)
    assert result.status == status, result
