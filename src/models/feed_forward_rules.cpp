#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "core/text.hpp"
#include "models/rules.hpp"

namespace warpgauge {
namespace {

/// No key says whether there is a gate. These activations rarely have one, and SiLU nearly always.
bool activation_suggests_no_gate(const Config& config) {
  constexpr std::array kPlain{"gelu", "gelu_fast", "gelu_new", "quick_gelu", "relu", "relu2"};
  const std::string_view key = config.first_of(
      {"mlp_hidden_act", "hidden_activation", "hidden_act", "activation_function", "activation"});
  return !key.empty() && std::ranges::count(kPlain, to_lower(config.text(key))) > 0;
}

void complete_gate(const Config& config, const Architecture& architecture, Draft& draft) {
  if (!architecture.is_known && activation_suggests_no_gate(config)) draft.mark(Trait::ungated);
  if (config.text("feed_forward_proj").starts_with("gated")) draft.unmark(Trait::ungated);
  if (architecture.is_known && draft.model().has(Trait::ungated))
    draft.note("the feed-forward network has no gate");
}

void forget_experts(Draft& draft) {
  if (draft[Dim::experts] == 1)
    draft.note(fmt::format("the model is dense, since {} is 1", draft.source(Dim::experts)));
  for (const Dim dim : {Dim::experts, Dim::experts_per_token, Dim::expert_ffn, Dim::expert_groups,
                        Dim::expert_groups_kept, Dim::expert_hidden, Dim::router_dim}) {
    draft.forget(dim);
  }
}

/// Whether each layer has a dense network. It marks the layers that have no experts.
std::vector<bool> place_experts(const Config& config, const LayerTypes& types, bool has_dense_width,
                                Draft& draft) {
  std::optional<std::vector<bool>> sparse = read_expert_layers(config, types);
  if (!sparse) return {has_dense_width || draft.model().has(Trait::dense_beside_experts)};
  std::vector<bool> dense = std::move(*sparse);
  dense.flip();
  draft.mark_layers(Trait::no_experts, dense);
  if (draft.model().has(Trait::dense_beside_experts)) return {true};
  return dense;
}

/// Where the network is a layer of its own, as in Nemotron-H, no other layer has one.
void keep_to_mlp_layers(const LayerTypes& types, std::vector<bool>& dense) {
  if (std::ranges::count(types.names, "mlp") + std::ranges::count(types.names, "moe") == 0) return;
  dense.clear();
  for (const std::string& name : types.names) dense.push_back(name == "mlp");
}

void note_dense_layers(const std::vector<bool>& dense, Draft& draft) {
  const auto count = std::ranges::count(dense, true);
  if (count == 0) {
    draft.note("ffn is declared but unused: no layer is dense");
  } else if (count < std::ssize(dense) && draft[Dim::layers] != 0) {
    draft.note(fmt::format("ffn is for the dense layers, {} of {}", count, dense.size()));
  }
}

/// Returns whether each layer has a dense network.
std::vector<bool> complete_experts(const Config& config, const Architecture& architecture,
                                   const LayerTypes& types, Draft& draft) {
  const std::string_view dense_key = config.first_of(
      {"dense_intermediate_size", "intermediate_size_mlp", "prefix_dense_intermediate_size"});
  const bool has_one_width = draft[Dim::expert_ffn] == 0 && draft[Dim::ffn] != 0;
  if (has_one_width) {
    draft.derive_by_layer(Dim::expert_ffn, draft.by_layer(Dim::ffn),
                          draft.source(Dim::ffn) + ", since the model has experts");
  }
  if (!dense_key.empty())
    draft.derive_by_layer(Dim::ffn, config.sizes(dense_key), std::string(dense_key));
  const bool has_dense_width = !dense_key.empty() || (!has_one_width && draft[Dim::ffn] != 0);

  // A known architecture has dense layers only where a key or its row says so.
  std::vector<bool> dense =
      place_experts(config, types, has_dense_width && !architecture.is_known, draft);
  keep_to_mlp_layers(types, dense);
  if (!has_dense_width && std::ranges::count(dense, true) == 0) draft.forget(Dim::ffn);
  if (draft[Dim::ffn] != 0) note_dense_layers(dense, draft);
  return dense;
}

void leave_parts_of_experts_unread(const Config& config, Draft& draft) {
  if (draft[Dim::expert_hidden] != 0) draft.leave_unread("the experts' latent projections");
  const std::string_view shared_key = config.first_of(
      {"n_shared_experts", "num_shared_experts", "num_shared_expert", "moe_num_shared_experts",
       "shared_expert_intermediate_size", "shared_intermediate_size"});
  if (!shared_key.empty() && config.integer(shared_key) != 0 &&
      !draft.model().has(Trait::dense_beside_experts)) {
    draft.leave_unread("shared experts");
  }
}

}  // namespace

void complete_feed_forward(const Config& config, const Architecture& architecture,
                           const LayerTypes& types, Draft& draft) {
  complete_gate(config, architecture, draft);
  std::vector<bool> dense{true};
  if (draft[Dim::experts] > 1) {
    dense = complete_experts(config, architecture, types, draft);
    if (draft.model().has(Trait::no_experts)) {
      forget_experts(draft);
    } else {
      leave_parts_of_experts_unread(config, draft);
    }
  } else {
    if (draft[Dim::experts] == 0 && draft[Dim::expert_ffn] != 0 && !architecture.is_known)
      draft.leave_unread("experts, whose count the file does not give");
    forget_experts(draft);
    keep_to_mlp_layers(types, dense);
  }
  dense.flip();
  draft.mark_layers(Trait::no_dense, dense);
}

}  // namespace warpgauge
