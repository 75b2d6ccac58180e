"""The attention of a model as Transformers builds it, from the attributes of its modules."""

import re

from transformers_layers import HEAD_SIZES, OTHER_CLASS, OTHER_MODALITY, OTHER_PATH


def _window_of(module, config):
    types = getattr(config, "layer_types", None)
    if types and "sliding" not in types[module.layer_idx or 0]:
        return config.sliding_window or 0 if config.model_type == "minimax" else 0
    return getattr(module, "sliding_window", getattr(config, "sliding_window", 0)) or 0


def attention_of(model):
    """Each kind as (head_dim, scale, window, softcap), with None for those that have sinks. It is
    empty for the old classes, whose modules do not say."""
    config, kinds = model.config.get_text_config(), set()
    for path, module in model.named_modules():
        name = type(module).__name__
        if OTHER_MODALITY.search(path) or OTHER_PATH.search(path) or OTHER_CLASS.search(name):
            continue
        if not hasattr(module, "scaling") or not re.search("(?<!Cross)Attention$", name):
            continue
        if getattr(module, "sinks", None) is not None:
            kinds.add(None)
            continue
        head_dim = next((getattr(module, key) for key in HEAD_SIZES if hasattr(module, key)), None)
        softcap = getattr(module, "attn_logit_softcapping", 0) or 0
        kinds.add((head_dim, round(module.scaling, 9), _window_of(module, config), softcap))
    return kinds
