"""The cases of attention that a model gives, and --batch and --context."""

import json

import pytest

LLAMA4 = {"model_type": "llama4_text", "num_attention_heads": 40, "num_hidden_layers": 8}


def cases(warpgauge, name, model, *words, keys=()):
    if isinstance(model, dict):
        (warpgauge.folder / "m.json").write_text(json.dumps(model))
        model = "m.json"
    planned = warpgauge.planned(name, "--model", model, *words)
    return [(*params["shape"], *(params[key] for key in keys)) for params in planned]


def test_a_step_gives_a_prefill_over_its_context_and_a_decode_of_it(warpgauge):
    words = ["--tokens", "512", "--batch", "2..4", "--context", "0,800"]
    assert cases(warpgauge, "attention/prefill", "qwen3-8b", *words, keys=["keys", "kv_heads"]) == [
        (batch, 512, 32, 128, keys, 8) for batch in (2, 4) for keys in (512, 1312)
    ]
    assert cases(warpgauge, "attention/decode", "qwen3-8b", *words) == [
        (batch, context, 32, 128) for batch in (2, 4) for context in (512, 800)
    ]
    assert cases(warpgauge, "rms_norm", "qwen3-8b", *words[:4])[0] == (1024, 4096)


def test_each_kind_of_layer_has_its_case_where_the_window_hides_a_key(warpgauge):
    words = ["--context", "4096,4097"]
    assert cases(
        warpgauge, "attention/decode", "gemma-2-9b", *words, keys=["window", "softcap"]
    ) == [
        (1, 4096, 16, 256, 0, 50),
        (1, 4097, 16, 256, 4096, 50),
        (1, 4097, 16, 256, 0, 50),
    ]


def test_chunks_are_sequences_of_their_own(warpgauge):
    words = ["--tokens", "20000", "--batch", "3", "--context", "9192"]
    assert cases(warpgauge, "attention/prefill", LLAMA4, *words, keys=["keys"]) == [
        (3, 7192, 40, 128, 8192),
        (3, 8192, 40, 128, 8192),
        (3, 4616, 40, 128, 4616),
        (3, 20000, 40, 128, 29192),
    ]
    assert cases(warpgauge, "attention/decode", LLAMA4, *words) == [
        (3, 1000, 40, 128),
        (3, 9192, 40, 128),
    ]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("deepseek-v3", "not supported: latent attention"),
        ("gpt-oss-20b", "not supported: attention sinks"),
        (
            {"model_type": "llama", "n_layer": 2, "v_head_dim": 64},
            "values of another width than the keys",
        ),
        (
            {"model_type": "mistral", "n_layer": 2, "sliding_window": "x"},
            "key 'sliding_window' must be",
        ),
        ({"model_type": "mamba", "hidden_size": 64}, "no layer has attention"),
        ({"hidden_size": 64}, "does not give num_attention_heads"),
    ],
)
def test_other_attention_is_named_and_gives_no_case(warpgauge, model, cause):
    (warpgauge.folder / "m.json").write_text(json.dumps(model))
    name = model if isinstance(model, str) else "m.json"
    done = warpgauge("run", "attention", "--model", name, "--dry-run")
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run decode --batch 4", "--batch needs --model or --sizes model"),
        ("run decode --context 4", "--context needs --model or --sizes model"),
        ("run add --model qwen3-8b --context 4", "--context: it changes no case"),
        ("run gemv --model qwen3-8b --batch 4", "--batch: it changes no case"),
        ("run decode --model qwen3-8b --batch 0", "--batch: '0' is neither a count"),
        ("run decode --model qwen3-8b --context 32,768", "--context: '32,768' could be one number"),
        ("model qwen3-8b --batch 2x3", "--batch: '2x3' is neither a count"),
    ],
)
def test_a_bad_step_is_refused(warpgauge, words, message):
    done = warpgauge(*words.split(), *(["--dry-run"] if words.startswith("run") else []))
    assert done.returncode == 2
    assert message in done.stderr


def test_the_model_command_shows_the_kinds_and_their_shapes(warpgauge):
    text = warpgauge("model", "gemma-2-9b", "--batch", "8", "--context", "1024,8192").stdout
    assert "attention: heads 16, kv_heads 8, head_dim 256, window 4096, softcap 50\n" in text
    assert "[batch, context, heads, head_dim]: 8x1024x16x256, 8x8192x16x256\n" in text
    kinds = json.loads(warpgauge("model", "gemma-2-9b", "--json").stdout)["attention"]
    assert [kind["window"] for kind in kinds] == [4096, None]
