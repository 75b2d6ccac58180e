#include "models/describe.hpp"

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "models/decoder_rules.hpp"
#include "models/matrices.hpp"

namespace warpgauge {
namespace {

/// "q4_k", or "q4_k in 18 layers, q6_k in 14".
std::string summarize(const std::vector<std::string>& by_layer) {
  std::map<std::string, size_t> counts;
  for (const std::string& type : by_layer) ++counts[type];
  if (counts.size() == 1) return by_layer.front();
  std::vector<std::string> parts;
  for (const auto& [type, layers] : counts) {
    const char* unit = !parts.empty() ? "" : layers == 1 ? " layer" : " layers";
    parts.push_back(fmt::format("{} in {}{}", type, layers, unit));
  }
  return join(parts, ", ");
}

/// Matrices of the same types share a line.
std::string describe_types(const Model& model) {
  struct Line {
    std::string types;
    std::vector<std::string> matrices;
  };
  std::vector<Line> lines;
  for (const auto& [matrix, by_layer] : model.matrix_types) {
    const std::string types = summarize(by_layer);
    auto line = std::ranges::find(lines, types, &Line::types);
    if (line == lines.end()) line = lines.insert(line, {.types = types});
    line->matrices.emplace_back(matrix_name(matrix));
  }
  std::string text;
  for (const Line& line : lines) {
    text += fmt::format("  type of {}: {}\n", join(line.matrices, ", "), printable(line.types));
  }
  return text;
}

/// Plain causal attention gets no line if it is the only kind, since the dimensions say it all.
std::string describe_attention(const Model& model) {
  std::string text;
  for (const AttentionKind& kind : model.attention) {
    std::string more;
    if (!kind.is_causal) more += ", not causal";
    if (kind.window > 0) more += fmt::format(", window {}", kind.window);
    if (kind.chunk > 0) more += fmt::format(", chunks of {}", kind.chunk);
    if (kind.softcap > 0) more += fmt::format(", softcap {:g}", kind.softcap);
    if (kind.scale > 0) more += fmt::format(", scale {:g}", kind.scale);
    if (more.empty() && model.attention.size() == 1) break;
    text += fmt::format("  attention: heads {}, kv_heads {}, head_dim {}{}\n", kind.heads,
                        kind.kv_heads, kind.head_dim, more);
  }
  return text;
}

Json attention_json(const Model& model) {
  const auto or_null = [](auto value) { return value > 0 ? Json(value) : Json(); };
  Json kinds = Json::array();
  for (const AttentionKind& kind : model.attention) {
    kinds.push_back({{"heads", kind.heads},
                     {"kv_heads", kind.kv_heads},
                     {"head_dim", kind.head_dim},
                     {"causal", kind.is_causal},
                     {"window", or_null(kind.window)},
                     {"chunk", or_null(kind.chunk)},
                     {"softcap", or_null(kind.softcap)},
                     {"scale", or_null(kind.scale)}});
  }
  return kinds;
}

/// The flags are known only if nothing sets the model apart.
Json decoder_json(const Model& model) {
  const Decoder& decoder = model.decoder;
  Json json{{"unsupported", unlike_a_decoder(model)}};
  if (!json["unsupported"].empty()) return json;
  json.update({{"qkv_bias", decoder.has_bias},
               {"head_norms", decoder.has_head_norms},
               {"post_norms", decoder.has_post_norms},
               {"activation", decoder.uses_gelu ? "gelu_tanh" : "silu"},
               {"eps", decoder.eps},
               {"logit_cap", decoder.logit_cap},
               {"local_layers", decoder.local},
               {"local_rotary", decoder.has_local_rotary},
               {"tied", decoder.is_tied}});
  if (model.has_experts()) json["renormalize"] = decoder.renormalizes;
  return json;
}

}  // namespace

std::string describe_model(const Model& model) {
  std::string text = printable(model.name) + "\n";
  for (const Dim dim : kDims) {
    const std::optional<int64_t> value = model.find(dim);
    const bool of_experts = dim >= Dim::experts;
    const bool of_groups = dim >= Dim::expert_groups;
    if (!value && (of_groups || (of_experts && !model.find(Dim::experts)))) continue;
    text += fmt::format("  {:<18} {:>10}\n", to_string(dim),
                        value ? std::to_string(*value) : "not given");
  }
  for (const Dim dim : kRareDims) {
    if (const auto value = model.find(dim))
      text += fmt::format("  {:<18} {:>10}\n", to_string(dim), *value);
  }
  text += describe_attention(model) + describe_types(model);
  for (const std::string& note : model.notes) text += fmt::format("  note: {}\n", printable(note));
  return text;
}

Json to_json(const Model& model) {
  Json json{{"name", model.name}};
  for (const Dim dim : kDims) {
    const std::optional<int64_t> value = model.find(dim);
    json[to_string(dim)] = value ? Json(*value) : Json();
  }
  for (const Dim dim : kRareDims) {
    if (const auto value = model.find(dim)) json[to_string(dim)] = *value;
  }
  json["attention"] = attention_json(model);
  json["step"] = decoder_json(model);
  if (model.has(Trait::from_gguf)) {
    Json& types = json["matrix_types"] = Json::object();
    for (const auto& [matrix, by_layer] : model.matrix_types) {
      types[std::string(matrix_name(matrix))] = by_layer;
    }
  }
  json["notes"] = model.notes;
  return json;
}

}  // namespace warpgauge
