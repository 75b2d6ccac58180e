"""Causal attention by the fastest routine that eager PyTorch has for the case."""

import contextlib

import torch
from torch import Tensor

from ..._library import UnsupportedError
from ..libraries import cudnn, flash

_BLOCK_QUERIES = 1024


def _product(a: Tensor, b: Tensor, alpha: float = 1) -> Tensor:
    """Of [batch, kv_heads] matrices. A cache has no single stride for the two, so matmul would copy
    it. This loops over the shorter."""
    c = a.new_empty((*a.shape[:-1], b.shape[-1]))
    dim = 0 if a.shape[0] <= a.shape[1] else 1
    for left, right, out in zip(a.unbind(dim), b.unbind(dim), c.unbind(dim), strict=True):
        out.baddbmm_(left, right, beta=0, alpha=alpha)
    return c


def _capped(q: Tensor, k: Tensor, v: Tensor, scale: float, window: int, softcap: float) -> Tensor:
    """No fused routine has a cap. A group's queries are rows of one matrix, so they share keys."""
    (batch, queries, _, head_dim), (_, keys, kv_heads, _) = q.shape, k.shape
    grouped = q.transpose(1, 2).reshape(batch, kv_heads, -1, head_dim)
    scores = _product(grouped, k.permute(0, 2, 3, 1), scale / softcap).tanh_()
    if queries == 1:
        scores *= softcap
    else:
        hidden = q.new_full((queries, keys), -torch.inf)
        mask = hidden.triu(keys - queries + 1)
        if window:
            mask += hidden.tril_(keys - queries - window)
        by_head = scores.view(-1, queries, keys)
        torch.add(mask, by_head, alpha=softcap, out=by_head)
    o = _product(scores.softmax(-1), v.transpose(1, 2))
    return o.view(batch, -1, queries, head_dim).transpose(1, 2)


def attend(q: Tensor, k: Tensor, v: Tensor, scale: float, window: int, softcap: float) -> Tensor:
    """All are [batch, length, heads, head_dim], with one query or one for each key. It gives a row
    for each query."""
    batch, queries = q.shape[:2]
    if queries == 1 and window:
        k, v = k[:, -window:], v[:, -window:]
    keys = k.shape[1]
    window = window if window < keys else 0
    if softcap:
        blocks = []
        for start in range(0, queries, _BLOCK_QUERIES):
            block = q[:, start : start + _BLOCK_QUERIES]
            first = keys - queries + start
            seen = slice(max(first + 1 - window, 0) if window else 0, first + block.shape[1])
            blocks.append(_capped(block, k[:, seen], v[:, seen], scale, window, softcap))
        return (torch.cat(blocks, 1) if blocks[1:] else blocks[0]).reshape(batch * queries, -1)
    if not window:
        with contextlib.suppress(UnsupportedError):
            by_head = q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2)
            return cudnn.attend(*by_head, causal=queries > 1, scale=scale, softcap=0).flatten(1)
    return flash.attend((q, k, v), (None, None), (queries, keys), 0, scale, True, window).flatten(1)
