"""The reference of quant/mmvq against NumPy and ggml's own values, and the rules of its cases."""

import json
from pathlib import Path

import numpy as np
import pytest
from ggml_formats import BLOCK_BYTES, decode, through_q8_1
from host_check import judge

import warpgauge as package

MMVQ = "quant/mmvq"
HERE = Path(__file__).parent
BLOCKS = [json.loads(line) for line in (HERE / "ggml_blocks.jsonl").read_text().splitlines()]
MIXED_FILE = HERE.parents[1] / "models/fixtures/mixed-header.gguf"


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block["format"])
def test_numpy_decodes_as_ggml_does(block):
    values = decode(block["format"], bytes.fromhex(block["block"]))
    np.testing.assert_allclose(values, block["values"], rtol=2e-7)


def test_q8_1_rounds_halves_away_from_zero():
    x = np.array([127, 0.5, -0.5, 2.5, *[0] * 28])
    assert through_q8_1(x)[:4].tolist() == [127, 1, -1, 3]


def product(name, rounding=through_q8_1, columns=slice(None)):
    def multiply(x, w):
        weights = decode(name, w.numpy().tobytes()).reshape(len(w), -1)
        return rounding(x.numpy())[:, columns] @ weights[:, columns].T

    return multiply


@pytest.mark.parametrize("name", BLOCK_BYTES)
def test_the_reference_takes_a_product_and_no_other(name):
    case = {"format": name, "shape": [19, 768], "batch": 3}
    for sparse in (False, True):
        judge(MMVQ, product(name), sparse, **case)
    with pytest.raises(package.WrongResultError):
        judge(MMVQ, product(name, rounding=lambda x: x), **case)
    with pytest.raises(package.WrongResultError):
        judge(MMVQ, product(name, columns=slice(-1)), **case)


def token(name, layers, results, detour=lambda y: y):
    """Hidden 256, q 256, k and v 32, FFN 512, and a head of 96 rows."""

    def run(x, w):
        weights = decode(name, w.numpy().tobytes())

        def multiply(vectors, rows):
            nonlocal weights
            own, weights = np.split(weights, [rows * vectors.shape[1]])
            results.append((through_q8_1(vectors) @ own.reshape(rows, -1).T).astype(np.float32))
            return results[-1]

        hidden = x.numpy()
        for _ in range(layers):
            q, _, _ = (multiply(hidden, rows) for rows in (256, 32, 32))
            o = multiply(detour(q), 256)
            _, up = (multiply(o, 512) for _ in range(2))
            hidden = multiply(up, 256)
        multiply(hidden, 96)
        assert weights.size == 0
        return np.concatenate([y.ravel() for y in results])

    return run


def token_case(name, layers):
    return {"format": name, "layer": "token", "shape": [96, 256], "layers": [layers, 256, 32, 512]}


@pytest.mark.parametrize("name", BLOCK_BYTES)
def test_values_stay_in_range_through_the_stages(name):
    # Q4_K's weights lean one way within a block, so a row of one block loses 8% in each stage.
    layers = 4 if name == "q4_k" else 36
    results = []
    judge(MMVQ, token(name, layers, results), batch=2, **token_case(name, layers))
    assert len(results) == 7 * layers + 1
    assert 1 / 30 < results[-1].std() < 30


def test_a_stage_that_takes_other_values_than_the_stage_before_gave_is_wrong():
    def with_a_stale_block(y):
        return np.hstack([y[:, :-32], np.zeros_like(y[:, -32:])])

    with pytest.raises(package.WrongResultError):
        judge(MMVQ, token("q4_0", 1, [], with_a_stale_block), **token_case("q4_0", 1))


def test_the_default_cases_are_the_layers_and_the_token_of_qwen3_8b(warpgauge):
    assert {c["layer"]: c["shape"] for c in warpgauge.planned(MMVQ, "--set", "format=Q1_0")} == {
        "q/o": [4096, 4096],
        "k/v": [1024, 4096],
        "gate/up": [12288, 4096],
        "down": [4096, 12288],
        "head": [151936, 4096],
        "token": [151936, 4096],
    }
    tokens = warpgauge.planned(MMVQ, "--set", "layer=token")
    assert [case["format"] for case in tokens] == list(BLOCK_BYTES)
    assert {tuple(case["layers"]) for case in tokens} == {(36, 4096, 1024, 12288)}
    assert {case["layer"] for case in warpgauge.planned(MMVQ, "--set", "layer=v")} == {"k/v"}


def test_a_models_tokens_are_the_batch(warpgauge):
    cases = warpgauge.planned(MMVQ, "--model", "qwen3-8b", "--tokens", "1,8,16")
    assert {case["batch"] for case in cases} == {1, 8}


def test_a_gguf_file_gives_each_matrix_its_own_format(warpgauge):
    words = [MMVQ, "--model", MIXED_FILE, "--tokens", "1"]
    assert [(case["layer"], case["format"]) for case in warpgauge.planned(*words)] == [
        ("q", "q4_k"),
        ("k", "q1_0"),
        ("v", "q4_k"),
        ("v", "q6_k"),
        ("gate", "tq2_0"),
        ("down", "q4_k"),
        ("down", "q6_k"),
        ("head", "q6_k"),
    ]
    notes = warpgauge("run", *words, "--dry-run").stderr
    assert "layer=o batch=1: there is no kernel for the format 'q5_k'" in notes
    assert "types=q4_k/q1_0/q6_k+q4_k/q5_k/tq2_0/iq4_xs/q6_k+q4_k/q6_k" in notes


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--shape 8", "ROWSxWIDTH"),
        ("--shape 8x128 --set format=q4_k", "whole blocks of 256, and 128 is not"),
        ("--shape 8x256 --set format=q5_k", "no kernel for the format"),
        ("--shape 8x256 --set layers=2x256x32x256", "layers needs layer=token"),
        ("--shape 8x256 --set types=q4_k", "types needs layer=token"),
        ("--model qwen3-8b --tokens 16", "with 16 tokens: it takes fewer"),
        ("--set batch=9", "batch must be from 1 to 8"),
        ("--shape 8x256 --set layer=token", "needs layers=COUNTxQxKVxFFN"),
        ("--shape 8x256 --set layer=token,layers=2x256", "COUNTxQxKVxFFN"),
        ("--shape 8x256 --set layer=token,layers=2x256x32x256,format=mixed", "needs types"),
        ("--set layer=tokn", "has layer 'tokn'; it keeps only the rows of token"),
    ],
)
def test_a_case_that_cannot_be_is_refused_with_its_cause(warpgauge, words, cause):
    done = warpgauge("run", MMVQ, *words.split(), "--dry-run")
    assert done.returncode == 2
    assert cause in done.stderr


def shapes_of(warpgauge, model):
    cases = warpgauge.planned(MMVQ, "--model", model, "--tokens", "1", "--set", "format=q4_0")
    return [(case["layer"], *case["shape"]) for case in cases]


def test_experts_get_rows_and_an_unused_dense_width_gets_none(warpgauge):
    assert shapes_of(warpgauge, "qwen3-30b-a3b") == [
        ("q", 4096, 2048),
        ("k/v", 512, 2048),
        ("o", 2048, 4096),
        ("gate/up", 768, 2048),
        ("down", 2048, 768),
        ("head", 151936, 2048),
    ]


def test_latent_attention_gets_no_matrices_made_up_from_its_heads(warpgauge):
    assert shapes_of(warpgauge, "deepseek-v3") == [
        ("gate/up", 18432, 7168),
        ("gate/up", 2048, 7168),
        ("down", 7168, 18432),
        ("down", 7168, 2048),
        ("head", 129280, 7168),
    ]
    assert "latent" in warpgauge("run", MMVQ, "--model", "deepseek-v3", "--dry-run").stderr


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({}, None),
        ({"hybrid_override_pattern": "M-*-"}, "whose layers are alike"),
        ({"full_attention_interval": 2}, "whose layers are alike"),
        ({"intermediate_size": [512, 512, 512, 256]}, "whose layers are alike"),
        ({"qk_nope_head_dim": 32, "qk_rope_head_dim": 32}, "latent attention"),
    ],
)
def test_a_token_is_only_for_layers_that_the_dimensions_describe(warpgauge, tmp_path, more, cause):
    sizes = {"hidden_size": 256, "num_hidden_layers": 4, "num_attention_heads": 4}
    config = sizes | {"intermediate_size": 512, "vocab_size": 1024} | more
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert (("token", 1024, 256) in shapes_of(warpgauge, "config.json")) == (cause is None)
    notes = warpgauge("run", MMVQ, "--model", "config.json", "--tokens", "1", "--dry-run").stderr
    assert cause in notes if cause else "skipped" not in notes
