#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "models/rules.hpp"

namespace warpgauge {
namespace {

/// DeciLM describes each layer, and some layers have no attention.
std::vector<int64_t> kv_heads_of_blocks(const Config& config, int64_t heads) {
  std::vector<int64_t> by_layer;
  for (const Config& block : config.objects("block_configs")) {
    constexpr std::string_view kKey = "attention.n_heads_in_group";
    const int64_t group = block.size(kKey);
    const bool absent = group == 0 || block.flag("attention.no_op") == true ||
                        block.flag("attention.replace_with_linear") == true;
    if (!absent && heads % group != 0) {
      throw usage_error(fmt::format("key '{}' is {}, which does not divide the {} heads",
                                    block.path_of(kKey), group, heads));
    }
    by_layer.push_back(absent ? 0 : heads / group);
  }
  return by_layer;
}

void complete_kv_heads(const Config& config, Draft& draft) {
  const int64_t heads = draft[Dim::heads];
  // Falcon and ChatGLM save a count even where a switch tells their code to ignore it.
  if (config.flag("multi_query") == true && config.flag("new_decoder_architecture") != true) {
    draft.derive(Dim::kv_heads, 1, "1, since multi_query is true");
  } else if (config.text("attn_config.attn_type") == "multiquery_attention") {
    draft.derive(Dim::kv_heads, 1, "1, since attn_type is multiquery_attention");
  } else if (config.flag("multi_query_attention") == false) {
    draft.derive(Dim::kv_heads, heads, "heads, since multi_query_attention is false");
  }
  draft.derive_by_layer(Dim::kv_heads, config.sizes("num_key_value_heads_per_layer"),
                        "num_key_value_heads_per_layer");
  draft.derive_by_layer(Dim::kv_heads, kv_heads_of_blocks(config, heads),
                        "heads / n_heads_in_group");
  if (draft[Dim::kv_heads] == 0) {
    draft.derive(Dim::kv_heads, heads, "heads, since the file gives no num_key_value_heads");
  }
}

/// Whether the model has latent attention. Its own keys outrank `head_dim`, which some files set
/// to the rotated part alone.
bool complete_latent_head(const Config& config, Draft& draft) {
  const int64_t plain = config.size("qk_nope_head_dim");
  const int64_t rotated = config.size("qk_rope_head_dim");
  if (plain + rotated == 0 || config.flag("use_mla") == false) return false;
  draft.derive(Dim::head_dim, plain + rotated,
               "qk_nope_head_dim + qk_rope_head_dim, a query or key of latent attention");
  draft.derive(Dim::rotary_dim, rotated, "qk_rope_head_dim");
  draft.mark(Trait::latent_attention);
  return true;
}

void complete_head_dim(const Config& config, Draft& draft) {
  constexpr int64_t kGemmaHeadDim = 256;
  const int64_t hidden = draft[Dim::hidden];
  const int64_t heads = draft[Dim::heads];
  if (draft[Dim::head_dim] != 0 || heads == 0) return;
  if (config.text("model_type").starts_with("gemma")) {
    // A nested config omits what equals its class's default, and Gemma's is not hidden / heads.
    draft.derive(Dim::head_dim, kGemmaHeadDim, "Gemma's default, since the file gives none");
  } else if (hidden % heads == 0) {
    draft.derive(Dim::head_dim, hidden / heads, "hidden / heads, since the file gives none");
  } else {
    draft.note("head_dim is unknown: the file gives none, and heads does not divide hidden");
  }
}

/// Many rotary models have no key that says so, which leaves ruling the others out.
bool is_rotary(const Config& config) {
  constexpr std::array kOtherPositions{"bart",    "bert",  "bloom",  "gpt2",       "gpt_bigcode",
                                       "gpt_neo", "jamba", "mpt",    "nemotron_h", "opt",
                                       "roberta", "t5",    "whisper"};
  if (config.flag("attn_config.rope") == true) return true;
  if (config.flag("alibi") == true || config.flag("attn_config.alibi") == true) return false;
  if (const std::string kind = to_lower(config.text("position_embedding_type")); !kind.empty()) {
    return kind.starts_with("rope") || kind.starts_with("rotary");
  }
  return std::ranges::find(kOtherPositions, config.text("model_type")) == kOtherPositions.end();
}

void complete_rotary_dim(const Config& config, Draft& draft) {
  const int64_t head_dim = draft[Dim::head_dim];
  if (draft[Dim::rotary_dim] != 0 || head_dim == 0) return;
  if (!is_rotary(config)) {
    draft.note("there is no rotary_dim: this model does not use rotary embeddings");
    return;
  }
  for (const char* key : {"partial_rotary_factor", "rope_parameters.partial_rotary_factor",
                          "rotary_pct", "rope_pct"}) {
    if (const auto fraction = config.factor(key, 1)) {
      draft.derive(Dim::rotary_dim, static_cast<int64_t>(static_cast<double>(head_dim) * *fraction),
                   fmt::format("head_dim x {} ({})", key, *fraction));
      return;
    }
  }
  if (config.text("model_type") == "chatglm") {
    draft.derive(Dim::rotary_dim, head_dim / 2, "head_dim / 2, as in ChatGLM's code");
  } else {
    draft.derive(Dim::rotary_dim, head_dim, "head_dim, since the file gives no smaller part");
  }
}

/// In a hybrid, the other layers are state-space or linear-attention ones with sizes of their own.
void note_hybrid_layers(const Config& config, Draft& draft) {
  if (const std::string pattern = config.text("hybrid_override_pattern"); !pattern.empty()) {
    draft.note(fmt::format("{} of {} layers have attention (hybrid_override_pattern)",
                           std::ranges::count(pattern, '*'), pattern.size()));
    draft.mark(Trait::unlike_layers);
  }
  for (const char* key : {"full_attention_interval", "attn_layer_period"}) {
    if (const int64_t period = config.size(key); period > 1) {
      draft.note(fmt::format("one layer in {} has full attention ({})", period, key));
      draft.mark(Trait::unlike_layers);
    }
  }
}

}  // namespace

void complete_attention(const Config& config, Draft& draft) {
  complete_kv_heads(config, draft);
  if (!complete_latent_head(config, draft)) {
    complete_head_dim(config, draft);
    complete_rotary_dim(config, draft);
  }
  note_hybrid_layers(config, draft);
}

}  // namespace warpgauge
