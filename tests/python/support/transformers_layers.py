"""The matrices of a model as Transformers builds it, found by the names of its modules."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import torch
from torch.nn import Module
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
from transformers.pytorch_utils import Conv1D

Shape = tuple[int, ...]  # Of a matrix: (outputs, inputs).
Roles = dict[str, Shape]

CAUSAL_TYPES = list(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)

OTHER_MODALITY = re.compile("vision|visual|audio|image|multi_modal|text_encoder")
ROUTER = re.compile(r"router|\.gate\.|\.(gate|shared_expert_gate)$")
# Modules that borrow the names of attention for something else.
OTHER_CLASS = re.compile("Mamba(?!Decoder)|Delta|Lightning|Indexer|Compressor|RwkvSelf|mLSTM|Blt")
OTHER_PATH = re.compile(
    r"cross_?att|encoder_attn|shared_expert|norm\.mlp|adapter|attention\.experts"
)
# Elsewhere than in Granite's hybrids, `shared_mlp` is a shared expert.
SHARED_MLP = re.compile("GraniteMoe(Shared|SWA)MLP|HunYuanMoEV1MLP")

ATTENTION = r".*(?:att\w*|mixer|temporal_block|SelfAttention)(?:\.\d+|\.self)?\."
# The first pattern that matches the end of a weight's name gives its block and role.
ROLES = [
    (
        "attention",
        "q",
        ATTENTION + r"(q_proj(\.linear)?|query(_proj)?|q_gate_proj|q_lin|Wq|project_q|q)",
    ),
    ("attention", "k", ATTENTION + r"(k_proj(\.linear)?|key(_proj)?|k_lin|Wk|project_k|k)"),
    ("attention", "v", ATTENTION + r"(v_proj(\.linear)?|value(_proj)?|v_lin|Wv|project_v|v)"),
    ("attention", "qkv", ATTENTION + "(qkv_proj|query_key_value|c_attn|Wqkv)"),
    ("attention", "o", ATTENTION + r"(o_proj(\.linear)?|out_(proj|lin)|(output\.)?dense)"),
    ("attention", "o", ATTENTION + "(c_proj|Wo|attention_out|o)"),
    ("expert", "gate_up", r".*(experts\.(gate_up_proj|fc1)|\.mlp\.input_linear)"),
    ("expert", "gate", r".*experts\.mlp\.w1"),
    ("expert", "up", r".*experts\.(up_proj|mlp\.v1)"),
    ("expert", "down", r".*(experts\.(down_proj|fc2|mlp\.w2)|\.mlp\.output_linear)"),
    ("dense", "gate_up", r".*\.(gate_up_proj|Wi|input_linear)"),
    ("dense", "gate", r".*(?<!attn)(?<!o_proj)\.(gate_proj|w1|w_0|wi_0|proj_up_gate)"),
    ("dense", "up", r".*\.(up_proj|w3|w_1|wi|wi_1|fc1|c_fc|fc_in|dense_h_to_4h|lin1|layer_1)"),
    (
        "dense",
        "up",
        r".*\.(intermediate(\.dense)?|ffn\.0|proj_up|feed_forward\.(key|dense\.dense))",
    ),
    ("dense", "down", r".*(?<!gate)\.(down_proj|w2|w_out|wo|Wo|fc2|c_proj|fc_out|dense_4h_to_h)"),
    ("dense", "down", r".*\.(lin2|layer_2|output(\.dense)?|ffn\.2|proj_down|output_linear)"),
    ("dense", "down", r".*feed_forward\.value"),
]
ROLES = [(block, role, re.compile(pattern)) for block, role, pattern in ROLES]
NARROWEST = 12  # Of a matrix that is no Linear. A convolution's filters are narrower.
HEAD_SIZES = ("qk_head_dim", "head_dim", "head_size", "attention_head_size", "dim_head", "d_head")
EXPERT_COUNTS = ("n_routed_experts", "num_experts", "num_local_experts", "moe_num_experts")
TOP_KS = ("top_k", "moe_top_k", "moe_topk", "top_k_experts", "num_experts_per_tok")


@dataclass
class Layers:
    # For each block, the roles and shapes in each layer that has it.
    blocks: dict[str, dict[str, Roles]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(dict))
    )
    heads: set[Shape] = field(default_factory=set)
    embedding: Shape | None = None
    others: set[str] = field(default_factory=set)  # The names of the other linear layers.
    head_dims: set[int] = field(default_factory=set)
    rotary_dims: set[int] = field(default_factory=set)
    routes: set[tuple[int, int]] = field(default_factory=set)  # (experts, experts for a token).

    def products(self, block: str) -> set[Shape]:
        """With the matrices that share an input side by side."""
        if block == "head":
            return self.heads
        found = set()
        for roles in self.blocks[block].values():
            first = [shape for role, shape in roles.items() if role not in ("o", "down")]
            found.add((sum(outputs for outputs, _ in first), first[0][1]))
            found.add(roles["o" if block == "attention" else "down"])
        return found

    def matrices(self, role: str) -> set[Shape]:
        """With fused matrices cut apart."""
        if role == "head":
            return self.heads
        return {
            apart[role]
            for layers in self.blocks.values()
            for roles in layers.values()
            if role in (apart := _apart(roles))
        }


def _apart(roles: Roles) -> Roles:
    apart = dict(roles)
    if "qkv" in roles:
        (rows, width), queries = roles["qkv"], roles["o"][1]
        keys = ((rows - queries) // 2, width)
        apart |= {"q": (queries, width), "k": keys, "v": keys}
    if "gate_up" in roles:
        half = (roles["gate_up"][0] // 2, roles["gate_up"][1])
        apart |= {"gate": half, "up": half}
    return apart


def build(config: PreTrainedConfig) -> PreTrainedModel:
    if config.model_type == "gemma3n":
        config = config.text_config  # Its vision tower needs timm.
    is_causal = config.model_type in CAUSAL_TYPES
    with torch.device("meta"):
        if config.model_type.startswith("musicgen"):
            return MODEL_FOR_CAUSAL_LM_MAPPING[type(config)](config.decoder)
        return (AutoModelForCausalLM if is_causal else AutoModelForMaskedLM).from_config(config)


def _shape(module: Module, name: str, weight: torch.Tensor) -> Shape:
    """Of one matrix. Experts are stacked, and some classes keep their weights transposed."""
    kind = type(module).__name__
    if kind == "DbrxExpertGLU":
        shape = (module.ffn_hidden_size, module.hidden_size)
        assert weight.shape == (module.moe_num_experts * shape[0], shape[1])
        return shape[::-1] if name == "w2" else shape
    if kind == "XLNetRelativeAttention":
        shape = tuple(weight.flatten(1).shape)
        return shape if name == "o" else shape[::-1]
    transposed = isinstance(module, Conv1D) or re.match(
        "GptOss|Llama4|AriaExperts|ErgoExperts", kind
    )
    return tuple(weight.shape[-2:])[:: -1 if transposed else 1]


def _role(path: str) -> tuple[str, str] | None:
    return next(((block, role) for block, role, names in ROLES if names.fullmatch(path)), None)


def _first(owner: object, names: tuple[str, ...]) -> int | None:
    return next((getattr(owner, name) for name in names if hasattr(owner, name)), None)


def _note_route(owner: object, layers: Layers) -> None:
    count = _first(owner, EXPERT_COUNTS)
    if count and (top_k := _first(owner, TOP_KS)):
        layers.routes.add((count, top_k))


def _note_sizes(module: Module, layers: Layers) -> None:
    kind = type(module).__name__
    if "Attention" in kind and (size := _first(module, HEAD_SIZES)):
        layers.head_dims.add(size)
    if kind in ("GPTJAttention", "CodeGenAttention"):
        layers.rotary_dims.add(module.rotary_dim)
    if kind == "RoFormerSinusoidalPositionalEmbedding":
        layers.rotary_dims.add(module.weight.shape[1])
    for name, buffer in module.named_buffers(recurse=False):
        if name.endswith("inv_freq"):
            layers.rotary_dims.add(2 * buffer.shape[-1])
    _note_route(module, layers)


def _walk(module: Module, path: str, is_other: bool, layers: Layers) -> None:
    kind = type(module).__name__
    is_other = is_other or bool(OTHER_CLASS.search(kind) or SHARED_MLP.match(kind))
    if not is_other:
        _note_sizes(module, layers)
    for name, weight in module.named_parameters(recurse=False):
        full = path if name == "weight" else f"{path}.{name}"
        if weight.ndim < 2 or isinstance(module, torch.nn.Embedding) or ROUTER.search(full):
            continue
        layer = re.match(r".*?\.\d+", full)
        found = layer and not is_other and not OTHER_PATH.search(full) and _role(full)
        if found:
            layers.blocks[found[0]][layer[0]][found[1]] = _shape(module, name, weight)
        elif isinstance(module, torch.nn.Linear) or (
            "bias" not in name and min(_shape(module, name, weight)) >= NARROWEST
        ):
            layers.others.add(full)
    for name, child in module.named_children():
        if not OTHER_MODALITY.search(name):
            _walk(child, f"{path}.{name}", is_other, layers)


def _note_ends(model: PreTrainedModel, layers: Layers) -> None:
    table = model.get_input_embeddings()
    table = table[0] if isinstance(table, torch.nn.ModuleList) else table
    layers.embedding = tuple(table.weight.shape)
    head = model.get_output_embeddings()
    for name, module in model.named_modules():
        is_head = module is head or re.fullmatch(r"lm_head(s\.\d+)?", name)
        if is_head and isinstance(module, torch.nn.Linear):
            layers.heads.add(tuple(module.weight.shape))
            layers.others.discard("." + name)


def layers_of(model: PreTrainedModel) -> Layers:
    layers = Layers()
    _walk(model, "", False, layers)
    _note_ends(model, layers)
    config = model.config.get_text_config()
    if layers.blocks["expert"] and not layers.routes:
        # These routers read their config when they run.
        _note_route(getattr(config, "ffn_config", config), layers)
    if getattr(config, "alibi", False):
        layers.rotary_dims.clear()  # Falcon makes the table, and then does not use it.
    for roles in layers.blocks["dense"].values():
        if "gate" not in roles and "up" in roles and roles["up"][0] == 2 * roles["down"][1]:
            roles["gate_up"] = roles.pop("up")
    # Attention of another form has some of the usual names.
    attention = layers.blocks["attention"]
    for layer, roles in list(attention.items()):
        if "o" not in roles or not {"q", "qkv"} & set(roles):
            layers.others.add(layer)
            del attention[layer]
    return layers
