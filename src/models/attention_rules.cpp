#include "core/format.hpp"
#include "models/rules.hpp"

namespace warpgauge {
namespace {

void complete_kv_heads(const Config& config, Draft& draft) {
  // Falcon and ChatGLM save a count even where a switch tells their code to ignore it.
  const std::optional<bool> multi_query = config.flag("multi_query");
  const bool obeys_count = config.flag("new_decoder_architecture") == true;
  if (multi_query == true && !obeys_count) {
    draft.derive(Dim::kv_heads, 1, "1, since multi_query is true");
  } else if (multi_query == false && !obeys_count) {
    draft.derive(Dim::kv_heads, draft[Dim::heads], "heads, since multi_query is false");
  } else if (config.text("attn_config.attn_type") == "multiquery_attention") {
    draft.derive(Dim::kv_heads, 1, "1, since attn_type is multiquery_attention");
  } else if (config.flag("multi_query_attention") == false) {
    draft.derive(Dim::kv_heads, draft[Dim::heads], "heads, since multi_query_attention is false");
  }
  draft.derive_by_layer(Dim::kv_heads, config.sizes("num_key_value_heads_per_layer"),
                        "num_key_value_heads_per_layer");
  if (draft[Dim::kv_heads] == 0 && !config.has("block_configs")) {
    draft.derive_by_layer(Dim::kv_heads, draft.by_layer(Dim::heads),
                          "heads, since the file gives no num_key_value_heads");
  }
}

/// Its own keys outrank `head_dim`, which some files set to the rotated part alone.
void complete_latent_head(const Config& config, Draft& draft) {
  if (config.flag("use_mla") == false) {
    draft.forget(Dim::value_dim);
    return;
  }
  const int64_t plain = config.size("qk_nope_head_dim");
  const int64_t rotated = config.size("qk_rope_head_dim");
  if (plain + rotated + config.size("kv_lora_rank") == 0) return;
  draft.mark(Trait::latent_attention);
  draft.leave_unread("latent attention");
  if (plain > 0) {
    draft.derive(Dim::head_dim, plain + rotated,
                 "qk_nope_head_dim + qk_rope_head_dim, a query or key of latent attention");
  }
  if (!draft.model().has(Trait::no_rotary))
    draft.derive(Dim::rotary_dim, rotated, "qk_rope_head_dim");
}

void complete_head_dim(Draft& draft) {
  const int64_t hidden = draft[Dim::hidden];
  const int64_t heads = draft[Dim::heads];
  if (draft[Dim::head_dim] != 0 || heads == 0 || draft.model().has(Trait::latent_attention)) return;
  if (hidden % heads == 0) {
    draft.derive(Dim::head_dim, hidden / heads, "hidden / heads, since the file gives none");
  } else {
    draft.note("head_dim is unknown: the file gives none, and heads does not divide hidden");
  }
}

/// In a hybrid, the other layers are state-space or linear-attention ones with sizes of their own.
void mark_layers_without_attention(const LayerTypes& types, Draft& draft) {
  std::vector<bool> lacking;
  size_t having = 0;
  for (size_t layer = 0; layer < types.size(); ++layer) {
    const std::string& name = types.names[layer];
    lacking.push_back(!types.has_attention(layer));
    if (!lacking.back()) {
      ++having;
    } else if (name != "mlp" && name != "moe") {
      draft.leave_unread(name.substr(0, 32) + " layers");
    }
  }
  draft.mark_layers(Trait::no_attention, lacking);
  if (having < types.size() && draft[Dim::layers] != 0) {
    draft.note(fmt::format("{} of {} layers have attention ({})", having, types.size(), types.key));
  }
}

}  // namespace

void complete_attention(const Config& config, const LayerTypes& types, Draft& draft) {
  if (draft.model().has(Trait::no_attention)) return;
  draft.derive_by_layer(Dim::heads, config.sizes("num_attention_heads_per_layer"),
                        "num_attention_heads_per_layer");
  complete_kv_heads(config, draft);
  complete_latent_head(config, draft);
  complete_head_dim(draft);
  mark_layers_without_attention(types, draft);
  if (config.flag("attn_output_gate") == true || config.flag("attention_output_gate") == true)
    draft.mark(Trait::gated_queries);
  if (draft.model().has(Trait::gated_queries))
    draft.note("q has twice heads x head_dim rows: half of them gate the output");
  if (config.flag("is_encoder_decoder") == true) draft.leave_unread("the encoder");
  if (config.flag("is_encoder_decoder") == true || config.flag("add_cross_attention") == true)
    draft.leave_unread("cross-attention");
}

}  // namespace warpgauge
