"""`warpgauge.bench` on a GPU, and its checks alone on the CPU."""

from unittest import mock

import pytest
import torch

import warpgauge as wg
from warpgauge import _bench

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def bench_on(device, fn, *args, **options):
    if device == "cuda":
        return wg.bench(fn, *args, **options)
    with mock.patch.object(_bench, "_device_for", return_value=torch.device("cpu")):
        return wg.bench(fn, *args, **options)


def assert_ok(result):
    assert result.status == "ok", result


def assert_wrong(result, *words):
    assert (result.status, result.time_us) == ("wrong", None), result
    assert all(word in result.reason for word in words), result
