#include "models/attention_kinds.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "models/formula.hpp"

namespace warpgauge {
namespace {

constexpr double kLargestFactor = 1e6;

using LayerTest = std::function<bool(int64_t)>;

/// Whether a layer has a window or chunks. `rule` says so where the file names no types of layers.
LayerTest local_layers(const Config& config, const LayerTypes& types, const std::string& rule) {
  if (rule == "all") return [](int64_t) { return true; };
  if (!types.key.empty() || rule.empty()) {
    return [&](int64_t layer) {
      return types.is_sliding(layer) || types.names[layer] == "chunked_attention";
    };
  }
  if (rule == "last" || rule == "first_even") {
    return [is_last = rule == "last", edge = config.size("max_window_layers")](int64_t layer) {
      return is_last ? layer >= edge : layer < edge && layer % 2 == 0;
    };
  }
  const int64_t period = std::max<int64_t>(
      1,
      config.size(config.first_of({"sliding_window_pattern", "global_attn_every_n_layers",
                                   "global_attention_every_n_layers", "no_rope_layer_interval"})));
  const std::vector<int64_t> rotates = config.sizes("no_rope_layers");
  const std::vector<std::string> names = config.names("attention_layers");
  return [=](int64_t layer) {
    if (layer < std::ssize(names)) return names[layer] == "local";
    if (rule == "after_full") return layer % period != 0;
    const bool inside =
        layer < std::ssize(rotates) ? rotates[layer] != 0 : (layer + 1) % period != 0;
    return rule == "without_rope" ? !inside : inside;
  };
}

double scale_of(const Config& config) {
  const double scalar = config.factor("query_pre_attn_scalar", kLargestFactor).value_or(0);
  if (scalar > 0) return 1 / std::sqrt(scalar);
  if (config.flag("scale_attn_weights") == false) return 1;
  return config.factor("attention_multiplier", kLargestFactor).value_or(0);
}

/// What sets every layer apart from plain softmax attention, or nothing.
std::string difference_of(const Config& config, const Architecture& architecture) {
  if (!architecture.attention.other.empty()) return architecture.attention.other;
  const std::string positions = to_lower(config.text("position_embedding_type"));
  if (config.flag("alibi") == true || config.flag("attn_config.alibi") == true ||
      positions == "alibi") {
    return "ALiBi";
  }
  if (positions.starts_with("relative")) return "biases for relative positions";
  if (config.flag("scale_attn_by_inverse_layer_idx") == true) return "a scale for each layer";
  constexpr std::string_view kBothWays = "use_bidirectional_attention";
  const std::string where = config.text(kBothWays);
  if (where.empty() ? config.flag(kBothWays) == true : where == "all")
    return "a decoder that attends both ways";
  const auto has_window = [](const Config& block) { return block.has("attention.window_length"); };
  return std::ranges::any_of(config.objects("block_configs"), has_window)
             ? "the windows of block_configs"
             : "";
}

/// The same for one layer.
std::string difference_in(const Config& config, const std::string& type, bool is_local) {
  static const std::set<std::string> plain{"attention", "chunked_attention", "full_attention",
                                           "hybrid",    "hybrid_sliding",    "sliding_attention"};
  if (!plain.contains(type)) return type.substr(0, 32) + " layers";
  if (config.flag(is_local ? "add_swa_attention_sink_bias" : "add_full_attention_sink_bias") ==
      true)
    return "attention sinks";
  return "";
}

void read_kinds(const Config& config, const Architecture& architecture, const LayerTypes& types,
                Draft& draft) {
  const AttentionRules& rules = architecture.attention;
  const int64_t window =
      config.flag("use_sliding_window") == false ? 0 : evaluate(rules.window, config, draft).value;
  const bool is_assumed = !architecture.is_known && types.key.empty() && window > 0;
  if (is_assumed) draft.note("it is assumed that every layer has the sliding window");
  const LayerTest is_local = local_layers(config, types, is_assumed ? "all" : rules.local_layers);
  const std::vector<int64_t> sparse = config.sizes("sparse_attention_config.sparse_attention_freq");
  const std::string difference = difference_of(config, architecture);
  const int64_t chunk = config.size("attention_chunk_size");
  const AttentionKind full{
      .softcap = config.factor("attn_logit_softcapping", kLargestFactor).value_or(0),
      .scale = scale_of(config),
      .is_causal =
          !rules.is_encoder || config.flag("is_decoder") == true || config.flag("causal") == true};
  const std::optional<double> boost = config.factor("global_attention_scale", kLargestFactor);

  for (int64_t layer = 0; layer < std::ssize(types.names); ++layer) {
    std::string type = types.names[layer];
    if (type.starts_with("linear")) draft.add_other_attention("linear attention");
    if (layer < std::ssize(sparse) && sparse[layer] != 0) type = "indexed_attention";
    AttentionKind kind = full;
    if (is_local(layer) && (type == "chunked_attention" || window == 0)) {
      kind.chunk = chunk;
    } else if (is_local(layer)) {
      kind.window = window;
    } else if (boost) {
      kind.scale = *boost / std::sqrt(std::max<double>(1, draft.in_layer(Dim::head_dim, layer)));
    }
    draft.decoder().local += is_local(layer) ? '1' : '0';
    draft.add_attention(
        layer, kind,
        difference.empty() ? difference_in(config, type, is_local(layer)) : difference);
  }
  if (draft.model().unread.contains("cross-attention"))
    draft.add_other_attention("cross-attention");
}

}  // namespace

void read_attention_kinds(const Config& file, const Architecture& architecture,
                          const LayerTypes& types, Draft& draft) {
  try {
    read_kinds(file.with_defaults(*architecture.attention.defaults), architecture, types, draft);
  } catch (const Error& error) {
    draft.add_other_attention(std::string("attention whose ") + error.what());
  }
}

}  // namespace warpgauge
