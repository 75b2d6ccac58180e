#include "models/draft.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/error.hpp"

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

}  // namespace

int64_t Draft::operator[](Dim dim) const { return model_.find(dim).value_or(0); }

void Draft::read(Dim dim, const Config& config, const std::vector<std::string_view>& keys) {
  for (const std::string_view key : keys) {
    const std::string path = config.path_of(key);
    const std::vector<int64_t> by_layer = config.sizes(key);
    const auto [value, layers] = commonest(by_layer);
    if (value == 0) {
      if (by_layer.empty() || !is_essential(dim)) continue;
      throw usage_error(fmt::format("key '{}' must be a positive whole number, not 0", path));
    }
    if ((*this)[dim] != 0) {
      if (value == (*this)[dim]) continue;
      note(fmt::format("{} is {}, though {} says {}", to_string(dim), source(dim), path, value));
    } else if (layers == by_layer.size()) {
      set(dim, value, path);
    } else {
      derive_by_layer(dim, by_layer, path);
    }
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
  note(fmt::format("{} varies by layer ({}); {} is the most common, in {} of {}", to_string(dim),
                   rule, value, layers, by_layer.size()));
}

void Draft::note(std::string text) { model_.notes.push_back(std::move(text)); }

void Draft::set(Dim dim, int64_t value, const std::string& source) {
  if (value > kMaxDim) {
    throw usage_error(fmt::format("{} ({}) comes to {}, over the limit of {}", to_string(dim),
                                  source, value, kMaxDim));
  }
  model_.dims[dim] = value;
  sources_[dim] = source;
}

}  // namespace warpgauge
