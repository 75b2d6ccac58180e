"""Top-k, argmax, sorting and the routing of experts. In 16 bits, many scores tie."""

import torch
import torch.nn.functional as F

from .family import doubles, family, weight


@family(lambda: [torch.randn(32, 2048)])
def top_k(x):
    return x.topk(16)


@top_k.right
def ties_go_to_the_last(x):
    values, indices = x.flip(-1).sort(descending=True, stable=True)
    return values[:, :16], (2047 - indices[:, :16]).int()


@top_k.right
def in_two_rounds(x, kept=16):
    values, indices = x.view(32, 8, 256).topk(kept)
    indices = (indices + 256 * torch.arange(8, device=x.device)[:, None]).flatten(1)
    best, places = values.flatten(1).topk(16)
    return best, indices.gather(1, places)


@top_k.wrong
def keeps_too_few_of_each_block(x):
    return in_two_rounds(x, kept=4)


@top_k.wrong
def repeats_an_index(x):
    values, indices = x.topk(16)
    return values, torch.cat([indices[:, :15], indices[:, 14:15]], 1)


@top_k.wrong
def misses_the_last_columns(x):
    return x[:, :-32].topk(16)


@family(lambda: (torch.randn(256, 64), weight(512, 64)))
def greedy(x, w):
    return (x.double() @ w.double().T).argmax(-1)


@greedy.right
def on_rounded_logits(x, w):
    return (x @ w.T).argmax(-1)


@greedy.wrong
def by_magnitude(x, w):
    return (x @ w.T).abs().argmax(-1)


@greedy.wrong
def on_logits_in_fp8(x, w):
    return (x @ w.T).to(torch.float8_e4m3fn).float().argmax(-1)


@family(lambda: [torch.randn(4, 1024)])
def order(x):
    return x.argsort(-1)


@order.right
def descending_and_reversed(x):
    return x.argsort(dim=-1, descending=True, stable=True).flip(-1)


@order.wrong
def by_coarse_keys(x):
    return (x * 16).round().argsort(-1)


def route(x, router, normalises=True):
    weights, experts = (x @ router.T).softmax(-1).topk(2)
    return (weights / weights.sum(-1, keepdim=True) if normalises else weights), experts


@family(lambda: (torch.randn(256, 64), weight(16, 64)))
def routing(x, router):
    return route(*doubles(x, router))


@routing.right
def softmax_of_the_chosen(x, router):
    logits, experts = (x @ router.T).topk(2)
    return logits.softmax(-1), experts


@routing.wrong
def weights_are_not_normalised(x, router):
    return route(x, router, normalises=False)


def mix(x, router, experts, capacity=None):
    weights, chosen = route(x, router)
    gates = x.new_zeros(len(x), len(router)).scatter(1, chosen, weights)
    if capacity is not None:
        gates = gates * ((gates > 0).cumsum(0) <= capacity)
    return (F.silu(x @ experts.mT) * gates.T[..., None]).sum(0)


@family(lambda: (torch.randn(128, 32), weight(8, 32), torch.randn(8, 32, 32) / 6))
def expert_layer(*tensors):
    return mix(*doubles(*tensors))


@expert_layer.right
def routes_on_rounded_logits(*tensors):
    return mix(*tensors)


@expert_layer.wrong
def drops_tokens_past_a_capacity(*tensors):
    return mix(*tensors, capacity=32)
