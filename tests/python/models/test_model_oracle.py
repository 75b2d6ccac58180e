"""Holds the shapes that a config gives against the model that Transformers builds from it.

WARPGAUGE_MODEL_CONFIGS may name a folder of config files to check, each NAME.json.
"""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from test_model_shapes import GEMMA4, GPT2

from devtools.host import ROOT
from devtools.needs import TRANSFORMERS_RELEASE

# Some models fetch kernels from the hub as they are built.
os.environ.update(HF_HUB_OFFLINE="1", USE_HUB_KERNELS="0")

LACK = f"needs Transformers {TRANSFORMERS_RELEASE}; `tools/setup models-test` installs it"
transformers = pytest.importorskip("transformers", reason=LACK)
if transformers.__version__ != TRANSFORMERS_RELEASE:
    pytest.skip(LACK, allow_module_level=True)

from transformers_attention import attention_of  # noqa: E402
from transformers_configs import make_config, variants  # noqa: E402
from transformers_decoder import decoder_of, has_layer_norm  # noqa: E402
from transformers_layers import CAUSAL_TYPES, Layers, Shape, build, layers_of  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")

TOKENS = 4096
BENCHMARKS = "gemm/gemm quant/mmvq swi_glu rotary_embedding embedding grouped_topk argmax"
BLOCKS = ("attention", "dense", "expert", "head")
# The default config gives no size at its top, no experts per token, and no whole head_dim.
INCOMPLETE = {"blt", "deepseek_v2", "glm4_moe"}
DECODERS = list(json.loads((ROOT / "data/decoders.json").read_text())["decoders"])
STEP_SWITCHES = [
    *(
        (key, True)
        for key in ("attention_bias", "attention_out_bias", "mlp_bias", "norm_topk_prob")
    ),
    *(("tie_word_embeddings", value) for value in (True, False)),
    *(
        (key, name)
        for key in ("hidden_act", "hidden_activation")
        for name in ("silu", "gelu_new", "relu")
    ),
    ("rms_norm_eps", 3e-5),
    ("final_logit_softcapping", None),
    ("final_logit_softcapping", 12.5),
    ("sliding_window", 512),
]
FILES = {"gpt2": json.dumps(GPT2), "gemma4": json.dumps(GEMMA4)}
if FOLDER := os.environ.get("WARPGAUGE_MODEL_CONFIGS"):
    FILES = {path.stem: path.read_text() for path in sorted(Path(FOLDER).glob("*.json"))}
    assert FILES, f"WARPGAUGE_MODEL_CONFIGS: there is no NAME.json in {FOLDER}"


@pytest.fixture(scope="module")
def counts() -> Iterator[Counter[str]]:
    """`pytest -s` shows them."""
    counter = Counter()
    yield counter
    print(f"\n{dict(counter)}")


def block_of(dims: list[str]) -> str:
    names = " ".join(dims)
    if "vocab" in names:
        return "head"
    return "expert" if "expert" in names else "dense" if "ffn" in names else "attention"


class Plan:
    """What a dry run makes of a config."""

    def __init__(self, warpgauge: Any, text: str) -> None:
        (warpgauge.folder / "m.json").write_text(text)
        options = f"--model m.json --tokens 1,{TOKENS} --set format=q8_0 --dry-run --json"
        done = warpgauge("run", *BENCHMARKS.split(), "arange", *options.split())
        assert done.returncode == 0, done.stderr
        self.notes = done.stderr
        self.model = json.loads(warpgauge("model", "m.json", "--tokens", "1", "--json").stdout)
        self.cases = defaultdict(list)
        for case in map(json.loads, done.stdout.splitlines()):
            for origin in case["origins"]:
                self.cases[case["benchmark"]].append(case["params"] | {"dims": origin["dims"]})

    def skips(self, benchmark: str, cause: str = "") -> bool:
        lines = self.notes.splitlines()
        return any(f"skipped {benchmark} " in line and cause in line for line in lines)

    def products(self, block: str) -> set[Shape]:
        cases = self.cases["gemm/gemm"]
        return {tuple(case["shape"][1:]) for case in cases if block_of(case["dims"]) == block}


def check_products(plan: Plan, layers: Layers) -> None:
    """A block has all its products, or none and a cause. No cause is made up."""
    for block in BLOCKS:
        ours, theirs = plan.products(block), layers.products(block)
        if ours or not (
            plan.skips("gemm/gemm", "does not give")
            or (block == "attention" and plan.skips("gemm/gemm", " attention"))
        ):
            assert ours == theirs, block
    assert plan.skips("gemm/gemm", "are not read") == bool(layers.others), sorted(layers.others)[:3]
    if plan.skips("gemm/gemm", "shared experts"):
        assert any("shared" in name for name in layers.others)


def check_mat_vecs(plan: Plan, layers: Layers) -> None:
    for case in plan.cases["quant/mmvq"]:
        if case["layer"] != "token":
            for role in case["layer"].split("/"):
                assert tuple(case["shape"]) in layers.matrices(role), role
            continue
        (vocab, hidden), (count, q, kv, ffn) = case["shape"], case["layers"]
        rows = {"q": q, "k": kv, "v": kv, "gate": ffn, "up": ffn, "head": vocab}
        chain = {role: {(size, hidden)} for role, size in rows.items()}
        chain |= {"o": {(hidden, q)}, "down": {(hidden, ffn)}}
        assert chain == {role: layers.matrices(role) for role in chain}
        assert count == len(layers.blocks["attention"]) == len(layers.blocks["dense"])
        assert not layers.others
        assert not layers.blocks["expert"]


def check_rotary(plan: Plan, layers: Layers) -> None:
    for case in plan.cases["op/rotary_embedding"]:
        _, heads, head_dim = case["shape"]
        assert case["rotary_dim"] in layers.rotary_dims
        assert head_dim in layers.head_dims or not layers.head_dims
        if plan.products("attention"):
            assert {heads * head_dim, 2 * heads * head_dim} & {q for q, _ in layers.matrices("q")}
            keys = {k for k, _ in layers.matrices("k")}
            assert case["kv_heads"] * head_dim in keys or not keys
    if plan.skips("op/rotary_embedding", "no layer uses rotary"):
        assert not layers.rotary_dims
    if plan.skips("op/rotary_embedding", "no layer has attention"):
        assert not layers.blocks["attention"]


def check_operators(plan: Plan, layers: Layers) -> None:
    for case in plan.cases["op/swi_glu"]:
        assert case["shape"][1] in {2 * rows for rows, _ in layers.matrices("gate")}
    for case in plan.cases["op/embedding"]:
        assert (case["vocab"], case["shape"][1]) == layers.embedding
    for case in plan.cases["op/argmax"]:
        assert case["shape"][1] in {rows for rows, _ in layers.heads}
    for case in plan.cases["op/grouped_topk"]:
        assert (case["shape"][1], case["k"]) in layers.routes
    shares = {-(-tokens * k // count) for count, k in layers.routes if k for tokens in (1, TOKENS)}
    for case in plan.cases["gemm/gemm"]:
        assert case["shape"][0] in (shares if block_of(case["dims"]) == "expert" else {1, TOKENS})


def check_attention(plan: Plan, theirs: set[Any]) -> None:
    """Each kind of attention is there, or some is named as unsupported."""
    ours = {
        (
            kind["head_dim"],
            round(kind["scale"] or kind["head_dim"] ** -0.5, 9),
            kind["window"] or 0,
            kind["softcap"] or 0,
        )
        for kind in plan.model["attention"]
    }
    if any(line.startswith("attention/prefill") for line in plan.model["skipped"]):
        assert ours <= theirs or not theirs
    elif theirs:
        assert ours == theirs


def check_step(plan: Plan, model: Any, counts: Counter[str]) -> None:
    """A model whose step is run has just the features that were read."""
    ours = dict(plan.model["step"])
    if ours["unsupported"]:
        assert "LayerNorm" not in ours["unsupported"] or has_layer_norm(model)
        return
    theirs, windows = decoder_of(model)
    local = ours.pop("local_layers")
    has_window = any(kind["window"] for kind in plan.model["attention"])
    assert [has_window and local[i % len(local)] == "1" for i in range(len(windows))] == windows
    assert ours == theirs
    counts["with a whole step"] += 1


def check(warpgauge: Any, text: str, model: Any, counts: Counter[str]) -> Plan:
    plan, layers = Plan(warpgauge, text), layers_of(model)
    check_attention(plan, attention_of(model))
    for each in (check_products, check_mat_vecs, check_rotary, check_operators):
        each(plan, layers)
    check_step(plan, model, counts)
    counts["configs"] += 1
    counts["products"] += sum(len(plan.products(block)) for block in BLOCKS)
    return plan


@pytest.mark.parametrize("model_type", CAUSAL_TYPES)
def test_each_shape_is_right_or_skipped(
    warpgauge: Any, counts: Counter[str], model_type: str
) -> None:
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    counts["architectures"] += 1
    for name, keys in variants(model_type):
        try:
            config = make_config(model_type, keys)
            model = build(config)
        except Exception:
            # A class may refuse a blind change of its sizes or switches, but not what is written
            # for it.
            if name.startswith(("default", "extra")):
                raise
            print("REFUSED", model_type, name)
            counts["refused by Transformers"] += 1
            continue
        print(f"{name}: {keys}")  # A failure shows the last of these.
        plan = check(warpgauge, config.to_json_string(use_diff=False), model, counts)
        assert "is not known" not in plan.notes
        if name == "default":
            assert plan.skips("gemm/gemm", "does not give") == (model_type in INCOMPLETE)
            counts["with nothing skipped by default"] += not plan.skips("gemm/gemm")
        else:
            # As a person writes it, with the rest left to the defaults of the class.
            check(warpgauge, json.dumps({"model_type": model_type} | keys), model, counts)


@pytest.mark.parametrize("model_type", sorted(set(DECODERS) - {"gemma3"}))  # It wraps gemma3_text.
def test_each_switch_of_a_step_is_read_or_named(
    warpgauge: Any, counts: Counter[str], model_type: str
) -> None:
    base = dict(variants(model_type))["wider"]
    known = make_config(model_type, base).to_dict()
    for key, value in [(None, None), *STEP_SWITCHES]:
        if key and key not in known:
            continue
        keys = base | ({key: value} if key else {})
        text = json.dumps({"model_type": model_type} | keys)
        plan = check(warpgauge, text, build(make_config(model_type, keys)), counts)
        is_refused = value == "relu" or key in ("mlp_bias", "attention_out_bias")
        is_refused |= key == "attention_bias" and model_type != "seed_oss"
        assert bool(plan.model["step"]["unsupported"]) == is_refused, key


@pytest.mark.parametrize("name", FILES)
def test_a_config_file(warpgauge: Any, counts: Counter[str], name: str) -> None:
    if json.loads(FILES[name]).get("model_type") not in transformers.CONFIG_MAPPING:
        pytest.skip("Transformers does not have this architecture")
    path = warpgauge.folder / "config.json"
    path.write_text(FILES[name])
    config = transformers.AutoConfig.from_pretrained(path, trust_remote_code=False)
    check(warpgauge, FILES[name], build(config), counts)
