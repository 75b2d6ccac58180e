"""A small model of each kind that a step runs, as Transformers builds it, and its weights as a
step takes them. It uses only what Transformers 4 and 5 have in common."""

import copy
import re

import torch
from transformers import AutoConfig, AutoModelForCausalLM

SIZES = {
    "num_hidden_layers": 2,
    "hidden_size": 256,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "intermediate_size": 512,
    "vocab_size": 96,
    "rope_theta": 500.0,
}
EXPERT_COUNT = 8
EXPERTS = {"num_experts_per_tok": 2, "intermediate_size": 512}
# The windows are shorter than a prompt, and the caps are as small as the values that they bend.
KINDS = {
    "llama": {"rms_norm_eps": 0.25},
    "qwen2": {"num_key_value_heads": 1},
    "qwen3": {"head_dim": 128},
    "qwen3_moe": {
        **EXPERTS,
        "num_experts": EXPERT_COUNT,
        "moe_intermediate_size": 256,
        "norm_topk_prob": False,
        "head_dim": 64,
    },
    "mistral": {"sliding_window": 5},
    "mixtral": {**EXPERTS, "num_local_experts": EXPERT_COUNT},
    "gemma": {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 256},
    "gemma2": {
        "head_dim": 64,
        "query_pre_attn_scalar": 32,
        "sliding_window": 5,
        "attn_logit_softcapping": 2.0,
        "final_logit_softcapping": 3.0,
    },
    "gemma3_text": {
        "head_dim": 128,
        "query_pre_attn_scalar": 64,
        "sliding_window": 5,
        "sliding_window_pattern": 2,
        "rope_local_base_freq": 20.0,
    },
}
ROUTER = r"\.gate\.weight"
DOWN = r"down_proj|\.w2\."


def config_of(kind):
    """As a config.json has it."""
    return {"model_type": kind, **SIZES, **KINDS[kind]}


def _is_gemma(model):
    return model.config.model_type.startswith("gemma")


def _draw(model, name, shape):
    """Activations have a size near 1 everywhere, so each part of a layer moves the logits."""
    if "norm" in name:
        return (0.5 + torch.rand(shape)).bfloat16() - int(_is_gemma(model))
    is_unscaled = len(shape) == 1 or ("embed" in name and not _is_gemma(model))
    return (torch.randn(shape) * (1 if is_unscaled else shape[-1] ** -0.5)).bfloat16()


def _keep_routing_from_ties(model, experts):
    """At a tie, rounding may choose another expert, which changes all that follows. So the first
    elements of the state rank the experts by token, no layer writes them, and a router reads only
    those, in an order of its own."""
    embedding = model.model.embed_tokens.weight
    embedding[:, :experts] = torch.rand(len(embedding), experts).argsort() / 2
    for layer in model.model.layers:
        for name, parameter in layer.named_parameters():
            if re.search(f"o_proj|{DOWN}", name):
                parameter[..., :experts, :] = 0
            elif re.search(ROUTER, name):
                picks = torch.eye(experts, parameter.shape[1])[torch.randperm(experts)]
                parameter.copy_(picks / layer.post_attention_layernorm.weight)


def random_model(kind):
    config = AutoConfig.for_model(**copy.deepcopy(config_of(kind)))
    model = AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    # Converting the whole model would round its rotary frequencies too.
    for name, parameter in model.named_parameters():
        parameter.data = _draw(model, name, parameter.shape)
    model.eval().requires_grad_(False)
    if "num_experts_per_tok" in KINDS[kind]:
        _keep_routing_from_ties(model, EXPERT_COUNT)
    return model


def _flat(model, pattern):
    """The parameters whose names match, one after another in the model's order."""
    named = model.named_parameters(remove_duplicate=False)
    found = [each.flatten() for name, each in named if re.search(pattern, name)]
    return torch.cat(found) if found else torch.empty(0)


def weights_of(model):
    """By the names of a step's inputs. Each lacks only its shape."""
    config = model.config
    order = ["input", "post_attention"]
    if hasattr(model.model.layers[0], "pre_feedforward_layernorm"):
        order = ["input", "pre_feedforward", "post_attention", "post_feedforward"]
    by_norm = [
        _flat(model, f"{name}_layernorm").view(config.num_hidden_layers, -1) for name in order
    ]
    offset, scale = (1, config.hidden_size**0.5) if _is_gemma(model) else (0, 1)
    return {
        "embedding": _flat(model, "embed_tokens") * scale,
        "norms": torch.stack(by_norm, 1) + offset,
        "final_norm": _flat(model, r"model\.norm") + offset,
        "head_norms": _flat(model, "[qk]_norm") + offset,
        "bias": _flat(model, r"[qkv]_proj\.bias"),
        "qkv": _flat(model, r"[qkv]_proj\.weight"),
        "o": _flat(model, "o_proj"),
        "router": _flat(model, ROUTER),
        "gate_up": _flat(model, r"gate_proj|up_proj|\.w[13]\."),
        "down": _flat(model, DOWN),
        "head": _flat(model, "lm_head"),
    }


def rotary_tables(kind, count, length, head_dim):
    config = config_of(kind)
    bases = [config["rope_theta"], config.get("rope_local_base_freq", config["rope_theta"])]
    powers = torch.arange(0, head_dim, 2, dtype=torch.float64) / head_dim
    angles = torch.arange(length)[:, None] / torch.tensor(bases[:count])[:, None, None] ** powers
    return torch.cat((angles.cos(), angles.sin()), -1).float()
