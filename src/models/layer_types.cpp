#include "models/layer_types.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "core/error.hpp"
#include "core/format.hpp"
#include "models/model.hpp"

namespace warpgauge {
namespace {

using Names = std::vector<std::string>;

constexpr const char* kFull = "full_attention";
constexpr const char* kSliding = "sliding_attention";
constexpr const char* kLinear = "linear_attention";
constexpr const char* kMamba = "mamba";

/// Enough for any period to show each of its types, where the file gives no count of layers.
constexpr size_t kNominalLayers = 64;

/// Each type costs look-ups, and a config may have a million keys.
constexpr size_t kMaxTypes = 16;

template <class Test>
Names choose(size_t layers, const char* if_true, const char* if_false, Test test) {
  Names names;
  for (size_t layer = 0; layer < layers; ++layer)
    names.emplace_back(test(static_cast<int64_t>(layer)) ? if_true : if_false);
  return names;
}

std::set<int64_t> indices(const Config& config, std::string_view key) {
  const std::vector<int64_t> listed = config.sizes(key);
  return {listed.begin(), listed.end()};
}

/// Each of these reads one form of key, for a model of `layers` layers.
using Reader = std::function<Names(const Config&, std::string_view key, size_t layers)>;

Names named(const Config& config, std::string_view key, size_t /*layers*/) {
  return config.names(key);
}

Names repeated(const Config& config, std::string_view key, size_t layers) {
  const Names period = config.names(key);
  Names names;
  while (!period.empty() && names.size() < layers)
    names.push_back(period[names.size() % period.size()]);
  return names;
}

Names lettered(const Config& config, std::string_view key, size_t /*layers*/) {
  const std::map<char, std::string> types{{'*', kFull}, {'M', kMamba}, {'-', "mlp"}, {'E', "moe"}};
  const std::string pattern = config.text(key);
  if (std::ssize(pattern) > kMaxLayers) {
    throw usage_error(fmt::format("key '{}' lists more layers than the limit of {}",
                                  config.path_of(key), kMaxLayers));
  }
  Names names;
  for (const char letter : pattern)
    names.push_back(types.contains(letter) ? types.at(letter) : std::string{letter});
  return names;
}

Reader zeros_and_ones(const char* zero, const char* one) {
  return [=](const Config& config, std::string_view key, size_t /*layers*/) {
    const std::vector<int64_t> marks = config.sizes(key);
    return choose(marks.size(), one, zero, [&](int64_t layer) { return marks[layer] != 0; });
  };
}

Reader listed(const char* inside, const char* outside, int64_t first_index = 0) {
  return [=](const Config& config, std::string_view key, size_t layers) {
    const std::set<int64_t> chosen = indices(config, key);
    return choose(layers, inside, outside,
                  [&](int64_t layer) { return chosen.contains(layer + first_index); });
  };
}

/// Full attention comes last in each period, unless a key gives its place.
Reader periodic(const char* others, const char* offset_key = nullptr) {
  return [=](const Config& config, std::string_view key, size_t layers) {
    const int64_t period = config.integer(key).value_or(0);
    if (period < 1) return Names{};
    const int64_t offset = offset_key ? config.size(offset_key) : period - 1;
    return choose(layers, kFull, others, [&](int64_t layer) { return layer % period == offset; });
  };
}

const std::vector<std::pair<std::string_view, Reader>>& readers() {
  static const std::vector<std::pair<std::string_view, Reader>> table{
      {"layer_types", named},
      {"layers_block_type", named},
      {"hybrid_override_pattern", lettered},
      {"hybrid_layer_pattern", zeros_and_ones(kFull, kSliding)},
      {"attn_type_list", zeros_and_ones(kLinear, kFull)},
      {"attn_layer_indices", listed(kFull, kMamba)},
      {"full_attn_idxs", listed(kFull, "conv")},
      {"linear_attn_config.full_attn_layers", listed(kFull, kLinear, 1)},
      {"local_layer_ids", listed(kSliding, kFull)},
      {"full_attention_interval", periodic(kLinear)},
      {"layer_group_size", periodic(kLinear)},
      {"attn_layer_period", periodic(kMamba, "attn_layer_offset")},
      {"sliding_window_pattern", periodic(kSliding)},
      {"block_types", repeated}};
  return table;
}

/// Of a key that may also hold a list, with a value for text and then one for images.
int64_t first_size(const Config& config, std::string_view key) {
  const std::vector<int64_t> values = key.empty() ? std::vector<int64_t>{} : config.sizes(key);
  return values.empty() ? 0 : values.front();
}

/// Each of these keys keeps experts out of some layers.
std::optional<std::vector<bool>> expert_layers_by_rule(const Config& config, size_t layers) {
  const std::string_view first_key =
      config.first_of({"first_k_dense_replace", "num_dense_layers", "num_dense_blocks",
                       "dense_mlp_idx", "moe_layer_start_index"});
  const std::string_view step_key =
      config.first_of({"decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_interval"});
  const std::string_view period_key = config.first_of({"expert_layer_period", "moe_layer_freq"});
  const std::set<int64_t> dense = indices(config, "mlp_only_layers");
  if (first_key.empty() && step_key.empty() && period_key.empty() && dense.empty())
    return std::nullopt;

  const int64_t first = first_size(config, first_key);
  const int64_t last = config.integer("moe_layer_end_index").value_or(-1);
  const int64_t step = std::max<int64_t>(1, first_size(config, step_key));
  const int64_t period = std::max<int64_t>(1, first_size(config, period_key));
  const int64_t offset = config.size("expert_layer_offset");
  std::vector<bool> by_layer;
  for (int64_t layer = 0; by_layer.size() < layers; ++layer) {
    by_layer.push_back(layer >= first && (last < 0 || layer <= last) && (layer + 1) % step == 0 &&
                       layer % period == offset && !dense.contains(layer));
  }
  return by_layer;
}

}  // namespace

bool LayerTypes::has_attention(size_t layer) const {
  const std::string& name = names.at(layer);
  if (name.starts_with("linear")) return false;
  return name.starts_with("hybrid") || name.ends_with("attention") || name.ends_with("sparse");
}

bool LayerTypes::is_sliding(size_t layer) const {
  return names.at(layer).find("sliding") != std::string::npos;
}

LayerTypes read_layer_types(const Config& config, int64_t layers) {
  const size_t count = layers == 0 ? kNominalLayers : std::min(layers, kMaxLayers);
  std::vector<std::string_view> keys;
  for (const auto& entry : readers()) keys.push_back(entry.first);
  const std::string_view given = config.first_of(keys);
  for (const auto& [key, reader] : readers()) {
    if (key != given) continue;
    Names names = reader(config, key, count);
    if (names.empty()) break;
    if (std::set(names.begin(), names.end()).size() > kMaxTypes) {
      throw usage_error(fmt::format("key '{}' has more types of layers than the limit of {}",
                                    config.path_of(key), kMaxTypes));
    }
    // A rule gives as many layers as it is asked for, and a list its own.
    const bool is_list = !reader(config, key, 0).empty();
    return {.names = std::move(names), .key = std::string(key), .lists_every_layer = is_list};
  }
  return {.names = Names(count, kFull)};
}

std::optional<std::vector<bool>> read_expert_layers(const Config& config, const LayerTypes& types) {
  Names names;
  if (std::ranges::count(types.names, "moe") + std::ranges::count(types.names, "mlp") > 0) {
    names = choose(types.size(), "sparse", "dense",
                   [&](int64_t layer) { return types.names[layer] == "moe"; });
  } else if (config.has("mlp_layer_types")) {
    names = config.names("mlp_layer_types");
  } else if (config.has_list("moe_layer_freq")) {
    names = zeros_and_ones("dense", "sparse")(config, "moe_layer_freq", types.size());
  } else if (config.has_list("moe_layers")) {
    names = listed("sparse", "dense")(config, "moe_layers", types.size());
  }
  if (names.empty()) return expert_layers_by_rule(config, types.size());
  std::vector<bool> by_layer;
  for (const std::string& name : names) by_layer.push_back(name != "dense");
  return by_layer;
}

}  // namespace warpgauge
