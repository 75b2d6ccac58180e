"""The Python worker's set-up."""

import os

import pytest

from warpgauge._worker import settle_compilers


@pytest.mark.parametrize("chosen", [None, "mine"])
def test_triton_and_torch_compile_share_one_cache(monkeypatch, tmp_path, chosen):
    inductor = pytest.importorskip("torch._inductor.runtime.cache_dir_utils")
    environment = {"HOME": str(tmp_path)} | ({"TRITON_CACHE_DIR": chosen} if chosen else {})
    monkeypatch.setattr(os, "environ", environment)
    settle_compilers()
    assert inductor.triton_cache_dir(0) == (chosen or str(tmp_path / ".triton/cache"))
