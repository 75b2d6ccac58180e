#include "models/model.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "models/config_keys.hpp"
#include "models/gguf/reader.hpp"

namespace warpgauge {

namespace {

constexpr std::array<std::string_view, kDims.size() + kRareDims.size()> kDimNames{
    "hidden",
    "layers",
    "heads",
    "kv_heads",
    "head_dim",
    "rotary_dim",
    "ffn",
    "vocab",
    "experts",
    "experts_per_token",
    "expert_ffn",
    "expert_groups",
    "expert_groups_kept",
    "value_dim",
    "expert_hidden",
    "router_dim",
    "embedding_rows",
    "embedding_dim",
    "output_dim"};

}  // namespace

std::string to_string(Dim dim) { return std::string(kDimNames.at(static_cast<size_t>(dim))); }

std::optional<Dim> find_dim(std::string_view name) {
  const auto* found = std::ranges::find(kDimNames, name);
  if (found == kDimNames.end()) return std::nullopt;
  return static_cast<Dim>(found - kDimNames.begin());
}

Dim usual_dim(Dim dim) {
  switch (dim) {
    case Dim::value_dim: return Dim::head_dim;
    case Dim::router_dim: return Dim::experts;
    case Dim::embedding_rows: return Dim::vocab;
    case Dim::expert_hidden:
    case Dim::embedding_dim:
    case Dim::output_dim: return Dim::hidden;
    default: return dim;
  }
}

Trait parse_trait(std::string_view name) {
  static const std::map<std::string_view, Trait> by_name{
      {"no_attention", Trait::no_attention},
      {"unread_attention", Trait::unread_attention},
      {"latent_attention", Trait::latent_attention},
      {"gated_queries", Trait::gated_queries},
      {"shared_kv", Trait::shared_kv},
      {"no_rotary", Trait::no_rotary},
      {"ungated", Trait::ungated},
      {"no_dense", Trait::no_dense},
      {"dense_beside_experts", Trait::dense_beside_experts}};
  return by_name.at(name);
}

std::optional<int64_t> Model::find(Dim dim) const {
  const auto found = dims.find(dim);
  return found == dims.end() ? std::nullopt : std::optional(found->second);
}

int64_t Model::need(Dim dim) const {
  if (const auto value = find(dim)) return *value;
  dim = usual_dim(dim);
  if (const auto value = find(dim)) return *value;
  // Such a file may well have the key, as the width of its experts.
  const bool only_experts = dim == Dim::ffn && dims.contains(Dim::expert_ffn);
  const std::string key = has(Trait::from_gguf) ? fmt::format("the GGUF key {}", gguf::key_of(dim))
                                                : std::string(config_keys(dim).front());
  throw unsupported_error(fmt::format("{} does not give {}{}", printable(name), key,
                                      only_experts ? " for a dense layer" : ""));
}

std::vector<Model> Model::by_kind() const {
  if (kinds.empty()) return {{.name = name, .dims = dims, .traits = traits}};
  std::vector<Model> models;
  models.reserve(kinds.size());
  for (const LayerKind& kind : kinds)
    models.push_back({.name = name, .dims = kind.dims, .traits = kind.traits});
  return models;
}

void Model::need_every_part() const {
  if (unread.empty()) return;
  throw unsupported_error("the matrices of these parts are not read: " +
                          printable(join({unread.begin(), unread.end()}, ", ")));
}

void Model::need_plain_attention() const {
  if (!other_attention.empty()) {
    throw unsupported_error(
        "this attention is not supported: " +
        printable(join({other_attention.begin(), other_attention.end()}, ", ")));
  }
  if (!attention.empty()) return;
  if (!has(Trait::no_attention)) {
    for (const Dim dim : {Dim::heads, Dim::kv_heads, Dim::head_dim}) (void)need(dim);
  }
  throw unsupported_error("no layer has attention");
}

}  // namespace warpgauge
