#include "models/draft.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/format.hpp"
#include "models/config.hpp"

namespace warpgauge {
namespace {

struct Commonest {
  int64_t value = 0;
  size_t layers = 0;
};

/// Leaves zeros out. Of values that are equally common it takes the largest, which costs the most.
Commonest commonest(const std::vector<int64_t>& by_layer) {
  std::map<int64_t, size_t> counts;
  for (const int64_t value : by_layer) {
    if (value > 0) ++counts[value];
  }
  Commonest best;
  for (const auto& [value, layers] : counts) {
    if (layers >= best.layers) best = {.value = value, .layers = layers};
  }
  return best;
}

/// Configs use 0 to say that a part is not there, but a model cannot lack one of these.
constexpr bool is_essential(Dim dim) {
  return dim == Dim::hidden || dim == Dim::layers || dim == Dim::vocab;
}

/// What it says of a layer that it has none of a dimension.
const std::map<Dim, Trait> kTraitOfZero{
    {Dim::heads, Trait::no_attention},   {Dim::kv_heads, Trait::no_attention},
    {Dim::rotary_dim, Trait::no_rotary}, {Dim::ffn, Trait::no_dense},
    {Dim::experts, Trait::no_experts},   {Dim::expert_ffn, Trait::no_experts}};

void check_limit(Dim dim, int64_t value, const std::string& source) {
  if (value <= kMaxDim) return;
  throw usage_error(fmt::format("{} ({}) comes to {}, over the limit of {}", to_string(dim), source,
                                value, kMaxDim));
}

void drop_usual_values(std::map<Dim, int64_t>& dims) {
  for (const Dim dim : kRareDims) {
    const auto own = dims.find(dim);
    const auto usual = dims.find(usual_dim(dim));
    if (own != dims.end() && usual != dims.end() && own->second == usual->second) dims.erase(own);
  }
}

}  // namespace

int64_t Draft::operator[](Dim dim) const { return model_.find(dim).value_or(0); }

int64_t Draft::in_layer(Dim dim, size_t layer) const {
  const auto found = varying_dims_.find(dim);
  const bool varies = found != varying_dims_.end() && layer < found->second.size();
  return varies ? found->second[layer] : (*this)[dim];
}

std::vector<int64_t> Draft::by_layer(Dim dim) const {
  const auto found = varying_dims_.find(dim);
  return found == varying_dims_.end() ? std::vector{(*this)[dim]} : found->second;
}

void Draft::read(Dim dim, const Config& config, const std::vector<std::string_view>& keys) {
  for (const std::string_view key : keys) read_sizes(dim, config.sizes(key), config.path_of(key));
}

void Draft::read_sizes(Dim dim, const std::vector<int64_t>& by_layer, const std::string& key) {
  const auto [value, layers] = commonest(by_layer);
  if (value == 0) {
    if (by_layer.empty() || !is_essential(dim)) return;
    throw usage_error(fmt::format("key '{}' must be a positive whole number, not 0", key));
  }
  if ((*this)[dim] != 0) {
    if (value == (*this)[dim]) return;
    note(fmt::format("{} is {}, though {} says {}", to_string(dim), source(dim), key, value));
  } else if (layers == by_layer.size()) {
    set(dim, value, key);
  } else {
    derive_by_layer(dim, by_layer, key);
  }
}

void Draft::correct(Dim dim, const std::vector<int64_t>& by_layer, const std::string& source) {
  const auto [value, layers] = commonest(by_layer);
  const int64_t stated = (*this)[dim];
  if (value == 0) return;
  if (value != stated && stated != 0) {
    note(fmt::format("{} is {} ({}), though {} says {}", to_string(dim), value, source,
                     sources_.at(dim), stated));
  }
  const size_t lacking = std::ranges::count(by_layer, 0);
  const bool is_noted = value == stated && varying_dims_.contains(dim);
  if (layers + lacking != by_layer.size() && !is_noted) {
    derive_by_layer(dim, by_layer, source);
    return;
  }
  if (value != stated) set(dim, value, source);
  keep_layers(dim, by_layer);
}

void Draft::derive(Dim dim, int64_t value, const std::string& rule) {
  if (value == 0) return;
  set(dim, value, rule);
  note(fmt::format("{} is {}", to_string(dim), rule));
}

void Draft::derive_by_layer(Dim dim, const std::vector<int64_t>& by_layer,
                            const std::string& rule) {
  const auto [value, layers] = commonest(by_layer);
  if (value == 0 || layers == by_layer.size()) {
    derive(dim, value, rule);
    return;
  }
  set(dim, value, rule);
  keep_layers(dim, by_layer);
  note(fmt::format("{} varies by layer ({}); {} is the most common, in {} of {}", to_string(dim),
                   rule, value, layers, by_layer.size()));
}

void Draft::change_layers(Dim dim, const std::vector<int64_t>& changed, const std::string& rule) {
  std::vector<int64_t> values;
  bool differs = false;
  for (size_t layer = 0; layer < changed.size(); ++layer) {
    values.push_back(changed[layer] == 0 ? in_layer(dim, layer) : changed[layer]);
    differs = differs || values.back() != in_layer(dim, layer);
  }
  if (differs) derive_by_layer(dim, values, rule);
}

void Draft::forget(Dim dim) {
  model_.dims.erase(dim);
  varying_dims_.erase(dim);
}

void Draft::note(std::string text) { model_.notes.push_back(std::move(text)); }

void Draft::mark_layers(Trait trait, const std::vector<bool>& by_layer) {
  const size_t marked = std::ranges::count(by_layer, true);
  if (marked == 0) return;
  if (marked == by_layer.size()) {
    mark(trait);
  } else {
    varying_traits_[trait] = by_layer;
  }
}

void Draft::add_attention(size_t index, AttentionKind kind, const std::string& difference) {
  const LayerKind own = layer(index);
  if (own.traits.contains(Trait::no_attention)) return;
  if (own.traits.contains(Trait::latent_attention)) return add_other_attention("latent attention");
  if (!difference.empty()) return add_other_attention(difference);
  if (own.traits.contains(Trait::unread_attention))
    return add_other_attention("attention whose heads are not read");
  if (own.dims.contains(Dim::value_dim))
    return add_other_attention("values of another width than the keys");
  kind.heads = in_layer(Dim::heads, index);
  kind.kv_heads = in_layer(Dim::kv_heads, index);
  kind.head_dim = in_layer(Dim::head_dim, index);
  if (std::min({kind.heads, kind.kv_heads, kind.head_dim}) == 0) return;
  if (std::ranges::count(model_.attention, kind) == 0) model_.attention.push_back(kind);
}

LayerKind Draft::layer(size_t index) const {
  LayerKind kind{model_.dims, model_.traits};
  for (const auto& entry : varying_dims_) {
    const Dim dim = entry.first;
    if (const int64_t value = in_layer(dim, index); value > 0) {
      kind.dims[dim] = value;
    } else if (kTraitOfZero.contains(dim)) {
      kind.traits.insert(kTraitOfZero.at(dim));
    }
  }
  for (const auto& [trait, by_layer] : varying_traits_) {
    if (index < by_layer.size() && by_layer[index]) kind.traits.insert(trait);
  }
  drop_usual_values(kind.dims);
  return kind;
}

Model Draft::finish() const {
  size_t layers = 1;
  for (const auto& entry : varying_dims_) layers = std::max(layers, entry.second.size());
  for (const auto& entry : varying_traits_) layers = std::max(layers, entry.second.size());
  Model model = model_;
  drop_usual_values(model.dims);
  for (size_t index = 0; index < layers; ++index) {
    LayerKind kind = layer(index);
    if (std::ranges::count(model.kinds, kind) > 0) continue;
    if (model.kinds.size() == kMaxLayerKinds) {
      throw usage_error(
          fmt::format("it has more kinds of layers than the limit of {}", kMaxLayerKinds));
    }
    std::map<Dim, int64_t> present = kind.dims;
    if (kind.traits.contains(Trait::no_attention)) present.erase(Dim::kv_heads);
    if (kind.traits.contains(Trait::no_rotary)) present.erase(Dim::rotary_dim);
    check_parts(present);
    model.kinds.push_back(std::move(kind));
  }
  if (model.kinds.size() == 1) {
    model.traits = model.kinds.front().traits;
    model.kinds.clear();
  }
  return model;
}

void Draft::check_parts(const std::map<Dim, int64_t>& dims) const {
  for (const auto& [part, whole] : {std::pair{Dim::kv_heads, Dim::heads},
                                    {Dim::rotary_dim, Dim::head_dim},
                                    {Dim::experts_per_token, Dim::experts},
                                    {Dim::expert_groups, Dim::experts},
                                    {Dim::expert_groups_kept, Dim::expert_groups}}) {
    if (!dims.contains(part) || !dims.contains(whole) || dims.at(part) <= dims.at(whole)) continue;
    throw usage_error(fmt::format("{} is {} ({}), but {} is only {} ({})", to_string(part),
                                  dims.at(part), source(part), to_string(whole), dims.at(whole),
                                  source(whole)));
  }
}

void Draft::set(Dim dim, int64_t value, const std::string& source) {
  check_limit(dim, value, source);
  model_.dims[dim] = value;
  sources_[dim] = source;
  varying_dims_.erase(dim);
}

void Draft::keep_layers(Dim dim, const std::vector<int64_t>& by_layer) {
  check_limit(dim, std::ranges::max(by_layer), source(dim));
  if (std::ranges::count(by_layer, (*this)[dim]) == std::ssize(by_layer)) {
    varying_dims_.erase(dim);
  } else {
    varying_dims_[dim] = by_layer;
  }
}

}  // namespace warpgauge
