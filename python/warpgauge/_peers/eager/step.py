"""A decoder's whole step, which src/kernels/step/step.hpp describes."""

from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._versions import require
from .. import peer, prepared_by
from .attention import attend
from .layers import moe
from .products import sum_as_asked
from .rows import rms_norm
from .step_parts import ge_glu, rotate_and_cache, soft_cap, turns_of
from .step_weights import Linears, repack
from .transformer import grouped_topk, swi_glu

Tensors = Mapping[str, Tensor]
Params = Mapping[str, Any]
_Prepared = tuple[Tensor, dict[str, list[Any]]]


def _prepare(tensors: Tensors, params: Params) -> _Prepared:
    require("PyTorch", torch.__version__, (2, 6))
    return turns_of(tensors["rotary"]), repack(tensors, params)


class _Step:
    """One call. Each half of a layer reads one of the states, and writes the next."""

    def __init__(
        self, tensors: Tensors, params: Params, prepared: _Prepared, k: Tensor, v: Tensor
    ) -> None:
        self.tensors, self.params, self.k_cache, self.v_cache = tensors, params, k, v
        self.batch, self.length = params["shape"]
        rows = len(tensors["tokens"])
        self.new = slice(self.length - rows // self.batch, self.length)
        self.turns = prepared[0][:, :, self.new]
        self.linear = Linears(tensors, params, prepared[1])
        self.states = k.new_empty((2 * params["layers"] + 1, rows, params["hidden"]))
        self.expert_ids: list[Tensor] = []

    def run(self) -> list[Tensor]:
        """Gives all the outputs but the caches."""
        tensors, params = self.tensors, self.params
        sum_as_asked()
        torch.index_select(tensors["embedding"], 0, tensors["tokens"], out=self.states[0])
        for layer in range(params["layers"]):
            self._attention(layer)
            self._network(layer)
        last = self.states[-1].view(self.batch, -1, params["hidden"])[:, -1]
        logits = F.linear(rms_norm(last, tensors["final_norm"], params["eps"]), tensors["head"])
        if params["logit_cap"]:
            logits = soft_cap(logits, params["logit_cap"])
        ids = [torch.stack(self.expert_ids)] if self.expert_ids else []
        return [logits.argmax(-1), logits, self.states, *ids]

    def _norm(self, x: Tensor, layer: int, which: int) -> Tensor:
        return rms_norm(x, self.tensors["norms"][layer, which], self.params["eps"])

    def _add(self, layer: int, half: int, update: Tensor) -> None:
        if self.params["has_post_norms"]:
            update = self._norm(update, layer, 2 + half)
        number = 2 * layer + half
        torch.add(self.states[number], update, out=self.states[number + 1])

    def _add_product(self, layer: int, half: int, name: str, x: Tensor) -> None:
        number = 2 * layer + half
        if self.params["has_post_norms"]:
            self._add(layer, half, self.linear(name, layer, x))
        else:
            self.linear(name, layer, x, self.states[number], self.states[number + 1])

    def _attention(self, layer: int) -> None:
        tensors, params = self.tensors, self.params
        pattern = params.get("local", "0")
        is_local = pattern[layer % len(pattern)] == "1"
        bias, head_norms = (
            tensors[name][layer] if name in tensors else None for name in ("bias", "head_norms")
        )
        qkv = self.linear("qkv", layer, self._norm(self.states[2 * layer], layer, 0), bias)
        k, v = self.k_cache[layer, :, : self.length], self.v_cache[layer, :, : self.length]
        turns = self.turns[-1 if is_local else 0]
        q = rotate_and_cache(qkv, turns, head_norms, params["eps"], k[:, self.new], v[:, self.new])
        window = params["window"] if is_local else 0
        self._add_product(
            layer, 0, "o", attend(q, k, v, params["scale"], window, params["softcap"])
        )

    def _network(self, layer: int) -> None:
        tensors, params = self.tensors, self.params
        x = self._norm(self.states[2 * layer + 1], layer, 1)
        if params["experts"]:
            logits, k = F.linear(x, tensors["router"][layer]), params["top_k"]
            shares, ids = grouped_topk(logits, k, 1, 1, None, "softmax", params["renormalize"])
            self.expert_ids.append(ids)
            y = moe(x, ids, shares, tensors["gate_up"][layer], tensors["down"][layer])
            self._add(layer, 1, y)
        else:
            activate = ge_glu if params["uses_gelu"] else swi_glu
            self._add_product(layer, 1, "down", activate(self.linear("gate_up", layer, x)))


@peer
@prepared_by(_prepare)
def decode(
    tensors: Tensors, params: Params, prepared: _Prepared, k_cache: Tensor, v_cache: Tensor
) -> list[Tensor]:
    return _Step(tensors, params, prepared, k_cache, v_cache).run()


@peer
@prepared_by(_prepare)
def prefill(tensors: Tensors, params: Params, prepared: _Prepared) -> list[Tensor]:
    shape = params["layers"], *params["shape"], params["kv_heads"], params["head_dim"]
    caches = [tensors["embedding"].new_empty(shape) for _ in range(2)]
    token, logits, states, *ids = _Step(tensors, params, prepared, *caches).run()
    return [token, logits, states, *caches, *ids]
