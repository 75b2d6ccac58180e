#include <algorithm>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "models/config_keys.hpp"
#include "models/formula.hpp"
#include "models/rules.hpp"

namespace warpgauge {
namespace {

bool is_absent(const Config& block, const std::string& part) {
  return block.flag(part + ".no_op") == true || block.flag(part + ".replace_with_linear") == true;
}

int64_t kv_heads_of_block(const Config& block, int64_t heads) {
  constexpr std::string_view kKey = "attention.n_heads_in_group";
  const int64_t group = block.size(kKey);
  if (group == 0 || is_absent(block, "attention")) return 0;
  if (heads % group == 0) return heads / group;
  throw usage_error(fmt::format("key '{}' is {}, which does not divide the {} heads",
                                block.path_of(kKey), group, heads));
}

/// Two thirds of the multiplier go to each of a gated layer's halves.
int64_t ffn_of_block(const Config& block, int64_t hidden) {
  // Far above any real multiple of hidden, and small enough that the product fits in 64 bits.
  constexpr double kLargestMultiplier = 1000;
  constexpr int64_t kStep = 256;
  const double multiplier = block.factor("ffn.ffn_mult", kLargestMultiplier).value_or(0);
  const auto width = static_cast<int64_t>(2 * multiplier * static_cast<double>(hidden) / 3);
  return is_absent(block, "ffn") ? 0 : round_up(width, kStep);
}

/// DeciLM describes each layer, and some layers have no attention.
void read_blocks(const Config& config, Draft& draft) {
  std::vector<int64_t> kv_heads;
  std::vector<int64_t> ffn;
  for (const Config& block : config.objects("block_configs")) {
    kv_heads.push_back(kv_heads_of_block(block, draft[Dim::heads]));
    ffn.push_back(ffn_of_block(block, draft[Dim::hidden]));
  }
  draft.derive_by_layer(Dim::kv_heads, kv_heads, "heads / n_heads_in_group");
  draft.derive_by_layer(Dim::ffn, ffn, "2/3 x ffn_mult x hidden, rounded up to 256s");
}

/// A head of latent attention is the sum of its two parts, and a layer may change either.
void read_latent_overrides(const Config& config, const std::map<int64_t, Config>& overrides,
                           size_t layers, Draft& draft) {
  const int64_t usual_plain = config.size("qk_nope_head_dim");
  const int64_t usual_rotated = config.size("qk_rope_head_dim");
  if (!draft.model().has(Trait::latent_attention) || usual_plain == 0) return;
  std::vector<int64_t> head_dim(layers);
  std::vector<int64_t> rotary_dim(layers);
  for (const auto& [layer, own] : overrides) {
    if (layer >= std::ssize(head_dim)) continue;
    const int64_t plain = own.size("qk_nope_head_dim");
    rotary_dim[layer] = own.size("qk_rope_head_dim");
    head_dim[layer] = (plain == 0 ? usual_plain : plain) +
                      (rotary_dim[layer] == 0 ? usual_rotated : rotary_dim[layer]);
  }
  draft.change_layers(Dim::head_dim, head_dim, "per_layer_config");
  if (draft[Dim::rotary_dim] != 0)
    draft.change_layers(Dim::rotary_dim, rotary_dim, "per_layer_config");
}

/// Transformers saves the keys that differ in a layer under that layer's index.
void read_overrides(const Config& config, size_t layers, Draft& draft) {
  const std::map<int64_t, Config> overrides = config.objects_by_index("per_layer_config");
  for (const Dim dim : {Dim::heads, Dim::kv_heads, Dim::head_dim, Dim::value_dim, Dim::ffn,
                        Dim::experts, Dim::experts_per_token, Dim::expert_ffn}) {
    std::vector<int64_t> changed(layers);
    for (const auto& [layer, own] : overrides) {
      const std::string_view key = own.first_of(config_keys(dim));
      if (!key.empty() && layer < std::ssize(changed)) changed[layer] = own.size(key);
    }
    draft.change_layers(dim, changed, "per_layer_config");
  }
  read_latent_overrides(config, overrides, layers, draft);
}

void read_dims_of_type(const Config& config, const Formulas& formulas, const LayerTypes& types,
                       bool sliding, Draft& draft) {
  for (const auto& [dim, candidates] : formulas) {
    const Outcome outcome = evaluate(candidates, config, draft);
    std::vector<int64_t> changed(types.size());
    for (size_t layer = 0; layer < types.size(); ++layer) {
      if (types.has_attention(layer) && types.is_sliding(layer) == sliding)
        changed[layer] = outcome.value;
    }
    draft.change_layers(dim, changed, outcome.formula);
  }
}

/// Gemma's last layers reuse the keys and values of earlier ones, and may be wider for it.
void mark_shared_kv(const Config& config, size_t layers, Draft& draft) {
  const size_t count = std::min<size_t>(config.size("num_kv_shared_layers"), layers);
  if (count == 0) return;
  const bool is_wider = count < layers && config.flag("use_double_wide_mlp") == true;
  std::vector<bool> shared(layers);
  std::vector<int64_t> ffn(layers);
  for (size_t layer = layers - count; layer < layers; ++layer) {
    shared[layer] = true;
    if (is_wider) ffn[layer] = 2 * draft.in_layer(Dim::ffn, layer);
  }
  draft.mark_layers(Trait::shared_kv, shared);
  draft.change_layers(Dim::ffn, ffn, "use_double_wide_mlp");
  draft.note(fmt::format("the last {} layers have no k or v (num_kv_shared_layers)", count));
}

/// Each layer names the one whose keys and values it uses.
void mark_borrowed_kv(const Config& config, size_t layers, Draft& draft) {
  const std::vector<int64_t> sources = config.sizes("kv_source_layers");
  std::vector<bool> borrows(layers);
  for (int64_t layer = 0; layer < std::min(std::ssize(sources), std::ssize(borrows)); ++layer)
    borrows[layer] = sources[layer] != layer;
  draft.mark_layers(Trait::shared_kv, borrows);
  if (const auto count = std::ranges::count(borrows, true); count > 0)
    draft.note(fmt::format("{} of {} layers have no k or v (kv_source_layers)", count, layers));
}

void mark_keys_as_values(const Config& config, const LayerTypes& types, Draft& draft) {
  if (config.flag("attention_k_eq_v") != true) return;
  std::vector<bool> full(types.size());
  for (size_t layer = 0; layer < types.size(); ++layer) full[layer] = !types.is_sliding(layer);
  draft.mark_layers(Trait::keys_as_values, full);
  draft.note("the layers of full attention have no v (attention_k_eq_v)");
}

}  // namespace

void complete_layers(const Config& config, const Architecture& architecture,
                     const LayerTypes& types, Draft& draft) {
  read_blocks(config, draft);
  if (config.has("per_layer_config")) {
    read_overrides(config, types.size(), draft);
  } else if (!types.key.empty()) {
    read_dims_of_type(config, architecture.sliding_dims, types, true, draft);
    read_dims_of_type(config, architecture.full_dims, types, false, draft);
  }
  mark_shared_kv(config, types.size(), draft);
  mark_borrowed_kv(config, types.size(), draft);
  mark_keys_as_values(config, types, draft);
  if (config.size("hidden_size_per_layer_input") > 0) draft.leave_unread("per-layer inputs");
}

}  // namespace warpgauge
