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

void check_at_most(const Draft& draft, Dim part, Dim whole) {
  if (draft[whole] == 0 || draft[part] <= draft[whole]) return;
  throw usage_error(fmt::format("{} is {} ({}), but {} is only {} ({})", to_string(part),
                                draft[part], draft.source(part), to_string(whole), draft[whole],
                                draft.source(whole)));
}

}  // namespace

int64_t Draft::operator[](Dim dim) const { return model_.find(dim).value_or(0); }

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
  if (value == 0 || value == stated) return;
  if (stated != 0) {
    note(fmt::format("{} is {} ({}), though {} says {}", to_string(dim), value, source,
                     sources_.at(dim), stated));
  }
  const size_t lacking = std::ranges::count(by_layer, 0);
  if (layers + lacking == by_layer.size()) {
    set(dim, value, source);
  } else {
    derive_by_layer(dim, by_layer, source);
  }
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
  mark(Trait::unlike_layers);
  note(fmt::format("{} varies by layer ({}); {} is the most common, in {} of {}", to_string(dim),
                   rule, value, layers, by_layer.size()));
}

void Draft::note(std::string text) { model_.notes.push_back(std::move(text)); }

void Draft::check_parts() const {
  check_at_most(*this, Dim::kv_heads, Dim::heads);
  check_at_most(*this, Dim::rotary_dim, Dim::head_dim);
  check_at_most(*this, Dim::experts_per_token, Dim::experts);
  check_at_most(*this, Dim::expert_groups, Dim::experts);
  check_at_most(*this, Dim::expert_groups_kept, Dim::expert_groups);
}

void Draft::set(Dim dim, int64_t value, const std::string& source) {
  if (value > kMaxDim) {
    throw usage_error(fmt::format("{} ({}) comes to {}, over the limit of {}", to_string(dim),
                                  source, value, kMaxDim));
  }
  model_.dims[dim] = value;
  sources_[dim] = source;
}

}  // namespace warpgauge
