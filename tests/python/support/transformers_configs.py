"""Configs that make each of Transformers' causal language models show how it reads its keys."""

import copy
import dataclasses
import re
from collections.abc import Iterator
from typing import Any

from transformers import CONFIG_MAPPING, PreTrainedConfig

Keys = dict[str, Any]

TINY_T5 = {"model_type": "t5", "d_model": 64, "num_layers": 1}
MUSIC = {"text_encoder": TINY_T5, "audio_encoder": {"model_type": "encodec"}, "decoder": {}}
ASSISTANT = {"hidden_size_per_layer_input": 0, "vocab_size_per_layer_input": 0}
INDEXER = {
    "indexer_budget": 64,
    "indexer_compress_ratio": 4,
    "indexer_head_dim": 256,
    "indexer_kv_heads": 1,
    "indexer_n_heads": 4,
}
# What these classes need beyond their defaults, to be built at all.
REQUIRED = {
    "cohere_compass_text": {
        "rope_parameters": {"full_attention": {"rope_type": "default", "rope_theta": 1e4}}
    },
    "dbrx": {"attn_config": {"rope_theta": 1e4, "kv_n_heads": 4}},
    "dots1": {"n_routed_experts": 16, "n_shared_experts": 1, "num_experts_per_tok": 2},
    "gemma4_assistant": {"text_config": ASSISTANT},
    "gemma4_unified_assistant": {"text_config": {}},
    "hunyuan_v1_dense": {"head_dim": 128},
    "hunyuan_v1_moe": {"head_dim": 128, "num_experts": 8},
    "lfm2_moe": {"num_hidden_layers": 6, "layer_types": ["conv", "conv", "full_attention"] * 2},
    "ministral": {"head_dim": 128},
    "musicgen": MUSIC,
    "musicgen_melody": MUSIC,
    "nemotron": {"num_key_value_heads": 8},
    "qwen4_exp": {"text_config": INDEXER},
    "qwen4_exp_text": INDEXER,
    "reformer": {"is_decoder": True},
}

GEMMA_EXPERTS = {"num_experts": 8, "top_k_experts": 2, "moe_intermediate_size": 96}
# Keys whose default hides what they do, and keys that only older files have.
EXTRAS = {
    "bamba": [{"attn_layer_indices": [1]}],
    "cohere2_moe": [{"first_k_dense_replace": 1, "prefix_dense_intermediate_size": 320}],
    "deepseek_v2": [{"first_k_dense_replace": 1, "num_experts_per_tok": 2}],
    "ernie4_5_moe": [
        {"moe_layer_start_index": 0},
        {"moe_layer_start_index": 0, "moe_layer_interval": 2},
    ],
    "falcon": [{"new_decoder_architecture": True, "num_kv_heads": 1}],
    "gemma4_text": [
        {"attention_k_eq_v": True, "num_global_key_value_heads": 1, "global_head_dim": 384},
        {"num_hidden_layers": 18, "num_kv_shared_layers": 6, "use_double_wide_mlp": True},
        {"enable_moe_block": True, **GEMMA_EXPERTS},
        GEMMA_EXPERTS,
    ],
    "gpt_neox": [{"rotary_pct": 0.5}],
    "granitemoehybrid": [
        {"layer_types": ["mamba", "attention"] * 3, "position_embedding_type": "rope"},
        {"layer_types": ["mamba", "attention"] * 3, "num_local_experts": 0},
    ],
    "inkling_text": [{"dense_mlp_idx": 2, "dense_intermediate_size": 320, "swa_head_dim": 64}],
    "laguna": [
        {
            "layer_types": ["full_attention", "sliding_attention"] * 3,
            "num_attention_heads_per_layer": [48, 64] * 3,
        }
    ],
    "lfm2": [{"block_ff_dim": 1000, "block_ffn_dim_multiplier": 1.3, "full_attn_idxs": [2]}],
    "llama4_text": [{"interleave_moe_layer_step": 2}, {"moe_layers": []}],
    "minimax_m3_vl_text": [{"moe_layer_freq": [0, 1, 1] * 2, "partial_rotary_factor": 0.5}],
    "nemotron_h": [{"hybrid_override_pattern": "ME*EME", "moe_latent_size": 512}],
    "olmo_hybrid": [{"rope_parameters": {"rope_theta": None}}],
    "opt": [{"word_embed_proj_dim": 512}],
    "qwen2": [{"use_sliding_window": True, "max_window_layers": 2}],
    "qwen3_moe": [{"mlp_only_layers": [1]}, {"decoder_sparse_step": 2}],
    "roformer": [{"embedding_size": 384}],
}

LAYERS = 6
LAYER_KEYS = ("num_hidden_layers", "n_layer", "n_layers", "num_layers", "decoder_layers")
HEAD_KEYS = ("num_attention_heads", "n_head", "n_heads", "num_heads", "decoder_attention_heads")
WIDTH = re.compile(r"intermediate_size|ffn_dim|ffn_hidden_size|_inner$|^dff$|^dim_ff$|^vocab_size$")
# These switches change no matrix, and nearly every class has some of them.
IDLE_SWITCH = re.compile(
    "bias|cache|tie_|output_|return_|norm|scale|mamba|_fp32|is_decoder|is_encoder"
)


def _defaults(model_type: str) -> Keys:
    fields = dataclasses.fields(CONFIG_MAPPING[model_type])
    return {each.name: each.default for each in fields} | REQUIRED.get(model_type, {})


def _shallow(model_type: str) -> Keys:
    """Few layers build faster, and these are enough for each pattern of layers to repeat."""
    keys = dict(REQUIRED.get(model_type, {}))
    if model_type not in ("zamba", "zamba2", "gpt_neo", "gemma3n_text"):
        keys |= {key: LAYERS for key in LAYER_KEYS if key in _defaults(model_type)}
    return keys


def _fewer_heads(defaults: Keys) -> Keys:
    """So that head_dim is no longer hidden / heads by chance."""
    counts = {key: defaults.get(key) for key in HEAD_KEYS}
    return {
        key: count // 2 for key, count in counts.items() if type(count) is int and count % 2 == 0
    }


def _resized(defaults: Keys) -> Keys:
    """Sizes that are equal by default now differ."""
    keys = _fewer_heads(defaults)
    widths = [key for key in defaults if WIDTH.search(key)]
    for index, key in enumerate(widths, 1):
        size = defaults[key]
        keys[key] = (size // 64 + index) * 64 if type(size) is int else 448 + 64 * index
    if "num_key_value_heads" in defaults:
        is_latent = "kv_lora_rank" in defaults
        fewest = 2 if "lambda_std_dev" in defaults else 1  # DiffLlama pairs them.
        keys["num_key_value_heads"] = keys.get("num_attention_heads") if is_latent else fewest
    return keys


def variants(model_type: str) -> Iterator[tuple[str, Keys]]:
    """Each is a name and the keys of a config."""
    defaults = _defaults(model_type)
    shallow = _shallow(model_type)
    yield "default", REQUIRED.get(model_type, {})
    if "text_config" in defaults or "decoder" in defaults:
        return
    essential = {
        key: size
        for key, size in defaults.items()
        if type(size) is int
        and (WIDTH.search(key) or key in (*HEAD_KEYS, "hidden_size", "n_embd", "d_model"))
        and not key.startswith(("moe_", "shared_"))
    }
    if model_type == "helium":
        return  # Its o is hidden x hidden, so it runs only if the heads fill hidden exactly.
    yield "resized", essential | shallow | _resized(defaults)
    # Twice as wide, so that a default of head_dim or kv_heads shows.
    wider = {key: 2 * essential[key] for key in ("hidden_size",) if key in essential}
    yield "wider", essential | shallow | wider
    for key, value in defaults.items():
        if type(value) is bool and not IDLE_SWITCH.search(key):
            needed = {"is_decoder": True} if key == "add_cross_attention" else {}
            yield f"{key}={not value}", essential | shallow | needed | {key: not value}
    for index, extra in enumerate(EXTRAS.get(model_type, [])):
        yield f"extra{index}", essential | shallow | extra


def make_config(model_type: str, keys: Keys) -> PreTrainedConfig:
    return CONFIG_MAPPING[model_type](**copy.deepcopy(keys))
