"""What an old PyTorch or Triton lacks is `unsupported`, with the release that has it."""

import os
import subprocess
import sys

import pytest
import torch
import triton

import warpgauge as wg
from warpgauge import _peers
from warpgauge._peers.eager.products import sum_as_asked
from warpgauge._peers.libraries import library_named


@pytest.mark.parametrize("module", ["ops", "_bench", "_peers.peer_host"])
def test_an_old_pytorch_is_named_before_anything_that_it_lacks(tmp_path, module):
    (tmp_path / "torch.py").write_text("__version__ = '2.3.1+cu121'\nTensor = object")
    env = {**os.environ, "PYTHONPATH": f"{tmp_path}:{wg.__path__[0]}/.."}
    command = [sys.executable, "-c", f"import warpgauge.{module}"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert "UnsupportedError: PyTorch 2.3.1+cu121 is too old; this needs 2.4" in done.stderr


def test_only_fp16_accumulators_need_a_recent_pytorch(monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.6.0")
    with pytest.raises(wg.UnsupportedError, match=r"this needs 2\.7"):
        sum_as_asked.__wrapped__("fp16")


def test_the_triton_peer_takes_what_its_release_has(monkeypatch):
    peer = library_named("triton")
    topk = _peers.find("triton", "op/topk")
    for version, uses_pdl in [("3.10.0", True), ("3.5.0", True), ("3.4.0", False)]:
        monkeypatch.setattr(triton, "__version__", version)
        assert peer.uses_pdl("op/neg") == uses_pdl
    monkeypatch.setattr(triton, "__version__", "3.3.1")
    assert callable(peer.function_for("op/neg"))
    with pytest.raises(wg.UnsupportedError, match=r"Triton 3\.3\.1 is too old; this needs 3\.4"):
        topk(torch.ones(4), 2)
    monkeypatch.setattr(triton, "__version__", "3.2.0")
    with pytest.raises(wg.UnsupportedError, match=r"this needs 3\.3"):
        peer.function_for("op/neg")
