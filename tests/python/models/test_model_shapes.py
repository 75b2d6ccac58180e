"""The shapes that small configs give, each with the keys that set an architecture apart."""

import json
from typing import Any

import pytest

Keys = dict[str, Any]

SIZES = {
    "hidden_size": 512,
    "num_hidden_layers": 4,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "head_dim": 96,
    "intermediate_size": 1280,
    "vocab_size": 1000,
}
EXPERTS = {"n_routed_experts": 16, "num_experts_per_tok": 4, "moe_intermediate_size": 160}
QKV, OUT, GATE_UP, DOWN, HEAD = (1152, 512), (512, 768), (2560, 512), (512, 1280), (1000, 512)
GPT2 = {"model_type": "gpt2", "n_embd": 96, "n_layer": 2, "n_head": 6, "vocab_size": 257}
DISTILBERT = {"model_type": "distilbert", "dim": 96, "n_heads": 6, "hidden_dim": 400}
GEMMA4 = SIZES | {
    "model_type": "gemma4_text",
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "global_head_dim": 128,
    "attention_k_eq_v": True,
    "num_global_key_value_heads": 1,
    "hidden_size_per_layer_input": 0,
    "enable_moe_block": True,
    "num_experts": 16,
    "top_k_experts": 4,
    "moe_intermediate_size": 160,
}


def save(warpgauge: Any, keys: Keys) -> str:
    (warpgauge.folder / "m.json").write_text(json.dumps(keys))
    return "m.json"


def cases(warpgauge: Any, benchmark: str, keys: Keys) -> list[Keys]:
    return warpgauge.planned(benchmark, "--model", save(warpgauge, keys), "--tokens", "16")


def notes(warpgauge: Any, benchmark: str, keys: Keys) -> str:
    return warpgauge("run", benchmark, "--model", save(warpgauge, keys), "--dry-run").stderr


def shown(warpgauge: Any, keys: Keys) -> Keys:
    return json.loads(warpgauge("model", save(warpgauge, keys), "--json").stdout)


@pytest.mark.parametrize(
    ("keys", "matrices"),
    [
        pytest.param(
            GPT2, [(288, 96), (96, 96), (384, 96), (96, 384), (257, 96)], id="no_gate_in_gpt2"
        ),
        pytest.param(DISTILBERT, [(288, 96), (96, 96), (400, 96), (96, 400)], id="hidden_dim"),
        pytest.param(
            SIZES | {"attn_output_gate": True},
            [(1920, 512), OUT, GATE_UP, DOWN, HEAD],
            id="attn_output_gate",
        ),
        pytest.param(
            SIZES | {"v_head_dim": 32},
            [(1024, 512), (512, 256), GATE_UP, DOWN, HEAD],
            id="v_head_dim",
        ),
        pytest.param(
            SIZES
            | EXPERTS
            | {"model_type": "nemotron_h", "hybrid_override_pattern": "ME*E"}
            | {"moe_latent_size": 128},
            [QKV, OUT, (160, 128), (128, 160), HEAD],
            id="moe_latent_size",
        ),
        pytest.param(
            SIZES
            | EXPERTS
            | {"model_type": "minimax_m3", "moe_layer_freq": [0, 1, 1, 1]}
            | {"dense_intermediate_size": 2048},
            [QKV, OUT, (4096, 512), (512, 2048), (320, 512), (512, 160), HEAD],
            id="dense_intermediate_size",
        ),
        pytest.param(
            GEMMA4,
            [QKV, OUT, (512, 1024), GATE_UP, DOWN, (320, 512), (512, 160), HEAD],
            id="global_head_dim",
        ),
    ],
)
def test_the_products_of_a_model(warpgauge: Any, keys: Keys, matrices: list[Any]) -> None:
    assert [tuple(case["shape"][1:]) for case in cases(warpgauge, "gemm/gemm", keys)] == matrices


def test_each_kind_of_layer_has_its_own_heads(warpgauge: Any) -> None:
    rotated = cases(warpgauge, "rotary_embedding", GEMMA4)
    assert [(case["shape"], case["kv_heads"]) for case in rotated] == [
        ([16, 8, 96], 2),
        ([16, 8, 128], 1),
    ]
    assert [case["k"] for case in cases(warpgauge, "grouped_topk", GEMMA4)] == [4]


def test_a_head_is_not_its_rotated_part(warpgauge: Any) -> None:
    keys = SIZES | EXPERTS | {"model_type": "deepseek_v4", "head_dim": 256, "qk_rope_head_dim": 32}
    model = shown(warpgauge, keys)
    assert (model["head_dim"], model["rotary_dim"]) == (256, 32)


@pytest.mark.parametrize(
    ("benchmark_name", "keys", "cause"),
    [
        ("rotary_embedding", DISTILBERT, "no layer uses rotary embeddings"),
        ("swi_glu", GPT2, "the feed-forward network has no gate"),
        ("gemm/gemm", SIZES | {"kv_lora_rank": 64}, "are not read: latent attention"),
        ("gemm/gemm", SIZES | EXPERTS | {"n_shared_experts": 1}, "are not read: shared experts"),
        ("gemm/gemm", SIZES | {"hybrid_override_pattern": "M-*-"}, "are not read: mamba layers"),
    ],
)
def test_what_is_skipped_has_a_cause(
    warpgauge: Any, benchmark_name: str, keys: Keys, cause: str
) -> None:
    assert cause in notes(warpgauge, benchmark_name, keys)


def test_refused_cases_do_not_crowd_out_a_cause(warpgauge: Any) -> None:
    # No format has whole blocks in so narrow a row.
    keys = SIZES | {"hidden_size": 72, "hybrid_override_pattern": "M-*-"}
    text = notes(warpgauge, "quant/mmvq", keys)
    assert "more of quant/mmvq" in text
    assert "are not read: mamba layers" in text


def test_a_run_says_what_it_assumes_of_an_unknown_architecture(warpgauge: Any) -> None:
    text = notes(warpgauge, "gemm/gemm", SIZES | {"model_type": "novel", "adapter_rank": 8})
    assert "'novel' is not known, so it is assumed that attention is q, k, v and o alone" in text
    assert "the feed-forward network has a gate" in text
    assert "assumed to change none of the shapes: 'adapter_rank'" in text
    assert "assumed" not in notes(warpgauge, "gemm/gemm", SIZES | {"model_type": "llama"})


def test_a_config_may_have_a_key_for_each_quantised_tensor(warpgauge: Any) -> None:
    tensors = {
        f"model.layers.{layer}.mlp.experts.{expert}.{matrix}": {"bits": 4, "group_size": 64}
        for layer in range(60)
        for expert in range(256)
        for matrix in ("gate_proj", "up_proj", "down_proj")
    }
    keys = SIZES | {"quantization_config": tensors}
    assert len(json.dumps(keys)) > 3_000_000
    assert cases(warpgauge, "gemm/gemm", keys) == cases(warpgauge, "gemm/gemm", SIZES)
