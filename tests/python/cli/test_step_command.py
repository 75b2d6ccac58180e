"""`warpgauge step` with every GPU hidden: its plans, and the limits that --on gives."""

import json
import shlex

import pytest
from synthetic_steps import write_config
from test_cli import hidden_gpus, output, refusal, write_run

from devtools.host import ROOT

pytestmark = pytest.mark.usefixtures(hidden_gpus.__name__)


def cases(warpgauge, options):
    done = warpgauge("step", *options.split(), "--dry-run", "--json")
    return [json.loads(line) for line in output(done).splitlines()]


def whole(warpgauge, options):
    (case,) = [each for each in cases(warpgauge, options) if "part" not in each["steps"][0]]
    return case


def limits(warpgauge, options):
    done = warpgauge("step", *options.split(), "--on", "ref:h100", "--format", "json")
    return json.loads(output(done))["steps"]


def read_gbs():
    rows = map(json.loads, (ROOT / "data/references/h100.jsonl").read_text().splitlines())
    return max(
        row["metrics"]["bandwidth_gbs"]
        for row in rows
        if row.get("benchmark") == "memory/dram" and row["params"]["mix"] == "read"
    )


def test_a_decode_has_each_kernel_with_its_calls_and_then_the_whole_step(warpgauge):
    *parts, last = cases(warpgauge, "--model qwen3-8b")
    uses = {
        use["part"]: (use["calls"], case["params"]["shape"])
        for case in parts
        for use in case["steps"]
    }
    assert uses["qkv"] == (36, [1, 6144, 4096])
    assert uses["attention"] == (36, [1, 1024, 32, 128])
    assert uses["add and norm"] == (72, [1, 4096])
    assert uses["head"] == (1, [1, 151936, 4096])
    assert last["steps"][0]["parts"] == len(uses)
    assert (last["benchmark"], last["impls"]) == ("step/decode", ["cuda", "fused", "torch"])
    assert warpgauge.planned("step/decode", "--model", "qwen3-8b", "--tokens", 1024) == [
        last["params"]
    ]


def test_a_sweep_measures_each_distinct_case_once(warpgauge):
    planned = cases(warpgauge, "--model qwen3-8b --batch 1,8 --context 1024..4096 --prefill 512")
    keys = [(case["benchmark"], json.dumps(case["params"])) for case in planned]
    assert len(keys) == len(set(keys))
    counts = [name for name, _ in keys]
    assert [counts.count(f"step/{phase}") for phase in ("decode", "prefill")] == [6, 2]
    qkv = next(case for case in planned if case["params"]["shape"] == [8, 6144, 4096])
    assert [use["length"] for use in qkv["steps"]] == [1024, 2048, 4096]


@pytest.mark.parametrize("weights", ["bf16", "fp8", "w4a16", "q4_k"])
def test_what_is_slow_to_measure_is_left_out_unless_it_is_named(warpgauge, weights):
    def impls(more):
        planned = cases(warpgauge, f"--model qwen3-8b --weights {weights} {more}")
        return {impl for case in planned for impl in case["impls"]}

    slow = {"naive", "warp", "cutlass", "torch_compile", "triton", "flashinfer", "deepgemm"}
    assert impls("") & slow == set()
    assert impls("--impl triton") - {"ptx"} == {"cuda", "triton"}


def test_one_rank_has_the_shapes_that_vllm_gives_it(warpgauge):
    params = whole(warpgauge, "--model qwen3-8b --tp 16")["params"]
    assert [params[key] for key in ("heads", "kv_heads", "ffn", "tp")] == [2, 1, 768, 16]
    write_config(warpgauge)
    assert whole(warpgauge, "--model m.json --tp 2")["params"]["vocab"] == 512
    done = warpgauge("step", "--model", "m.json", "--tp", 2, "--on", "ref:h100")
    assert "Communication between the ranks is left out." in output(done)


@pytest.mark.parametrize(
    ("quantization", "expected"),
    [
        ({"quant_method": "fp8", "weight_block_size": [128, 128]}, {"weights": "fp8"}),
        ({"quant_method": "awq", "bits": 4, "group_size": 64}, {"weights": "w4a16", "group": 64}),
        (
            {
                "quant_method": "compressed-tensors",
                "config_groups": {
                    "group_0": {"weights": {"num_bits": 4, "type": "int", "group_size": 128}}
                },
            },
            {"weights": "w4a16", "group": 128},
        ),
    ],
)
def test_the_weights_are_those_of_the_quantization_config(warpgauge, quantization, expected):
    write_config(warpgauge, quantization_config=quantization)
    assert whole(warpgauge, "--model m.json")["params"].items() >= expected.items()
    assert whole(warpgauge, "--model m.json --weights BF16")["params"]["weights"] == "bf16"


@pytest.mark.parametrize(
    "quantization",
    [{"quant_method": "fp8"}, {"quant_method": "gptq", "bits": 8, "group_size": 128}, {}],
)
def test_other_quantization_is_not_guessed(warpgauge, quantization):
    write_config(warpgauge, quantization_config=quantization)
    assert "choose other weights with --weights" in refusal(warpgauge("step", "--model", "m.json"))


def test_the_limit_of_a_decode_is_that_of_reading_the_weights(warpgauge):
    (step,) = limits(warpgauge, "--model qwen3-8b")
    assert step["weight_bytes"] == 2 * 8_190_735_360  # Its parameters, as Transformers counts them.
    assert step["cache_bytes"] == 36 * 1024 * 2 * 8 * 128 * 2
    read_bytes = step["weight_bytes"] - 2 * 151936 * 4096 + step["cache_bytes"]
    assert step["floor"]["tokens_per_s"] == pytest.approx(read_gbs() * 1e9 / read_bytes, rel=0.005)
    assert (step["measured"], step["sum"]["time_us"], step["whole"]) == (False, None, {})


def test_memory_counts_a_tied_head_once_and_only_the_window_of_a_local_layer(warpgauge):
    (step,) = limits(warpgauge, "--model gemma-2-9b --context 8192")
    assert step["weight_bytes"] == 2 * 9_241_705_984
    assert step["cache_bytes"] == 21 * (8192 + 4096) * 2 * 8 * 256 * 2


@pytest.mark.parametrize(("weights", "bits"), [("w4a16", 4 + 20 / 128), ("q4_k", 4.5)])
def test_quantised_experts_all_take_memory_and_fit_on_one_card(warpgauge, weights, bits):
    options = f"--model qwen3-30b-a3b --weights {weights}"
    (step,) = limits(warpgauge, options)
    layers, table = 48 * 2048 * (5120 + 4096 + 128 * 3 * 768), 151936 * 2048
    in_bf16 = table + 48 * (128 * 2048 + 2 * 2048 + 2 * 128) + 2048
    head_bits = 16 if weights == "w4a16" else bits
    assert step["weight_bytes"] == (layers * bits + table * head_bits) / 8 + 2 * in_bf16
    assert step["floor"]["tokens_per_s"] > 1000
    assert "of_layers" not in whole(warpgauge, f"{options} --on ref:h100")["params"]


@pytest.mark.parametrize(("batch", "each"), [(1, 1), (2, 1), (4, 1), (8, 2)])
def test_an_expert_in_gguf_is_read_once_however_many_tokens_choose_it(warpgauge, batch, each):
    (step,) = limits(warpgauge, f"--model mixtral-8x7b --weights q4_k --batch {batch}")
    (down,) = [kernel for kernel in step["kernels"] if kernel["part"] == "down"]
    active = 8 * (1 - 0.75**batch)
    assert (down["calls"], down["params"]["batch"]) == (pytest.approx(32 * active, abs=0.5), each)
    weights = 4096 * (32 * (6144 + 4096 + active * 3 * 14336) + 32000)
    read_bytes = weights * 4.5 / 8 + step["cache_bytes"]
    assert step["floor"]["time_us"] == pytest.approx(read_bytes / read_gbs() / 1e3, rel=0.02)


def test_limits_are_labelled_and_say_whether_the_model_fits(warpgauge):
    text = output(warpgauge("step", "--model", "llama-3.1-70b", "--on", "ref:h100"))
    assert "and not measurements" in text
    assert "141 GB of weights" in text
    assert "it does not fit in the card's" in text
    options = ["--model", "llama-3.1-70b", "--weights", "q4_k", "--on", "ref:h100"]
    assert "it fits in the card's" in output(warpgauge("step", *options))


def test_a_sweep_has_a_line_for_each_step_and_two_full_tables(warpgauge):
    options = "--model qwen3-8b --batch 1,64 --context 1024..32768 --on ref:h100"
    text = output(warpgauge("step", *options.split()))
    assert text.count("  argmax ") == 2
    lines = [line.split() for line in text.splitlines()]
    sizes = [words for words in lines if words[:1] in (["1"], ["64"])]
    assert len(sizes) == 12
    assert ["fit" in words for words in sizes] == [False] * 9 + [True] * 3


def test_a_model_that_is_too_large_is_run_on_fewer_layers(warpgauge):
    case = whole(warpgauge, "--model llama-3.1-70b --on ref:h100")
    layers = case["params"]["layers"]
    assert (case["params"]["of_layers"], case["steps"][0]["layers_run"]) == (80, layers)
    layer_bytes = 2 * 8192 * (10240 + 8192 + 3 * 28672)
    assert 60e9 < 2 * layers * layer_bytes < 75e9
    alone = whole(warpgauge, "--model llama-3.1-70b --on ref:h100 --impl cuda")
    assert 60e9 < alone["params"]["layers"] * layer_bytes < 75e9
    for fits in ("qwen3-8b", "qwen3-8b --prefill 4096", "qwen3-30b-a3b --impl cuda,torch"):
        assert "of_layers" not in whole(warpgauge, f"--model {fits} --on ref:h100")["params"]


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"model_type": "novel"}, "the architecture 'novel'"),
        ({"model_type": "starcoder2"}, "LayerNorm"),
        ({"model_type": "phi3", "partial_rotary_factor": 0.75}, "partial rotary embeddings"),
        ({"hidden_act": "relu"}, "the activation 'relu'"),
        ({"rms_norm_eps": "small"}, "layers whose key 'rms_norm_eps' must be a number"),
        ({"intermediate_size": [512, 768]}, "layers that differ"),
        ({"model_type": "qwen3_moe", "mlp_only_layers": [0]}, "layers that differ"),
        ({"model_type": "qwen2_moe"}, "shared experts"),
    ],
)
def test_what_a_step_cannot_run_is_named_and_gives_no_total(warpgauge, keys, named):
    write_config(warpgauge, **keys)
    (step,) = limits(warpgauge, "--model m.json")
    assert any(named in each for each in step["left_out"])
    assert step["floor"]["time_us"] is None
    assert {"qkv", "head"} <= {kernel["part"] for kernel in step["kernels"]}
    assert {kernel["calls"] for kernel in step["kernels"]} == {None}
    assert all("part" in case["steps"][0] for case in cases(warpgauge, "--model m.json"))


@pytest.mark.parametrize("weights", ["bf16", "fp8", "w4a16"])
def test_latent_attention_is_named_and_the_experts_are_still_listed(warpgauge, weights):
    options = ["--model", "deepseek-v3", "--weights", weights, "--on", "ref:h200"]
    text = output(warpgauge("step", *options))
    assert "No total" in text
    assert "latent attention" in text
    assert "gemm/moe 1x7168x2048" in text
    assert "tokens/s" not in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--model is needed"),
        ("--model qwen3-8 --dry-run", "--model: unknown model"),
        ("--batch 0", "--batch: '0' is neither a count"),
        ("--context 32,768", "--context: '32,768' could be one number or two"),
        ("--prefill 2^30", "the prefill of Qwen3-8B with batch 1 and 1073741824 tokens"),
        ("--batch 1..1024 --context 1..1024", "more than 100 steps"),
        ("--weights q5_k", "--weights: there is no kernel for 'q5_k', only for bf16, fp8"),
        ("--weights q4_0 --prefill 64", "--prefill: weights in q4_0 are only for decoding"),
        ("--weights q4_0 --batch 9", "--batch: weights in q4_0 are only for decoding up to 8"),
        ("--tp 3", "--tp: 3 ranks cannot share 32 heads evenly"),
        ("--tp 0", "--tp: '0' is not a count of ranks"),
        ("--model deepseek-v3 --tp 8", "--tp: a rank's shapes are not known"),
        ("--impl fuse", "did you mean 'fused'"),
        ("--set layers=2", "--set: unknown"),
        ("--on ref:h101", "--on: there is no 'ref:h101'"),
        ("--on ref:sm120", "published by others"),
        ("--on bare", "--on: bare has no ceilings of DRAM"),
        ("--on ref:h100 --out x", "--out does not go with --on"),
        ("--on ref:h100 --energy", "do not go with --on"),
        ("--on ref:h100 --format csv", "use --format json"),
        ("--device all -o a.md", "-o takes one GPU's report"),
        ("--dry-run -o a.html", "--dry-run gives no report"),
    ],
)
def test_bad_input_names_its_cause(warpgauge, tmp_path, options, message):
    write_run(tmp_path / "bare")
    model = ["--model", "qwen3-8b"] if options and "--model" not in options else []
    assert message in refusal(warpgauge("step", *model, *shlex.split(options)))


def test_limits_are_not_taken_from_a_busy_or_a_failed_card(warpgauge, tmp_path):
    rows = list(map(json.loads, (ROOT / "data/references/h100.jsonl").read_text().splitlines()))

    def refusal_on(changed):
        (tmp_path / "card.jsonl").write_text("".join(json.dumps(row) + "\n" for row in changed))
        return refusal(warpgauge("step", "--model", "qwen3-8b", "--on", "card.jsonl"))

    busy = [row | {"flags": ["busy"]} if row["type"] == "result" else row for row in rows]
    assert "no ceilings of DRAM from an idle GPU" in refusal_on(busy)
    check = {"type": "check", "run": rows[-1]["run"], "verdict": "fail"}
    assert "holds a health check that failed" in refusal_on([*rows, check])


def test_a_gguf_product_shows_its_format_and_its_batch(warpgauge):
    options = "--model qwen3-8b --weights q6_k --on ref:h100 --batch"
    for batch, more in ((1, ""), (4, " batch=4")):
        text = output(warpgauge("step", *options.split(), batch))
        assert f"  quant/mmvq 6144x4096 q6_k{more}\n" in text


def test_bf16_beside_other_types_is_named_as_a_mixture(warpgauge):
    path = ROOT / "tests/models/fixtures/fused-00001-of-00002.gguf"
    assert "mixes bf16 with other types" in refusal(warpgauge("step", "--model", path))


def test_without_a_gpu_it_points_to_the_limits(warpgauge):
    done = warpgauge("step", "--model", "qwen3-8b")
    assert done.returncode == 3
    assert "step --on" in done.stderr


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("--weights q4", {"q4_0", "q4_k"}),
        ("--on ref:h", {"ref:h100", "ref:h200"}),
        ("--impl fu", {"fused"}),
        ("--set pd", {"pdl="}),
    ],
)
def test_completion(warpgauge, words, offered):
    lines = output(warpgauge("__complete", "step", *words.split())).splitlines()[1:]
    assert {line.split("\t")[0] for line in lines} == offered
