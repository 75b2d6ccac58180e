"""What lies between the matrices of a model as Transformers builds it, from its modules."""

import torch
from transformers_layers import OTHER_MODALITY

ACTIVATIONS = {
    "silu": torch.nn.functional.silu,
    "gelu_tanh": lambda x: torch.nn.functional.gelu(x, approximate="tanh"),
}


def text_modules(model):
    return {path: each for path, each in model.named_modules() if not OTHER_MODALITY.search(path)}


def has_layer_norm(model):
    return any("LayerNorm" in type(each).__name__ for each in text_modules(model).values())


def _activation_of(network):
    network = getattr(network, "experts", network)
    function = getattr(network, "act_fn", None) or network.activation_fn
    x = torch.linspace(-4, 4, 64, dtype=torch.float64)
    return next(
        (name for name, f in ACTIVATIONS.items() if torch.allclose(f(x), function(x))), None
    )


def _renormalizes(router, hidden):
    """Equal logits give each of the experts 1 / experts, unless the chosen ones are rescaled."""
    router.to_empty(device="cpu").weight.data.zero_()
    _, weights, _ = router(torch.ones(1, hidden, dtype=router.weight.dtype))
    return bool(weights.sum() > 0.99)


def _window_of(attention, config):
    return getattr(attention, "sliding_window", getattr(config, "sliding_window", None))


def decoder_of(model):
    """The same keys as `step` in `warpgauge model --json`, and a flag for each layer's window."""
    config, modules = model.config.get_text_config(), text_modules(model)
    layers = [each for each in modules.values() if type(each).__name__.endswith("DecoderLayer")]
    attention, network = layers[0].self_attn, layers[0].mlp
    norms = [each for each in layers[0].children() if type(each).__name__.endswith("RMSNorm")]
    others = [each for each in layers[0].children() if not isinstance(each, torch.nn.Dropout)]
    assert len(norms) + 2 == len(others)
    biased = {name.split(".")[-2] for name, _ in layers[0].named_parameters() if "bias" in name}
    assert biased in (set(), {"q_proj", "k_proj", "v_proj"})
    rotary = next(each for path, each in modules.items() if path.endswith("rotary_emb"))
    found = {
        "unsupported": [],
        "qkv_bias": bool(biased),
        "head_norms": hasattr(attention, "q_norm"),
        "post_norms": {2: False, 4: True}[len(norms)],
        "activation": _activation_of(network),
        "eps": getattr(norms[0], "variance_epsilon", None) or norms[0].eps,
        "logit_cap": getattr(config, "final_logit_softcapping", None) or 0,
        "local_rotary": not hasattr(rotary, "inv_freq"),
        "tied": model.get_output_embeddings().weight is model.get_input_embeddings().weight,
    }
    if found["head_norms"]:
        assert attention.q_norm.weight.shape == (attention.head_dim,)
    if hasattr(network, "experts"):
        found["renormalize"] = _renormalizes(network.gate, config.hidden_size)
    types = getattr(config, "layer_types", None) or ["sliding"] * len(layers)
    return found, [
        "sliding" in kind and bool(_window_of(layer.self_attn, config))
        for layer, kind in zip(layers, types, strict=True)
    ]
