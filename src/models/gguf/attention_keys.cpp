// A GGUF file's keys of attention, restated as a config's, so that one set of rules reads both.

#include "models/attention_kinds.hpp"

#include <algorithm>

#include "core/json.hpp"
#include "models/gguf/rules.hpp"

namespace warpgauge::gguf {
namespace {

/// Unchecked, since the config's reader checks it. Null if it is absent or not one number.
Json number_of(const Layout& layout, std::string_view name) {
  const auto found = layout.header().keys.find(layout.key(name));
  if (found == layout.header().keys.end()) return {};
  const Value& value = found->second;
  if (value.real) return *value.real;
  return value.length == 0 && !value.numbers.empty() ? Json(value.numbers.front()) : Json();
}

/// The file has no key for it. As in llama.cpp, the models of 27B are known by their depth.
int64_t query_scalar_of_gemma(const Layout& layout, const Draft& draft) {
  const bool is_27b = draft[Dim::layers] == (layout.architecture() == "gemma2" ? 46 : 62);
  return is_27b && draft[Dim::heads] > 0 ? draft[Dim::hidden] / draft[Dim::heads]
                                         : draft[Dim::head_dim];
}

Json config_of(const Layout& layout, const Draft& draft) {
  Json config{{"sliding_window", number_of(layout, "attention.sliding_window")},
              {"alibi", number_of(layout, "attention.max_alibi_bias") > 0}};
  const auto restate = [&](const char* key, std::string_view name) {
    if (const Json value = number_of(layout, name); !value.is_null() && value != 0)
      config[key] = value;
  };
  restate("attn_logit_softcapping", "attn_logit_softcapping");
  restate("attention_multiplier", "attention.scale");
  restate("sliding_window_pattern", "attention.sliding_window_pattern");
  const auto pattern = layout.header().keys.find(layout.key("attention.sliding_window_pattern"));
  if (pattern != layout.header().keys.end() && pattern->second.length > 0) {
    for (const int64_t slides : pattern->second.numbers)
      config["layer_types"].push_back(slides != 0 ? "sliding_attention" : "full_attention");
  }
  if (config["sliding_window"] == 0) config["attention_chunk_size"] = nullptr;
  if (layout.architecture() == "gemma2" || layout.architecture() == "gemma3")
    config["query_pre_attn_scalar"] = query_scalar_of_gemma(layout, draft);
  return config;
}

}  // namespace

void read_attention_kinds(const Layout& layout, Draft& draft) {
  const Json keys = config_of(layout, draft);
  const Config config = Config::parse(dump_json(keys));
  const LayerTypes types = read_layer_types(config, draft[Dim::layers]);
  // llama.cpp has one name for both.
  Architecture architecture =
      find_architecture(layout.architecture() == "olmo2" ? "olmo3" : layout.architecture());
  AttentionRules& rules = architecture.attention;
  if (number_of(layout, "attention.causal") == 0) rules.is_encoder = true;
  if (layout.has("attn_sinks")) {
    rules.other = "attention sinks";
  } else if (keys["sliding_window"] > 0 && types.key.empty() && rules.local_layers.empty()) {
    rules.other = "a sliding window in layers that the file does not name";
  }
  architecture.is_known = true;
  warpgauge::read_attention_kinds(config, architecture, types, draft);
}

}  // namespace warpgauge::gguf
